"""The one distance that is ever reported, the sorted lists, and a search with no filter."""

import math
from typing import NamedTuple

from fastmcs_kernels.neighbors.instructions import get, put, shift_right
from fastmcs_kernels.runtime import simd
from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    hot,
    inline,
    kernel,
    prange,
    serial_kernel,
    signed,
)
from fastmcs_kernels.runtime.simd import LANES64, keep_rolled, prefetch

#: Values are below this in size, so that no squared distance overflows.
LARGEST = 1e150
#: How many values ahead rows are prefetched. Some CPUs do not follow masked loads by themselves.
AHEAD = 512


class Points(NamedTuple):
    """Queries or points."""

    values: Array  #: (n, d) float64
    codes: Array  #: (n, c) int32


@inline
def load_row(values: Array, row: int, column: int) -> Array:
    """The vector of `values[row]` that starts at `column`, with zeros past the row's end."""
    width = values.shape[1]
    return simd.load_doubles(values, row * width + column, width - column)


@inline
def prefetch_row(values: Array, row: int) -> None:
    """Start to load `values[row]`."""
    width = values.shape[1]
    for column in range(0, width + 7, 8):
        keep_rolled()
        prefetch(values, row * width + min(column, width - 1))


@inline
def squared_distance(
    queries: Points, query: int, points: Points, point: int, mismatch: float
) -> float:
    """The squared distance: the same bits for the same two rows, wherever they lie."""
    total, unequal = simd.splat(0.0), 0
    for column in range(0, queries.values.shape[1], LANES64):
        keep_rolled()
        gap = load_row(queries.values, query, column) - load_row(points.values, point, column)
        total = simd.fma(gap, gap, total)
    for column in range(queries.codes.shape[1]):
        keep_rolled()
        unequal += queries.codes[query, column] != points.codes[point, column]
    return simd.total(total) + unequal * mismatch


@inline
def upper_root(squared: float) -> float:
    """More than the true distance of any pair whose computed squared distance is `squared`."""
    return math.sqrt(squared + 1e-300) * (1 + 1e-9)


@inline
def out_of_range_lanes(vector: Array) -> int:
    """A bit for each value that is NaN, or not below `LARGEST` in size."""
    return simd.mask_bits(abs(vector) < LARGEST) ^ (2**LANES64 - 1)


@inline
def offer(squared: Array, rows: Array, query: int, value: float, row: int) -> None:
    """Put (`value`, `row`) in its place in the query's list, unless it is too far or there."""
    k = rows.shape[1]
    first = query * k
    at, size = first, k
    while size > 32:
        half = size >> 1
        at += half if get(squared, at + half - 1) <= value else 0
        size -= half
    for place in range(at, at + size):
        keep_rolled()
        at += get(squared, place) <= value
    while at > first and get(squared, at - 1) == value and get(rows, at - 1) >= row:
        if get(rows, at - 1) == row:
            return
        at -= 1
    end = first + k - 1
    if at > end:
        return
    if k > 8:
        shift_right(squared, at, end - at)
        shift_right(rows, at, end - at)
    else:
        # Always the same number of steps, which the CPU predicts.
        for place in range(end, first, -1):
            keep_rolled()
            put(squared, place, get(squared, place - (place > at)))
            put(rows, place, get(rows, place - (place > at)))
    put(squared, at, value)
    put(rows, at, row)


@inline
def _stream_row(values: Array, row: int) -> int:
    """Prefetch the rows to come. Returns zero if this one is in range."""
    out_of_range = 0
    for column in range(0, values.shape[1], LANES64):
        keep_rolled()
        prefetch(values, row * values.shape[1] + column + AHEAD)
        out_of_range |= out_of_range_lanes(load_row(values, row, column))
    return out_of_range


@hot
def _compare_part(
    queries: Points,
    points: Points,
    numbers: Array,
    mismatch: float,
    own: bool,
    squared: Array,
    rows: Array,
    span: tuple[int, int],
    first_list: int,
) -> int:
    out_of_range, last = 0, rows.shape[1] - 1
    for point in range(span[0], span[1]):
        out_of_range |= _stream_row(points.values, point)
        for query in range(len(queries.values)):
            value = squared_distance(queries, query, points, point, mismatch)
            if value <= squared[first_list + query, last] and not (own and query == point):
                offer(squared, rows, first_list + query, value, numbers[point])
    return out_of_range


@kernel
def compare_all(
    queries: Points,
    points: Points,
    numbers: Array,
    mismatch: float,
    own: bool,
    squared: Out,
    rows: Out,
    out_of_range: Out,
) -> None:
    """Offer every point to every query, for searches too small to repay a filter.

    The points are cut into parts, and `out_of_range` has a flag for each. `squared` and `rows`
    are (parts * m, k): lists for each part.
    """
    parts, n, m = len(out_of_range), len(numbers), len(queries.values)
    for index in prange(parts):
        part = signed(index)
        span = part * n // parts, (part + 1) * n // parts
        out_of_range[part] = _compare_part(
            queries, points, numbers, mismatch, own, squared, rows, span, part * m
        )


@serial_kernel
def measure_all(queries: Points, query: int, points: Points, mismatch: float, squared: Out) -> int:
    """Fill `squared` (n,) for one query. Returns zero if the points are in range."""
    out_of_range = 0
    for point in range(len(squared)):
        out_of_range |= _stream_row(points.values, point)
        squared[point] = squared_distance(queries, query, points, point, mismatch)
    return out_of_range


@serial_kernel
def merge_lists(other_squared: Array, other_rows: Array, squared: Out, rows: Out) -> None:
    """Improve the (m, k) lists by one or more sets of m others."""
    for other in range(len(other_rows)):
        query = other % len(rows)
        for rank in range(other_rows.shape[1]):
            offer(squared, rows, query, other_squared[other, rank], other_rows[other, rank])
