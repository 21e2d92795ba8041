"""Tiles of rows, turned so that a vector spans rows: the layout that EM and k-means work in.

A panel holds the `TILE` rows of a tile as `VECTORS` groups, one after another. A group has one
vector per column.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.runtime.jit import Array, hot, inline, thread_count
from fastmcs_kernels.runtime.simd import LANES64 as LANES
from fastmcs_kernels.runtime.simd import (
    fma,
    load,
    load_doubles,
    prefetch,
    splat,
    splat_at,
    store,
    transpose,
)

TILE = 128
VECTORS = TILE // LANES

_ONES = np.ones(LANES)
_LINE = 8  # Doubles in a cache line.
#: The multiply-adds of one kernel call, which must end soon enough for Ctrl-C to be heard.
_CALL_COST = 2**31
#: Below this many multiply-adds, waking other threads costs more than it saves.
_PARALLEL_COST = 2**21


class WeightedRows(NamedTuple):
    """Float64 or float32 rows under one signature: the other array has no rows."""

    doubles: Array  # (n, d)
    singles: Array  # (n, d)
    weights: Array  # (n,), or empty for weights of 1


class Schedule(NamedTuple):
    """How a pass over the rows is cut up. Only `n_workers` depends on the thread count.

    A pass is `n_rounds` steps, and in each every slot adds a run of tiles to its own sums.
    """

    n_tiles: int
    n_rounds: int
    n_slots: int
    n_workers: int
    steps_per_call: int


def as_rows(rows: Array, weights: Array | None) -> WeightedRows:
    """`rows` and their weights as kernels take them."""
    rows = np.ascontiguousarray(rows)
    weights = np.empty(0) if weights is None else np.ascontiguousarray(weights, dtype=np.float64)
    if rows.dtype == np.float32:
        return WeightedRows(np.empty((0, rows.shape[1])), rows, weights)
    return WeightedRows(rows, np.empty((0, rows.shape[1]), np.float32), weights)


def schedule(n_rows: int, row_cost: int, slot_size: int) -> Schedule:
    """For a pass of `row_cost` multiply-adds a row, with `slot_size` doubles of sums a slot."""
    n_tiles = -(-n_rows // TILE)
    cost = max(1, n_tiles) * TILE * row_cost
    # Adding up the slots is serial, so they are few beside the tiles, and fit in 16 MB.
    most = max(2, min(math.isqrt(n_tiles), 64, 2**21 // slot_size))
    n_slots = 1 << (most.bit_length() - 1) if cost >= _PARALLEL_COST else 1
    n_rounds = max(1, min(-(-cost // _CALL_COST), n_tiles // n_slots))
    n_workers = min(n_slots, thread_count()) if n_slots > 1 else 1
    return Schedule(n_tiles, n_rounds, n_slots, n_workers, max(1, min(_CALL_COST // cost, 512)))


def row_stride(size: int) -> int:
    """`size` in whole pairs of vectors, plus a line so that rows do not share cache sets."""
    return -(-size // 16) * 16 + _LINE


@inline
def tiles_of(timetable: Schedule, step: int, slot: int) -> tuple[int, int]:
    """The run of tiles that `slot` takes in the round `step`."""
    run, n_runs = step * timetable.n_slots + slot, timetable.n_rounds * timetable.n_slots
    return run * timetable.n_tiles // n_runs, (run + 1) * timetable.n_tiles // n_runs


@inline
def shape_of(rows: WeightedRows) -> tuple[int, int]:
    """The numbers of rows and columns."""
    return rows.doubles.shape[0] + rows.singles.shape[0], rows.doubles.shape[1]


@inline
def group_size(n_columns: int) -> int:
    """The distance between two groups of a panel."""
    return ((n_columns + LANES - 1) & -LANES) * LANES + _LINE


@inline
def load_cells(rows: WeightedRows, row: int, column: int) -> Array:
    """The vector of a row's cells from `column` on, with zeros past its end."""
    n_columns = rows.doubles.shape[1]
    if rows.singles.shape[0]:
        return load_doubles(rows.singles, row * n_columns + column, n_columns - column)
    return load_doubles(rows.doubles, row * n_columns + column, n_columns - column)


@hot
def pack(rows: WeightedRows, start: int, panel: Array, weights: Array) -> None:
    """Fill `panel` and `weights` from the row `start` on; the last row repeats at weight 0."""
    n_rows, n_columns = shape_of(rows)
    for group in range(VECTORS):
        first = start + group * LANES
        for column in range(0, n_columns, LANES):
            square = group * group_size(n_columns) + column * LANES
            for lane in range(LANES):
                row = first + lane if first + lane < n_rows else n_rows - 1
                store(panel, square + lane * LANES, load_cells(rows, row, column))
                # The next tile arrives from memory while this one is worked on.
                ahead = (first + TILE) * n_columns + (column + lane) * LANES
                if rows.singles.shape[0]:
                    prefetch(rows.singles, ahead)
                else:
                    prefetch(rows.doubles, ahead)
            transpose(panel, square)
        if rows.weights.size:
            weight = load_doubles(rows.weights, first, n_rows - first)
        else:
            weight = load_doubles(_ONES, 0, n_rows - first)
        store(weights, group * LANES, weight)


@inline
def distances(panel: Array, centre: Array, scales: Array, scaled: bool, out: Array) -> None:
    """Write a tile's squared distances to `centre`, in columns times `scales` if `scaled`."""
    size = group_size(centre.size)
    for group in range(0, VECTORS, 4):
        a = b = c = d = splat(0.0)
        for column in range(centre.size):
            at, middle = group * size + column * LANES, splat_at(centre, column)
            e, f = load(panel, at) - middle, load(panel, at + size) - middle
            g, h = load(panel, at + 2 * size) - middle, load(panel, at + 3 * size) - middle
            if scaled:
                scale = splat_at(scales, column)
                e, f, g, h = e * scale, f * scale, g * scale, h * scale
            a, b, c, d = fma(e, e, a), fma(f, f, b), fma(g, g, c), fma(h, h, d)
        store(out, group * LANES, a)
        store(out, (group + 1) * LANES, b)
        store(out, (group + 2) * LANES, c)
        store(out, (group + 3) * LANES, d)


@inline
def clear(array: Array) -> None:
    """Zero an array of whole vectors."""
    for at in range(0, array.size, LANES):
        store(array, at, splat(0.0))


@inline
def add_slots(sums: Array) -> None:
    """Add all slots, in order, into the first."""
    whole = sums[0]
    for slot in range(1, sums.shape[0]):
        for at in range(0, whole.size, LANES):
            store(whole, at, load(whole, at) + load(sums, slot * whole.size + at))
