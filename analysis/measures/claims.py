"""Judges a paper's claims, which are plain data, against simulated choices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.analysis.measures.scores import block_means
from expectancy.analysis.measures.statistics import Z

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

BLOCK = 20  # trials
RESAMPLES = 1000
Array = NDArray[np.float64]


def _largest_fall(blocks: Array) -> Array:
    return np.max(np.maximum.accumulate(blocks, axis=-1) - blocks, axis=-1)


# Each takes a group's mean accuracy in the first 10 trials, in the last 100, and per block.
STATISTICS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "first 10 trials": lambda first, last, blocks: first,
    "last 100 trials": lambda first, last, blocks: last,
    "lowest block": lambda first, last, blocks: blocks.min(axis=-1),
    "first 10 trials less lowest block": lambda first, last, blocks: first - blocks.min(axis=-1),
    "largest fall from an earlier block": lambda first, last, blocks: _largest_fall(blocks),
    "mean": lambda first, last, blocks: blocks.mean(axis=-1),
}


def _resampled(result: Result, group: str, phase: str) -> Array:
    """Group means, with a row for the sample itself and then one for each bootstrap resample of its subjects."""
    correct = result.values("correct", group, phase)
    each = np.column_stack(
        [correct[:, :10].mean(1, float), correct[:, -100:].mean(1, float), block_means(correct, BLOCK)]
    )
    n, generator = len(each), np.random.default_rng(0)  # the same draws for every group, which keeps pairs together
    chunks = (generator.integers(n, size=(100, n)) + n * np.arange(100)[:, None] for _ in range(RESAMPLES // 100))
    means = [np.bincount(chunk.ravel(), minlength=100 * n).reshape(100, n) @ each / n for chunk in chunks]
    return np.vstack([each.mean(axis=0), *means])


def judge(claims: Sequence[Mapping[str, Any]], results: Mapping[str, Result]) -> pd.DataFrame:
    """A row per check, with its value, bootstrap 95% interval and verdict. The verdict rests on the value alone."""
    cache: dict[tuple[str, str, str], Array] = {}

    def measure(simulation: str, group: str, check: Mapping[str, Any]) -> Array:
        key = simulation, group, check.get("phase", "transfer")
        if key not in cache:
            cache[key] = _resampled(results[simulation], *key[1:])
        return STATISTICS[check["statistic"]](cache[key][:, 0], cache[key][:, 1], cache[key][:, 2:])

    rows = []
    for simulation, result in results.items():
        for claim in (claim for claim in claims if simulation in claim["simulations"]):
            for check in claim["checks"]:
                (rule, sign, bound), other = _rule(check), check.get("less")
                for group in check.get("groups", result.groups):
                    if other and other not in results:
                        value, low, high, verdict = np.nan, np.nan, np.nan, f"not tested: needs {other}"
                    else:
                        values = measure(simulation, group, check) - (measure(other, group, check) if other else 0)
                        value, half = values[0], Z * values[1:].std()  # percentiles would be biased for extremes
                        low, high = value - half, value + half
                        margin = round(sign * (value - bound), 12)
                        verdict = "holds" if margin > 0 or (margin == 0 and "=" in rule) else "fails"
                    what = f"{check.get('phase', 'transfer')}: {check['statistic']}" + (
                        f" less {other}'s" if other else ""
                    )
                    rows.append(
                        (simulation, claim["says"], group, what, f"{rule} {bound:.2f}", value, low, high, verdict)
                    )
    return pd.DataFrame(
        rows, columns=["simulation", "claim", "group", "check", "needs", "value", "low", "high", "verdict"]
    )


def _rule(check: Mapping[str, Any]) -> tuple[str, int, float]:
    rules = {"at_least": (">=", 1), "at_most": ("<=", -1), "below": ("<", -1)}
    return next((*rules[key], check[key]) for key in rules if key in check)
