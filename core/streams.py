"""Counter-based random numbers.

A draw is a pure function of a key and a counter (the SplitMix64 mixer), so a subject gets the same numbers whoever
else is simulated, in any order and on any target. Changing anything here changes every result.
"""

import hashlib
import json

import numpy as np
from numpy.typing import ArrayLike, NDArray

GOLDEN, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


def subkey(key: ArrayLike, counter: ArrayLike) -> NDArray[np.int64]:
    """An independent 63-bit key for each value of `counter`."""
    with np.errstate(over="ignore"):
        x = np.asarray(key).astype(np.uint64) + (np.asarray(counter).astype(np.uint64) + 1) * np.uint64(GOLDEN)
        x = (x ^ (x >> 30)) * np.uint64(MIX_1)
        x = (x ^ (x >> 27)) * np.uint64(MIX_2)
        return ((x ^ (x >> 31)) >> 1).astype(np.int64)


def uniform(key: ArrayLike, step: ArrayLike, draw: ArrayLike) -> NDArray[np.float64]:
    """Draw number `draw` of step `step` under `key`, in [0, 1)."""
    return (subkey(key, (np.asarray(step).astype(np.int64) << 32) + np.asarray(draw)) >> 10) * 2.0**-53


def random(key: ArrayLike, site: int, tick: ArrayLike, element: ArrayLike) -> NDArray[np.float64]:
    """What one `rand()` in a circuit's code gives an element in a tick. Each has a `site` number of its own."""
    return uniform(np.asarray(key) ^ np.int64(site * GOLDEN % 2**63), tick, element)


# The same functions, for the compiled target.
CPP = f"""
static inline int64_t subkey(uint64_t key, uint64_t counter) {{
    uint64_t x = key + (counter + 1) * {GOLDEN}ULL;
    x = (x ^ (x >> 30)) * {MIX_1}ULL;
    x = (x ^ (x >> 27)) * {MIX_2}ULL;
    return (x ^ (x >> 31)) >> 1;
}}
static inline double uniform(int64_t key, int64_t step, int64_t draw) {{
    return (subkey(key, (step << 32) + draw) >> 10) / 9007199254740992.0;
}}
static inline double random(int64_t key, uint64_t site, int64_t tick, int64_t element) {{
    return uniform(key ^ (site * {GOLDEN}ULL << 1 >> 1), tick, element);
}}
"""


def named_key(*names: str | int) -> int:
    """A 63-bit key that depends on `names` alone."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:8], "little") >> 1


def subject_keys(seed: int, stream: str, numbers: ArrayLike) -> NDArray[np.int64]:
    """The keys from which all the draws of these subjects follow."""
    return subkey(named_key(seed, stream), numbers)


def draw_number(name: str) -> int:
    """The first of 1,024 draw numbers that belong to `name`, one for each unit of a population."""
    return named_key(name) % 2**20 * 2**10
