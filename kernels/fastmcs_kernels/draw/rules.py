"""Which values a class's new cells may take, and holding drawn cells to them.

The rules are one (N_RULES, width) array, so that a vector of columns reads each at once.
"""

from typing import Any

import numpy as np

from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES64, floor, fma, load, store, to_single, where
from fastmcs_kernels.survey.tally import MOST_LEVELS

MOST_MASSES = 8
#: LOW and HIGH bound a drawn cell. A parent's cell outside LEAST to MOST is kept, as is one at any
#: of the N_MASSES point masses in the rows from MASSES on. With a SCALE, a drawn cell is a multiple
#: of STEP / SCALE, of which RATE is the inverse; with N_LEVELS, it is one of the ascending values
#: in the rows from LEVELS on. Both lists end in NaN. SINGLE is 1 for a float32 column, and DRAWN
#: for one that is not only copied.
LOW, HIGH, LEAST, MOST, SCALE, STEP, RATE, SINGLE, DRAWN, N_MASSES, N_LEVELS, MASSES = range(12)
LEVELS = MASSES + MOST_MASSES
N_RULES = LEVELS + MOST_LEVELS
#: For a vector of columns: whether any is drawn, is rounded, and is rounded to other than whole
#: numbers; and its longest lists.
DRAWS, ROUNDS, SCALES, MASS_DEPTH, LEVEL_DEPTH = range(5)
_BLOCK_ROWS = 256


def no_rules(width: int) -> Array:
    """The rules under which every cell is drawn, and may take any value."""
    rules = np.zeros((N_RULES, width))
    rules[[LOW, LEAST]], rules[[HIGH, MOST]], rules[DRAWN], rules[MASSES:] = (
        -np.inf,
        np.inf,
        1,
        np.nan,
    )
    return rules


@inline
def _off_masses(rules: Array, j: int, depth: int, cell: Any, mask: Any) -> Any:
    """`mask`, less the lanes in which the vector of cells from column `j` is at a point mass."""
    for at in range(depth):
        mask = mask & (cell != load(rules, (MASSES + at) * rules.shape[1] + j))
    return mask


@hot
def _blank_block(rows: Array, rules: Array, out: Array) -> None:
    width = rules.shape[1]
    for i in range(len(rows)):
        for j in range(0, width, LANES64):
            cell = load(rows, i * width + j)
            free = (cell >= load(rules, LEAST * width + j)) & (
                cell <= load(rules, MOST * width + j)
            )
            free = _off_masses(rules, j, MOST_MASSES, cell, free)
            store(out, i * width + j, where(free, cell, np.nan))


@kernel
def blank_kept(rows: Array, rules: Array, out: Out) -> None:
    """Copy padded `rows` to `out`, with NaN for each cell that a new row would keep."""
    for block in prange(-(-len(rows) // _BLOCK_ROWS)):
        start = signed(block) * _BLOCK_ROWS
        stop = start + _BLOCK_ROWS
        _blank_block(rows[start:stop], rules, out[start:stop])


@hot
def describe_vectors(rules: Array, vectors: Array) -> None:
    """Fill the zeroed `vectors` (width, 5), whose row j speaks of the vector of columns from j."""
    for j in range(rules.shape[1]):
        vector = vectors[j - j % LANES64]
        if rules[DRAWN, j]:
            vector[DRAWS] = 1
            vector[ROUNDS] |= rules[SCALE, j] > 0
            vector[SCALES] |= rules[SCALE, j] > 1 or rules[STEP, j] > 1
            vector[MASS_DEPTH] = max(vector[MASS_DEPTH], int(rules[N_MASSES, j]))
            vector[LEVEL_DEPTH] = max(vector[LEVEL_DEPTH], int(rules[N_LEVELS, j]))


@inline
def make_possible(rules: Array, vectors: Array, j: int, drawn: Any, uniform: Any) -> Any:
    """A vector of cells, moved without bias to a multiple or a level; NaN at a point mass."""
    width, cell = rules.shape[1], drawn
    if vectors[j, ROUNDS]:
        rate = load(rules, RATE * width + j)
        steps = drawn * rate
        whole = where(uniform < steps - floor(steps), floor(steps) + 1.0, floor(steps))
        if vectors[j, SCALES]:
            # A whole number over a power of ten is the float that its digits would be read as.
            whole = whole * load(rules, STEP * width + j) / load(rules, SCALE * width + j)
            whole = where(load(rules, SINGLE * width + j) > 0.0, to_single(whole), whole)
        cell = where(rate > 0.0, whole, drawn)
    if vectors[j, LEVEL_DEPTH]:
        at = LEVELS * width + j
        below = level = load(rules, at)
        inside = (cell >= below) & (cell <= load(rules, HIGH * width + j))
        for _ in range(1, vectors[j, LEVEL_DEPTH]):
            at += width
            above = load(rules, at)
            level, below = where(cell > fma(uniform, above - below, below), above, level), above
        cell = where(inside, level, cell)
    return where(_off_masses(rules, j, vectors[j, MASS_DEPTH], cell, cell == cell), cell, np.nan)


@inline
def nearest_possible(rules: Array, j: int, cell: float) -> float:
    """The level or multiple nearest to `cell`; NaN if that is out of bounds or a point mass."""
    if rules[N_LEVELS, j]:
        nearest = rules[LEVELS, j]
        for at in range(1, int(rules[N_LEVELS, j])):
            level = rules[LEVELS + at, j]
            nearest = level if abs(level - cell) < abs(nearest - cell) else nearest
        cell = nearest
    elif rules[SCALE, j]:
        cell = np.rint(cell * rules[SCALE, j] / rules[STEP, j]) * rules[STEP, j] / rules[SCALE, j]
    if rules[SINGLE, j]:
        cell = to_single(cell)
    for at in range(int(rules[N_MASSES, j])):
        if cell == rules[MASSES + at, j]:
            return np.nan
    return cell if rules[LOW, j] <= cell <= rules[HIGH, j] else np.nan
