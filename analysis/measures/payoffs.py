"""Infers a subject's schedule from what it was paid: the stretches of trials over which each response paid alike."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LONGEST = 300  # trials in a stretch
LEAST_VARIANCE = 0.01  # of rewards that are at most 1 in size


def stretches(trials: pd.DataFrame) -> NDArray[np.intp]:
    """Each trial's stretch, numbered through all of them.

    `trials` has the columns `person`, `series` (from 0: trials that are alike but for when they come), `response` (a
    number, or -1 where it tells nothing of the payoffs) and `magnitude`. Each series is cut so that its rewards lie
    closest to their response's mean in their stretch, at the cost for each cut that the BIC sets.
    """
    told = trials[trials["response"] >= 0]
    changes = told.groupby(["series", "response"])["magnitude"].diff()  # hardly touched by a rare change of payoff
    variance = (changes**2 / 2).groupby(told["person"]).mean().reindex(trials["person"]).fillna(0).to_numpy()
    order = np.argsort(trials["series"].to_numpy(), kind="stable")
    responses, lengths = trials["response"].to_numpy()[order], np.bincount(trials["series"])
    made = responses[:, None] == np.arange(max(1, responses.max() + 1))
    scaled = (trials["magnitude"].to_numpy() / np.sqrt(np.maximum(variance, LEAST_VARIANCE)))[order]
    first = np.cumsum(lengths) - lengths
    tried = np.add.reduceat(made, first, axis=0).astype(bool).sum(axis=1)
    begins = _best_cuts(made, made * scaled[:, None], first, lengths, cost=(tried + 1) * np.log(lengths + 1))
    numbers = np.empty(len(trials), np.intp)
    numbers[order] = np.cumsum(begins) - 1
    return numbers


def _best_cuts(
    made: NDArray[np.bool_],
    paid: NDArray[np.float64],
    first: NDArray[np.intp],
    lengths: NDArray[np.intp],
    cost: NDArray[np.float64],
) -> NDArray[np.bool_]:
    """Which trials begin a stretch. By dynamic programming, in all series at once."""
    counts, sums = (np.vstack([np.zeros(made.shape[1]), np.cumsum(values, axis=0)]) for values in (made, paid))
    gain, start_of_last = np.zeros(len(made)), np.zeros(len(made), np.intp)  # of the best cuts up to each trial
    for end in range(1, lengths.max() + 1):
        going = np.flatnonzero(lengths >= end)
        within = np.arange(max(0, end - LONGEST), end)
        starts, stop = first[going, None] + within, first[going, None] + end
        explained = ((sums[stop] - sums[starts]) ** 2 / np.maximum(counts[stop] - counts[starts], 1)).sum(axis=-1)
        gains = explained + np.where(within > 0, gain[starts - 1] - cost[going, None], 0)
        gain[stop[:, 0] - 1], start_of_last[stop[:, 0] - 1] = gains.max(axis=1), starts[:, 0] + gains.argmax(axis=1)
    begins, stops = np.zeros(len(made), bool), first + lengths
    while len(stops):
        begins[stops := start_of_last[stops - 1]] = True
        stops, first = stops[stops > first], first[stops > first]
    return begins
