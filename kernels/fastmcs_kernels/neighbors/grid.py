"""Points on an integer grid, where no pair is further apart than it truly is, but for rounding.

docs/neighbors.md derives the bound.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.neighbors.exact import (
    AHEAD,
    Points,
    load_row,
    out_of_range_lanes,
    prefetch_row,
)
from fastmcs_kernels.neighbors.instructions import get, put
from fastmcs_kernels.neighbors.scoring import PANEL, STRIP, store_words
from fastmcs_kernels.runtime import simd
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES64, keep_rolled

#: Bounds a row's squared length on the grid, and its codes' total weight, so scores fit an int32.
BUDGET = 2**29
#: The bias of a lane that holds no point: below every score, and every floor.
EMPTY = -3 * BUDGET + 1
#: A floor above every score.
UNREACHABLE = 2**31 - 1
#: The share by which an unequal code is overcharged, so that the filter can tell exact ties.
SURCHARGE = 1 / 32

_MOST_PERIODS = 2.0**24


class Grid(NamedTuple):
    """How rows are packed."""

    scale: float  #: Grid steps per unit of distance.
    limit: float  #: Coordinates lie within this of zero.
    mismatch: float  #: What an unequal code adds to a squared distance.
    height: int  #: The int32 in a packed row.
    words: int  #: Those of them that hold coordinates.
    weight: int  #: What an unequal code takes from a score.
    bytewise: bool  #: Whether coordinates have 8 bits rather than 16.


@inline
def pack_row(
    source: Points, row: int, centre: Array, grid: Grid, target: Array, at: int, stride: int
) -> tuple[float, float]:
    """Write a row's words and codes after `target[at]`. Queries have a `stride` of one.

    Returns its squared length, and the squared length of its rounding error. The byte instruction
    wants queries unsigned, so they are lifted by 128, which the points' lengths make up for.
    """
    lift = 128.0 * grid.bytewise
    lift, makeup = (lift, 0.0) if stride == 1 else (0.0, 2 * lift)
    period = 4 * grid.limit
    frequency = grid.scale / period
    length = error = simd.splat(0.0)
    offset, out_of_range = at + stride, 0
    for column in range(0, centre.shape[1], LANES64):
        keep_rolled()
        value = load_row(source.values, row, column)
        out_of_range |= out_of_range_lanes(value)
        turns = (value - load_row(centre, 0, column)) * frequency
        turns = simd.minimum(simd.maximum(turns, -_MOST_PERIODS), _MOST_PERIODS) + 0.75
        folded = simd.fma(abs(turns - simd.floor(turns) - 0.5), period, -grid.limit)
        whole = simd.floor(folded + 0.5)
        length = simd.fma(whole, whole + makeup, length)
        error = simd.fma(whole - folded, whole - folded, error)
        offset = store_words(target, offset, stride, whole + lift, grid.bytewise)
    for column in range(source.codes.shape[1]):
        keep_rolled()
        put(target, at + (1 + grid.words + column) * stride, source.codes[row, column])
    return simd.total(length), np.inf if out_of_range else simd.total(error)


@hot
def _pack_strip(
    points: Points, order: Array, centre: Array, grid: Grid, panels: Array, strip: int
) -> float:
    worst, ahead = 0.0, 1 + AHEAD // (centre.shape[1] + 16)
    for position in range(strip * STRIP, (strip + 1) * STRIP):
        lane = position % PANEL
        at = (position - lane) * grid.height + lane
        if position < len(order):
            prefetch_row(points.values, get(order, min(position + ahead, len(order) - 1)))
            length, error = pack_row(points, get(order, position), centre, grid, panels, at, PANEL)
            put(panels, at, -(np.int64(length) >> 1))
            worst = simd.maximum(error, worst)
        else:
            for level in range(grid.height):
                keep_rolled()
                put(panels, at + level * PANEL, 0 if level else EMPTY - 1)
    return worst


@kernel
def pack(points: Points, order: Array, centre: Array, grid: Grid, panels: Out, errors: Out) -> None:
    """Pack the points listed in `order` into `panels`.

    `errors` gets each strip's largest squared rounding error, or infinity if it is out of range.
    """
    for strip in prange(len(errors)):
        errors[strip] = _pack_strip(points, order, centre, grid, panels, signed(strip))


@inline
def score_floor(radius: float, length: float, error: float, grid: Grid, unequal: int) -> int:
    """The score that a point within `radius` reaches, if at most `unequal` codes differ.

    `length` is the query's squared length, and `error` bounds both rows' rounding together.
    """
    reach = radius * grid.scale + error
    surcharge = simd.maximum(2 * grid.weight - grid.mismatch * grid.scale * grid.scale, 0.0)
    floor = simd.maximum((length - reach * reach - unequal * surcharge) / 2 - 1, EMPTY)
    return math.floor(floor) if unequal >= 0 else UNREACHABLE
