"""Passes over real rows: column facts, gathering rows, and each column's dominant value."""

import numpy as np

from fastmcs_kernels.cells import ADDRESS, STRIDE, TILE_ROWS, Cells, load_tile, padded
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
def _copy_rows(cells: Cells, mirror: Cells, start: int, stop: int) -> None:
    for j in range(min(1, len(mirror.columns)) if mirror.adjacent else len(mirror.columns)):
        stride = mirror.columns[j, STRIDE]
        offset = start * stride
        target, source = mirror.columns[j, ADDRESS], cells.columns[j, ADDRESS]
        copy_bytes(target + offset, source + offset, (stop - start) * stride)


@helper
def _scan_block(cells: Cells, mirror: Cells, start: int, stop: int, facts: Array) -> None:
    tile = np.zeros((TILE_ROWS + 1, facts.shape[1]))
    rows = np.empty(TILE_ROWS + 1, np.int64)
    # Long enough for memcpy to reach its speed, and short enough to stay in cache.
    run = TILE_ROWS * (1 if mirror.adjacent else 32)
    for first in range(start, stop, TILE_ROWS):
        if (first - start) % run == 0:
            _copy_rows(cells, mirror, first, min(first + run, stop))
        count = min(TILE_ROWS, stop - first)
        for i in range(count + 1):
            rows[i] = max(first + i - 1, 0)
        load_tile(cells, rows[: count + 1], tile)
        if first == 0:
            for j in range(tile.shape[1]):
                tile[0, j] = np.nan
        _update_facts(tile, count, facts)


@kernel
def _scan(cells: Cells, mirror: Cells, start: int, stop: int, facts: Out) -> None:
    size = -(-(stop - start) // len(facts))
    for block in prange(len(facts)):
        first = start + signed(block) * size
        _scan_block(cells, mirror, first, min(first + size, stop), facts[block])


def column_facts(cells: Cells, n_rows: int, mirror: Cells | None = None) -> Array:
    """(5, columns) facts that decide the columns' roles. NaN counts only as missing.

    With a `mirror` of the same dtypes and strides and no gaps, the rows are copied on the way.
    """
    n_columns = len(cells.columns)
    n_blocks = min(_BLOCKS, 2 + n_rows * n_columns // 2**17)
    facts = np.full((n_blocks, 5, padded(n_columns)), np.inf)
    mirror = mirror or Cells(cells.columns[:0], False)
    step = _CELLS_PER_CALL // max(n_columns, 8)
    for start in range(0, n_rows, step):
        _scan(cells, mirror, start, min(start + step, n_rows), facts)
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
