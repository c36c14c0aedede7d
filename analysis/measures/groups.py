"""Groups' fitted parameters, and the differences between groups, with 95% intervals."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from expectancy.analysis.measures.statistics import contrast, mean_interval

GROUPS = ["group", "parameter", "mean", "low", "high", "sd", "n"]
DIFFERENCES = ["effect", "parameter", "estimate", "low", "high"]
MOST_PAIRED = 8  # groups; more are each compared only with the first


def _pairs(groups: list[str]) -> list[tuple[str, str]]:
    return (
        list(itertools.combinations(groups, 2)) if len(groups) <= MOST_PAIRED else [(groups[0], g) for g in groups[1:]]
    )


def from_draws(
    draws: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], sizes: Mapping[str, int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, from each group's posterior draws of its means and its deviations."""

    def interval(values: pd.Series) -> list[float]:
        return [values.mean(), *np.quantile(values, [0.025, 0.975])]

    groups = [
        (group, name, *interval(means[name]), deviations[name].mean(), sizes[group])
        for group, (means, deviations) in draws.items()
        for name in means
    ]
    generator = np.random.default_rng(0)  # groups are independent, but their chains had one seed
    shuffled = {
        group: means.sample(frac=1, random_state=generator, ignore_index=True) for group, (means, _) in draws.items()
    }
    differences = [
        (f"{later} - {earlier}", name, *interval(values))
        for earlier, later in _pairs(list(draws))
        for name, values in (shuffled[later] - shuffled[earlier]).items()
    ]
    return pd.DataFrame(groups, columns=GROUPS), pd.DataFrame(differences, columns=DIFFERENCES)


def from_estimates(estimates: pd.DataFrame, groups: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, from subjects that were fitted one by one: t intervals, and Welch's for the differences."""
    rows, differences = [], []
    for group, theirs in estimates.groupby(groups, sort=False):
        summary = mean_interval(theirs.to_numpy(float)) | {"group": group, "parameter": theirs.columns}
        rows += pd.DataFrame(summary | {"sd": theirs.std().to_numpy()})[GROUPS].to_numpy().tolist()
    if groups.nunique() > 1:
        who = estimates.assign(group=groups, stream=groups, subject=estimates.index)
        scores = who.melt(["group", "stream", "subject"], var_name="measure", value_name="value")
        for earlier, later in _pairs(list(groups.unique())):
            effects = contrast(scores, later, earlier).rename(columns={"measure": "parameter"})
            differences += effects[DIFFERENCES].to_numpy().tolist()
    return pd.DataFrame(rows, columns=GROUPS), pd.DataFrame(differences, columns=DIFFERENCES)
