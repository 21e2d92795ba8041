"""The one draw kernel. A synthetic row is a pure function of its recipe and its number."""

from typing import Any, NamedTuple

import numpy as np

from fastmcs_kernels.blend import Blend, blend_row
from fastmcs_kernels.cells import TILE_ROWS, Cells, store_tile, store_vector, takes_vectors
from fastmcs_kernels.choice import CREDITED, DONOR, PARENT, PARTNER, Choice, choose
from fastmcs_kernels.jit import (
    Array,
    Out,
    helper,
    hot,
    inline,
    kernel,
    prange,
    signed,
    thread_count,
)
from fastmcs_kernels.noise import Noise, write_noise
from fastmcs_kernels.overlap import BORDER, Overlap, draw_overlap, is_drawn
from fastmcs_kernels.random import fill_normals, fill_uniforms, substream
from fastmcs_kernels.simd import (
    LANES64,
    floor,
    load,
    mask_bits,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)

#: The rows of `Recipe.columns`: the bounds, the value at which a parent's cell is kept (or NaN),
#: and the column's treatment.
LOW, HIGH, KEPT, TREATMENT = range(4)
FROM_PARENT, FROM_DONOR, DRAWN, ROUNDED = 0.0, 1.0, 2.0, 3.0
_WORK_PER_CALL = 2**32


class Recipe(NamedTuple):
    """Everything that decides a class's synthetic rows. Widths are padded."""

    #: (m + others, width): the class's rows, NaN where missing, then partners from outside it.
    rows: Array
    #: (4, width).
    columns: Array
    choice: Choice
    noise: Noise
    overlap: Overlap
    blend: Blend


@inline
def _apply_roles(
    recipe: Recipe, cell: Any, base: Any, donor: int, j: int, uniforms: Array, at: int
) -> tuple[Any, Any]:
    """A vector of cells rounded, bounded and copied, and a mask of those that kept their bounds."""
    columns, width = recipe.columns, recipe.columns.shape[1]
    low, high = load(columns, LOW * width + j), load(columns, HIGH * width + j)
    treatment = load(columns, TREATMENT * width + j)
    copied = (treatment < DRAWN) | (base == load(columns, KEPT * width + j)) | (base != base)
    original = base
    if mask_bits(treatment != DRAWN):
        whole = floor(cell)
        whole = where(load(uniforms, at) < cell - whole, whole + 1.0, whole)
        cell = where(treatment == ROUNDED, whole, cell)
        original = where(treatment == FROM_DONOR, load(recipe.rows, donor * width + j), base)
    within = (cell >= low) & (cell <= high)
    # The parent itself can lie outside bounds that the caller gave.
    cell = where(within, cell, minimum(maximum(base, low), high))
    return where(copied, original, cell), within | copied


@hot
def _compose(
    recipe: Recipe, chosen: Array, steps: Array, uniforms: Array, tile: Array, out: Cells, row: int
) -> float:
    """Interpolate, take in what the tile holds, apply the roles, and write from `row` on.

    One loop does it all, so that the stores to memory overlap the arithmetic. Returns how many
    cells would have left their bounds.
    """
    rows, rules, width = recipe.rows, recipe.overlap.rules, tile.shape[1]
    offset = recipe.noise.component.size + recipe.blend.n_copies > 0
    direct, n_columns, outside = takes_vectors(out), len(out.columns), splat(0.0)
    address, stride, kind = 0, 0, 0
    if direct:
        address, stride, kind, _ = out.columns[0]
    for i in range(steps.size):
        parent, partner, border = chosen[PARENT, i], chosen[PARTNER, i], chosen[CREDITED, i]
        donor, step = chosen[DONOR, i], steps[i]
        for j in range(0, width, LANES64):
            at, source = i * width + j, parent * width + j
            base, target = load(rows, source), load(rows, partner * width + j)
            if recipe.choice.border.size and border >= 0:
                on_border = load(rules, source) == BORDER
                target = where(on_border, load(rows, border * width + j), target)
            cell = where(target == target, base + step * (target - base), base)
            if offset:
                cell += load(tile, at)
            if rules.size:
                cell = where(is_drawn(load(rules, source)), load(tile, at), cell)
            cell, within = _apply_roles(recipe, cell, base, donor, j, uniforms, at)
            outside = where(within, outside, outside + 1.0)
            if direct:
                store_vector(address + (row + i) * stride, kind, n_columns, j, cell)
            else:
                store(tile, at, cell)
    if not direct:
        store_tile(tile, steps.size, out, row)
    return float(total(outside))


@helper
def _draw_block(
    rows: Array, columns: Array, choice: Choice, noise: Noise, overlap: Overlap, blend: Blend,
    start: int, stop: int, out: Cells, shift: int,
) -> float:  # fmt: skip
    recipe, width, key = (
        Recipe(rows, columns, choice, noise, overlap, blend),
        rows.shape[1],
        choice.key,
    )
    n_normals = width if blend.n_copies else noise.factors.shape[1]
    rounds = False
    for j in range(width):
        rounds |= columns[TREATMENT, j] == ROUNDED
    tile, normals = np.zeros((TILE_ROWS + 1, width)), np.zeros((TILE_ROWS + 1, n_normals))
    singles = np.empty(TILE_ROWS * n_normals, np.float32)
    uniforms, steps = np.empty(TILE_ROWS * width), np.empty(TILE_ROWS)
    chosen, members = np.empty((4, TILE_ROWS), np.int64), np.empty(TILE_ROWS + 8, np.int64)
    scratch = np.empty(2 * blend.n_copies + blend.neighborhoods.shape[1])
    outside = 0.0
    for first in range(start, stop, TILE_ROWS):
        count = min(TILE_ROWS, stop - first)
        choose(choice, first, count, chosen, steps, 0)
        parents = chosen[PARENT, :count]
        fill_normals(
            substream(key, 3), first * n_normals // 2, singles[: count * n_normals], normals
        )
        if blend.n_copies:
            for i in range(count):
                parent, number, stream = parents[i], first + i, substream(key, 4)
                blend_row(blend, rows, parent, stream, number, normals[i], scratch, tile[i])
        write_noise(noise, parents, normals, members, tile)
        if overlap.pair.size:
            fill_uniforms(substream(key, 5), first * width, uniforms[: count * width])
            draw_overlap(overlap, parents, uniforms, tile)
        if rounds:
            fill_uniforms(substream(key, 6), first * width, uniforms[: count * width])
        outside += _compose(recipe, chosen, steps[:count], uniforms, tile, out, first - shift)
    return outside


@kernel
def _draw(
    rows: Array, columns: Array, choice: Choice, noise: Noise, overlap: Overlap, blend: Blend,
    start: int, stop: int, out: Cells, shift: int, outside: Out,
) -> None:  # fmt: skip
    # The recipe comes in parts, since a parallel region takes no nested tuple.
    size = -(-(stop - start) // outside.size)
    for block in prange(outside.size):
        first = start + signed(block) * size
        last = min(first + size, stop)
        outside[block] += _draw_block(
            rows, columns, choice, noise, overlap, blend, first, last, out, shift
        )


def draw(recipe: Recipe, start: int, stop: int, out: Cells) -> int:
    """Write synthetic rows `start` to `stop` to `out`; count the cells that left their bounds."""
    blend = recipe.blend
    per_cell = 32 + recipe.noise.factors.shape[1] + 4 * blend.neighborhoods.shape[1]
    work = recipe.rows.shape[1] * per_cell + 64 * (1 + blend.n_copies)
    step = max(_WORK_PER_CALL // work, TILE_ROWS)
    outside = np.zeros(thread_count())
    for first in range(start, stop, step):
        _draw(*recipe, first, min(first + step, stop), out, start, outside)
    return int(outside.sum())
