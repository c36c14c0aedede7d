"""Reads a lab's table as it comes: CSV, TSV or xlsx, with its own headers, title rows and decimal commas."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from expectancy.core.errors import InputError, unknown

Table: TypeAlias = pd.DataFrame | str | PathLike[str]
EMPTY = {"", "na", "n/a", "nan", "#n/a", "<na>", "null"}


def tidy(text: object) -> str:
    """Text without stray spaces, odd encodings of a letter, or the apostrophe that keeps it text in a spreadsheet."""
    return re.sub(
        r"^'(?=[=+\-@])", "", " ".join(unicodedata.normalize("NFKC", str(text)).replace("\u2212", "-").split())
    )


def read_table(
    source: Table, needed: Sequence[str], optional: Sequence[str], headers: Mapping[str, str]
) -> pd.DataFrame:
    """The `needed` and `optional` columns as text, indexed by line. `headers` maps our names to the file's own."""
    for name in headers:
        if name not in (*needed, *optional):
            raise unknown("columns", "column", name, [*needed, *optional])
    wanted = {name: tidy(headers.get(name, name)).casefold() for name in (*needed, *optional)}
    required = {wanted[name] for name in (*needed, *headers)}
    candidates = [
        (len(required & {tidy(cell).casefold() for cell in row}), len(row), -number, rows)
        for rows in _readings(source)
        for number, row in enumerate(rows[:50])
    ]
    if not candidates:
        raise InputError("it is empty.")
    _, _, above, rows = max(candidates, key=lambda candidate: candidate[:3])
    header = [tidy(cell).casefold() for cell in rows[-above]]
    for name, heading in wanted.items():
        if heading in required and heading not in header:
            error = unknown(f"line {1 - above}", "column", headers.get(name, name), filter(None, rows[-above]))
            raise InputError(f"{error} Name the file's own with --columns {name}=HEADER.")
        if header.count(heading) > 1:
            raise InputError(f"line {1 - above}: two columns are called {heading!r}.")
    places = {name: header.index(heading) for name, heading in wanted.items() if heading in header}
    lines = {}
    for number, row in enumerate(rows[1 - above :], 2 - above):
        if any(cell.strip() for cell in row) and row != rows[-above]:
            if len(row) <= max(places.values()) or any(cell.strip() for cell in row[len(header) :]):
                raise InputError(f"line {number}: it has {len(row)} cells, but the header has {len(header)}.")
            lines[number] = [row[place] for place in places.values()]
    if not lines:
        raise InputError("it has a header, but no rows.")
    table = pd.DataFrame(list(lines.values()), list(lines), list(places), dtype=object)
    return table.apply(
        lambda column: column.map({cell: "" if tidy(cell).casefold() in EMPTY else tidy(cell) for cell in set(column)})
    )


def _readings(source: Table) -> list[list[list[str]]]:
    """The rows, in each way that the source might be meant."""
    if isinstance(source, pd.DataFrame):
        return [
            [
                list(map(str, source.columns)),
                *source.astype(object).where(source.notna(), "").astype(str).values.tolist(),
            ]
        ]
    try:
        if Path(source).suffix.lower() in (".xlsx", ".xlsm"):
            sheets = pd.read_excel(
                source, sheet_name=None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
            )
            filled = [sheet.astype(str).values.tolist() for sheet in sheets.values() if sheet.size]
            if len(filled) > 1:
                raise InputError(f"it has several sheets ({', '.join(sheets)}). Keep the one with the trials.")
            return filled
        text = Path(source).read_text("utf-8-sig")
        return [list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"]
    except UnicodeDecodeError as error:
        raise InputError(f"it is not UTF-8 text (byte {error.start}). Save it as CSV UTF-8, or as xlsx.") from None
    except (OSError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}.") from None


def numbers(column: pd.Series) -> pd.Series:
    """A column of text as numbers, with NaN for empty cells. A comma may be the decimal mark."""
    values = {}
    for text in column.unique():
        plain = {"": "nan", "true": "1", "false": "0"}.get(text.casefold(), text.replace(",", "."))
        where = f"line {column.index[column == text][0]}, {column.name}"
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise InputError(f"{where}: {text!r} could be {plain} or {text.replace(',', '')}. Write it with a point.")
        try:
            values[text] = float(plain)
        except ValueError:
            raise InputError(f"{where}: {text!r} is not a number.") from None
        if np.isinf(values[text]):
            raise InputError(f"{where}: {text!r} is not finite.")
    return column.map(values).astype(float)


def labels(column: pd.Series) -> pd.Series:
    """A column of names. Those that differ only in case, by a full stop, or as 1 and 1.0 do, get the first spelling."""
    first: dict[str, str] = {}
    plain = {text: re.sub(r"^(-?\d+)[.,]0+$", r"\1", text) for text in column.unique()}
    return column.map(
        {text: first.setdefault(reading.casefold().rstrip("."), reading) for text, reading in plain.items()}
    )
