"""Where the claims of Simulations 1 and 2 hold, for docs/replication.md: python benchmarks/robustness.py [FOLDER]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from departures import CLAIMS, accuracy

import expectancy as ex
from expectancy.analysis.measures.claims import judge
from expectancy.analysis.plots.style import styled

RATES = [0.02, 0.05, 0.1, 0.25, 0.5, 0.9]
LEVELS = {"omission": [0.3, 0.5, 0.6, 0.7, 0.8, 0.9], "magnitude": [0.05, 0.2, 0.3, 0.4, 0.6, 0.8]}
MAPS = [
    ("omission", "omission", "beta_omission"),
    ("omission", "omission", "beta_magnitude"),
    ("omission", "beta_magnitude", "beta_omission"),
    ("magnitude", "magnitude", "beta_omission"),
    ("magnitude", "magnitude", "beta_magnitude"),
    ("magnitude", "beta_magnitude", "beta_omission"),
]


def simulate(name, **values):
    """A simulation with other parameters, or another lean outcome."""
    design = ex.run(name, subjects=1).design
    for key, value in values.items():
        (design["outcomes"]["lean"] if key in ("omission", "magnitude", "delay") else design["circuit"])[key] = value
    return ex.run(design, subjects=128)


def claims_held(name, result):
    return judge(CLAIMS, {name: result}).groupby("claim")["verdict"].agg(lambda own: set(own) == {"holds"}).sum()


def maps(folder):
    figure, axes = plt.subplots(2, 3, figsize=(11, 6.5), layout="constrained")
    for ax, (name, across, up) in zip(axes.flat, MAPS, strict=True):
        xs = LEVELS.get(across, RATES)
        held = np.array([[claims_held(name, simulate(name, **{across: x, up: y})) for x in xs] for y in RATES])
        ax.imshow(held, "Blues", vmin=0, vmax=5.5, origin="lower")
        for (row, column), count in np.ndenumerate(held):
            ax.text(column, row, count, ha="center", va="center", color="white" if count == 4 else "black")
        ax.set(xticks=range(6), xticklabels=xs, yticks=range(6), yticklabels=RATES, xlabel=across, ylabel=up)
        ax.set_title(f"Simulation {1 + (name == 'magnitude')}")
    figure.suptitle("How many of the four claims hold")
    figure.savefig(folder / "robustness.png", dpi=110)


def delays():
    print("gamma | O2's delay | end of acquisition | opposite/reversal starts at | claims held")
    for gamma, delay in ((0.99, 2), (0.99, 10), (0.99, 40), (0.9, 2), (0.9, 10), (0.8, 5)):
        result = simulate("magnitude", magnitude=1, delay=delay, gamma=gamma)
        start = accuracy(result, "transfer", "opposite/reversal", first=10)
        print(
            f"{gamma} | {delay} | {accuracy(result, 'acquisition', last=100):.2f} | {start:.2f} | {claims_held('magnitude', result)}"
        )


if __name__ == "__main__":
    delays()
    with styled():
        maps(Path(sys.argv[1] if sys.argv[1:] else "."))
