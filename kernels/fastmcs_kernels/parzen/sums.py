"""Sums of Gaussian kernels over all centres, in logarithms, and the distance tile under them.

Distances are sums of squared differences, so they stay accurate however narrow the kernel is.
"""

import numpy as np

from fastmcs_kernels.runtime.elementary import exp, log
from fastmcs_kernels.runtime.jit import Array, Out, helper, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES64, fma, load, minimum, splat, store, total, where

#: Centres in a panel. The same on every CPU, so that packed centres can be pickled.
PANEL = 32
#: A tile holds the squared distances of this many queries to this many centres.
TILE_QUERIES, TILE_CENTRES = 16, 256


def pack(centres: Array) -> Array:
    """Centres (m, r) as panels (ceil(m / PANEL), r, PANEL), filled up with centres at infinity."""
    n_centres, rank = centres.shape
    n_panels = -(-n_centres // PANEL)
    padded = np.full((n_panels * PANEL, rank), np.inf, centres.dtype)
    padded[:n_centres] = centres
    return np.ascontiguousarray(padded.reshape(n_panels, PANEL, rank).transpose(0, 2, 1))


@inline
def _lanes(array: Array) -> int:
    return LANES64 * 8 // array.itemsize


@inline
def _add_squares(sums: tuple, low: Array, high: Array, value: float) -> tuple:
    low, high = low - value, high - value
    return fma(low, low, sums[0]), fma(high, high, sums[1])


@hot
def fill_tile(queries: Array, panels: Array, first_centre: int, tile: Out) -> int:
    """Write the squared distances from up to TILE_QUERIES queries, and return the tile's width."""
    lanes, rank, last = _lanes(panels), panels.shape[1], len(queries) - 1
    width = min(TILE_CENTRES, len(panels) * PANEL - first_centre)
    zero = splat(panels.dtype.type(0))
    for column in range(0, width, 2 * lanes):
        start = (first_centre + column) // PANEL * rank * PANEL + column % PANEL
        for row in range(0, last + 1, 4):
            query0, query1 = queries[row], queries[min(row + 1, last)]
            query2, query3 = queries[min(row + 2, last)], queries[min(row + 3, last)]
            sums0 = sums1 = sums2 = sums3 = (zero, zero)
            for axis in range(rank):
                low = load(panels, start + axis * PANEL)
                high = load(panels, start + axis * PANEL + lanes)
                sums0 = _add_squares(sums0, low, high, query0[axis])
                sums1 = _add_squares(sums1, low, high, query1[axis])
                sums2 = _add_squares(sums2, low, high, query2[axis])
                sums3 = _add_squares(sums3, low, high, query3[axis])
            at = row * TILE_CENTRES + column
            for sums in (sums0, sums1, sums2, sums3):
                store(tile, at, sums[0])
                store(tile, at + lanes, sums[1])
                at += TILE_CENTRES
    return width


@inline
def _add_tile(tile: Array, width: int, rates: Array, fresh: bool, nearest: Out, sums: Out) -> None:
    """Add to the sums (rates, queries, lanes), each relative to the nearest centre in its lane."""
    n_queries, lanes = nearest.shape
    for row in range(n_queries):
        start = row * TILE_CENTRES
        # Finite, so that a lane with nothing but padding never takes infinity from infinity.
        before = splat(np.finfo(tile.dtype).max) if fresh else load(nearest, row * lanes)
        least = before
        for at in range(start, start + width, lanes):
            least = minimum(load(tile, at), least)
        store(nearest, row * lanes, least)
        for index in range(len(rates)):
            rate, slot = rates[index], (index * n_queries + row) * lanes
            running = splat(tile.dtype.type(0))
            if not fresh:
                running = load(sums, slot) * exp((least - before) * rate)
            for at in range(start, start + width, lanes):
                running += exp((least - load(tile, at)) * rate)
            store(sums, slot, running)


@inline
def _merge_lanes(rates: Array, nearest: Array, sums: Array, scratch: Out, out: Out) -> None:
    # A loop for each step lets the CPU overlap the queries' long chains of instructions.
    n_queries, lanes = nearest.shape
    least, merged = scratch[0], scratch[1]
    for row in range(n_queries):
        lowest = nearest[row, 0]
        for lane in range(1, _lanes(nearest)):
            lowest = minimum(lowest, nearest[row, lane])
        least[row] = lowest
    for index in range(len(rates)):
        for row in range(n_queries):
            weights = exp((least[row] - load(nearest, row * lanes)) * rates[index])
            merged[row] = total(load(sums, (index * n_queries + row) * lanes) * weights)
        for row in range(0, n_queries, lanes):
            terms = load(merged, row)
            store(merged, row, where(terms > 0, log(terms), -np.inf))
        for row in range(n_queries):
            out[row, index] = merged[row] - np.float64(least[row]) * rates[index]


@helper
def _sum_block(queries: Array, panels: Array, rates: Array, own: int, out: Out) -> None:
    tile = np.empty((TILE_QUERIES, TILE_CENTRES), panels.dtype)
    nearest = np.empty((len(queries), _lanes(panels)), panels.dtype)
    sums = np.empty((len(rates), len(queries), _lanes(panels)), panels.dtype)
    for first_centre in range(0, len(panels) * PANEL, TILE_CENTRES):
        width = fill_tile(queries, panels, first_centre, tile)
        for row in range(len(queries) if own >= 0 else 0):
            if 0 <= own + row - first_centre < width:
                tile[row, own + row - first_centre] = np.inf
        _add_tile(tile, width, rates, first_centre == 0, nearest, sums)
    _merge_lanes(rates, nearest, sums, tile, out)


@kernel
def log_kernel_sums(queries: Array, panels: Array, rates: Array, own: int, out: Out) -> None:
    """`out[i, k]` is the log of the sum over centres of exp(-rates[k] * |queries[i] - centre|²).

    `queries` (n, r), `panels` and `rates` are all float64 or all float32; `out` is float64.
    Unless `own` is negative, query i is centre `own + i`, which is left out of its sum.
    """
    for block in prange(-(-len(queries) // TILE_QUERIES)):
        first = signed(block) * TILE_QUERIES
        stop, skipped = first + TILE_QUERIES, own + first if own >= 0 else own
        _sum_block(queries[first:stop], panels, rates, skipped, out[first:stop])
