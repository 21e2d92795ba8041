"""Each column's tally of distinct values, and what it says of the column.

A tally holds all of a column's distinct values with their counts, or, past `MOST_LEVELS` of them,
the lowest and the highest `ENDS`. It does not depend on the order of the rows, and merges exactly.
"""

from typing import Any

import numpy as np

from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, serial_kernel
from fastmcs_kernels.runtime.simd import keep_rolled, where

MOST_LEVELS, ENDS = 32, 4
#: The fields of a tally: the cells that are not missing, whether one has a fraction, the number of
#: values held, whether inner ones were dropped, and where the ascending values and counts start.
PRESENT, FRACTIONAL, SIZE, TRUNCATED, VALUES = range(5)
COUNTS = VALUES + MOST_LEVELS + 1
TALLY_WIDTH = COUNTS + MOST_LEVELS + 1

#: The rows that `describe` gives. Three ranges: of all cells, of those that are no sentinel, and
#: of those that are no far value at all. Then the number of levels, which is 0 unless the column
#: holds only a few repeated values besides its sentinels, and the count of valid cells.
LOW, HIGH, VALID_LOW, VALID_HIGH, USUAL_LOW, USUAL_HIGH, N_LEVELS, N_VALID = range(8)
#: With fewer cells than this, what values a column lacks says nothing.
LEAST_CELLS = 20
# A far value lies beyond a gap of this many times the others' range, and their widest gap. The
# second is above ten, so that 1, 10, 100, 1000 has none.
_FAR_RANGES, _FAR_GAPS = 1.5, 12.0


@inline
def _truncate(tally: Array) -> None:
    size = int(tally[SIZE])
    for at in range(ENDS, size):
        source = min(at + size - 2 * ENDS, size - 1)
        tally[VALUES + at] = tally[VALUES + source]
        tally[COUNTS + at] = tally[COUNTS + source] if at < 2 * ENDS else 0.0
    tally[SIZE], tally[TRUNCATED] = 2 * ENDS, 1.0


@inline
def pass_inward(held: Any, n_held: Any, value: Any, count: Any) -> tuple[Any, Any, Any, Any]:
    """One place of an ascending list meets a value: what stays there, and what moves on."""
    lower, same = value < held, value == held
    n_staying = where(lower, count, where(same, n_held + count, n_held))
    moving = where(lower, held, where(same, np.nan, value))
    return where(lower, value, held), n_staying, moving, where(lower, n_held, count)


@hot
def insert_at_end(tally: Array, sign: float, value: float, count: float) -> None:
    """Add to the low end of a truncated tally, or with a `sign` of -1 to its high end."""
    value *= sign
    for step in range(ENDS):
        at = step if sign > 0 else 2 * ENDS - 1 - step
        held, tally[COUNTS + at], value, count = pass_inward(
            tally[VALUES + at] * sign, tally[COUNTS + at], value, count
        )
        tally[VALUES + at] = held * sign + 0.0


@hot
def insert(tally: Array, value: float, count: float) -> None:
    """Add `count` cells of one value."""
    at = size = int(tally[SIZE])
    if tally[TRUNCATED]:
        if value <= tally[VALUES + ENDS - 1]:
            insert_at_end(tally, 1.0, value, count)
        if value >= tally[VALUES + ENDS]:
            insert_at_end(tally, -1.0, value, count)
        return
    while at and tally[VALUES + at - 1] >= value:
        at -= 1
    if at < size and tally[VALUES + at] == value:
        tally[COUNTS + at] += count
        return
    value += 0.0  # Turns -0.0 into 0.0, whichever came first.
    for i in range(at, size + 1):
        keep_rolled()
        tally[VALUES + i], value = value, tally[VALUES + i]
        tally[COUNTS + i], count = count, tally[COUNTS + i]
    tally[SIZE] = size + 1
    if size == MOST_LEVELS:
        _truncate(tally)


@inline
def start_truncated(tally: Array) -> None:
    """Prepare an empty tally for ends alone. Infinities stand in until cells push them out."""
    for at in range(2 * ENDS):
        tally[VALUES + at] = np.inf if at < ENDS else -np.inf
    tally[SIZE], tally[TRUNCATED] = 2 * ENDS, 1.0


@inline
def _add_tally(tally: Array, other: Array) -> None:
    for at in range(int(other[SIZE])):
        insert(tally, other[VALUES + at], other[COUNTS + at])
    if other[TRUNCATED]:
        _truncate(tally)
    tally[PRESENT] += other[PRESENT]
    tally[FRACTIONAL] = max(tally[FRACTIONAL], other[FRACTIONAL])


@serial_kernel
def add_tallies(tallies: Out, others: Array) -> None:
    """Add to (columns, TALLY_WIDTH) `tallies` those of other rows."""
    for j in range(len(tallies)):
        _add_tally(tallies[j], others[j])


@hot
def _far_values(tally: Array) -> tuple[int, int]:
    """How many of the lowest values, and of the highest, lie far from all others."""
    size, found = int(tally[SIZE]), (0, 0)
    values = tally[VALUES : VALUES + size]
    for n_low in range(ENDS):
        for n_high in range(ENDS):
            first, last = n_low, size - 1 - n_high
            n_far = n_low + n_high
            if n_far <= found[0] + found[1] or (2 * n_far >= size and not tally[TRUNCATED]):
                continue
            gap = values[first] - values[first - 1] if n_low else np.inf
            gap = min(gap, values[last + 1] - values[last] if n_high else np.inf)
            if gap > _FAR_RANGES * (values[last] - values[first]):
                widest = 0.0
                for at in range(first, last):
                    if not (tally[TRUNCATED] and at == ENDS - 1):
                        widest = max(widest, values[at + 1] - values[at])
                if gap > _FAR_GAPS * widest:
                    found = n_low, n_high
    return found


@inline
def _count_repeated(tally: Array, start: int, stop: int) -> int:
    repeated = 0
    for at in range(start, stop):
        repeated += tally[COUNTS + at] > 1
    return repeated


@serial_kernel
def describe(tallies: Array, by_value: bool, out: Out) -> None:
    """Fill the (8, columns) `out`. Without `by_value` no column has far values or levels."""
    for j in range(len(tallies)):
        tally = tallies[j]
        size, n_valid = int(tally[SIZE]), tally[PRESENT]
        judged = by_value and n_valid >= LEAST_CELLS
        n_low, n_high = _far_values(tally) if judged else (0, 0)
        # Far values are sentinels if one of them repeats, and otherwise outliers.
        first = n_low if _count_repeated(tally, 0, n_low) else 0
        stop = size - n_high if _count_repeated(tally, size - n_high, size) else size
        for row, start, end in (LOW, 0, size), (VALID_LOW, first, stop):
            out[row, j] = tally[VALUES + start] if size else np.inf
            out[row + 1, j] = tally[VALUES + end - 1] if size else -np.inf
        out[USUAL_LOW, j] = tally[VALUES + n_low] if size else np.inf
        out[USUAL_HIGH, j] = tally[VALUES + size - 1 - n_high] if size else -np.inf
        for at in range(size):
            n_valid -= tally[COUNTS + at] if at < first or at >= stop else 0.0
        # Many values that occur once foretell others that were not seen.
        n_levels = stop - first
        few = n_valid >= 3 * n_levels and 2 * _count_repeated(tally, first, stop) >= n_levels
        # Consecutive whole numbers need no list.
        span = out[VALID_HIGH, j] - out[VALID_LOW, j]
        few &= n_levels == 2 or tally[FRACTIONAL] > 0 or span >= n_levels
        out[N_LEVELS, j] = n_levels if judged and few and not tally[TRUNCATED] else 0
        out[N_VALID, j] = n_valid
