"""Our counterparts of the figures in Lowe & Billing (2017), drawn from their captions.

They are plain grids, for which the tight layout does, in half the time of the constrained one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from expectancy.analysis.measures.claims import BLOCK
from expectancy.analysis.measures.scores import block_means
from expectancy.analysis.measures.statistics import mean_interval
from expectancy.analysis.plots.curves import band, mark_phases, plot_curves
from expectancy.analysis.plots.style import ShownFigure, look, styled
from expectancy.core.errors import unknown

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result


class About(NamedTuple):
    """A figure's simulation and caption, and whether it needs recordings of the circuit's insides."""

    simulation: str
    caption: str
    recorded: bool = False


CURVES = "Accuracy in transfer, with 95% intervals; the dotted line is chance. In the paper, {}."
DIFFERENTIAL = "opposite/reversal stays high, same/original starts high and dips, and the other two start low"
LINKS = (
    "One subject of {}, in Simulation 1. The top two panels are what it expects of each light (the S-E weights that "
    "are active at the choice), and the next two are the response that each outlook cues. In the paper, {}."
)
FIGURES = {
    12: About("omission", CURVES.format(DIFFERENTIAL)),
    13: About("magnitude", CURVES.format(DIFFERENTIAL)),
    16: About("common", CURVES.format("both reversal groups start low, since no expectancy tells the lights apart")),
    17: About("xor-lesion", CURVES.format("the pattern is that of Simulation 3, with slower learning")),
    14: About(
        "omission",
        LINKS.format(
            "opposite/reversal", "the expectations swap in the pavlovian phase, so transfer needs no learning"
        ),
        recorded=True,
    ),
    15: About(
        "omission",
        LINKS.format(
            "same/original", "the expectations swap only in transfer, and errors follow until the E-R links do"
        ),
        recorded=True,
    ),
    4: About(
        "xor-lesion",
        "The critic within a trial, once it has learned a stimulus whose reward is omitted half the time. See whether "
        "it keeps the reward's full magnitude, beside an omission value near 0.5. The reward is due in step 9, and "
        "enters the errors a step later. These are the last 100 Pavlovian trials of same/original in Simulation 4, "
        "whose lesion lies downstream of the critic, with 95% intervals over subjects.",
        recorded=True,
    ),
}


def paper_figure(results: Mapping[str, Result], number: int) -> Figure:
    """One figure, by its number in the paper."""
    if number not in (available := available_figures(results)):
        raise unknown("figure", "figure of these simulations", number, available)
    result = results[FIGURES[number].simulation]
    with styled():
        if number == 4:
            return _critic(result)
        if number in (14, 15):
            return _links(result, "opposite/reversal" if number == 14 else "same/original")
        figure = ShownFigure((9, 3.6), layout="tight")
        ax = plot_curves(result, phase="transfer", block=BLOCK, ax=figure.subplots())
        ax.axhline(0.5, color="0.75", linewidth=0.8, linestyle=":", zorder=0)
        ax.set_title(result.design["title"])
        return figure


def available_figures(results: Mapping[str, Result]) -> list[int]:
    """The figures whose simulation was run and, where they show its insides, on a circuit that has them."""
    return [
        number
        for number, about in FIGURES.items()
        if about.simulation in results and (not about.recorded or results[about.simulation].traces)
    ]


def _links(result: Result, group: str) -> Figure:
    figure = ShownFigure((8, 8), layout="tight")
    *weights, accuracy = axes = figure.subplots(5, sharex=True)
    figure.suptitle(f"One subject's links: {group}")
    phases = {phase: result.codes("correct", group, phase).shape[1] for phase in result.phases}
    theta_m, theta_o, omega = (
        result.trace(name, group=group).sel(subject=1) for name in ("theta_m", "theta_o", "omega")
    )
    panels = {
        "S-E\nmagnitude": theta_m.sel(lag=7),
        "S-E\nomission": theta_o.sel(lag=7),
        "E-R\noptimistic": omega.sel(affect="optimistic"),
        "E-R\npessimistic": omega.sel(affect="pessimistic"),
    }
    looks = {"red": look(1), "green": look(2, 1), "left": look(0), "right": look(4)}
    for ax, (label, array) in zip(weights, panels.items(), strict=True):
        for name in array[array.dims[1]].values:
            ax.plot(array["trial"], array.sel({array.dims[1]: name}), label=name, linewidth=1, **looks[name])
        ax.set_ylabel(label)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    correct = np.hstack([result.values("correct", group, phase)[:1] for phase in phases])
    accuracy.plot(np.arange(0, correct.shape[1], BLOCK) + BLOCK / 2, block_means(correct, BLOCK)[0], **look(6))
    accuracy.set(xlabel="trial", ylabel="proportion\ncorrect")
    for number, ax in enumerate(axes):
        mark_phases(ax, phases, names=number == 0)
        ax.set_ylim(-0.05, 1.05)
    return figure


def _critic(result: Result) -> Figure:
    figure = ShownFigure((8, 5), layout="tight")
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    figure.suptitle("The critic within a trial, at omission probability 0.5")
    group, phase = "same/original", "pavlovian"
    subjects = result.trace("Vm", group=group).sizes["subject"]
    lean = np.array(result.labels("payment_outcome"))[result.codes("delivery", group, phase)[:subjects]] == "lean"
    paid = result.values("reward", group, phase)[:subjects] > 0
    late = np.arange(lean.shape[1]) >= lean.shape[1] - 100
    rows = [{"Vm": "magnitude, Vm", "Vo": "omission, Vo"}, {"delta_m": "magnitude error", "delta_o": "omission error"}]
    for column, (title, trials) in enumerate({"reward delivered": paid, "reward omitted": ~paid}.items()):
        axes[0, column].set_title(title)
        for ax, names in zip(axes[:, column], rows, strict=True):
            for colour, (name, label) in enumerate(names.items()):
                trace = result.trace(name, group=group, phase=phase)
                means = trace.where((lean & late & trials)[..., None]).mean("trial")
                band(ax, trace["step"], mean_interval(means.values), label, **look(colour))
            ax.axvline(9, color="0.75", linewidth=0.8, zorder=0)
            ax.set_xticks(trace["step"].values)
        axes[1, column].set_xlabel("step (the reward is due in 9)")
    for ax, label in zip(axes[:, 0], ["value", "prediction error"], strict=True):
        ax.set_ylabel(label)
        ax.legend(loc="lower left")
    return figure
