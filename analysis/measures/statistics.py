"""Means, contrasts and interactions, with the subject as the unit. Intervals are 95%.

The functions take a table of scores, as the measures return it: a row per subject and condition, with a `value`.
Enough simulated subjects make any difference significant, so effect sizes come first and p last.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from expectancy.core.errors import InputError, unknown

WITHIN = ["measure", "phase", "stimulus", "trial_type", "retention", "block"]  # what one subject has several scores for
Z = 1.959963984540054


def mean_interval(values: NDArray[Any], proportion: bool = False, single: bool = True) -> dict[str, NDArray[Any]]:
    """For each column, the mean over subjects and its t interval, skipping NaN.

    A `proportion` stays within 0 and 1, and gets Wilson's interval where every subject has just a 0 or a 1, if
    its values may be those of `single` trials.
    """
    present = ~np.isnan(values)
    n = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=0, dtype=float) / n
        half = stdtrit(n - 1, 0.975) * np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (n - 1) / n)
        low, high = mean - half, mean + half
        if proportion:
            binary = ((values == 0) | (values == 1) | ~present).all(axis=0) & single
            centre, spread = mean + Z**2 / (2 * n), Z * np.sqrt(mean * (1 - mean) / n + Z**2 / (4 * n**2))
            low = np.where(binary, (centre - spread) / (1 + Z**2 / n), low).clip(0, 1)
            high = np.where(binary, (centre + spread) / (1 + Z**2 / n), high).clip(0, 1)
    return {"mean": mean, "low": low, "high": high, "n": n}


def is_proportion(measure: str) -> bool:
    """Whether a measure is a share of trials."""
    return measure.partition(":")[0] in ("correct", "response", "route", "reached", "visit")


def _check(scores: pd.DataFrame) -> None:
    if not isinstance(scores, pd.DataFrame) or not {"group", "subject", "stream", "measure", "value"} <= set(scores):
        raise InputError("scores: should be a table of scores, such as `expectancy.scores(result)` returns.")


def _conditions(scores: pd.DataFrame, keys: list[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    keys = [key for key in keys if key in scores]
    parts = scores.groupby(keys, sort=False, observed=True, dropna=False)
    return [(dict(zip(keys, levels, strict=True)), part) for levels, part in parts]


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Each group's mean and interval. For scores that can be censored, also the share that `reached` the criterion."""
    _check(scores)
    rows = []
    for levels, part in _conditions(scores, ["group", *WITHIN]):
        summary = mean_interval(part["value"].to_numpy(float)[:, None], is_proportion(levels["measure"]))
        reached = {"reached": part["reached"].mean()} if "reached" in part else {}
        rows.append(levels | {name: values[0] for name, values in summary.items()} | reached)
    return pd.DataFrame(rows)


def contrast(scores: pd.DataFrame, group: str, reference: str) -> pd.DataFrame:
    """`group` minus `reference`, in each condition. Groups that share a random stream are compared in pairs."""
    _check(scores)
    for name in (group, reference):
        if name not in (groups := list(scores["group"].unique())):
            raise unknown("contrast", "group", name, groups)
    if group == reference:
        raise InputError(f"contrast: both groups are {group!r}.")
    return _effects(
        scores[scores["group"].isin([group, reference])], {f"{group} - {reference}": {group: 1, reference: -1}}
    )


def interaction(scores: pd.DataFrame, *factors: str) -> pd.DataFrame:
    """The interaction of groups' factors, as a difference of differences; of one factor, its main effect.

    Each level is compared with the factor's first. With `"block"` among the factors, a subject's score is its linear
    trend per block, so the effect says how the others' interaction grows from one block to the next.
    """
    _check(scores)
    between = [factor for factor in factors if factor != "block"]
    known = [
        name for name in scores if name not in (*WITHIN, "subject", "stream", "value", "reached", "counterbalance")
    ]
    for factor in between or [""]:
        if factor not in known:
            raise unknown("interaction", "factor", factor, known)
    if "block" in factors:
        scores = _trends(scores)
    cells = scores.drop_duplicates("group").set_index("group", drop=False)[between].dropna().astype(object)
    levels = [list(cells[factor].unique()) for factor in between]
    if single := [factor for factor, factor_levels in zip(between, levels, strict=True) if len(factor_levels) < 2]:
        raise InputError(f"interaction: the factor {single[0]!r} has only one level.")
    effects = {}
    for others in itertools.product(*(factor_levels[1:] for factor_levels in levels)):
        pairs = [(factor_levels[0], other) for factor_levels, other in zip(levels, others, strict=True)]
        weights: dict[str, float] = {}
        for sides in itertools.product((0, 1), repeat=len(pairs)):
            cell = [pair[side] for pair, side in zip(pairs, sides, strict=True)]
            if not len(groups := cells.index[(cells == cell).all(axis=1)]):
                raise InputError(f"interaction: no group has {dict(zip(between, cell, strict=True))}.")
            weights |= dict.fromkeys(groups, (-1) ** sides.count(0) / len(groups))
        terms = [f"({other} - {first})" for first, other in pairs]
        effects[" x ".join([*terms, "block"] if "block" in factors else terms)] = weights
    return _effects(scores, effects)


def _trends(scores: pd.DataFrame) -> pd.DataFrame:
    """Each subject's least-squares slope over blocks."""
    if "block" not in scores or scores["block"].nunique() < 2:
        raise InputError("interaction: 'block' needs scores of several blocks, as from `scores(result, block=20)`.")
    scores = scores.dropna(subset="value")
    keys = ["group", "subject", *(key for key in WITHIN[:-1] if key in scores)]
    subject = scores.groupby(keys, sort=False, observed=True).ngroup()
    centred = scores["block"] - scores["block"].groupby(subject).transform("mean")
    slope = (centred * scores["value"]).groupby(subject).sum() / (centred**2).groupby(subject).sum()
    return scores[~subject.duplicated()].drop(columns="block").assign(value=slope.to_numpy())


def _effects(scores: pd.DataFrame, effects: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    rows = []
    for levels, part in _conditions(scores, WITHIN):
        part = part.dropna(subset="value")
        for name, weights in effects.items():
            if set(weights) <= set(part["group"].unique()):
                rows.append(levels | {"effect": name} | _linear_contrast(part, weights))
    if not rows:
        raise InputError("contrast: the groups have scores in no common condition.")
    return pd.DataFrame(rows)


def _linear_contrast(scores: pd.DataFrame, weights: Mapping[str, float]) -> dict[str, float]:
    """A weighted sum of group means. Subjects with the same stream and number count as one unit of variance.

    For two groups this is the paired t test if they share a stream, and Welch's if they do not.
    """
    scores = scores[scores["group"].isin(list(weights))]
    groups = list(weights)
    streams = scores.groupby("group", observed=True)["stream"].first()[groups].tolist()
    by_subject = scores.pivot(index="subject", columns="group", values="value")[groups].to_numpy(float)
    return _weighted_sum(by_subject, np.array(list(weights.values())), streams)


def _weighted_sum(values: NDArray[Any], weights: NDArray[Any], streams: list[Any]) -> dict[str, float]:
    """The same, of scores as (subjects, groups), with NaN where there is none."""
    n = (present := ~np.isnan(values)).sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.nansum(values, axis=0) / n
        residuals = np.where(present, values - means, 0)
        influence = weights * residuals / np.sqrt(n * (n - 1.0))
        sharing = np.array([[stream == other for other in dict.fromkeys(streams)] for stream in streams])
        parts, units = ((influence @ sharing) ** 2).sum(axis=0), (present @ sharing).sum(axis=0)  # of each stream
        variance = np.float64(parts.sum() if n.min() > 1 else "nan")
        df = variance**2 / (parts**2 / (units - 1)).sum() if variance else np.inf  # Satterthwaite
        pooled_df = np.float64(n.sum() - len(weights))
        return _effect(weights @ means, variance, df, np.sqrt((residuals**2).sum() / pooled_df), pooled_df, n.sum())


def difference(higher: NDArray[Any], lower: NDArray[Any], paired: bool) -> tuple[float, float, float]:
    """The `contrast` of two arrays of scores, and its interval."""
    values = np.full((max(len(higher), len(lower)), 2), np.nan)
    values[: len(higher), 0], values[: len(lower), 1] = higher, lower
    effect = _weighted_sum(values, np.array([1, -1]), [0, 0 if paired else 1])
    return effect["estimate"], effect["low"], effect["high"]


def paired_effect(treated: NDArray[Any], sham: NDArray[Any], comparisons: int) -> dict[str, float]:
    """The paired contrast of two arrays of scores, with its interval and p corrected for so many `comparisons`."""
    pairs = np.column_stack([treated, sham])[~np.isnan(treated + sham)]
    n = np.float64(len(pairs))
    with np.errstate(invalid="ignore", divide="ignore"):
        residuals = pairs - (means := pairs.sum(axis=0) / n)
        variance, pooled = (np.diff(residuals) ** 2).sum() / (n - 1) / n, np.sqrt((residuals**2).sum() / (2 * n - 2))
        effect = _effect(means[0] - means[1], variance, n - 1, pooled, 2 * n - 2, len(pairs), comparisons)
    return {"sham": means[1], "lesioned": means[0]} | effect


def _effect(
    estimate: Any, variance: Any, df: Any, sd: Any, sd_df: Any, n: int, comparisons: int = 1
) -> dict[str, float]:
    t, correction = stdtrit(df, 1 - 0.025 / comparisons), 1 - 3 / (4 * sd_df - 1)  # Bonferroni's, and Hedges'
    g = correction * estimate / sd if sd > 1e-12 else np.nan
    half, g_half = t * np.sqrt(variance), t * np.sqrt(correction**2 * variance / sd**2 + g**2 / (2 * sd_df))
    p = np.minimum(2 * stdtr(df, -abs(estimate) / np.sqrt(variance)) * comparisons, 1)
    interval = {"estimate": estimate, "low": estimate - half, "high": estimate + half}
    return interval | {"g": g, "g_low": g - g_half, "g_high": g + g_half, "n": n, "p": p}
