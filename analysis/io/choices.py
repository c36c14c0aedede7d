"""Reads real or simulated trials as the task that each subject met. docs/fitting.md gives the rules."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from expectancy.analysis.io import options
from expectancy.analysis.io.lab_files import Sheet, Table, each_value, label_key, labels, numbers, read_table, tidy
from expectancy.analysis.io.trial_order import changes, in_order, refuse_copies
from expectancy.core.errors import InputError
from expectancy.core.limits import check_limit
from expectancy.core.text import counted

WHO = ["simulation", "group", "subject"]  # together they name a subject
NEEDED = ["subject", "response", "reward"]
OPTIONAL = ["stimulus", "offered", "trial", "session", "reset", "simulation", "group", "phase", "outcome", "context"]
OPTIONAL += ["retention", "probe", "forced"]
NUMERIC = ["reward", "trial", "retention", "probe", "forced"]
Columns = Mapping[str, str] | str | None
Codes = str | float | Sequence[str | float] | None


@dataclass
class Choices:
    """What a file says that its subjects met and did.

    `trials` is in order, subject by subject, and indexed by where each row stands. Beside the file's columns it has
    `row` (its place in `own`), `person` (its row of `subjects`), `block` (counted through all subjects), `offered` (a
    tuple), `no_go` (the response that is withholding, or ""), `scored` and `held_out`. A `probe` teaches nothing.
    """

    trials: pd.DataFrame
    subjects: pd.DataFrame  # who they are, their `responses` in order, and their `reward_scale`
    own: pd.DataFrame  # every row and column of the file
    reading: list[str]  # how it was read, in sentences


def read_choices(
    data: Table,
    columns: Columns = None,
    missing: Codes = None,
    offered: str | Sequence[str] | None = None,
    no_go: str | float | None = None,
    reward_scale: float | None = None,
    one_scale: bool = False,
) -> Choices:
    """Read the trials. With `one_scale`, all subjects share one. The other arguments are those of `fit`."""
    mapped = _mapped(columns)
    sheet = read_table(data, NEEDED, OPTIONAL, mapped)
    check_limit("data", "trials in a fit", len(sheet.text))
    notes: list[str] = []
    rows = _parsed(sheet, mapped, notes)
    who = [key for key in WHO if key in rows]
    rows = in_order(rows.assign(row=np.arange(len(rows)), person=rows.groupby(who, sort=False).ngroup()))
    refuse_copies(rows, sheet.own)
    if (rows["row"].diff()[~changes(rows, ["person"])] < 0).any():
        notes.append("Rows were put in the order of their trial numbers")
    subjects = rows.drop_duplicates("person")[who]
    rows["block"] = np.cumsum(changes(rows, ["person", "reset"])) - 1
    rows = _with_options(rows, [] if missing is None else np.ravel(np.array(missing, object)), offered, no_go, notes)
    rows = _with_conditions(rows, mapped, notes)
    for person in np.setdiff1d(np.arange(len(subjects)), rows["person"][rows["scored"]]):
        raise InputError(f"{subjects.index[person]}: subject {subjects['subject'].iloc[person]} made no free choice.")
    subjects = subjects.reset_index(drop=True)
    subjects = subjects.assign(responses=_responses(rows), reward_scale=_scales(rows, reward_scale, one_scale))
    if (scales := subjects["reward_scale"]).nunique() > 1:
        notes.append(f"The circuit senses each subject's largest reward, {scales.min():g} to {scales.max():g}, as 1")
    elif scales[0] != 1:
        notes.append(f"The circuit senses a reward of {scales[0]:g} as 1")
    used = [name if name == header.casefold() else f"{name}={header}" for name, header in sheet.headers.items()]
    unused = [name for name in sheet.own if name not in sheet.headers.values()]
    reading = [
        f"{counted(len(subjects), 'subject')} made {counted(int(rows['scored'].sum()), 'scored choice')}",
        f"Columns used: {', '.join(used)}" + (f". Not used: {', '.join(unused)}" if unused else ""),
    ]
    return Choices(rows.assign(held_out=_held_out(rows)), subjects, sheet.own, reading + notes)


def group_names(subjects: pd.DataFrame) -> pd.Series:
    """Each subject's group, within its simulation if there are several."""
    keys = [key for key in WHO[:-1] if key in subjects and (key == "group" or subjects[key].nunique() > 1)]
    return subjects[keys].agg(", ".join, axis=1) if keys else pd.Series("all", subjects.index)


def _mapped(columns: Columns) -> dict[str, str]:
    if not isinstance(columns, str):
        return {name: header or "" for name, header in (columns or {}).items()}
    pairs = [pair.partition("=") for pair in columns.split(",") if pair.strip()]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise InputError(f"columns: cannot read {columns!r}. Write subject=subno,response=choice and so on.")
    if len(mapped := {name.strip().casefold(): header for name, _, header in pairs}) < len(pairs):
        raise InputError(f"columns: {columns!r} names one of ours twice.")
    return mapped


def _parsed(sheet: Sheet, mapped: Mapping[str, str], notes: list[str]) -> pd.DataFrame:
    """Names and numbers. A column that only happens to have one of our headers is left out."""
    text = sheet.text
    rows = pd.DataFrame({name: labels(text[name]) for name in text if name not in NUMERIC})
    for name in ("trial", "probe"):
        if name in text and name not in mapped:
            with suppress(InputError):
                rows[name] = numbers(text[name])
            if name not in rows:
                notes.append(f"The column {sheet.headers.pop(name)} has no numbers, so it was not used")
    for name in (name for name in NUMERIC if name in sheet.headers and name not in rows and name != "reward"):
        rows[name] = numbers(text[name])
    rows["paid"] = text["reward"]  # as text: a missed trial may have anything here
    for name in (name for name in ("subject", "stimulus", "reset", "trial", "group", "simulation") if name in rows):
        empty = rows[name].isna() | (rows[name] == "")
        if empty.all() and name not in (*NEEDED, *mapped):
            del rows[name], sheet.headers[name]
        elif empty.any():
            raise InputError(f"{empty.idxmax()}: the {name} is empty.")
    return rows.assign(**{name: "" for name in ("stimulus", "phase", "context", "outcome") if name not in rows})


def _with_options(
    rows: pd.DataFrame, missing: Any, offered: str | Sequence[str] | None, no_go: Any, notes: list[str]
) -> pd.DataFrame:
    """The trials that were not missed, with their `reward`, `offered` and `no_go`."""
    spellings = {label_key(name): name for name in rows["response"].unique()}
    if offered is not None:
        if "offered" in rows:
            raise InputError("offered: the file has such a column too. To leave that out, give --columns offered=")
        rows["offered"] = offered if isinstance(offered, str) else "|".join(map(str, offered))
    if "offered" in rows:
        rows["offered"] = each_value(rows["offered"], lambda text: options.listed(text, spellings))
    rows["reward"] = pd.to_numeric(each_value(rows["paid"], lambda text: text.replace(",", ".")), errors="coerce")
    coded = options.coded_as_missed(rows, missing)
    worded, withheld = options.without_response(rows[~coded])
    idle = (rows["response"] == "") & (rows["paid"] == "")
    missed = coded | worded.reindex(rows.index, fill_value=False)
    missed |= idle & ~withheld.reindex(rows.index, fill_value=False)
    marks = ", ".join(name or "empty" for name in rows["response"][missed].unique())
    notes.append(f"Missed, and left out: {counted(int(missed.sum()), 'trial')}" + (f" ({marks})" if marks else ""))
    rows = rows[~missed].copy()
    rows["reward"] = numbers(rows.pop("paid").rename("reward"))
    if (withheld := withheld.reindex(rows.index)).any():
        _name_withheld(rows, withheld)
        notes.append(f"Read as go/no-go: the response was withheld in {counted(int(withheld.sum()), 'trial')}")
    if "offered" in rows:
        options.check_offered(rows)
        source = "as given"
    else:
        rows["offered"], source = options.inferred(rows), "inferred from the responses"
    offers = ["|".join(names) for names in rows["offered"].unique() if names]
    notes.append(f"Options, {source}: {', '.join(offers[:8])}" + (f" and {len(offers) - 8} more" if offers[8:] else ""))
    if pavlovian := int((rows["response"] == "").sum()):
        notes.append(f"With a reward but no response, so Pavlovian: {counted(pavlovian, 'trial')}")
    rows["offered"] = rows["offered"].where(rows["response"] != "", pd.Series([()] * len(rows), rows.index))
    return rows.assign(no_go=_no_go(rows["offered"], no_go))


def _name_withheld(rows: pd.DataFrame, withheld: pd.Series) -> None:
    """Make withholding a response, and one that is on offer wherever a single key is."""
    if "offered" not in rows:
        rows.loc[withheld, "response"] = options.WITHHOLD
        return
    rows["offered"] = each_value(
        rows["offered"], lambda names: (*names, options.WITHHOLD) if len(names) == 1 else names
    )
    rows.loc[withheld, "response"] = [next(filter(options.is_no_go, names)) for names in rows["offered"][withheld]]


def _no_go(offered: pd.Series, code: Any) -> pd.Series:
    def is_it(name: str) -> bool:
        return options.is_no_go(name) if code is None else label_key(name) == label_key(tidy(code))

    found = each_value(offered, lambda names: next(filter(is_it, names), ""))
    if code is not None and not found.any():
        raise InputError(f"no_go: {code} is no response that was on offer.")
    return found


def _with_conditions(rows: pd.DataFrame, mapped: Mapping[str, str], notes: list[str]) -> pd.DataFrame:
    """With `probe`, `scored`, `retention` and `context` as they are to be replayed."""
    rows = rows.assign(
        **{name: rows[name].fillna(0) if name in rows else 0.0 for name in ("retention", "probe", "forced")}
    )

    def throughout(holds: pd.Series) -> pd.Series:
        return holds.groupby(rows["person"]).transform("all")

    for name in ("forced", "probe") if "probe" in mapped else ("forced",):
        if (odd := ~rows[name].isin([0, 1])).any():
            raise InputError(f"{odd.idxmax()}, {name}: it should be 0 or 1. To leave it out, give --columns {name}=")
    if (negative := rows["retention"] < 0).any():
        raise InputError(f"{negative.idxmax()}, retention: a delay cannot be negative.")
    if (
        "probe" not in mapped
        and (other := throughout(rows["probe"] == 1) | ~throughout(rows["probe"].isin([0, 1]))).any()
    ):
        rows.loc[other, "probe"] = 0
        notes.append(
            f"probe was not used for {_people(rows, other)}: it does not mark some trials with 1, and the rest with 0"
        )
    if "context" not in mapped and (rows["context"] != "").any():
        first = rows["context"].groupby(rows["person"]).transform("first")
        if (constant := throughout(rows["context"] == first) & (first != "")).any():
            rows.loc[constant, "context"] = ""
            notes.append(f"context was not used for {_people(rows, constant)}: it never changes")
    if (silent := rows["reward"].isna() & (rows["probe"] == 0)).any():
        if (unclear := silent & (rows["reward"].groupby(rows["person"]).transform("nunique") < 2)).any():
            raise InputError(
                f"{unclear.idxmax()}: the reward is empty, which could mean none or no feedback, as this subject has "
                "no two values there. Write 0, or mark trials without feedback with 1 in a column `probe`."
            )
        notes.append(f"Without feedback, so scored but not learned from: {counted(int(silent.sum()), 'trial')}")
    rows["probe"] = (rows["probe"] == 1) | silent
    rows["scored"] = (each_value(rows["offered"], len, int) > 1) & (rows.pop("forced") == 0)
    return rows


def _people(rows: pd.DataFrame, which: pd.Series) -> str:
    return counted(rows["person"][which].nunique(), "subject")


def _responses(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    """Each subject's responses: as they are offered, if that is always alike, and otherwise in alphabetical order."""
    offers: dict[int, list[tuple[str, ...]]] = {}
    for person, names in rows.loc[rows["response"] != "", ["person", "offered"]].drop_duplicates().to_numpy():
        offers.setdefault(person, []).append(names)
    return [lists[0] if len(lists) == 1 else tuple(sorted(set().union(*lists))) for lists in offers.values()]


def _scales(rows: pd.DataFrame, given: float | None, one_scale: bool) -> Any:
    """The reward that each subject's circuit senses as 1."""
    if given is None:
        largest = rows["reward"].abs().groupby(rows["person"]).max()
        if one_scale:
            largest[:] = largest.max()
        return largest.where(largest > 0, 1.0).to_numpy()
    if not (isinstance(given, int | float | np.number) and 0 < given < math.inf):
        raise InputError(f"reward_scale: should be a number above 0, but is {given!r}.")
    return float(given)


def _held_out(rows: pd.DataFrame) -> pd.Series:
    """Every second block that has a scored trial or, for a subject with one, the second half of those trials."""
    by_person = rows["scored"].groupby(rows["person"])
    later = by_person.cumsum() > np.ceil(by_person.transform("sum") / 2)
    number = rows["block"].where(rows["scored"]).groupby(rows["person"]).rank(method="dense")
    return rows["scored"] & (number % 2 == 0).where(number.groupby(rows["person"]).transform("max") > 1, later)
