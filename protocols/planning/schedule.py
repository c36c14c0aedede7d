"""The order in which each subject meets its trial types."""

import math

import numpy as np
from numpy.typing import NDArray

from expectancy.core.streams import draw_number, uniform
from expectancy.protocols.planning.cohort import Cohort, Stage


def schedule(cohort: Cohort, keys: NDArray[np.int64]) -> NDArray[np.int32]:
    """For the subjects with these keys, the trial type at each position of the course: (subjects, trials)."""
    return np.concatenate([_stage_order(stage, keys) for stage in cohort.stages], axis=1)


def _stage_order(stage: Stage, keys: NDArray[np.int64]) -> NDArray[np.int32]:
    phase = stage.phase
    counts = np.array([trial.count for trial in phase.trials])
    if phase.order == "shuffled":  # in the smallest blocks that keep the ratio; otherwise a block is a session
        counts //= math.gcd(*counts)
    block = np.repeat(np.array(stage.types, np.int32), counts)
    order = np.tile(block, (len(keys), phase.length // len(block)))
    if phase.order != "fixed":
        flat, starts = order.reshape(-1), np.arange(0, order.size, len(block))
        positions = stage.start + np.arange(0, phase.length, len(block))
        for last in range(len(block) - 1, 0, -1):  # Fisher-Yates, on all blocks at once
            luck = uniform(keys[:, None], positions + last, draw_number("order")).reshape(-1)
            other, here = starts + (luck * (last + 1)).astype(np.int64), flat[last :: len(block)]
            taken = flat[other]
            flat[other] = here.copy()
            here[:] = taken
    return order
