"""Judges the checks that a design carries."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from expectancy.analysis.measures.scores import scores
from expectancy.analysis.measures.statistics import contrast, summarise
from expectancy.core.errors import InputError

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

SIDES = ("higher", "lower")


def selected(result: Result, check: Mapping[str, Any], side: str) -> pd.DataFrame:
    """The scores of one side of a check, as a group of that name."""
    selection = check[side]
    by = next((key for key in ("stimulus", "trial_type") if key in selection), None)
    window = {key: selection[key] for key in ("first", "last") if key in selection}
    table = scores(
        result,
        selection.get("measure", check["measure"]),
        group=selection["group"],
        phase=selection["phase"],
        by=by,
        **window,
    )
    table = table[table[by] == selection[by]] if by else table
    return table[["subject", "stream", "value"]].assign(group=side, measure=check["measure"])


def verdicts(result: Result) -> pd.DataFrame:
    """A row per check: both means, their difference with its 95% interval, and the verdict.

    An effect holds if it reaches `by` and its interval lies above 0. A null holds if its interval lies `within`.
    """
    rows = []
    for check in result.design.get("checks", []):
        needs = f">= {check['by']:g}" if "by" in check else f"within {check['within']:g}"
        row = {"check": check["says"], "measure": check["measure"], "needs": needs}
        try:
            table = pd.concat([selected(result, check, side) for side in SIDES], ignore_index=True)
            effect = contrast(table, *SIDES).iloc[0]
        except InputError as error:
            rows.append(row | {"verdict": f"not tested ({error})"})
            continue
        if "by" in check:
            holds = effect["estimate"] >= check["by"] - 1e-9 and effect["low"] > 0
        else:
            holds = -check["within"] <= effect["low"] and effect["high"] <= check["within"]
        means = dict(zip(SIDES, summarise(table)["mean"], strict=True))
        rows.append(
            row | means | effect[["estimate", "low", "high"]].to_dict() | {"verdict": "holds" if holds else "fails"}
        )
    return pd.DataFrame(rows, columns=["check", "measure", *SIDES, "estimate", "low", "high", "needs", "verdict"])
