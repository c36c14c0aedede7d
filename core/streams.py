"""Counter-based random numbers.

A draw is a pure function of a key and a counter (the SplitMix64 mixer), so a subject gets the same numbers whoever
else is simulated, in any order and on any target. Changing anything here changes every result.
"""

import hashlib
import json

import numpy as np
from numpy.typing import ArrayLike, NDArray

GOLDEN, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
# Noisy neurons need a normal deviate in every tick, so those are made in 32 bits, which vectorise on any processor.
GOLDEN_32, MIX_32_1, MIX_32_2 = 0x9E3779B9, 0x85EBCA6B, 0xC2B2AE35  # MurmurHash3's mixer
# Polynomials that we fitted, lowest power first. Together they give the normal quantiles to 0.0003, out to 6.2.
LOG = (3.3056229, -4.0496365, 2.0994193, -0.63551733, 0.080011679)  # of m, from 1 to 2: 0.8 - log2(m)
QUANTILE = (-1.518021, 1.864215, -0.2228144, 0.0442924, -0.004799659, 0.000216076)  # of sqrt(0.8 - log2(both tails))


def subkey(key: ArrayLike, counter: ArrayLike) -> NDArray[np.int64]:
    """An independent 63-bit key for each value of `counter`."""
    with np.errstate(over="ignore"):
        x = np.asarray(key).astype(np.uint64) + (np.asarray(counter).astype(np.uint64) + 1) * np.uint64(GOLDEN)
        x ^= x >> 30
        x *= np.uint64(MIX_1)
        x ^= x >> 27
        x *= np.uint64(MIX_2)
        x ^= x >> 31
        x >>= 1
        return x.view(np.int64)


def uniform(key: ArrayLike, step: ArrayLike, draw: ArrayLike) -> NDArray[np.float64]:
    """Draw number `draw` of step `step` under `key`, in [0, 1)."""
    return (subkey(key, (np.asarray(step).astype(np.int64) << 32) + np.asarray(draw)) >> 10) * 2.0**-53


def random(key: ArrayLike, site: int, tick: ArrayLike, element: ArrayLike) -> NDArray[np.float64]:
    """What one `rand()` in a circuit's code gives an element in a tick. Each has a `site` number of its own."""
    return uniform(np.asarray(key) ^ np.int64(site * GOLDEN % 2**63), tick, element)


def normal(tick_key: ArrayLike, site: int, element: ArrayLike) -> NDArray[np.float64]:
    """What one `randn()` or `xi` gives an element: the quantile of a 32-bit hash. `tick_key` is a `subkey`."""
    key, salt = np.atleast_1d(tick_key), np.atleast_1d(subkey(site, 0))
    x = key.astype(np.uint32) + salt.astype(np.uint32) + np.atleast_1d(element).astype(np.uint32) * np.uint32(GOLDEN_32)
    x = (x ^ (x >> 16)) * np.uint32(MIX_32_1) + ((key ^ salt) >> 31).astype(np.uint32)
    x = (x ^ (x >> 13)) * np.uint32(MIX_32_2)
    signed = (x | 1).view(np.int32).astype(np.float32)  # its size over 2^31 is the share in both tails
    half, exponent = np.frexp(abs(signed))
    m, (a, b, c, d, e) = 2 * half, np.array(LOG, np.float32)
    r = np.sqrt((32 - exponent).astype(np.float32) + ((a + b * m) + m * m * ((c + d * m) + m * m * e)))
    a, b, c, d, e, f = np.array(QUANTILE, np.float32)
    size = (a + b * r) + r * r * ((c + d * r) + r * r * (e + f * r))
    return np.where(signed < 0, -size, size).astype(np.float64)


# The same functions, for the compiled target.
CPP = f"""
template <typename To, typename From> static inline To bits_as(From x) {{
    To y;
    std::memcpy(&y, &x, sizeof y);
    return y;
}}
static inline int64_t subkey(uint64_t key, uint64_t counter) {{
    uint64_t x = key + (counter + 1) * {GOLDEN}ULL;
    x = (x ^ (x >> 30)) * {MIX_1}ULL;
    x = (x ^ (x >> 27)) * {MIX_2}ULL;
    return (x ^ (x >> 31)) >> 1;
}}
static inline double uniform(int64_t key, int64_t step, int64_t draw) {{
    // Only AVX-512 can turn 64-bit integers into doubles, so each half of the bits is set into a double of its own.
    const uint64_t bits = uint64_t(subkey(key, (step << 32) + draw)) >> 10;
    const double upper = bits_as<double>(bits >> 32 | 0x41E0000000000000);         // 2^31 + the upper bits / 2^21
    const double lower = bits_as<double>((bits & 0xFFFFFFFF) | 0x3FE0000000000000);  // 1/2 + the lower bits / 2^53
    return (upper - 2147483648.5) + lower;
}}
static inline double random(int64_t key, uint64_t site, int64_t tick, int64_t element) {{
    return uniform(key ^ (site * {GOLDEN}ULL << 1 >> 1), tick, element);
}}
struct Stream {{ uint32_t low, high; }};
static inline Stream stream(int64_t tick_key, int64_t site) {{
    const int64_t salt = subkey(site, 0);
    return {{uint32_t(tick_key + salt), uint32_t(uint64_t(tick_key ^ salt) >> 31)}};
}}
static inline float hashed(Stream key, uint32_t element) {{
    uint32_t x = key.low + element * {GOLDEN_32}U;
    x = (x ^ (x >> 16)) * {MIX_32_1}U + key.high;
    return int32_t((x ^ (x >> 13)) * {MIX_32_2}U | 1);
}}
static inline float root_of_log(float hash) {{
    constexpr float {", ".join(f"{name} = {value}f" for name, value in zip("abcde", LOG, strict=True))};
    const int32_t bits = bits_as<int32_t>(hash);
    const float m = bits_as<float>((bits & 0x7FFFFF) | 0x3F800000);
    return std::sqrt(float(158 - (bits >> 23 & 255)) + ((a + b * m) + m * m * ((c + d * m) + m * m * e)));
}}
static inline float quantile(float r, float hash) {{
    constexpr float {", ".join(f"{name} = {value}f" for name, value in zip("abcdef", QUANTILE, strict=True))};
    const float size = (a + b * r) + r * r * ((c + d * r) + r * r * (e + f * r));
    return bits_as<float>(bits_as<uint32_t>(size) ^ (bits_as<uint32_t>(hash) & 0x80000000));
}}
static inline double normal(int64_t tick_key, int64_t site, uint32_t element) {{
    const float hash = hashed(stream(tick_key, site), element);
    return quantile(root_of_log(hash), hash);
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
