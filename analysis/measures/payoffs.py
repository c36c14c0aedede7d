"""Infers a subject's schedule from what it was paid: the stretches of trials over which each response paid alike.

A series of trials is cut so that its rewards lie closest to their means, at the BIC's cost for each mean, and
twice that for a cut. In a stretch, either each response has a mean of its own, or one is *favoured*: it pays the
subject's usual high mean, and the others its usual low one. That costs less, and finds the reversals of a subject
that seldom errs.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LONGEST = 300  # trials in a stretch
LEAST_VARIANCE = 0.01  # of rewards that are at most 1 in size
Numbers = NDArray[np.intp]


def stretches(trials: pd.DataFrame) -> Numbers:
    """A number for each trial's stretch. Those of one series that favour the same response share theirs.

    `trials` has the columns `person`, `series` (from 0: trials that are alike but for when they come), `response` (a
    number, or -1 where it tells nothing of the payoffs) and `magnitude`.
    """
    rows = trials.iloc[order := np.argsort(trials["series"].to_numpy(), kind="stable")].reset_index(drop=True)
    paid, lengths = rows["magnitude"].where(rows["response"] >= 0), np.bincount(rows["series"])

    def of_subject(values: pd.Series, statistic: str) -> pd.Series:
        return values.groupby(rows["person"]).transform(statistic)

    changes = paid.groupby([rows["series"], rows["response"]]).diff()  # hardly touched by a rare change of payoff
    deviation = np.sqrt(of_subject(changes**2 / 2, "mean").fillna(0).clip(LEAST_VARIANCE))
    least, most = of_subject(paid, "min"), of_subject(paid, "max")
    low, high = 0.8 * least + 0.2 * most, 0.2 * least + 0.8 * most  # a first guess
    made = rows["response"].to_numpy()[:, None] == np.arange(max(1, rows["response"].max() + 1))
    for _ in range(2):
        scaled = [(x / deviation).fillna(0).to_numpy() for x in (paid, low, high)]
        start, favoured = _best_cuts(made, lengths, *scaled)
        low = of_subject(paid.where((favoured >= 0) & (rows["response"] != favoured)), "mean").fillna(low)
        high = of_subject(paid.where(rows["response"] == favoured), "mean").fillna(high)
    numbers = np.empty(len(rows), np.intp)
    numbers[order] = rows.groupby(["series", favoured, np.where(favoured < 0, start, -1)], sort=False).ngroup()
    return numbers


def _best_cuts(made: NDArray[np.bool_], lengths: Numbers, paid: Any, low: Any, high: Any) -> tuple[Numbers, Numbers]:
    """Where each trial's stretch starts, and the response that it favours, or -1. Rewards are in deviations.

    This is dynamic programming, in all series at once. A gain is a fall in the sum of squared errors.
    """
    first, means = np.cumsum(lengths) - lengths, np.where(made, high[:, None], low[:, None])
    if_favoured = made.any(axis=1, keepdims=True) * (2 * means * paid[:, None] - means**2)
    totals = np.pad(np.cumsum([made, made * paid[:, None], if_favoured], axis=1), ((0, 0), (1, 0), (0, 0)))
    tried = np.add.reduceat(made, first, axis=0).astype(bool)
    cost_of_cut, cost_of_means = 2 * np.log(lengths + 1), tried.sum(axis=1) * np.log(lengths + 1)
    gain = np.zeros(len(made))  # of the best cuts up to each trial
    last_start, last_favoured = np.zeros((2, len(made)), np.intp)
    for end in range(1, lengths.max() + 1):
        going, within = np.flatnonzero(lengths >= end), np.arange(max(0, end - LONGEST), end)
        starts, last = first[going, None] + within, first[going] + end - 1
        counts, sums, favouring = totals[:, last[:, None] + 1] - totals[:, starts]
        own_means = (sums**2 / np.maximum(counts, 1)).sum(axis=-1) - cost_of_means[going, None]
        gains = np.dstack([own_means, np.where(tried[going, None], favouring, -np.inf)])
        gains += np.where(within > 0, gain[starts - 1] - cost_of_cut[going, None], 0)[..., None]
        place, kind = np.divmod(gains.reshape(len(going), -1).argmax(axis=1), gains.shape[2])
        gain[last], last_start[last], last_favoured[last] = gains.max(axis=(1, 2)), starts[:, 0] + place, kind - 1

    ends, lasts = np.zeros(len(made), bool), first + lengths - 1
    while len(lasts):  # back from the end of each series
        ends[lasts] = True
        further = last_start[lasts] > first
        lasts, first = last_start[lasts][further] - 1, first[further]
    own_end = np.flatnonzero(ends)[np.cumsum(ends) - ends]
    return last_start[own_end], last_favoured[own_end]
