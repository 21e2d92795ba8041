"""The one draw kernel. A synthetic row is a pure function of its recipe and its number."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.blend import Blend, blend_row
from fastmcs_kernels.cells import TILE_ROWS, Cells, store_tile
from fastmcs_kernels.choice import CREDITED, DONOR, PARENT, PARTNER, Choice, choose
from fastmcs_kernels.jit import Array, Out, helper, hot, kernel, prange, signed, thread_count
from fastmcs_kernels.noise import Noise, add_noise
from fastmcs_kernels.overlap import BORDER, Overlap, draw_overlap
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


@hot
def _interpolate(recipe: Recipe, chosen: Array, steps: Array, count: int, tile: Array) -> None:
    rows, width = recipe.rows, tile.shape[1]
    for i in range(count):
        parent, partner, border = chosen[PARENT, i], chosen[PARTNER, i], chosen[CREDITED, i]
        step = splat(steps[i])
        for j in range(0, width, LANES64):
            base, target = load(rows, parent * width + j), load(rows, partner * width + j)
            if recipe.choice.border.size and border >= 0:
                on_border = load(recipe.overlap.rules, parent * width + j) == BORDER
                target = where(on_border, load(rows, border * width + j), target)
            store(tile, i * width + j, where(target == target, base + step * (target - base), base))


@hot
def _apply_roles(recipe: Recipe, chosen: Array, count: int, uniforms: Array, tile: Array) -> float:
    """Round, bound and copy the tile's cells. Returns how many would have left their bounds."""
    width, outside = tile.shape[1], splat(0.0)
    for j in range(0, width, LANES64):
        low, high = load(recipe.columns, LOW * width + j), load(recipe.columns, HIGH * width + j)
        kept = load(recipe.columns, KEPT * width + j)
        treatment = load(recipe.columns, TREATMENT * width + j)
        rounds, donates = mask_bits(treatment == ROUNDED), mask_bits(treatment == FROM_DONOR)
        for i in range(count):
            cell = load(tile, i * width + j)
            base = load(recipe.rows, chosen[PARENT, i] * width + j)
            if rounds:
                whole = floor(cell)
                whole = where(load(uniforms, i * width + j) < cell - whole, whole + 1.0, whole)
                cell = where(treatment == ROUNDED, whole, cell)
            within = (cell >= low) & (cell <= high)
            copied = (treatment < DRAWN) | (base == kept) | (base != base)
            outside = where(within | copied, outside, outside + 1.0)
            # The parent itself can lie outside bounds that the caller gave.
            cell = where(copied, base, where(within, cell, minimum(maximum(base, low), high)))
            if donates:
                donated = load(recipe.rows, chosen[DONOR, i] * width + j)
                cell = where(treatment == FROM_DONOR, donated, cell)
            store(tile, i * width + j, cell)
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
        else:
            _interpolate(recipe, chosen, steps, count, tile)
        add_noise(noise, parents, normals, members, tile)
        if overlap.pair.size:
            fill_uniforms(substream(key, 5), first * width, uniforms[: count * width])
            draw_overlap(overlap, parents, uniforms, tile)
        if rounds:
            fill_uniforms(substream(key, 6), first * width, uniforms[: count * width])
        outside += _apply_roles(recipe, chosen, count, uniforms, tile)
        store_tile(tile, count, out, first - shift)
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
