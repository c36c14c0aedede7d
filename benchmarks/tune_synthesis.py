"""The search that gave `synthesis` its Pavlovian defaults: python benchmarks/tune_synthesis.py [GENERATIONS]

Each subject is a candidate. A generation is drawn around the best tenth of the last (the cross-entropy method).
"""

import sys

import numpy as np
from scipy.special import expit

import expectancy as ex
from expectancy.analysis.measures.verdicts import scored
from expectancy.circuits import Synthesis
from expectancy.engine.runner import Engine
from expectancy.simulation.experiment import Experiment

# Those of the NumPy prototype, with its rates per step turned into rates per trial.
START = {"learning_rate": 0.2, "omission_rate": 0.25, "omission_decay": 0.047, "unmasking_rate": 0.55}
START |= {"persistence_rate": 0.02, "persistence_gain": 12, "revaluation_rate": 1.8, "background_rate": 0.035}
START |= {"background_share": 0.35, "conjunction_gain": 0.75, "competition": 0.44, "image_gain": 0.48}
START |= {
    "linking_rate": 0.019,
    "unlinking_rate": 0.22,
    "familiarity_rate": 0.1,
    "habituation": 0.155,
    "inattention": 0.34,
}
CANDIDATES = 768


def merits(spreads, seed):
    """The candidates, and for each how many designs it passes with room to spare, less its distance from the start."""
    designs = []
    for design in (ex.load_design(name).resolved() for name in Synthesis.tuned_on):
        groups = {
            name: dict(group) | {"stream": "one", "subjects": CANDIDATES} for name, group in design.groups.items()
        }
        designs.append(design.replace(groups=groups, circuit={"name": "synthesis"} | spreads, seed=seed))
    merit = np.zeros(CANDIDATES)
    for result in Experiment(designs, Synthesis()).attempt(Engine()):
        ratios = [(scored(result, c, "higher") - scored(result, c, "lower")) / c["by"] for c in result.design["checks"]]
        merit += np.nan_to_num(expit(3 * (np.min(ratios, axis=0) - 1)))
    candidates = result.subjects[list(START)][:CANDIDATES]
    return candidates, merit - 0.1 * (np.log(candidates / list(START.values())) ** 2).sum(axis=1).to_numpy()


def main(generations=10):
    spreads = {name: {"mean": value, "sd": 0.6 * value} for name, value in START.items()}
    for generation in range(generations):
        candidates, merit = merits(spreads, generation)
        best = candidates.iloc[np.argsort(-merit)[: CANDIDATES // 10]]
        spreads = {name: {"mean": x.mean(), "sd": max(1.15 * x.std(), 0.12 * x.mean())} for name, x in best.items()}
        print(f"{np.median(merit):.1f}", {name: float(f"{x.mean():.2g}") for name, x in best.items()}, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
