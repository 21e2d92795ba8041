"""Passes over real rows: column facts, gathering rows, and each column's dominant value."""

import numpy as np

from fastmcs_kernels.cells import (
    ADDRESS,
    ITEMSIZE,
    STRIDE,
    TILE_ROWS,
    Cells,
    load_column,
    load_tile,
    padded,
)
from fastmcs_kernels.jit import Array, Out, helper, hot, kernel, prange, serial_kernel, signed
from fastmcs_kernels.simd import (
    LANES64,
    copy_bytes,
    floor,
    load,
    load_doubles,
    maximum,
    minimum,
    splat,
    store,
    store_doubles,
    where,
)

#: The rows of `column_facts`. Each is a minimum over the rows, so parts merge by `np.minimum`:
#: the value, the negated value, the negated fractional part, the rise from the row before, and
#: -1 where a value is missing.
LOW, NEGATED_HIGH, NEGATED_FRACTION, RISE, NEGATED_MISSING = range(5)
_BLOCKS = 64
#: The rows of one column that are scanned at a time, within the fastest cache.
_RUN = 512
_CELLS_PER_CALL = 2**27


@hot
def _update_facts(tile: Array, count: int, facts: Array) -> None:
    """Take in rows 1 to `count` of the tile. Row 0 is the row before them."""
    width = tile.shape[1]
    for j in range(0, width, LANES64):
        low, high = load(facts, LOW * width + j), -load(facts, NEGATED_HIGH * width + j)
        fraction = load(facts, NEGATED_FRACTION * width + j)
        rise, missing = load(facts, RISE * width + j), load(facts, NEGATED_MISSING * width + j)
        before = load(tile, j)
        for i in range(1, count + 1):
            value = load(tile, i * width + j)
            low, high = minimum(value, low), maximum(value, high)
            fraction = minimum(floor(value) - value, fraction)
            rise = minimum(value - before, rise)
            missing = where(value != value, -1.0, missing)
            before = value
        store(facts, LOW * width + j, low)
        store(facts, NEGATED_HIGH * width + j, -high)
        store(facts, NEGATED_FRACTION * width + j, fraction)
        store(facts, RISE * width + j, rise)
        store(facts, NEGATED_MISSING * width + j, missing)


@hot
def _copy_rows(cells: Cells, mirror: Cells, j: int, start: int, stop: int) -> None:
    """Copy rows of column `j`, and with it whatever lies between them."""
    stride = mirror.columns[j, STRIDE]
    target, source = mirror.columns[j, ADDRESS], cells.columns[j, ADDRESS]
    copy_bytes(target + start * stride, source + start * stride, (stop - start) * stride)


@helper
def _scan_column(cells: Cells, mirror: Cells, j: int, start: int, stop: int, facts: Array) -> None:
    values, lanes = np.empty(_RUN + LANES64 + 1), np.empty((5, LANES64))
    low = negated_high = fraction = rise = missing = splat(np.inf)
    for first in range(start, stop, _RUN):
        count = min(_RUN, stop - first)
        # The row before comes first. NaN pads both ends, since it changes no minimum.
        values[0] = np.nan
        load_column(cells, j, max(first - 1, 0), values[int(first == 0) : count + 1])
        store(values, count + 1, splat(np.nan))
        if len(mirror.columns):
            _copy_rows(cells, mirror, j, first, first + count)
        for i in range(0, count, LANES64):
            value, unpadded = load(values, i + 1), load_doubles(values, i + 1, count - i)
            low, negated_high = minimum(value, low), minimum(-value, negated_high)
            fraction = minimum(floor(value) - value, fraction)
            rise = minimum(value - load(values, i), rise)
            missing = where(unpadded != unpadded, -1.0, missing)
    store(lanes, LOW * LANES64, low)
    store(lanes, NEGATED_HIGH * LANES64, negated_high)
    store(lanes, NEGATED_FRACTION * LANES64, fraction)
    store(lanes, RISE * LANES64, rise)
    store(lanes, NEGATED_MISSING * LANES64, missing)
    for fact in range(5):
        for lane in range(LANES64):
            facts[fact, j] = min(facts[fact, j], lanes[fact, lane])


@helper
def _scan_rows(cells: Cells, mirror: Cells, start: int, stop: int, facts: Array) -> None:
    tile = np.zeros((TILE_ROWS + 1, facts.shape[1]))
    rows = np.empty(TILE_ROWS + 1, np.int64)
    for first in range(start, stop, TILE_ROWS):
        count = min(TILE_ROWS, stop - first)
        for j in range(min(1, len(mirror.columns)) if mirror.adjacent else len(mirror.columns)):
            _copy_rows(cells, mirror, j, first, first + count)
        for i in range(count + 1):
            rows[i] = max(first + i - 1, 0)
        load_tile(cells, rows[: count + 1], tile)
        if first == 0:
            for j in range(tile.shape[1]):
                tile[0, j] = np.nan
        _update_facts(tile, count, facts)


@kernel
def _scan(cells: Cells, mirror: Cells, by_column: bool, start: int, stop: int, facts: Out) -> None:
    size = -(-(stop - start) // len(facts))
    # A branch within the call of `prange` would hide it from Numba, and leave the loop serial.
    n_tasks = len(facts) * (len(cells.columns) if by_column else 1)
    # Either way, each thread moves through memory in order.
    for task in prange(n_tasks):
        j, block = signed(task) // len(facts), signed(task) % len(facts)
        first = start + block * size
        if by_column:
            _scan_column(cells, mirror, j, first, min(first + size, stop), facts[block])
        else:
            _scan_rows(cells, mirror, first, min(first + size, stop), facts[block])


def column_facts(cells: Cells, n_rows: int, mirror: Cells | None = None) -> Array:
    """(5, columns) facts that decide the columns' roles. NaN counts only as missing.

    With a `mirror` of the same dtypes and strides and no gaps, the rows are copied on the way.
    """
    n_columns = len(cells.columns)
    by_column = (
        not cells.adjacent and (cells.columns[:, STRIDE] == cells.columns[:, ITEMSIZE]).all()
    )
    n_blocks = min(_BLOCKS, 1 + n_rows // 2**15 if by_column else 2 + n_rows * n_columns // 2**17)
    facts = np.full((n_blocks, 5, padded(n_columns)), np.inf)
    mirror = mirror or Cells(cells.columns[:0], False)
    step = _CELLS_PER_CALL // max(n_columns, 8)
    for start in range(0, n_rows, step):
        _scan(cells, mirror, bool(by_column), start, min(start + step, n_rows), facts)
    merged: Array = facts.min(axis=0)[:, :n_columns]
    return merged


@helper
def _gather_block(cells: Cells, rows: Array, mapping: Array, out: Array) -> None:
    load_tile(cells, rows, out)
    width, n_columns = out.shape[1], mapping.shape[1]
    for j in range(0, n_columns, LANES64):
        left = n_columns - j
        fill, shift = load_doubles(mapping, j, left), load_doubles(mapping, n_columns + j, left)
        scale = load_doubles(mapping, 2 * n_columns + j, left)
        for i in range(rows.size):
            value = load_doubles(out, i * width + j, left)
            value = (where(value != value, fill, value) - shift) * scale
            store_doubles(out, i * width + j, value, left)


@kernel
def _gather(cells: Cells, rows: Array, mapping: Array, out: Out) -> None:
    for block in prange(-(-rows.size // TILE_ROWS)):
        start = signed(block) * TILE_ROWS
        stop = start + TILE_ROWS
        _gather_block(cells, rows[start:stop], mapping, out[start:stop])


def gather(
    cells: Cells, rows: Array, mapping: Array | None = None, out: Array | None = None
) -> Array:
    """The cells of `rows` (int64) as a float64 matrix, in the first columns of `out` if given.

    `mapping` is (3, columns): what stands in for NaN, then a shift to subtract, then a factor.
    """
    if out is None:
        out = np.empty((len(rows), len(cells.columns)))
    if out.size:
        _gather(cells, rows, np.empty((3, 0)) if mapping is None else mapping, out)
    return out


@serial_kernel
def dominant_values(rows: Array, out: Out) -> None:
    """For each column of the padded `rows`, the value of over half its present cells, else NaN.

    `out` is (3, width): that value, the count of cells that have it, and of those present.
    """
    width = rows.shape[1]
    for j in range(0, width, LANES64):
        # Boyer and Moore's vote leaves the only possible majority, which is then counted.
        leader, lead = splat(0.0), splat(0.0)
        for i in range(len(rows)):
            value = load(rows, i * width + j)
            leader = where(lead == 0.0, value, leader)
            lead += where(value == leader, 1.0, where(value == value, -1.0, splat(0.0)))
        count, present = splat(0.0), splat(0.0)
        for i in range(len(rows)):
            value = load(rows, i * width + j)
            count = where(value == leader, count + 1.0, count)
            present = where(value == value, present + 1.0, present)
        store(out, j, where(count * 2.0 > present, leader, np.nan))
        store(out, width + j, count)
        store(out, 2 * width + j, present)
