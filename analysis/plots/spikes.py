"""Recorded spikes as a table, a raster, a peri-stimulus histogram, or a Neo block.

Record `POPULATION_spikes` per "ms". Times count from the trial's start or, with `align`, from its "cue" or "outcome".
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import NDArray

from expectancy.analysis.measures.statistics import mean_interval
from expectancy.analysis.plots.curves import band, legend, new_axes
from expectancy.analysis.plots.style import group_look, look, styled
from expectancy.core.errors import InputError, needing_extra, unknown

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result


def _trials(
    result: Result,
    population: str,
    group: str,
    phase: str,
    align: str | None,
    trial_type: str | None,
    paid: bool | None,
) -> tuple[xr.DataArray, NDArray[np.bool_], NDArray[np.int64]]:
    """The recording; and for each (subject, trial), whether it is selected, and the millisecond that is its time 0."""
    if align not in (None, "cue", "outcome"):
        raise unknown("align", "event", align, ["cue", "outcome"])
    array = result.trace(f"{population}_spikes", per="ms", group=group, phase=phase)
    array = array.isel(
        subject=(array["trial_type"] != "").any("trial").values, trial=(array["trial_type"] != "").any("subject").values
    )
    cells = np.ix_(array["subject"].values - 1, array["trial"].values - 1)
    kinds, deliveries = (result.codes(name, group, phase)[cells] for name in ("trial_type", "delivery"))
    names = array["trial_type"].values
    if trial_type is not None and trial_type not in names:
        raise unknown("trial_type", "recorded trial type", trial_type, dict.fromkeys(names.ravel()))
    chosen = (kinds >= 0) & (names == trial_type if trial_type else True)
    if paid is not None:
        chosen &= (result.data["payment_reward"].values[deliveries] != 0) == paid
    if not chosen.any():
        raise InputError(f"{population}: no recorded trial is of that sort.")
    delivery_step = result.data["payment_step"].values[deliveries]
    steps = {
        None: np.ones_like(kinds),
        "cue": result.data["type_cue_step"].values[kinds],
        "outcome": np.where(delivery_step > 0, delivery_step, result.data["type_outcome_step"].values[kinds]),
    }
    return array, chosen, (steps[align].astype(np.int64) - 1) * array.attrs["ms_per_step"]


def _each_spike(counts: NDArray[np.float64]) -> tuple[NDArray[np.intp], ...]:
    """Where the spikes are. With a fine clock, a neuron can fire more than once in a millisecond."""
    points = np.nonzero(counts > 0)
    return tuple(np.repeat(axis, counts[points].astype(int)) for axis in points)


def spikes(
    result: Result,
    population: str,
    group: str,
    phase: str,
    *,
    align: str | None = None,
    trial_type: str | None = None,
    paid: bool | None = None,
) -> pd.DataFrame:
    """A row per spike. `trial_type`, and `paid` or not, select trials."""
    array, chosen, zero = _trials(result, population, group, phase, align, trial_type, paid)
    points = _each_spike(array.values)
    points = tuple(axis[chosen[points[:2]]] for axis in points)
    table = {
        str(dim).removeprefix(f"{population}_"): array[dim].values[at]
        for dim, at in zip(array.dims, points, strict=True)
    }
    table["ms"] = table["ms"] - zero[points[:2]]
    return pd.DataFrame(table | {"trial_type": array["trial_type"].values[points[:2]]})


def plot_raster(
    result: Result,
    population: str,
    group: str,
    phase: str,
    *,
    subject: int = 1,
    align: str | None = "cue",
    ax: Axes | None = None,
    **select: Any,
) -> Axes:
    """One subject's spikes: a band for each trial, and in it a row for each neuron. `select` is as for `spikes`."""
    array, chosen, zero = _trials(
        result, population, group, phase, align, select.pop("trial_type", None), select.pop("paid", None)
    )
    if subject not in (subjects := array["subject"].values.tolist()):
        raise unknown("subject", "recorded subject", subject, subjects)
    row = subjects.index(subject)
    fired = np.moveaxis(array.sel(select).values[row, chosen[row]], 1, -1).T  # (ms, pools..., neuron, trial)
    ms, unit, trial = _each_spike(fired.reshape(len(fired), -1, fired.shape[-1]))
    with styled():
        ax = new_axes(ax)
        height = trial + 0.5 + (unit + 0.5) / (fired[0].size / max(1, fired.shape[-1]))
        ax.plot(ms - zero[row, chosen[row]][trial], height, ".", color="black", markersize=1.6, markeredgewidth=0)
        ax.set(
            xlabel=f"ms from the {align or 'start'}", ylabel="trial, and neuron", ylim=(chosen[row].sum() + 0.5, 0.5)
        )
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return ax


def plot_psth(
    result: Result,
    population: str,
    group: str,
    phase: str,
    *,
    align: str | None = "cue",
    width: int = 10,
    trial_type: str | None = None,
    paid: bool | None = None,
    ax: Axes | None = None,
    **select: Any,
) -> Axes:
    """Firing per neuron in bins of `width` ms, with its 95% interval over subjects. `select` picks pools by label."""
    array, chosen, zero = _trials(result, population, group, phase, align, trial_type, paid)
    array = array.sel(select)
    rates = 1000 * array.mean(array.dims[3:], skipna=False).values
    bins = (array["ms"].values - zero[..., None]) // width
    counted, first = chosen[..., None] & ~np.isnan(rates), bins[chosen].min()
    sums, counts = np.zeros((2, len(rates), bins[chosen].max() - first + 1))
    cells = np.nonzero(counted)[0], bins[counted] - first
    np.add.at(sums, cells, rates[counted])
    np.add.at(counts, cells, 1)
    with styled(), np.errstate(invalid="ignore"):
        ax = new_axes(ax)
        label = ", ".join(filter(None, [group, trial_type, {True: "paid", False: "omitted"}.get(paid)]))  # type: ignore[arg-type]
        centres = (first + np.arange(sums.shape[1]) + 0.5) * width
        style = look(len(ax.lines)) if label != group else group_look(result.design["groups"], group)
        band(ax, centres, mean_interval(sums / counts), label, **style)
        if len(ax.lines) > 1:
            legend(ax)
        ax.set(xlabel=f"ms from the {align or 'start'}", ylabel="spikes per second")
    return ax


def to_neo(result: Result, population: str, group: str, phase: str) -> Any:
    """A `neo.Block` with a segment for each subject and trial, and in it a spike train for each neuron."""
    with needing_extra("neo", "to_neo"):
        import neo
    array, chosen, _ = _trials(result, population, group, phase, None, None, None)
    block = neo.Block(name=population, group=group, phase=phase)
    for row, column in np.argwhere(chosen):
        trial = array[row, column]
        labels = {name: trial[name].item() for name in ("subject", "trial", "trial_type")}
        block.segments.append(segment := neo.Segment(**labels))
        dims = [str(dim) for dim in trial.dims[1:]]
        for point in np.ndindex(trial.shape[1:]):
            fired = trial.values[(slice(None), *point)]
            annotations = {
                dim.removeprefix(f"{population}_"): trial[dim].values[k].item()
                for dim, k in zip(dims, point, strict=True)
            }
            segment.spiketrains.append(
                neo.SpikeTrain(_each_spike(fired)[0], (~np.isnan(fired)).sum(), "ms", **annotations)
            )
    return block
