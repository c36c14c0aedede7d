"""Where subjects went in mazes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.core.errors import InputError, unknown
from expectancy.protocols.schema.mazes import Maze

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result


def starts(result: Result, group: str, phase: str) -> NDArray[np.int64]:
    """Where the path of each (subject, trial) begins in `data["path"]`, which holds them in the order they were run."""
    if "maze" not in result.phases_of(group)[phase]:
        raise InputError(f"phase: {phase!r} of {group!r} is not in a maze.")
    steps, rows, phases = result.data["steps"].values, result.rows(group), list(result.phases_of(group))
    totals = steps[: rows.stop].sum(axis=1, dtype=np.int64) + steps.shape[1]  # a trial elsewhere has -1 steps
    earlier = sum((result.codes("steps", group, name) + 1).sum(axis=1) for name in phases[: phases.index(phase)])
    lengths = result.codes("steps", group, phase) + 1
    return ((np.cumsum(totals) - totals)[rows] + earlier)[:, None] + np.cumsum(lengths, axis=1) - lengths


def path(result: Result, group: str, phase: str, trial: int, subject: int) -> list[str]:
    """The places of one trial, from its start to its end."""
    result.cells(group, phase)
    first = starts(result, group, phase)
    for what, number, most in zip(("subject", "trial"), (subject, trial), first.shape, strict=True):
        if not 1 <= number <= most:
            raise InputError(f"{what}: there is no {what} {number}; they run from 1 to {most}.")
    start, steps = first[subject - 1, trial - 1], result.codes("steps", group, phase)[subject - 1, trial - 1]
    return list(result.data["sign_name"].values[result.data["path"].values[start : start + steps + 1]].tolist())


def visited(result: Result, name: str, group: str, phase: str) -> NDArray[np.float64]:
    """For each (subject, trial), 1 if its path touched a mark or place, else 0."""
    signs = result.labels("sign_name")
    places = {place for maze in result.design["mazes"].values() for place in Maze(**maze).places_named(name)} & set(
        signs
    )
    if not places:
        raise unknown("measure visit", "mark or place", name, signs)
    hits = np.flatnonzero(np.isin(result.data["path"].values, [signs.index(place) for place in places]))
    first = starts(result, group, phase)
    last = first + result.codes("steps", group, phase)
    return (np.searchsorted(hits, last, "right") > np.searchsorted(hits, first)).astype(float)


def path_table(result: Result) -> pd.DataFrame:
    """A row for each place on each path. Step 1 is at the start."""
    if "path" not in result.data:
        raise InputError("paths: the design has no maze.")
    trials = result.trials.dropna(subset="steps")
    lengths = trials["steps"].to_numpy(int) + 1
    table = trials[["group", "subject", "phase", "trial"]].iloc[np.repeat(np.arange(len(trials)), lengths)]
    steps = np.arange(len(table)) - np.repeat(np.cumsum(lengths) - lengths, lengths) + 1
    places = pd.Categorical.from_codes(result.data["path"].values, result.labels("sign_name"))
    return table.reset_index(drop=True).assign(step=steps, place=places.remove_unused_categories())
