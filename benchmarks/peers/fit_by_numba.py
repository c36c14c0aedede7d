"""Rescorla-Wagner on Collins & Frank as a lab would write it: numba, and SciPy's L-BFGS-B from four starts."""

import numba
import numpy as np
import pandas as pd
from scipy.optimize import minimize

BOUNDS = [(0, 1), (0, 30)]
STARTS = [(0.1, 2), (0.5, 2), (0.1, 10), (0.5, 10)]


@numba.njit
def nll(x, block, stimulus, choice, reward):
    rate, sharpness = x
    Q, total = np.zeros((6, 3)), 0.0
    for t in range(len(block)):
        if t and block[t] != block[t - 1]:
            Q[:] = 0
        s, c, odds = stimulus[t], choice[t], 0.0
        for k in range(3):
            odds += np.exp(sharpness * (Q[s, k] - Q[s, c]))
        total += np.log(odds)
        Q[s, c] += rate * (reward[t] - Q[s, c])
    return total


def fit(path):
    """Each person's least negative log likelihood."""
    found = []
    for _, rows in pd.read_csv(path).query("choice > 0").groupby("subno", sort=False):
        trials = tuple(np.array(x, int) for x in (rows["block"], rows["stimseq"] - 1, rows["choice"] - 1, rows["rew"]))
        found.append(min(minimize(nll, start, trials, "L-BFGS-B", bounds=BOUNDS).fun for start in STARTS))
    return np.array(found)
