"""Which values a class's new cells may take, and holding drawn cells to them.

The rules are one (N_RULES, width) array, so that a vector of columns reads each at once.
"""

from typing import Any

import numpy as np

from fastmcs_kernels.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.simd import LANES64, floor, load, mask_bits, store, to_single, where
from fastmcs_kernels.tally import MOST_LEVELS

MOST_MASSES = 8
#: LOW and HIGH bound a drawn cell. A parent's cell outside LEAST to MOST is kept, as is one at any
#: of the N_MASSES point masses in the rows from MASSES on, which are otherwise NaN. With a SCALE,
#: a drawn cell is a multiple of STEP / SCALE; with N_LEVELS, it is one of the ascending values in
#: the rows from LEVELS on. SINGLE is 1 for a float32 column.
LOW, HIGH, LEAST, MOST, SCALE, STEP, SINGLE, N_MASSES, N_LEVELS, MASSES = range(10)
LEVELS = MASSES + MOST_MASSES
N_RULES = LEVELS + MOST_LEVELS
_BLOCK_ROWS = 256


@inline
def _off_masses(rules: Array, j: int, cell: Any, mask: Any) -> Any:
    """`mask`, less the lanes in which the vector of cells from column `j` is at a point mass."""
    width, at = rules.shape[1], 0
    while mask_bits(load(rules, N_MASSES * width + j) > at):
        mask = mask & (cell != load(rules, (MASSES + at) * width + j))
        at += 1
    return mask


@hot
def _blank_block(rows: Array, rules: Array, out: Array) -> None:
    width = rules.shape[1]
    for i in range(len(rows)):
        for j in range(0, width, LANES64):
            cell = load(rows, i * width + j)
            free = (cell >= load(rules, LEAST * width + j)) & (cell <= load(rules, MOST * width + j))
            store(out, i * width + j, where(_off_masses(rules, j, cell, free), cell, np.nan))


@kernel
def blank_kept(rows: Array, rules: Array, out: Out) -> None:
    """Copy padded `rows` to `out`, with NaN for each cell that a new row would keep."""
    for block in prange(-(-len(rows) // _BLOCK_ROWS)):
        start = signed(block) * _BLOCK_ROWS
        stop = start + _BLOCK_ROWS
        _blank_block(rows[start:stop], rules, out[start:stop])


@inline
def round_to_grid(rules: Array, j: int, cell: Any, uniform: Any) -> Any:
    """A vector of cells, rounded without bias; NaN for one that lands on a point mass."""
    width = rules.shape[1]
    scale, step = load(rules, SCALE * width + j), load(rules, STEP * width + j)
    if mask_bits(scale > 0.0):
        steps = cell * scale / step
        whole = floor(steps)
        whole = where(uniform < steps - whole, whole + 1.0, whole)
        # A whole number over a power of ten is the float that its digits would be read as.
        cell = where(scale > 0.0, whole * step / scale, cell)
    cell = where(load(rules, SINGLE * width + j) > 0.0, to_single(cell), cell)
    return where(_off_masses(rules, j, cell, cell == cell), cell, np.nan)


@inline
def _levels_around(rules: Array, j: int, cell: float) -> tuple[float, float]:
    """The two adjacent levels that are nearest to a cell."""
    size, at = int(rules[N_LEVELS, j]), 0
    last = left = size - 1
    while left > 1:
        half = left // 2
        at += half * (rules[LEVELS + at + half, j] <= cell)
        left -= half
    return rules[LEVELS + at, j], rules[LEVELS + min(at + 1, last), j]


@hot
def snap_to_levels(rules: Array, uniforms: Array, n_rows: int, tile: Array) -> None:
    """Move each cell that lies between two levels to one of them, without bias."""
    width = tile.shape[1]
    for j in range(width):
        for i in range(n_rows if rules[N_LEVELS, j] else 0):
            cell = tile[i, j]
            low, high = _levels_around(rules, j, cell)
            level = high if uniforms[i * width + j] * (high - low) < cell - low else low
            tile[i, j] = level if (cell >= low) & (cell <= high) else cell


@inline
def nearest_possible(rules: Array, j: int, cell: float) -> float:
    """The level or multiple nearest to `cell`; NaN if that is out of bounds or a point mass."""
    if rules[N_LEVELS, j]:
        low, high = _levels_around(rules, j, cell)
        cell = low if cell - low < high - cell else high
    elif rules[SCALE, j]:
        cell = np.rint(cell * rules[SCALE, j] / rules[STEP, j]) * rules[STEP, j] / rules[SCALE, j]
    if rules[SINGLE, j]:
        cell = to_single(cell)
    for at in range(int(rules[N_MASSES, j])):
        if cell == rules[MASSES + at, j]:
            return np.nan
    return cell if rules[LOW, j] <= cell <= rules[HIGH, j] else np.nan
