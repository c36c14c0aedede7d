"""What all peers share: the protocol, the parameters, and the random draws."""

from typing import NamedTuple

import numpy as np

STEPS, RESPONSE_STEP, REWARD_STEP = 10, 8, 9
GAMMA, BETA_M, BETA_O, ZETA, RHO2, NU, NOISE, EPSILON, OMISSION = 0.99, 0.1, 0.25, 5, 0.0005, 0.1, 0.1, 0.05, 0.8
PHASES = [400, 200, 1600]
# By trial: whether a response is due, in which case the correct one has the stimulus's number; and the lean stimulus.
INSTRUMENTAL, LEAN = np.repeat([True, False, True], PHASES), np.repeat([1, 1, 0], PHASES)
TRIALS = sum(PHASES)


class Draws(NamedTuple):
    """Arrays of (trials, subjects)."""

    stimulus: np.ndarray
    pays: np.ndarray  # whether the outcome, if earned, is delivered
    explores: np.ndarray
    noise: np.ndarray  # (trials, the response and the reward step, response, subjects)


def own_draws(generator, subjects):
    """Draws from NumPy's generator, as a peer's user would make them."""
    first = generator.integers(0, 2, (TRIALS // 2, 1, subjects), np.int8)
    stimulus = (first ^ np.array([[0], [1]], np.int8)).reshape(TRIALS, subjects)
    luck, whim = generator.random((2, TRIALS, subjects), np.float32)
    noise = generator.random((TRIALS, 2, 2, subjects), np.float32)
    noise *= NOISE
    return Draws(stimulus, (stimulus != LEAN[:, None]) | (luck < 1 - OMISSION), whim < EPSILON, noise)


def draws_of(result, subjects):
    """The draws that the product's first subjects met, on which a peer must make the same choices."""
    from expectancy.core.streams import draw_number, subject_keys, subkey, uniform

    green = np.array(result.labels("type_stimulus")) == "green"
    stimulus = green[result.data["trial_type"].values[:subjects].T].astype(np.int8, order="C")
    keys = subject_keys(result.design["seed"], result.groups[0], np.arange(1, subjects + 1))
    keys = subkey(keys, np.arange(TRIALS)[:, None])
    steps, units = np.array([RESPONSE_STEP, REWARD_STEP])[:, None, None], np.arange(2)[:, None]
    return Draws(
        stimulus,
        (stimulus != LEAN[:, None]) | (uniform(keys, 0, draw_number("outcome")) < 1 - OMISSION),
        uniform(keys, RESPONSE_STEP, draw_number("exploration")) < EPSILON,
        NOISE * uniform(keys[:, None, None], steps, draw_number("sr noise") + units),
    )
