"""The evidence and the figures in docs/spiking.md: python benchmarks/spiking.py PART [FOLDER]

PART is losses or replication. Figures go to FOLDER.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import expectancy as ex
from expectancy.analysis.plots.curves import band
from expectancy.analysis.plots.style import look, styled
from expectancy.simulation.run import prepare

SPIKING = "aff-atp-spiking"


def replication(folder):
    spiking, rate = ex.replicate(circuit=SPIKING, subjects=100), ex.replicate(subjects=1000)
    print(
        spiking,
        "\n\nsimulation | RMS from the rate circuit's blocks | in the worst group | mean of opposite/reversal, and the rate's",
    )
    figure, axes = plt.subplots(2, 2, figsize=(10, 6.5), layout="constrained", sharex=True, sharey=True)
    for ax, (name, result) in zip(axes.flat, spiking.results.items(), strict=True):
        curves = [ex.learning_curve(run[name], phase="transfer") for run in (spiking, rate)]
        own, other = (curve["mean"].to_numpy().reshape(4, -1) for curve in curves)
        squares = (own - other) ** 2
        print(
            f"{name} | {np.sqrt(squares.mean()):.3f} | {np.sqrt(squares.mean(axis=1)).max():.3f} | {own[3].mean():.2f}, {other[3].mean():.2f}"
        )
        ex.plot_curves(result, phase="transfer", ax=ax).set_title(name).axes.get_legend().remove()
        ax.plot(curves[1]["trial"][:80], other.T, ":", color="black", linewidth=0.8)
    axes[1, 0].legend(loc="lower right")
    figure.savefig(folder / "spiking.png")


def losses(folder):
    """Opposite/reversal of Simulation 1, with neurons lost from the start."""
    design = ex.run("omission", subjects=1).design
    intact = design["groups"]["opposite/reversal"]
    for trial in intact["phases"]["transfer"]["trials"]:
        trial["count"] = 10
    known = prepare("omission", circuit=SPIKING).assembly.network.sites
    sites = [name for name, site in known.items() if "ablate" in site.effects]
    shares = [0, 0.125, 0.25, 0.5, 0.75, 1]
    groups = {
        f"{site} {share}": intact | {"lesions": [{"site": site, "effect": "ablate", "strength": share}]}
        for site in sites
        for share in shares[1:]
    }
    result = ex.run(design | {"groups": {"0": intact} | groups}, circuit=SPIKING, subjects=40)
    means = ex.summarise(ex.scores(result, phase="transfer")).set_index("group")
    figure, axes = plt.subplots(3, 6, figsize=(13, 6.5), layout="constrained", sharex=True, sharey=True)
    for ax, site in zip(axes.flat, sites, strict=False):
        own = means.loc[["0", *(f"{site} {share}" for share in shares[1:])]]
        print(site, own["mean"].round(2).tolist())
        band(ax, shares, own, None, **look(0))
        ax.axhline(0.5, color="0.8", linewidth=0.8, zorder=0)
        ax.set(title=site, ylim=(0, 1))
    for ax in axes.flat[len(sites) :]:
        ax.remove()
    figure.supxlabel("share of the population's neurons lost")
    figure.supylabel("opposite/reversal: first 20 transfer trials correct")
    figure.savefig(folder / "spiking-losses.png", dpi=110)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (losses, replication)}
    with styled():
        parts[sys.argv[1]](Path(sys.argv[2] if sys.argv[2:] else "."))
