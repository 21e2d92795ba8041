"""A search in one serial call, for jobs too small to repay a grid.

Distances are first taken for many points at a time. Those sums differ from the reported ones only
in their order, so a margin far above rounding keeps every true neighbour.
"""

import numpy as np

from fastmcs_kernels.neighbors.exact import LARGEST, Points, offer, squared_distance
from fastmcs_kernels.neighbors.instructions import count_bits, get, put
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, serial_kernel
from fastmcs_kernels.runtime.simd import (
    LANES64,
    fma,
    keep_rolled,
    load,
    lowest_bit,
    mask_bits,
    minimum,
    splat,
    splat_at,
    store,
)

#: The points in a panel, and so the most neighbours that its running minima can bound.
PANEL = 2 * LANES64
_WORD = 64


@inline
def _step(
    query: Array, first: Array, second: Array, sums: tuple[Array, Array]
) -> tuple[Array, Array]:
    first, second = first - query, second - query
    return fma(first, first, sums[0]), fma(second, second, sums[1])


@inline
def _keep(found: Array, member: int, start: int, sums: tuple[Array, Array]) -> None:
    row = member * found.shape[1]
    for half, vector in ((0, sums[0]), (LANES64, sums[1])):
        store(found, row + PANEL + start + half, vector)
        store(found, row + half, minimum(vector, load(found, row + half)))


@hot
def _estimate(queries: Array, first: int, panels: Array, found: Array) -> None:
    """For four queries, fill a row of `found`: each lane's minimum, then all distances."""
    d, last = queries.shape[1], len(queries) - 1
    q0, q1 = first * d, min(first + 1, last) * d
    q2, q3 = min(first + 2, last) * d, min(first + 3, last) * d
    for half in range(8):
        store(found, half // 2 * found.shape[1] + half % 2 * LANES64, splat(np.inf))
    for start in range(0, found.shape[1] - PANEL, PANEL):
        s0 = s1 = s2 = s3 = splat(0.0), splat(0.0)
        for j in range(d):
            keep_rolled()
            at = start * d + j * PANEL
            a, b = load(panels, at), load(panels, at + LANES64)
            s0 = _step(splat_at(queries, q0 + j), a, b, s0)
            s1 = _step(splat_at(queries, q1 + j), a, b, s1)
            s2 = _step(splat_at(queries, q2 + j), a, b, s2)
            s3 = _step(splat_at(queries, q3 + j), a, b, s3)
        _keep(found, 0, start, s0)
        _keep(found, 1, start, s1)
        _keep(found, 2, start, s2)
        _keep(found, 3, start, s3)


@hot
def _candidates(found: Array, k: int, bound: float, out: Array) -> int:
    """List the points within `bound`, or within the k-th least of the lanes' minima."""
    a, b = load(found, 0), load(found, LANES64)
    for lane in range(PANEL):
        value = get(found, lane)
        enough = count_bits(mask_bits(a <= value) | mask_bits(b <= value) << LANES64) >= k
        bound = min(bound, value if enough else bound)
    # Finite, so that the padding at infinity stays out.
    bound, count = min(bound * (1 + 1e-9) + 1e-300, 1e308), 0
    for start in range(0, found.size - PANEL, _WORD):
        bits = 0
        for lane in range(0, _WORD, LANES64):
            bits |= mask_bits(load(found, PANEL + start + lane) <= bound) << lane
        while bits:
            put(out, count, start + lowest_bit(bits))
            bits, count = bits & (bits - 1), count + 1
    return count


@serial_kernel
def search_directly(
    queries: Points,
    points: Points,
    numbers: Array,
    mismatch: float,
    own: bool,
    squared: Out,
    rows: Out,
) -> bool:
    """Improve the lists, if there are no codes and k + `own` <= PANEL. False if out of range."""
    (n, d), k = points.values.shape, rows.shape[1]
    size = -(-n // _WORD) * _WORD
    memory, near = np.empty(size * d + 4 * (PANEL + size) + 8), np.empty(size, np.int64)
    panels = memory[(-np.int64(memory.ctypes.data) & 63) >> 3 :]  # From the start of a cache line.
    found = panels[size * d : size * d + 4 * (PANEL + size)].reshape(4, PANEL + size)
    tame = True
    for at in range(n * d):
        tame &= abs(get(points.values, at)) < LARGEST
    for point in range(size):
        at = (point & -PANEL) * d + (point & PANEL - 1)
        for j in range(d):
            keep_rolled()
            put(panels, at + j * PANEL, get(points.values, point * d + j) if point < n else np.inf)
    for query in range(len(rows) if tame else 0):
        if query % 4 == 0:
            _estimate(queries.values, query, panels, found)
        for index in range(_candidates(found[query % 4], k + own, squared[query, k - 1], near)):
            point = get(near, index)
            if not (own and point == query):
                value = squared_distance(queries, query, points, point, mismatch)
                offer(squared, rows, query, value, get(numbers, point))
    return tame
