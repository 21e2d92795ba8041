"""Counter-based random numbers: each is a pure function of a key and a counter.

The generator is SplitMix64 (Steele, Lea and Flood, 2014) read at any position. Keys are signed
64-bit integers, which is how Python's reach a kernel.
"""

import hashlib

import numpy as np

from fastmcs_kernels.runtime.elementary import tail_quantile
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import array_at

_BLOCK = 4096


def make_key(*parts: int | str) -> int:
    """A key of its own for each sequence of parts, such as a seed, a purpose and a class."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@inline
def random_bits(key: int, counter: int) -> np.uint64:
    """64 random bits."""
    state = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inline
def substream(key: int, number: int) -> int:
    """The key of the stream `number` under `key`."""
    return np.int64(random_bits(key, number))  # type: ignore[return-value]


@inline
def uniform(key: int, counter: int) -> float:
    """A float64 in (0, 1), never at either end."""
    # 52 bits under the exponent of 1.0 make a float in [1, 2) with no conversion.
    bits = (random_bits(key, counter) >> np.uint64(12)) | np.uint64(0x3FF0000000000000)
    return np.uint64(bits).view(np.float64) - (1.0 - 2.0**-53)


@hot
def fill_normals(key: int, start: int, singles: Array, out: Array) -> None:
    """Write `singles.size` standard normals to the float64 `out`, two per counter from `start`.

    `singles` is float32 scratch of even size. Each normal takes 32 bits: a sign, and a tail mass
    that reaches 6.3 deviations. Three plain loops let each run at its full vector width.
    """
    words = array_at(singles.ctypes.data, singles.size // 2, np.uint64)
    for i in range(words.size):
        words[i] = random_bits(key, start + i)
    for i in range(singles.size):
        bits = np.float32(singles[i]).view(np.int32)
        tail = (np.float32(np.int32(bits & 0x7FFFFFFF)) + np.float32(0.5)) * np.float32(2.0**-32)
        size = tail_quantile(tail)
        singles[i] = -size if bits < 0 else size
    doubles = array_at(out.ctypes.data, singles.size, np.float64)
    for i in range(singles.size):
        doubles[i] = singles[i]


@hot
def fill_uniforms(key: int, start: int, out: Array) -> None:
    """Fill the flat `out` with the uniforms at the counters from `start` on."""
    for i in range(out.size):
        out[i] = uniform(key, start + i)


@hot
def fill_coarse(key: int, start: int, shorts: Array, out: Array) -> None:
    """Like `fill_uniforms`, with 16 bits each. `start` and the size are multiples of four.

    `shorts` is uint16 scratch. None comes within 2**-17 of either end, so rounding at random by
    them never moves a cell that is on its grid but for a float's error.
    """
    words = array_at(shorts.ctypes.data, out.size // 4, np.uint64)
    for i in range(words.size):
        words[i] = random_bits(key, start // 4 + i)
    for i in range(out.size):
        out[i] = (np.int32(shorts[i]) + 0.5) * 2.0**-16


@kernel
def _uniforms(key: int, first: int, out: Out) -> None:
    for block in prange(-(-out.size // _BLOCK)):
        start = signed(block) * _BLOCK
        fill_uniforms(key, first + start, out[start : start + _BLOCK])


def uniforms(key: int, count: int, first: int = 0) -> Array:
    """`count` uniforms of a stream, from its counter `first` on."""
    out = np.empty(count)
    _uniforms(key, first, out)
    return out
