"""Puts a lab's rows in the order in which each subject met them, or refuses where that is unclear."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.core.errors import InputError

STRETCHES = ["person", "file", "session", "phase", "reset"]  # the count of trials may start again where one changes
SHORTEST_COPY = 10  # trials; shorter runs can be alike by chance
AS_THEY_STAND = "To take the rows as they stand, give --columns {}="


def changes(rows: pd.DataFrame, keys: list[str]) -> NDArray[np.bool_]:
    """Which rows differ from the one before them in any of these columns. The first does."""
    changed = np.arange(len(rows)) == 0
    for values in (rows[key].to_numpy() for key in keys if key in rows):
        changed[1:] |= values[1:] != values[:-1]
    return changed


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, subject by subject. Where a subject's trials each have a number of their own, they follow it."""
    order = np.zeros(len(rows))
    if "trial" in rows:
        repeats = rows.duplicated(["person", "trial"]).groupby(rows["person"]).transform("any")
        order = np.where(repeats, 0, rows["trial"])
    rows = rows.iloc[np.lexsort([order, rows["person"]])]
    if "session" in rows:
        _check_sessions(rows)
    if "trial" in rows:
        _check_trials(rows)
    return rows


def _check_sessions(rows: pd.DataFrame) -> None:
    sessions = pd.to_numeric(rows["session"], errors="coerce")
    back = (sessions.diff() < 0) & ~changes(rows, ["person", "phase"])
    if back.any():
        raise InputError(
            f"{back.idxmax()}: session {sessions[back].iloc[0]:g} follows session {sessions.shift()[back].iloc[0]:g}. "
            f"Sort the rows by session and trial. {AS_THEY_STAND.format('session')}"
        )


def _check_trials(rows: pd.DataFrame) -> None:
    trials = rows["trial"]
    step, fresh = trials.diff(), changes(rows, STRETCHES)
    restarts = (step < 0) & (trials <= np.maximum(trials.groupby(rows["person"]).transform("min"), 1))
    if (back := (step <= 0) & ~fresh & ~restarts).any():
        raise InputError(
            f"{back.idxmax()}: trial {trials[back].iloc[0]:g} follows trial {trials.shift()[back].iloc[0]:g}. Sort the "
            "rows and delete repeated ones or, if a session begins here, name its column with "
            f"--columns session=HEADER. {AS_THEY_STAND.format('trial')}"
        )


def refuse_copies(rows: pd.DataFrame, own: pd.DataFrame) -> None:
    """Raise if a run of numbered trials repeats an earlier one in every column of the file, `own`."""
    if "trial" not in rows:
        return
    starts = np.flatnonzero(changes(rows, ["person", "file"]) | ~(rows["trial"].diff() > 0))
    if len(starts) == rows["person"].nunique():
        return
    cells = own.drop(columns="file", errors="ignore").iloc[rows["row"]]
    hashes, people = pd.util.hash_pandas_object(cells.astype(str), index=False).to_numpy(), rows["person"].to_numpy()
    seen: dict[Any, int] = {}
    for start, run in zip(starts.tolist(), np.split(hashes, starts[1:]), strict=True):
        if len(run) >= SHORTEST_COPY and (first := seen.setdefault((people[start], run.tobytes()), start)) != start:
            raise InputError(
                f"{rows.index[start]}: these {len(run)} rows repeat those from {rows.index[first]}. Delete them. "
                + AS_THEY_STAND.format("trial")
            )
