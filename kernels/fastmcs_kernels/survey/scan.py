"""Passes over real rows: tallying the columns, sampling their values, and gathering rows."""

from typing import Any

import numpy as np

from fastmcs_kernels.runtime.cells import (
    ADDRESS,
    ITEMSIZE,
    STRIDE,
    TILE_ROWS,
    Cells,
    load_column,
    load_tile,
)
from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    helper,
    hot,
    kernel,
    prange,
    signed,
    thread_count,
)
from fastmcs_kernels.runtime.random import uniform
from fastmcs_kernels.runtime.simd import (
    LANES64,
    array_at,
    copy_bytes,
    load_doubles,
    padded,
    splat,
    store,
    store_doubles,
    where,
)
from fastmcs_kernels.survey.lanes import LANE_ROWS, finish_lanes, scan_tile, start_lanes
from fastmcs_kernels.survey.tally import TALLY_WIDTH, add_tallies

#: The rows of a `gather` mapping: a cell that is missing or outside LEAST to MOST becomes FILL,
#: and each then has SHIFT subtracted and is multiplied by FACTOR.
FILL, SHIFT, FACTOR, LEAST, MOST = range(5)
_CELLS_PER_CALL = 2**27


@hot
def _copy_rows(cells: Cells, mirror: Cells, j: int, start: int, stop: int) -> None:
    """Copy rows of column `j`, and with it whatever lies between them."""
    stride = mirror.columns[j, STRIDE]
    target, source = mirror.columns[j, ADDRESS], cells.columns[j, ADDRESS]
    copy_bytes(target + start * stride, source + start * stride, (stop - start) * stride)


@helper
def _scan_block(
    cells: Cells, mirror: Cells, column: int, start: int, stop: int, tallies: Array
) -> None:
    """Scan rows of all columns, or of one contiguous `column`, which then fills every lane."""
    by_column = column >= 0
    n_lanes = LANES64 if by_column else len(tallies)
    width = LANES64 if by_column else padded(n_lanes)
    tile, lanes = np.zeros((TILE_ROWS, width)), np.empty((LANE_ROWS, width))
    rows, scratch = np.empty(TILE_ROWS, np.int64), np.empty(2 * LANES64)
    size = tile.size if by_column else TILE_ROWS
    for first in range(start, stop, size):
        count = min(size, stop - first)
        if by_column:
            if len(mirror.columns):
                _copy_rows(cells, mirror, column, first, first + count)
            store(tile, (count - 1) // LANES64 * LANES64, splat(np.nan))
            load_column(cells, column, first, array_at(tile.ctypes.data, count, np.float64))
        else:
            for j in range(min(1, len(mirror.columns)) if mirror.adjacent else len(mirror.columns)):
                _copy_rows(cells, mirror, j, first, first + count)
            for i in range(count):
                rows[i] = first + i
            load_tile(cells, rows[:count], tile)
        n_rows = -(-count // LANES64) if by_column else count
        if first == start:
            start_lanes(lanes, tile, n_rows, n_lanes, tallies)
        scan_tile(lanes, tile, n_rows, tallies, scratch)
    finish_lanes(lanes, n_lanes if start < stop else 0, tallies)


@kernel
def _scan(cells: Cells, mirror: Cells, by_column: bool, start: int, stop: int, out: Out) -> None:
    n_blocks, n_columns = out.shape[:2]
    size = -(-(stop - start) // n_blocks)
    # A branch within the call of `prange` would hide it from Numba, and leave the loop serial.
    n_tasks = n_blocks * (n_columns if by_column else 1)
    # Either way, each thread moves through memory in order.
    for task in prange(n_tasks):
        j, block = signed(task) // n_blocks, signed(task) % n_blocks
        first, tallies = start + block * size, out[block][j : j + 1 if by_column else n_columns]
        _scan_block(cells, mirror, j if by_column else -1, first, min(first + size, stop), tallies)


def tally_columns(cells: Cells, n_rows: int, mirror: Cells | None = None) -> Array:
    """(columns, TALLY_WIDTH): each column's tally of one row or more. NaN counts only as missing.

    With a `mirror` of the same dtypes and strides and no gaps, the rows are copied on the way.
    """
    n_columns, n_blocks = len(cells.columns), thread_count()
    by_column = (
        not cells.adjacent and (cells.columns[:, STRIDE] == cells.columns[:, ITEMSIZE]).all()
    )
    # Each block fills its tallies anew, so there are no more blocks than the threads need.
    if by_column and n_columns >= 8 * n_blocks:
        n_blocks = 1
    mirror, parts = mirror or Cells(cells.columns[:0], False), []
    step = _CELLS_PER_CALL // max(n_columns, 8)
    for start in range(0, n_rows, step):
        blocks = np.zeros((n_blocks, n_columns, TALLY_WIDTH))
        _scan(cells, mirror, bool(by_column), start, min(start + step, n_rows), blocks)
        parts += list(blocks)
    for other in parts[1:]:
        add_tallies(parts[0], other)
    return np.asarray(parts[0])


@helper
def _sample_block(cells: Cells, n_rows: int, rate: float, out: Array, counts: Array) -> None:
    tile, rows = np.empty((TILE_ROWS, 8)), np.empty(TILE_ROWS, np.int64)
    for first in range(0, n_rows, TILE_ROWS):
        count = min(TILE_ROWS, n_rows - first)
        for i in range(count):
            rows[i] = first + i
        load_tile(cells, rows[:count], tile)
        for j in range(len(counts)):
            for i in range(count):
                value = tile[i, j] + 0.0
                bits: Any = np.float64(value).view(np.int64)
                if uniform(bits, 1) < rate and value == value:
                    out[j, min(counts[j], out.shape[1] - 1)] = value
                    counts[j] += 1


@kernel
def _sample_values(columns: Array, n_rows: int, rate: float, out: Out, counts: Out) -> None:
    for block in prange(-(-len(columns) // 8)):
        start = signed(block) * 8
        stop = start + 8
        cells = Cells(columns[start:stop], False)
        _sample_block(cells, n_rows, rate, out[start:stop], counts[start:stop])


def sample_values(cells: Cells, n_rows: int, rate: float, most: int) -> list[Array | None]:
    """For each column, the cells whose value has a hash below `rate`; `None` past `most` of them.

    A value is sampled in all of its rows or in none, so the sample shows every repeat of it.
    """
    n_columns = len(cells.columns)
    out, counts = np.empty((n_columns, min(most, n_rows))), np.zeros(n_columns, np.int64)
    _sample_values(cells.columns, n_rows, rate, out, counts)
    return [row[:n].copy() if n <= most else None for row, n in zip(out, counts, strict=True)]


@helper
def _gather_block(cells: Cells, rows: Array, mapping: Array, out: Array) -> None:
    load_tile(cells, rows, out)
    width, n_columns = out.shape[1], mapping.shape[1]
    for j in range(0, n_columns, LANES64):
        left = n_columns - j
        fill = load_doubles(mapping, FILL * n_columns + j, left)
        shift = load_doubles(mapping, SHIFT * n_columns + j, left)
        factor = load_doubles(mapping, FACTOR * n_columns + j, left)
        least = load_doubles(mapping, LEAST * n_columns + j, left)
        most = load_doubles(mapping, MOST * n_columns + j, left)
        for i in range(rows.size):
            value = load_doubles(out, i * width + j, left)
            value = (where((value >= least) & (value <= most), value, fill) - shift) * factor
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

    `mapping` is (5, columns): see `FILL`.
    """
    if out is None:
        out = np.empty((len(rows), len(cells.columns)))
    if out.size:
        _gather(cells, rows, np.empty((5, 0)) if mapping is None else mapping, out)
    return out
