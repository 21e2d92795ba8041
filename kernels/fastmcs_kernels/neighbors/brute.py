"""Every query against every point, in float64."""

import numpy as np

from fastmcs_kernels import simd
from fastmcs_kernels.jit import Array, Out, helper, hot, kernel, prange
from fastmcs_kernels.simd import LANES64

_TILE = 4 * LANES64


@hot
def _offer(squared: Array, rows: Array, value: float, row: int) -> None:
    at = len(rows)
    while at and (value < squared[at - 1] or (value == squared[at - 1] and row < rows[at - 1])):
        at -= 1
    if at == len(rows) or (at and rows[at - 1] == row):
        return
    for later in range(len(rows) - 1, at, -1):
        squared[later], rows[later] = squared[later - 1], rows[later - 1]
    squared[at], rows[at] = value, row


@helper
def _scan(queries, query_codes, points, codes, numbers, mismatch, own, squared, rows, first, last):  # type: ignore[no-untyped-def]
    width = queries.shape[1]
    panel, found = np.empty((width, _TILE)), np.empty(_TILE)
    for start in range(0, len(points), _TILE):
        count = min(_TILE, len(points) - start)
        for lane in range(_TILE):
            for column in range(width):
                panel[column, lane] = points[start + min(lane, count - 1), column]
        for query in range(first, last):
            a = b = c = d = simd.splat(0.0)
            for column in range(width):
                value, at = queries[query, column], column * _TILE
                e, f = simd.load(panel, at) - value, simd.load(panel, at + LANES64) - value
                g = simd.load(panel, at + 2 * LANES64) - value
                h = simd.load(panel, at + 3 * LANES64) - value
                a, b = simd.fma(e, e, a), simd.fma(f, f, b)
                c, d = simd.fma(g, g, c), simd.fma(h, h, d)
            least = simd.minimum(simd.minimum(a, b), simd.minimum(c, d))
            if simd.mask_bits(least <= squared[query, rows.shape[1] - 1]):
                simd.store(found, 0, a)
                simd.store(found, LANES64, b)
                simd.store(found, 2 * LANES64, c)
                simd.store(found, 3 * LANES64, d)
                for lane in range(count):
                    point, unequal = start + lane, 0
                    for column in range(codes.shape[1]):
                        unequal += codes[point, column] != query_codes[query, column]
                    value = found[lane] + unequal * mismatch
                    if value <= squared[query, rows.shape[1] - 1] and not (own and point == query):
                        _offer(squared[query], rows[query], value, numbers[point])


@kernel
def improve(
    queries: Array,
    query_codes: Array,
    points: Array,
    codes: Array,
    numbers: Array,
    mismatch: float,
    own: bool,
    squared: Out,
    rows: Out,
) -> None:
    """Offer every point to every query's list."""
    for block in prange((len(queries) + 127) // 128):
        first = np.int64(block) * 128
        last = min(first + 128, len(queries))
        _scan(
            queries, query_codes, points, codes, numbers, mismatch, own, squared, rows, first, last
        )
