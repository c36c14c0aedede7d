"""Means, contrasts and interactions, with the subject as the unit. Intervals are 95%.

The functions take a table of scores, as the measures return it: a row per subject and condition, with a `value`.
Enough simulated subjects make any difference significant, so effect sizes come first and p last.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from expectancy.analysis.measures.labels import split_cue
from expectancy.core.errors import InputError, unknown

WITHIN = ["measure", "phase", "stimulus", "trial_type", "retention", "block"]  # what one subject has several scores for
Z = 1.959963984540054
Cell = tuple[Any, ...]  # a group, and its levels of some within-subject factors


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
    return split_cue(measure)[0].partition(":")[0] in ("correct", "response", "route", "reached", "visit")


def check_scores(scores: pd.DataFrame) -> None:
    """Raise unless this is a table of scores."""
    if not isinstance(scores, pd.DataFrame) or not {"group", "subject", "stream", "measure", "value"} <= set(scores):
        raise InputError("scores: should be a table of scores, such as `expectancy.scores(result)` returns.")
    if scores.empty:
        raise InputError("scores: the table has no rows.")


def conditions(scores: pd.DataFrame, keys: Sequence[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows of each combination of those `keys` that the table has, in the table's order."""
    if not (keys := [key for key in keys if key in scores]):
        return [({}, scores)]
    parts = scores.groupby(keys, sort=False, observed=True, dropna=False)
    rows = sorted(parts.indices.values(), key=lambda numbers: numbers[0])  # pandas may not keep the order
    return [({key: scores[key].iloc[numbers[0]] for key in keys}, scores.iloc[numbers]) for numbers in rows]


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Each group's mean and 95% interval, in each condition.

    The interval is Student's, or Wilson's for a proportion of which every subject has just 0 or 1.

    Parameters
    ----------
    scores : pandas.DataFrame
        A table of scores, as `scores`, `first_trial`, `trials_to_criterion` or `savings` gives.

    Returns
    -------
    pandas.DataFrame
        A row per group and condition, with `mean`, `low`, `high` and `n`. For scores that can be censored, `reached` is
        the share of subjects that met the criterion.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("lesion-by-procedure", subjects=10)
    >>> ex.summarise(ex.scores(result))["n"].tolist()
    [10, 10, 10, 10]
    """
    check_scores(scores)
    rows = []
    for levels, part in conditions(scores, ["group", *WITHIN]):
        summary = mean_interval(part["value"].to_numpy(float)[:, None], is_proportion(levels["measure"]))
        reached = {"reached": part["reached"].mean()} if "reached" in part else {}
        rows.append(levels | {name: values[0] for name, values in summary.items()} | reached)
    return pd.DataFrame(rows)


def by_subject(scores: pd.DataFrame, keys: Sequence[str]) -> dict[Cell, pd.Series]:
    """For each combination of `keys`, the scores that there are, indexed by the subject's number."""
    cells = {}
    for levels, part in conditions(scores.dropna(subset="value"), keys):
        if part["subject"].duplicated().any():
            raise InputError(f"scores: a subject has two rows for {levels}. Give each condition a label of its own.")
        cells[tuple(levels.values())] = pd.Series(part["value"].to_numpy(float), part["subject"].to_numpy())
    return cells


def contrast(scores: pd.DataFrame, group: Any, reference: Any, *, within: str | None = None) -> pd.DataFrame:
    """The difference between two groups or, within subjects, between two cues, responses or phases.

    Groups that share a random stream get the paired t test, and others Welch's. Within subjects the test is paired, and
    leaves out subjects that lack one of the two scores.

    Parameters
    ----------
    scores : pandas.DataFrame
        A table of scores, as `scores`, `first_trial`, `trials_to_criterion` or `savings` gives.
    group : str or number
        A group or, with `within`, a level of that column.
    reference : str or number
        The group or level to subtract from it.
    within : {"stimulus", "trial_type", "retention", "phase", "block", "measure"}, optional
        The column whose levels are compared within each subject. To compare two responses, score both and give
        `measure`.

    Returns
    -------
    pandas.DataFrame
        A row per condition and, with `within`, per group. `estimate` is the difference, with its 95% interval from
        `low` to `high`. `g` is Hedges' g, from `g_low` to `g_high`. `n` counts subjects, and `t`, `df` and `p` are the
        two-sided test's.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("lesion-by-procedure", subjects=10)
    >>> lesion = ex.contrast(ex.scores(result), "differential lesion", "differential sham")
    >>> cues = ex.contrast(ex.scores(result, by="stimulus"), "red", "green", within="stimulus")
    >>> cues["effect"].unique().tolist(), len(cues)
    (['red - green'], 4)
    """
    check_scores(scores)
    if within is not None:
        _check_within("contrast", within, scores)
    column = within or "group"
    for level in (group, reference):
        if level not in (levels := scores[column].unique().tolist()):
            error = unknown("contrast", column, level, levels)
            homes = [key for key in WITHIN if key in scores and level in scores[key].unique().tolist()]
            raise InputError(f"{error} To compare within subjects, give within={homes[0]!r}.") if homes else error
    if group == reference:
        raise InputError(f"contrast: both {'levels' if within else 'groups'} are {group!r}.")
    name, rows = _difference_name(column, group, reference), []
    others = [key for key in ["group", *WITHIN] if key != column]
    for labels, part in conditions(scores[scores[column].isin([group, reference])], others):
        if within:
            weights = {(labels["group"], group): 1.0, (labels["group"], reference): -1.0}
        else:
            weights = {(group,): 1.0, (reference,): -1.0}
        if effect := _linear_contrast(part, [within] if within else [], weights):
            rows.append(labels | {"effect": name} | effect)
    if not rows:
        raise InputError(f"contrast: the {'levels' if within else 'groups'} have scores in no common condition.")
    return pd.DataFrame(rows)


def _check_within(place: str, factor: str, scores: pd.DataFrame) -> None:
    if factor not in WITHIN:
        raise unknown(place, "within-subject factor", factor, WITHIN)
    if factor not in scores:
        option = "block=20" if factor == "block" else f"by={factor!r}"
        raise InputError(f"{place}: these scores are not split by {factor}. Use `scores(result, {option})`.")


def level_name(factor: str, level: Any) -> str:
    """A factor's level in words. Names stand alone; numbers say what they count."""
    if isinstance(level, str):
        return level or f"no {factor}"
    return f"{factor} {level}" if isinstance(level, bool | np.bool_) else f"{factor} {level:g}"


def _difference_name(factor: str, level: Any, reference: Any) -> str:
    return " - ".join(level_name(factor, side) if factor in WITHIN else str(side) for side in (level, reference))


def interaction(scores: pd.DataFrame, *factors: str) -> pd.DataFrame:
    """The interaction of factors, as a difference of differences; or of one factor, its main effect.

    Each level is compared with its factor's first. Groups that the factors do not tell apart count equally. The test
    has Satterthwaite's degrees of freedom, so variances need not be equal. A subject that lacks one of the scores in an
    effect is left out of it.

    Parameters
    ----------
    scores : pandas.DataFrame
        A table of scores, as `scores`, `first_trial`, `trials_to_criterion` or `savings` gives.
    *factors : str
        Between subjects: `group`, or the names in the groups' `factors`. Within subjects: `stimulus`, `trial_type`,
        `retention`, `phase` or `measure`. With `block` among them, a subject's score is its linear trend over blocks,
        so the effect says how the others' effect grows from one block to the next.

    Returns
    -------
    pandas.DataFrame
        A row per effect and condition, with the columns of `contrast`.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("lesion-by-procedure", subjects=10)
    >>> between = ex.interaction(ex.scores(result), "lesion", "procedure")
    >>> mixed = ex.interaction(ex.scores(result, by="stimulus"), "lesion", "stimulus")
    >>> mixed["effect"].tolist()
    ['(lesion - sham) x (green - red)']
    """
    check_scores(scores)
    crossed = [factor for factor in factors if factor != "block"]
    known = [
        name for name in scores if name not in ("block", "subject", "stream", "value", "reached", "counterbalance")
    ]
    for factor in crossed or [""]:
        if factor in WITHIN:
            _check_within("interaction", factor, scores)
        elif factor not in known:
            raise unknown("interaction", "factor", factor, known)
        if crossed.count(factor) > 1:
            raise InputError(f"interaction: the factor {factor!r} is named twice.")
        if scores[factor].nunique() < 2:
            raise InputError(f"interaction: the factor {factor!r} has only one level.")
    if "block" in factors:
        scores = _trends(scores)
    within = [factor for factor in crossed if factor in WITHIN]
    between = [factor for factor in crossed if factor not in WITHIN]
    groups = scores.drop_duplicates("group").set_index("group", drop=False)[between].dropna().astype(object)
    rows = []
    for labels, part in conditions(scores, [key for key in WITHIN if key not in within]):
        # Phases differ in their cues, so each condition has its own levels of a within-subject factor.
        levels = {name: (part if name in within else groups)[name].unique().tolist() for name in crossed}
        for others in itertools.product(*(levels[name][1:] for name in crossed)):
            pairs = {name: (other, levels[name][0]) for name, other in zip(crossed, others, strict=True)}
            if effect := _linear_contrast(part, within, _weights(groups, pairs)):
                terms = [f"({_difference_name(name, *pair)})" for name, pair in pairs.items()]
                rows.append(
                    labels | {"effect": " x ".join([*terms, "block"] if "block" in factors else terms)} | effect
                )
    if not rows:
        raise InputError("interaction: in no condition do all its groups have scores at all its levels.")
    return pd.DataFrame(rows)


def _weights(groups: pd.DataFrame, pairs: Mapping[str, tuple[Any, Any]]) -> dict[Cell, float]:
    """The weight of each cell in a difference of differences. `pairs` has each factor's level, and its reference.

    `groups` has each group's levels of the between-subject factors. Groups with the same levels count equally.
    """
    weights: dict[Cell, float] = {}
    for sides in itertools.product((0, 1), repeat=len(pairs)):
        levels = {name: pair[side] for (name, pair), side in zip(pairs.items(), sides, strict=True)}
        between = {name: levels.pop(name) for name in groups}
        members = [group for group in groups.index if groups.loc[group].to_dict() == between]
        if not members:
            raise InputError(f"interaction: no group has {between}.")
        weights |= {(group, *levels.values()): (-1) ** sum(sides) / len(members) for group in members}
    return weights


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


def _linear_contrast(scores: pd.DataFrame, within: list[str], weights: Mapping[Cell, float]) -> dict[str, float]:
    """A weighted sum of cell means, or nothing if a cell is empty. A subject needs a score in all its group's cells.

    Subjects with the same stream and number count as one unit of variance. So two cells get the paired t test if
    they are of one group or of one stream, and Welch's if they are not.
    """
    cells = by_subject(scores, ["group", *within])
    if not weights.keys() <= cells.keys():
        return {}
    values = pd.concat([cells[cell] for cell in weights], axis=1).to_numpy(float, copy=True)
    groups, subjects = np.array([cell[0] for cell in weights]), 0
    for group in set(groups):
        incomplete = np.isnan(values[:, groups == group]).any(axis=1)
        if incomplete.all():
            return {}
        values[np.ix_(incomplete, groups == group)] = np.nan
        subjects += int((~incomplete).sum())
    streams = scores.groupby("group", observed=True)["stream"].first()[groups].tolist()
    return _weighted_sum(values, np.array(list(weights.values())), streams) | {"n": subjects}


def _weighted_sum(values: NDArray[Any], weights: NDArray[Any], streams: list[Any]) -> dict[str, float]:
    """A weighted sum of the columns' means. `values` is (subjects, cells), with NaN where there is no score."""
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
        effect = _effect(weights @ means, variance, df, np.sqrt((residuals**2).sum() / pooled_df), pooled_df, n.sum())
        varies = variance > 1e-24  # if not, t would be a ratio of rounding errors
        return effect | {
            "t": effect["estimate"] / np.sqrt(variance) if varies else np.nan,
            "df": df if varies else np.nan,
        }


def difference(higher: NDArray[Any], lower: NDArray[Any], paired: bool) -> tuple[float, float, float]:
    """The `contrast` of two arrays of scores, and its interval."""
    values = np.full((max(len(higher), len(lower)), 2), np.nan)
    values[: len(higher), 0], values[: len(lower), 1] = higher, lower
    effect = _weighted_sum(values, np.array([1, -1]), [0, 0 if paired else 1])
    return effect["estimate"], effect["low"], effect["high"]


def paired_effects(treated: NDArray[Any], sham: NDArray[Any], comparisons: int) -> dict[str, Any]:
    """The paired contrast of each row of scores with `sham`. Intervals and p are corrected for all `comparisons`."""
    present = ~np.isnan(treated + sham)
    pairs, n = np.where(present, np.broadcast_arrays(treated, sham), 0), present.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = pairs.sum(axis=2) / n
        residuals = present * (pairs - means[..., None])
        variance = ((residuals[0] - residuals[1]) ** 2).sum(axis=1) / (n - 1) / n
        pooled = np.sqrt((residuals**2).sum(axis=(0, 2)) / (2 * n - 2))
        effect = _effect(means[0] - means[1], variance, n - 1, pooled, 2 * n - 2, n, comparisons)
    return {"sham": means[1], "lesioned": means[0]} | effect


def _effect(estimate: Any, variance: Any, df: Any, sd: Any, sd_df: Any, n: Any, comparisons: int = 1) -> dict[str, Any]:
    t, correction = stdtrit(df, 1 - 0.025 / comparisons), 1 - 3 / (4 * sd_df - 1)  # Bonferroni's, and Hedges'
    g = correction * estimate / np.where(sd > 1e-12, sd, np.nan)
    half, g_half = t * np.sqrt(variance), t * np.sqrt(correction**2 * variance / sd**2 + g**2 / (2 * sd_df))
    p = np.minimum(2 * stdtr(df, -abs(estimate) / np.sqrt(variance)) * comparisons, 1)
    interval = {"estimate": estimate, "low": estimate - half, "high": estimate + half}
    return interval | {"g": g, "g_low": g - g_half, "g_high": g + g_half, "n": n, "p": p}
