"""Predictive checks: subjects' choices beside those of their fitted circuits. Bands are 95% intervals over subjects."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from expectancy.analysis.measures.statistics import mean_interval
from expectancy.analysis.plots.curves import band
from expectancy.analysis.plots.style import look

SOURCES = ("observed", "simulated")
AROUND = 14  # showings before and after a change of the best response
MOST_POINTS, TRIALS_IN_A_POINT = 60, 15  # of a curve; showings are put in blocks to keep to these
MOST_GROUPS = 4  # more are shown as one


def best_choices(rows: pd.DataFrame, x: pd.Series) -> pd.DataFrame:
    """The share of choices of the best response at each `x` that at least half of the subjects with any have."""
    tables = []
    for source in SOURCES:
        each = rows[f"{source}_best"].groupby([rows["person"], x]).mean().unstack()
        summary = pd.DataFrame(
            {"source": source, x.name: each.columns} | mean_interval(each.to_numpy(float), True, False)
        )
        tables.append(summary[summary["n"] >= len(each) / 2])
    return pd.concat(tables, ignore_index=True)


def _by_group(rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, dict[str, Any]]]]:
    """Each group's rows, and the look and label of each source. Simulated lines are dashed."""
    if not 1 < rows["group"].nunique() <= MOST_GROUPS:
        yield rows, {source: look(k, k) | {"label": source} for k, source in enumerate(SOURCES)}
        return
    for colour, (group, theirs) in enumerate(rows.groupby("group", sort=False)):
        yield theirs, {source: look(colour, k) | {"label": f"{group}, {source}"} for k, source in enumerate(SOURCES)}


def _draw(ax: Axes, rows: pd.DataFrame, x: pd.Series, block: int, looks: dict[str, dict[str, Any]]) -> None:
    """Choices of the best response, in blocks of an `x` that counts away from 0. Only the observed have a band."""
    middles = np.sign(x) * ((abs(x) - 1) // block * block + (block + 1) / 2)
    for source, curve in best_choices(rows, middles).groupby("source", sort=False):
        interval = {} if source == "observed" else {"low": curve["mean"], "high": curve["mean"]}
        band(ax, curve[x.name], curve.assign(**interval), **looks[source])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_learning(ax: Axes, rows: pd.DataFrame) -> None:
    """By showing of the stimulus."""
    groups = list(_by_group(rows))
    points = np.clip(len(rows) / len(groups) / TRIALS_IN_A_POINT, 10, MOST_POINTS)
    block = math.ceil(rows.groupby("person")["showing"].max().median() / points)
    for theirs, looks in groups:
        _draw(ax, theirs, theirs["showing"], block, looks)
    ax.set(xlabel="showing of the stimulus", ylabel="choices of its best response", ylim=(0, 1.02))


def plot_changes(ax: Axes, rows: pd.DataFrame) -> None:
    """Before and after the best response changes."""
    groups = list(_by_group(rows))
    block = 1 if (rows["since_change"] == 1).sum() / len(groups) >= TRIALS_IN_A_POINT else 2
    for theirs, looks in groups:
        for x in (-theirs["until_change"], theirs["since_change"]):
            if (near := x.between(-AROUND, AROUND)).any():
                _draw(ax, theirs[near], x[near], block, looks)
    ax.axvline(0, color="0.75", linewidth=0.8, zorder=0)
    ax.set(xlabel="showings from a change of the best response", ylabel="choices of the one then best", ylim=(0, 1.02))


def shared_legend(ax: Axes) -> None:
    """The legend of `ax`, above its whole figure."""
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        ax.figure.legend(handles, labels, loc="outside upper center", ncols=4)


def plot_staying(ax: Axes, rows: pd.DataFrame) -> None:
    """How often a response is repeated at the next showing. A win is more than the subject's mean reward."""
    groups = list(_by_group(rows))
    for number, (theirs, looks) in enumerate(groups):
        sums = theirs.groupby("person").sum(numeric_only=True)
        for k, source in enumerate(SOURCES):
            shares = np.column_stack(
                [sums[f"{source}_{was}_stay"] / sums[f"{source}_{was}"] for was in ("won", "lost")]
            )
            summary, colour = mean_interval(shares, True, False), looks[source]["color"]
            x = np.arange(2) + 0.7 * ((number + 0.3 + 0.4 * k) / len(groups) - 0.5)
            ax.vlines(x, summary["low"], summary["high"], color=colour)
            ax.plot(x, summary["mean"], "o", color=colour, markerfacecolor="white" if k else colour)
    ax.set_xticks([0, 1], ["after a win", "after a loss"])
    ax.set(
        xlabel="filled: observed; open: simulated", ylabel="repeats of the response", xlim=(-0.5, 1.5), ylim=(0, 1.02)
    )


def plot_subjects(axes: Sequence[Axes], rows: pd.DataFrame, names: dict[int, str]) -> None:
    """Some subjects' choices of the first response on offer, as a running mean."""
    for ax, (person, name) in zip(axes, names.items(), strict=True):
        theirs = rows[rows["person"] == person]
        window = max(5, len(theirs) // MOST_POINTS)
        for k, source in enumerate(SOURCES):
            shares = theirs[f"{source}_first"].rolling(window, center=True, min_periods=1).mean()
            ax.plot(np.arange(1, len(theirs) + 1), shares, label=source, linewidth=1.2, **look(k, k))
        ax.set(title=name, xlabel="scored trial", ylabel="first response", ylim=(-0.02, 1.02))
    shared_legend(axes[0])
