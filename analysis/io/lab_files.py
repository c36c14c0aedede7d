"""Reads a lab's tables as they come: CSV, TSV or xlsx, with their own headers, title rows and decimal commas."""

import csv
import glob
import io
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from expectancy.core.errors import InputError, unknown

type File = str | PathLike[str]
type Table = pd.DataFrame | File | Sequence[File]
Rows = list[list[str]]
EMPTY = {"", "na", "n/a", "nan", "<na>", "null"}
NAMES = {"subject", "stimulus", "group"}  # columns in which NA is a name like any other
UNCALCULATED = "#FORMULA!"  # our mark for a formula that was saved without its value
ERRORS = {"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", UNCALCULATED}
FILE_NAME = "file"  # a column that every file has, unless it has its own
TITLE_ROWS = 50  # at most


@dataclass
class Sheet:
    """The rows of some files. Both tables are indexed by where a row stands, as in "line 7"."""

    text: pd.DataFrame  # the columns that were asked for and found, under our names
    own: pd.DataFrame  # all columns, under the file's headers
    headers: dict[str, str]  # our name -> the file's


def tidy(text: object) -> str:
    """Text without stray spaces, odd encodings of a letter, or the apostrophe that keeps it text in a spreadsheet."""
    return re.sub(
        r"^'(?=[=+\-@])", "", " ".join(unicodedata.normalize("NFKC", str(text)).replace("\u2212", "-").split())
    )


def each_value(column: pd.Series, change: Callable[[Any], Any], dtype: Any = object) -> pd.Series:
    """`change` of every cell, worked out once for each distinct value, in their order."""
    codes, distinct = pd.factorize(column.to_numpy(), use_na_sentinel=False)
    changed = np.fromiter(map(change, distinct), dtype, len(distinct))
    return pd.Series(changed[codes], column.index, name=column.name, dtype=dtype)


def one_file(source: Table) -> File | None:
    """The file, if `source` is just one. Errors in several name their file themselves."""
    return source if isinstance(source, str | PathLike) and Path(source).is_file() else None


def read_table(source: Table, needed: Sequence[str], optional: Sequence[str], headers: Mapping[str, str]) -> Sheet:
    """Read a table, or files. `headers` maps our names to the file's own; an empty one leaves a column unused."""
    for name, header in headers.items():
        if name not in (*needed, *optional):
            raise unknown("columns", "column", name, [*needed, *optional])
        if name in needed and not header.strip():
            raise InputError(f"columns: {name} is needed, so it cannot be left out.")
    wanted = {name: header for name in (*needed, *optional) if (header := tidy(headers.get(name, name)))}
    required = [name for name in wanted if name in needed or name in headers]
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, wanted, required)
    if file := one_file(source):
        return _from_file(Path(file), "", wanted, required)
    sheets: list[Sheet] = []
    for path in (paths := _paths(source)):
        try:
            sheets.append(_from_file(path, f"{path}, ", wanted, required))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if odd := sheets[-1].headers.keys() ^ sheets[0].headers.keys():
            raise InputError(f"only one of {paths[0]} and {path} has the column {min(odd)!r}.")
    spelled: dict[str, str] = {}
    own = [sheet.own.rename(columns=lambda header: spelled.setdefault(header.casefold(), header)) for sheet in sheets]
    return Sheet(pd.concat(sheet.text for sheet in sheets), pd.concat(own).fillna(""), sheets[0].headers)


def _paths(source: File | Sequence[File]) -> list[Path]:
    """The files, in the order given. Those of a pattern are sorted as people would: day2 before day10."""

    def natural(name: str) -> list[Any]:
        return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", name)]

    paths: dict[Path, Path] = {}
    for given in [source] if isinstance(source, str | PathLike) else source:
        found = [str(given)] if Path(given).exists() else sorted(glob.glob(str(given)), key=natural)  # noqa: PTH207
        if not found:
            raise InputError(f"there is no file {given}.")
        for path in map(Path, found):
            if paths.setdefault(path.resolve(), path) is not path:
                raise InputError(f"{path} is named twice.")
    if not paths:
        raise InputError("data: name at least one file.")
    return list(paths.values())


def _from_frame(frame: pd.DataFrame, wanted: Mapping[str, str], required: list[str]) -> Sheet:
    own = frame.set_axis([f"line {number}" for number in range(2, len(frame) + 2)]).dropna(how="all")
    header = [str(name) for name in frame.columns]
    places = _places(header, "line 1", wanted, required)
    cells = {
        name: each_value(own.iloc[:, k], lambda cell: "" if pd.isna(cell) else str(cell)) for name, k in places.items()
    }
    return _sheet(cells, own.set_axis(_distinct(header), axis=1), header, places)


def _from_file(path: Path, prefix: str, wanted: Mapping[str, str], required: list[str]) -> Sheet:
    sought = {wanted[name].casefold() for name in required}

    def header_of(rows: Rows) -> tuple[int, int, int]:
        """How many of the sought columns the likeliest header has, its cells, and its place below the top."""
        found = ((len(sought & {tidy(cell).casefold() for cell in row}), len(row), -k) for k, row in enumerate(rows))
        return max(found, default=(0, 0, 0))

    rows = _workbook_rows(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows(path, header_of)
    if not any(map(any, rows)):
        raise InputError("it is empty.")
    above = -header_of(rows[:TITLE_ROWS])[2]
    header, width = rows[above], len(rows[above])
    added = [] if FILE_NAME in (tidy(cell).casefold() for cell in header) else [FILE_NAME]
    places = _places([*header, *added], f"line {above + 1}", wanted, required)
    least, lines = max((k for k in places.values() if k < width), default=0) + 1, {}
    for number, row in enumerate(rows[above + 1 :], above + 2):
        if "".join(row).strip() and row != header:
            if len(row) != width:
                if len(row) < least or "".join(row[width:]).strip():
                    raise InputError(f"line {number}: it has {len(row)} cells, but the header has {width}.")
                row = (row + [""] * width)[:width]
            lines[f"{prefix}line {number}"] = row
    own = pd.DataFrame(
        np.array(list(lines.values()), object).reshape(-1, width), list(lines), _distinct(header), object
    )
    if added and (prefix or width in places.values()):
        own[FILE_NAME] = path.stem
    sheet = _sheet({name: own.iloc[:, k] for name, k in places.items()}, own, [*header, *added], places)
    sheet.text[FILE_NAME] = str(path)
    return sheet


def _distinct(header: list[str]) -> list[str]:
    """Headers, with a column's number added where its own is empty or has been used."""
    names = [tidy(cell) for cell in header]
    return [name if name and name not in names[:k] else f"{name} {k + 1}".strip() for k, name in enumerate(names)]


def _places(header: list[str], line: str, wanted: Mapping[str, str], required: list[str]) -> dict[str, int]:
    """The number of the column for each of our names. A column that is mapped to one name serves no other unasked."""
    folded = [tidy(cell).casefold() for cell in header]
    for name, heading in wanted.items():
        if name in required and heading.casefold() not in folded:
            error = unknown(line, "column", heading, filter(None, header))
            raise InputError(f"{error} Name the file's own with --columns {name}=HEADER.")
        if folded.count(heading.casefold()) > 1:
            raise InputError(f"{line}: two columns are called {heading.casefold()!r}.")
    taken = {wanted[name].casefold() for name in required if name != "reset"}  # a session can also be a reset
    usable = [name for name in wanted if name in required or wanted[name].casefold() not in taken]
    return {name: folded.index(wanted[name].casefold()) for name in usable if wanted[name].casefold() in folded}


def _sheet(cells: Mapping[str, pd.Series], own: pd.DataFrame, header: list[str], places: Mapping[str, int]) -> Sheet:
    if not len(own):
        raise InputError("it has a header, but no rows.")
    text = pd.DataFrame({name: _cleaned(column, name, places[name]) for name, column in cells.items()})
    return Sheet(text, own, {name: tidy(header[k]) for name, k in places.items()})


def _cleaned(column: pd.Series, name: str, place: int) -> pd.Series:
    def clean(cell: str) -> str:
        text = tidy(cell)
        if text.upper() in ERRORS:
            from openpyxl.utils import get_column_letter

            line = (column == cell).idxmax().rpartition(" ")[2]
            what = "a formula with no stored value" if text == UNCALCULATED else f"the spreadsheet's error {text}"
            cure = "Open and save it in a spreadsheet." if text == UNCALCULATED else "Correct or empty it."
            raise InputError(f"line {line}, {name}: cell {get_column_letter(place + 1)}{line} has {what}. {cure}")
        return "" if name not in NAMES and text.casefold() in EMPTY else text

    return each_value(column, clean)


def _text_rows(path: Path, score: Callable[[Rows], Any]) -> Rows:
    """The rows, with the separator under which the first of them have the highest `score`."""
    from charset_normalizer import from_path

    def rows(mark: str, most: int | None = None) -> Rows:
        lines = io.StringIO(text, newline=None)
        return list(itertools.islice(csv.reader(lines, delimiter=mark, skipinitialspace=True), most))

    try:
        if (match := from_path(path, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1).best()) is None:
            raise InputError("it is no text that we can read. Save it as CSV UTF-8, or as xlsx.")
        text = str(match).removeprefix("\ufeff")
        return rows(max(",;\t|", key=lambda mark: score(rows(mark, TITLE_ROWS))))
    except (OSError, csv.Error) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}.") from None


def _workbook_rows(path: Path) -> Rows:
    """The rows of the one sheet that is shown and has anything in it. A merged value fills its cells."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # of formatting that it leaves out
            values, formulas = load_workbook(path, data_only=True), load_workbook(path)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"cannot read it as a workbook: {getattr(error, 'strerror', None) or error}.") from None
    shown = [sheet for sheet in formulas.worksheets if sheet.sheet_state == "visible" and any(map(any, sheet.values))]
    if len(shown) > 1:
        raise InputError(f"it has several sheets ({', '.join(s.title for s in shown)}). Keep the one with the trials.")
    if not shown:
        return []

    def text(cell: Any, written: Any) -> str:
        if cell.value is None:
            return UNCALCULATED if written.data_type == "f" and cell.data_type == "n" else ""
        return str(cell.value)

    sheet = values[shown[0].title]
    rows = [list(map(text, *pair, strict=True)) for pair in zip(sheet.iter_rows(), shown[0].iter_rows(), strict=True)]
    for merged in sheet.merged_cells.ranges:
        for row, column in merged.cells:
            rows[row - 1][column - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def number(text: str) -> float:
    """A cell as a number, or NaN if it is empty. A comma may be the decimal mark."""
    plain = {"": "nan", "true": "1", "false": "0"}.get(text.casefold(), text.replace(",", "."))
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text!r} could be {plain} or {text.replace(',', '')}. Write it with a point.")
    try:
        value = float(plain)
    except ValueError:
        raise InputError(f"{text!r} is not a number.") from None
    if np.isinf(value):
        raise InputError(f"{text!r} is not finite.")
    return value


def numbers(column: pd.Series) -> pd.Series:
    """A column of text as numbers."""

    def placed(text: str) -> float:
        try:
            return number(text)
        except InputError as error:
            raise InputError(f"{(column == text).idxmax()}, {column.name}: {error}") from None

    return each_value(column, placed, float)


def label_key(text: str) -> str:
    """What names have in common that differ only in case, by a full stop, or as 1 and 1.0 do."""
    return _whole(text).casefold().rstrip(".")


def _whole(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def labels(column: pd.Series) -> pd.Series:
    """A column of names. Those with one `label_key` get the first spelling."""
    first: dict[str, str] = {}
    return each_value(column, lambda text: first.setdefault(label_key(text), _whole(text)))


def typed(own: pd.DataFrame) -> pd.DataFrame:
    """A file's own columns, as numbers where all their cells plainly are. A name such as 007 stays text."""

    def convert(column: pd.Series) -> pd.Series:
        cells = column.unique()
        plain = r"(-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][+-]?\d{1,2})?)?"
        if not all(isinstance(cell, str) and re.fullmatch(plain, cell.strip()) for cell in cells):
            return column
        if any(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell.strip()) for cell in cells):
            return column
        values = each_value(column, lambda cell: number(cell.strip()), float)
        return values.astype(int) if all(cell.strip().lstrip("-").isdigit() for cell in cells) else values

    return pd.DataFrame({name: convert(column) for name, column in own.items()})
