"""A quick look at a batch: its centre and its typical distances.

Nothing found here can change a result, only the time taken.
"""

import numpy as np

from fastmcs_kernels.neighbors.exact import Points, load_row, prefetch_row, squared_distance
from fastmcs_kernels.neighbors.instructions import get, largest_lane, put
from fastmcs_kernels.runtime import simd
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, serial_kernel
from fastmcs_kernels.runtime.simd import LANES64, keep_rolled

#: The rank, among the sampled points, of a probe's far neighbour.
FAR = 9

# The points that the centre is taken from, a power of three, and the queries that are probed.
_CENTRE_ROWS, _PROBES = 81, 9
GOLDEN = 0x9E3779B97F4A7C15 - 2**64


@inline
def sampled_row(index: int, count: int, n: int) -> int:
    """A position in the `index`-th of `count` equal parts of `n` rows."""
    return (index * n + (((index * GOLDEN >> 40) & 1023) * n >> 10)) // count


@hot
def _find_centre(values: Array, scratch: Array, centre: Array) -> None:
    """Each column's median of medians of three: robust, and free of branches."""
    for column in range(0, values.shape[1], LANES64):
        for index in range(_CENTRE_ROWS):
            keep_rolled()
            row = sampled_row(index, _CENTRE_ROWS, len(values))
            simd.store(scratch, index * LANES64, load_row(values, row, column))
        for triple in range(_CENTRE_ROWS // 2):
            keep_rolled()
            at = 3 * triple * LANES64
            a, b = simd.load(scratch, at), simd.load(scratch, at + LANES64)
            upper = simd.minimum(simd.maximum(a, b), simd.load(scratch, at + 2 * LANES64))
            middle = simd.maximum(simd.minimum(a, b), upper)
            simd.store(scratch, (_CENTRE_ROWS + triple) * LANES64, middle)
        simd.store_doubles(centre, column, middle, values.shape[1] - column)


@hot
def _extent(values: Array, row: int, centre: Array) -> float:
    """The row's distance from `centre` in its furthest column."""
    largest = simd.splat(0.0)
    for column in range(0, values.shape[1], LANES64):
        keep_rolled()
        gap = load_row(values, row, column) - load_row(centre, 0, column)
        largest = simd.maximum(abs(gap), largest)
    return largest_lane(largest)


@hot
def _note(lists: Array, which: int, value: float) -> None:
    """Keep the `FAR` least values, in order, in `lists[which]`."""
    for place in range(which * FAR, (which + 1) * FAR):
        keep_rolled()
        held = get(lists, place)
        put(lists, place, simd.minimum(value, held))
        value = simd.maximum(value, held)


@serial_kernel
def probe(
    queries: Points,
    visits: Array,
    points: Points,
    count: int,
    mismatch: float,
    best: Array,
    centre: Out,
    extents: Out,
) -> tuple[float, float, float, float, float]:
    """Fill `centre` (1, d) and the `extents` of the queries in `visits`, and measure a sample.

    Returns an extent that most rows stay within; the medians over the probes of the squared
    distance to the nearest and to the `FAR`-th of `count` points that differ from the probe, and
    to the last row of its list in `best`; and the largest of `extents`.
    """
    n, furthest = len(points.values), 0.0
    _find_centre(points.values, np.empty(2 * _CENTRE_ROWS * LANES64), centre)
    for query in visits:
        extents[query] = _extent(queries.values, query, centre)
        furthest = simd.maximum(extents[query], furthest)
    # One list for each probe, then one for each figure that is returned.
    lists = np.empty((_PROBES + 5) * FAR)
    for place in range(len(lists)):
        put(lists, place, np.inf)
    for index in range(_CENTRE_ROWS):
        _note(lists, _PROBES, -_extent(points.values, sampled_row(index, _CENTRE_ROWS, n), centre))
    for index in range(count):
        point = sampled_row(index, count, n)
        prefetch_row(points.values, sampled_row(index + 2, count, n))
        for number in range(_PROBES):
            keep_rolled()
            query = get(visits, sampled_row(number, _PROBES, len(visits)))
            value = squared_distance(queries, query, points, point, mismatch)
            if 0 < value < get(lists, number * FAR + FAR - 1):
                _note(lists, number, value)
    for number in range(_PROBES):
        keep_rolled()
        query = get(visits, sampled_row(number, _PROBES, len(visits)))
        _note(lists, _PROBES + 1, extents[query])
        _note(lists, _PROBES + 2, get(lists, number * FAR))
        _note(lists, _PROBES + 3, get(lists, number * FAR + FAR - 1))
        _note(lists, _PROBES + 4, best[query, -1])
    median = (_PROBES + 1) * FAR + _PROBES // 2
    extent = simd.maximum(-get(lists, (_PROBES + 1) * FAR - 1), get(lists, median))
    near, far = get(lists, median + FAR), get(lists, median + 2 * FAR)
    return extent, near, far, get(lists, median + 3 * FAR), furthest
