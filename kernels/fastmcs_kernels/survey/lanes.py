"""Tallying a tile's columns a vector at a time.

Each lane lists its distinct values until there are too many, and from then on tracks only its
lowest and highest. At the end, what a lane holds is added to its column's tally.
"""

from typing import Any

import numpy as np

from fastmcs_kernels.runtime.jit import Array, hot, inline
from fastmcs_kernels.runtime.simd import (
    LANES64,
    floor,
    keep_rolled,
    load,
    lowest_bit,
    mask_bits,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from fastmcs_kernels.survey.tally import (
    ENDS,
    FRACTIONAL,
    MOST_LEVELS,
    PRESENT,
    insert,
    insert_at_end,
    pass_inward,
    start_truncated,
)

# The rows of the lanes' (LANE_ROWS, width) state. _SIZE is the length of a lane's list, or -1 once
# it tracks ends. Each end is ENDS values and their counts, the high one negated. What is not in
# use is NaN, which matches no cell.
_PRESENT, _FRACTION, _SIZE, _LOW_END = range(4)
_HIGH_END = _LOW_END + 2 * ENDS
_VALUES = _HIGH_END + 2 * ENDS
_COUNTS = _VALUES + MOST_LEVELS + 4
LANE_ROWS = _COUNTS + MOST_LEVELS + 4


@inline
def extremes(rows: Array, j: int, n_rows: int) -> tuple[Any, Any, Any, Any]:
    """For the vector of columns from `j`: lowest, highest, cells present and largest fraction."""
    low, high, present, fraction = splat(np.inf), splat(-np.inf), splat(0.0), splat(0.0)
    for i in range(n_rows):
        value = load(rows, i * rows.shape[1] + j)
        low, high = minimum(value, low), maximum(value, high)
        present = where(value == value, present + 1.0, present)
        fraction = maximum(value - floor(value), fraction)
    return low, high, present, fraction


@inline
def _add(lanes: Array, row: int, j: int, vector: Any) -> None:
    store(lanes, row * lanes.shape[1] + j, load(lanes, row * lanes.shape[1] + j) + vector)


@hot
def _start_ends(lanes: Array, lane: int) -> None:
    lanes[_SIZE, lane] = -1.0
    for at in range(2 * ENDS):
        lanes[_LOW_END + at, lane] = lanes[_HIGH_END + at, lane] = np.inf if at < ENDS else 0.0


@hot
def _add_list(lanes: Array, lane: int, tally: Array) -> None:
    for at in range(int(lanes[_SIZE, lane])):
        insert(tally, lanes[_VALUES + at, lane], lanes[_COUNTS + at, lane])
        lanes[_VALUES + at, lane] = np.nan


@hot
def start_lanes(lanes: Array, tile: Array, n_rows: int, n_lanes: int, tallies: Array) -> None:
    """Set up `n_lanes` for their first tile. Those that start with no repeat skip the list."""
    width = tile.shape[1]
    for j in range(0, width, LANES64):
        for row in range(_VALUES):
            store(lanes, row * width + j, splat(0.0 if row < _LOW_END else np.nan))
        clashes = 0 if n_rows > MOST_LEVELS else -1
        for i in range(min(n_rows, MOST_LEVELS + 1)):
            value = load(tile, i * width + j)
            repeats = value != value
            for before in range(i):
                repeats = repeats | (value == load(tile, before * width + j))
            clashes |= mask_bits(repeats)
        for lane in range(j, j + LANES64):
            if lane >= n_lanes:
                lanes[_SIZE, lane] = -1.0
            elif not (clashes >> (lane - j)) & 1:
                start_truncated(tallies[min(lane, len(tallies) - 1)])
                _start_ends(lanes, lane)
        for row in range(_VALUES, LANE_ROWS if clashes else 0):
            store(lanes, row * width + j, splat(np.nan if row < _COUNTS else 0.0))


@inline
def _count_listed(lanes: Array, tile: Array, j: int, n_rows: int) -> Any:
    """Count the cells that are on their lane's list, turn them into NaN, and say how many."""
    width, first, n_matched = tile.shape[1], 0, splat(0.0)
    while mask_bits(load(lanes, _SIZE * width + j) > first):
        at = (_VALUES + first) * width + j
        a, b = load(lanes, at), load(lanes, at + width)
        c, d = load(lanes, at + 2 * width), load(lanes, at + 3 * width)
        n_a = n_b = n_c = n_d = splat(0.0)
        for i in range(n_rows):
            cell = load(tile, i * width + j)
            n_a, n_b = where(cell == a, n_a + 1.0, n_a), where(cell == b, n_b + 1.0, n_b)
            n_c, n_d = where(cell == c, n_c + 1.0, n_c), where(cell == d, n_d + 1.0, n_d)
            matched = (cell == a) | (cell == b) | (cell == c) | (cell == d)
            store(tile, i * width + j, where(matched, np.nan, cell))
        _add(lanes, _COUNTS + first, j, n_a)
        _add(lanes, _COUNTS + first + 1, j, n_b)
        _add(lanes, _COUNTS + first + 2, j, n_c)
        _add(lanes, _COUNTS + first + 3, j, n_d)
        n_matched, first = n_matched + (n_a + n_b) + (n_c + n_d), first + 4
    return n_matched


@hot
def _list_new_values(
    lanes: Array, tile: Array, j: int, n_rows: int, tallies: Array, scratch: Array
) -> None:
    """Peel the remaining values off the tile, lowest first, while the lists have room."""
    width, value = tile.shape[1], splat(np.nan)
    while True:
        count, lowest, n_left = splat(0.0), splat(np.inf), splat(0.0)
        for i in range(n_rows):
            keep_rolled()
            cell = load(tile, i * width + j)
            count = where(cell == value, count + 1.0, count)
            cell = where(cell == value, np.nan, cell)
            store(tile, i * width + j, cell)
            lowest, n_left = minimum(cell, lowest), where(cell == cell, n_left + 1.0, n_left)
        store(scratch, 0, value)
        store(scratch, LANES64, count)
        found = mask_bits(count > 0.0)
        while found:
            at = lowest_bit(found)
            found, lane, size = found & (found - 1), j + at, int(lanes[_SIZE, j + at])
            lanes[_VALUES + size, lane] = scratch[at]
            lanes[_COUNTS + size, lane], lanes[_SIZE, lane] = scratch[LANES64 + at], size + 1
            if size == MOST_LEVELS:
                _add_list(lanes, lane, tallies[min(lane, len(tallies) - 1)])
                _start_ends(lanes, lane)
        wanted = (n_left > 0.0) & (load(lanes, _SIZE * width + j) >= 0.0)
        if not mask_bits(wanted):
            return
        value = where(wanted, lowest, np.nan)


@inline
def _track_end(lanes: Array, end: int, sign: float, tile: Array, j: int, n_rows: int) -> None:
    w = tile.shape[1]
    at = end * w + j
    a, b, c, d = (
        load(lanes, at),
        load(lanes, at + w),
        load(lanes, at + 2 * w),
        load(lanes, at + 3 * w),
    )
    n_a, n_b = load(lanes, at + 4 * w), load(lanes, at + 5 * w)
    n_c, n_d = load(lanes, at + 6 * w), load(lanes, at + 7 * w)
    # In sorted rows the last cells lie furthest out, and rule out the others.
    for i in range(n_rows - 1, -1, -1):
        value = load(tile, i * w + j) * sign
        if mask_bits(value <= d):
            a, n_a, value, count = pass_inward(a, n_a, value, splat(1.0))
            b, n_b, value, count = pass_inward(b, n_b, value, count)
            c, n_c, value, count = pass_inward(c, n_c, value, count)
            d, n_d, value, count = pass_inward(d, n_d, value, count)
    for row, vector in enumerate((a, b, c, d, n_a, n_b, n_c, n_d)):
        store(lanes, at + row * w, vector)


@hot
def scan_tile(lanes: Array, tile: Array, n_rows: int, tallies: Array, scratch: Array) -> None:
    """Take in a tile, which is used up. Its columns each have a tally, or all share the only one.

    `scratch` holds two vectors.
    """
    width = tile.shape[1]
    for j in range(0, width, LANES64):
        low, high, present, fraction = extremes(tile, j, n_rows)
        _add(lanes, _PRESENT, j, present)
        _add(lanes, _FRACTION, j, fraction)
        unlisted = _count_listed(lanes, tile, j, n_rows) < present
        if mask_bits(unlisted & (load(lanes, _SIZE * width + j) >= 0.0)):
            _list_new_values(lanes, tile, j, n_rows, tallies, scratch)
        for side in range(2):
            end = _HIGH_END if side else _LOW_END
            if mask_bits((-high if side else low) <= load(lanes, (end + ENDS - 1) * width + j)):
                _track_end(lanes, end, 1.0 - 2 * side, tile, j, n_rows)


@hot
def finish_lanes(lanes: Array, n_lanes: int, tallies: Array) -> None:
    """Add what the lanes hold to their tallies."""
    for lane in range(n_lanes):
        tally = tallies[min(lane, len(tallies) - 1)]
        for side in range(2):
            end, sign = _HIGH_END if side else _LOW_END, 1.0 - 2 * side
            for at in range(end, end + ENDS):
                if lanes[at, lane] < np.inf:
                    insert_at_end(tally, sign, lanes[at, lane] * sign, lanes[at + ENDS, lane])
        _add_list(lanes, lane, tally)
        tally[PRESENT] += lanes[_PRESENT, lane]
        tally[FRACTIONAL] = max(tally[FRACTIONAL], lanes[_FRACTION, lane] > 0)
