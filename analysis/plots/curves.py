"""Curves over trials and steps. Each plot takes an `ax`, or makes one, and returns it. Bands are 95% intervals."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from expectancy.analysis.measures.labels import measure_label, phase_order
from expectancy.analysis.measures.scores import SPLITS, Names, check_result, learning_curve, routes
from expectancy.analysis.measures.statistics import level_name, mean_interval
from expectancy.analysis.plots.scales import COUNTS, count_scale, natural_scale
from expectancy.analysis.plots.style import group_look, look, styled
from expectancy.core.errors import InputError, unknown

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

NARROWEST = 0.1  # share of the axis below which a phase is hard to read


def new_axes(ax: Axes | None) -> Axes:
    """`ax` or, if that is None, the axes of a new figure."""
    if ax is not None:
        ax.spines[["top", "right"]].set_visible(False)
        for text in (ax.title, ax.xaxis.label, ax.yaxis.label):  # a $ in a name is just a $
            text.set_parse_math(False)
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(8, 4), layout="constrained")[1]


def band(ax: Axes, x: Any, summary: Mapping[str, Any], label: str | None, **style: Any) -> None:
    """Draw a mean and its interval. A lone point gets an error bar."""
    x, mean, low, high = (np.asarray(values, float) for values in (x, summary["mean"], summary["low"], summary["high"]))
    ax.plot(
        x,
        mean,
        label=label and label.replace("_", "\u200b_", label.startswith("_")),
        marker="o" if len(x) < 13 else "",
        markersize=4,
        **style,
    )
    if len(x) == 1:
        ax.vlines(x, low, high, color=style["color"])
    else:
        ax.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0)


def levels_label(keys: Iterable[str], levels: Iterable[Any], between: str = ", ") -> str:
    """Several factors' levels in words."""
    return between.join(level_name(key, level) for key, level in zip(keys, levels, strict=True))


def legend(ax: Axes) -> None:
    if 0 < len(ax.get_legend_handles_labels()[0]) <= 24:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def mark_phases(ax: Axes, widths: Mapping[str, int], names: bool = True) -> dict[str, int]:
    """Lay phases end to end, with their boundaries and names. Returns the number of trials before each."""
    starts = dict(zip(widths, itertools.accumulate(widths.values(), initial=0), strict=False))
    for start in list(starts.values())[1:]:
        ax.axvline(start + 0.5, color="0.75", linewidth=0.8, zorder=0)
    # The names are the labels of minor ticks, which lets a title make room for them.
    middles = [starts[name] + (width + 1) / 2 for name, width in widths.items()]
    ax.xaxis.remove_overlapping_locs = False
    ax.tick_params("x", which="minor", length=0, labelbottom=False, labeltop=names, labelsize=9)
    ax.set_xticks(middles, list(widths), minor=True, parse_math=False)
    ax.set_xlim(0.5, sum(widths.values()) + 0.5)
    return starts


def _widen_short_phases(ax: Axes, widths: Sequence[int]) -> bool:
    """Stretch the axis where a phase would be too narrow to read, as a few test trials are. Returns whether it did."""
    least = sum(widths) * min(NARROWEST, 0.5 / len(widths))
    if min(widths) >= least / 2:
        return False
    # The extra point at each end keeps the scale rising beyond the trials.
    trials, places = (np.cumsum([-1e6, 1e6 + 0.5, *parts, 1e6]) for parts in (widths, np.maximum(widths, 1.5 * least)))
    stretch, back = partial(np.interp, xp=trials, fp=places), partial(np.interp, xp=places, fp=trials)
    ax.set_xscale("function", functions=(stretch, back))  # lambdas could not be sent to a helper process
    ends = np.cumsum([0, *widths])
    ticks = {end + 0.5: str(end) for end in ends}
    for trial in MaxNLocator(8, steps=[1, 2, 5, 10], integer=True).tick_values(0, ends[-1]):
        gap = abs(np.interp(trial, trials, places) - places[1:-1]).min()  # to the nearest end of a phase
        if 0 < trial < ends[-1] and gap > 0.06 * places[-2]:
            ticks[trial] = f"{trial:.0f}"
    ax.set_xticks(list(ticks), list(ticks.values()))
    return True


def _draw_curves(
    ax: Axes, result: Result, curves: pd.DataFrame, block: int, looks: Mapping[tuple[Any, ...], Any], keys: list[str]
) -> None:
    ends = curves.groupby("phase")["block"].max() * block
    lengths = dict(zip(result.phases, np.bincount(result.data["trial_phase"].values).tolist(), strict=True))
    widths = {name: min(ends[name], lengths[name]) for name in phase_order(result.design) if name in ends}
    widened = _widen_short_phases(ax, list(widths.values()))
    starts = mark_phases(ax, widths)
    if not widened:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    for levels, line in curves.groupby(keys, sort=False):
        for number, (phase, part) in enumerate(line.groupby("phase", sort=False)):
            band(
                ax,
                starts[phase] + part["trial"],
                part,
                None if number else levels_label(keys, levels),
                **looks[levels],
            )
        if line["measure"].iloc[0] in COUNTS:  # runs in a maze follow on from one phase to the next
            trials = line["phase"].map(starts) + line["trial"]
            if trials.is_monotonic_increasing:
                ax.plot(trials, line["mean"], color=looks[levels]["color"], linewidth=0.8, linestyle=":")
    notes = [
        note for note, applies in ((f"blocks of {block}", block > 1), ("short phases widened", widened)) if applies
    ]
    ax.set_xlabel(f"trial ({'; '.join(notes)})" if notes else "trial")
    legend(ax)


def _default_block(result: Result, phase: Names) -> int:
    """At most 20 trials, and few enough that a typical phase has ten blocks."""
    spans = [result.columns(*cell) for cell in result.cells(None, phase)]
    typical = np.median([span.stop - span.start for span in spans])
    return max(size for size in (1, 2, 4, 10, 20) if size <= max(1, typical / 10))


def plot_curves(
    result: Result,
    measure: str | None = None,
    *,
    block: int | None = None,
    group: Names = None,
    phase: Names = None,
    by: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Learning curves, phase after phase, with 95% intervals over subjects.

    A group has one colour everywhere, and dashes tell levels of `by` apart. With one group, colours do. The vertical
    axis has the measure's natural range, and very short phases are drawn wider.

    Parameters
    ----------
    result : Result
        What `run` or `load` returned.
    measure : str, optional
        One that `Result.values` knows; by default the first of the result's `main_measures`.
    block : int, optional
        Trials in a block. By default at most 20, and few enough that a typical phase has ten blocks.
    group : str or list of str, optional
        The groups to include; by default all.
    phase : str or list of str, optional
        The phases to include; by default all.
    by : {"stimulus", "trial_type", "retention"}, optional
        Split the trials by this. A stimulus is named by its role.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("blocking", subjects=4)
    >>> ax = ex.plot_curves(result, "cr", group="blocked", by="stimulus")
    """
    check_result(result)
    measure, block = measure or result.main_measures()[0], _default_block(result, phase) if block is None else block
    curves = learning_curve(result, measure, block=block, group=group, phase=phase, by=by)
    keys = ["group", by] if by else ["group"]
    levels = list(curves[by].unique()) if by else []
    lone = bool(by) and curves["group"].nunique() == 1  # then colours are free for the levels
    if lone and by:  # a level keeps its colour from one group's plot to the next
        levels = list(dict.fromkeys(result.labels(SPLITS[by])))
    looks = {
        key: look(levels.index(key[1]))
        if lone
        else group_look(result.design["groups"], key[0], levels.index(key[1]) if by else 0)
        for key in curves[keys].drop_duplicates().itertuples(index=False, name=None)
    }
    with styled():
        ax = new_axes(ax)
        _draw_curves(ax, result, curves, block, looks, keys)
        ax.set_ylabel(measure_label(measure))
        if measure == "value":
            ax.axhline(0, color="0.75", linewidth=0.8, zorder=0)
        if measure in COUNTS:
            count_scale(ax, curves["mean"].min(), curves["mean"].max())
        else:
            natural_scale(ax, measure, result.design)
    return ax


def plot_routes(
    result: Result, group: str, *, block: int | None = None, phase: Names = None, ax: Axes | None = None
) -> Axes:
    """The share of one group's choices that each of the circuit's routes controlled.

    Parameters
    ----------
    result : Result
        What `run` or `load` returned.
    group : str
        A group's name.
    block : int, optional
        Trials in a block. By default at most 20, and few enough that a typical phase has ten blocks.
    phase : str or list of str, optional
        The phases to include; by default all.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("lesion-by-procedure", subjects=10)
    >>> ax = ex.plot_routes(result, "differential sham")
    """
    block = _default_block(result, phase) if block is None else block
    shares = routes(result, block=block, group=group, phase=phase)
    with styled():
        ax = new_axes(ax)
        _draw_curves(
            ax, result, shares, block, {(name,): look(k) for k, name in enumerate(shares["route"].unique())}, ["route"]
        )
        ax.set(ylabel="share of choices", ylim=(-0.02, 1.02))
    return ax


def plot_trace(
    result: Result,
    name: str,
    *,
    per: str | None = None,
    group: str | None = None,
    phase: str | None = None,
    trial_type: str | None = None,
    ax: Axes | None = None,
    **select: Any,
) -> Axes:
    """A recording's mean over subjects, with a line per group and unit: over trials or, if per step, over steps.

    Parameters
    ----------
    result : Result
        What `run` or `load` returned.
    name : str
        A recorded variable.
    per : {"trial", "step", "ms", "tick"}, optional
        Which recording, if the variable was recorded in several ways.
    group : str, optional
        Only this group.
    phase : str, optional
        Only this phase.
    trial_type : str, optional
        Only trials of this type.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.
    **select
        Labels along any dimension, as in `stimulus="red"`, `subject=1` or `trial=slice(90, 100)`. Per step, the
        selected trials are averaged.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("dopamine", subjects=2)
    >>> ax = ex.plot_trace(result, "delta_m", phase="test", trial_type="tone>none (probe)")
    """
    array = result.trace(name, per=per, group=group, phase=phase)
    if trial_type is not None:
        if trial_type not in (met := pd.unique(array["trial_type"].values.ravel())):
            raise unknown(f"plot_trace {name}", "trial type", trial_type, filter(None, met))
        array = array.where(array["trial_type"] == trial_type)
    for dim, wanted in select.items():
        if dim not in array.dims:
            raise unknown(f"plot_trace {name}", "dimension", dim, array.dims)
        try:
            array = array.sel({dim: wanted if isinstance(wanted, slice | list) else [wanted]})
        except KeyError:
            raise unknown(f"plot_trace {name}", dim, wanted, array[dim].values) from None
    x = next(dim for dim in ("tick", "ms", "step", "trial") if dim in array.dims)
    array = array.mean("trial") if x != "trial" else array
    dims = [str(dim) for dim in array.dims if dim not in ("subject", x)]
    if (lines := np.prod([array.sizes[dim] for dim in dims])) > 32:
        raise InputError(f"plot_trace {name}: that would be {lines} lines. Select along {', '.join(dims)}.")
    units = list(itertools.product(*(array[dim].values.tolist() for dim in dims if dim != "group")))
    with styled():
        ax = new_axes(ax)
        for point in itertools.product(*(array[dim].values.tolist() for dim in dims)):
            values = array.sel(dict(zip(dims, point, strict=True))).transpose("subject", x).values
            several = array.sizes.get("group", 1) > 1
            curve_group = point[0] if "group" in dims else str(group)
            unit = units.index(point["group" in dims :])
            style = group_look(result.design["groups"], curve_group, unit) if several or len(units) == 1 else look(unit)
            band(ax, array[x], mean_interval(values), levels_label(dims, point) or None, **style)
        if x == "trial" and "trial" not in select:
            mark_phases(ax, pd.Series(array["phase"].values).value_counts(sort=False).to_dict())
        ax.set(xlabel=x, ylabel=name)
        legend(ax)
    return ax
