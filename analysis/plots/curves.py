"""Plots of a result. Each takes an `ax`, or makes one, and returns it. Bands and bars are 95% intervals."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from expectancy.analysis.measures.labels import measure_label
from expectancy.analysis.measures.scores import Names, check_result, learning_curve, routes
from expectancy.analysis.measures.statistics import WITHIN, is_proportion, mean_interval
from expectancy.analysis.measures.verdicts import SIDES, scored
from expectancy.analysis.plots.style import group_look, look, styled
from expectancy.core.errors import InputError, unknown

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result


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


def _label(keys: Iterable[str], levels: Iterable[Any]) -> str:
    """Names stand alone; numbers say what they count."""
    return ", ".join(at if isinstance(at, str) else f"{key} {at:g}" for key, at in zip(keys, levels, strict=True))


def legend(ax: Axes) -> None:
    if 0 < len(ax.get_legend_handles_labels()[0]) <= 24:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def mark_phases(ax: Axes, widths: Mapping[str, int], names: bool = True) -> dict[str, int]:
    """Lay phases end to end, with their boundaries and names. Returns the number of trials before each."""
    starts = dict(zip(widths, itertools.accumulate(widths.values(), initial=0), strict=False))
    for start in list(starts.values())[1:]:
        ax.axvline(start + 0.5, color="0.75", linewidth=0.8, zorder=0)
    if names:
        top = ax.secondary_xaxis("top")
        top.set_xticks(
            [starts[name] + (width + 1) / 2 for name, width in widths.items()],
            list(widths),
            fontsize=9,
            parse_math=False,
        )
        top.tick_params(length=0)
        top.spines["top"].set_visible(False)
    ax.set_xlim(0.5, sum(widths.values()) + 0.5)
    return starts


def _draw_curves(
    ax: Axes, result: Result, curves: pd.DataFrame, block: int, looks: Mapping[tuple[Any, ...], Any], keys: list[str]
) -> None:
    ends = curves.groupby("phase")["block"].max() * block
    lengths = np.bincount(result.data["trial_phase"].values).tolist()
    starts = mark_phases(
        ax, {name: min(ends[name], length) for name, length in zip(result.phases, lengths, strict=True) if name in ends}
    )
    for levels, line in curves.groupby(keys, sort=False):
        for number, (phase, part) in enumerate(line.groupby("phase", sort=False)):
            band(
                ax,
                starts[phase] + part["trial"],
                part,
                None if number else _label(keys, levels),
                **looks[levels],
            )
    ax.set_xlabel("trial" if block == 1 else f"trial (blocks of {block})")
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
    """Learning curves, phase after phase. A group has one colour everywhere; dashes tell levels of `by` apart.

    The measure is by default the first of the result's `main_measures`.
    """
    check_result(result)
    measure, block = measure or result.main_measures()[0], _default_block(result, phase) if block is None else block
    curves = learning_curve(result, measure, block=block, group=group, phase=phase, by=by)
    keys = ["group", by] if by else ["group"]
    levels = list(curves[by].unique()) if by else []
    lone = bool(by) and curves["group"].nunique() == 1  # then colours are free for the levels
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
        if is_proportion(measure):
            ax.set_ylim(-0.02, 1.02)
        elif measure in ("steps", "wrong_turns"):  # a first random walk can be a hundred times the later runs
            ax.set_yscale("symlog", linthresh=1, subs=range(2, 10))
            ax.yaxis.set_major_formatter("{x:g}")
            ax.set_ylim(0.8 * curves["mean"].min() - 0.05, 1.3 * max(1, curves["mean"].max()))
    return ax


def plot_routes(
    result: Result, group: str, *, block: int | None = None, phase: Names = None, ax: Axes | None = None
) -> Axes:
    """The share of one group's choices that each route controlled."""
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

    `select` picks by label, as in `stimulus="red"`, `subject=1` or `trial=slice(90, 100)`. Per step, the selected
    trials are averaged: those of one `trial_type`, if it is given.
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
            band(ax, array[x], mean_interval(values), _label(dims, point) or None, **style)
        if x == "trial" and "trial" not in select:
            mark_phases(ax, pd.Series(array["phase"].values).value_counts(sort=False).to_dict())
        ax.set(xlabel=x, ylabel=name)
        legend(ax)
    return ax


def plot_effects(effects: pd.DataFrame, *, standardised: bool = False, ax: Axes | None = None) -> Axes:
    """The rows of a `contrast` or `interaction`, each as a point with its interval."""
    centre, low, high = (
        effects[key] for key in (("g", "g_low", "g_high") if standardised else ("estimate", "low", "high"))
    )
    keys = [key for key in ["effect", *WITHIN] if key in effects and effects[key].nunique() > 1] or ["effect"]
    labels = [_label(keys, levels) for levels in effects[keys].itertuples(index=False)]
    with styled():
        ax = new_axes(ax)
        ax.axvline(0, color="0.75", linewidth=0.8)
        ax.hlines(range(len(effects)), low, high, color=look(0)["color"])
        ax.plot(centre, range(len(effects)), "o", color=look(0)["color"])
        ax.set_yticks(range(len(effects)), labels, parse_math=False)
        shared = [str(effects[key].iloc[0]) for key in ("measure", "effect") if key not in keys]
        ax.set(xlabel=("Hedges' g, " if standardised else "") + ": ".join(shared), ylim=(len(effects) - 0.5, -0.5))
    return ax


def plot_check(result: Result, number: int = 1, *, ax: Axes | None = None) -> Axes:
    """The two sides of one of the design's checks: each subject's score, and their mean with its interval."""
    checks = result.design.get("checks", [])
    if not 1 <= number <= len(checks):
        raise InputError(f"plot_check: there is no check {number}; the design has {len(checks)}.")
    check = checks[number - 1]
    with styled():
        ax = new_axes(ax)
        for x, side in enumerate(SIDES):
            values = (values := scored(result, check, side))[~np.isnan(values)]
            colour = group_look(result.design["groups"], check[side]["group"])["color"]
            some = values[:200]
            ax.plot(x + np.linspace(-0.25, 0.25, len(some)), some, ".", color=colour, alpha=0.3, markeredgewidth=0)
            band(ax, [x], mean_interval(values[:, None], is_proportion(check["measure"])), None, color="black")
        ax.set_xticks(
            [0, 1],
            [_label(check[side], check[side].values()).replace(", ", "\n") for side in SIDES],
            fontsize=8,
            parse_math=False,
        )
        ax.set(xlim=(-0.5, 1.5), ylabel=measure_label(check["measure"]))
        ax.set_title(textwrap.fill(check["says"], 34), fontsize=10)
    return ax


def plot_power(power: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The table that `power` gives, with the smallest size that is enough. Pass `ax` again to add another curve."""
    with styled():
        ax = new_axes(ax)
        enough = power[power["enough"]][:1]
        needed = f"{enough['subjects'].item()} are enough" if len(enough) else "none of these is enough"
        style = look(len(ax.lines))
        ax.plot(power["subjects"], power["power"], marker=".", label=f"{label}: {needed}" if label else needed, **style)
        ax.scatter(enough["subjects"], enough["power"], 90, facecolors="none", edgecolors=style["color"])
        ax.set(xscale="log", xlabel="animals per group", ylabel="power", ylim=(0, 1.02))
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("")
        legend(ax)
    return ax
