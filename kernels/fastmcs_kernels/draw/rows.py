"""The one draw kernel. A synthetic row is a pure function of its plan and its ticket."""

from typing import Any, NamedTuple

import numpy as np

from fastmcs_kernels.draw.blend import Blend, blend_row
from fastmcs_kernels.draw.choice import (
    COPY,
    CREDITED,
    PARENT,
    PARTNER,
    TICKET,
    Choice,
    as_tickets,
    choose,
    next_run,
)
from fastmcs_kernels.draw.identities import Identities, hold_identities
from fastmcs_kernels.draw.noise import Noise, write_noise
from fastmcs_kernels.draw.overlap import BORDER, Overlap, draw_overlap, is_drawn
from fastmcs_kernels.draw.rules import (
    DRAWS,
    HIGH,
    LEVEL_DEPTH,
    LOW,
    MASS_DEPTH,
    ROUNDS,
    describe_vectors,
    make_possible,
)
from fastmcs_kernels.draw.scores import from_scores
from fastmcs_kernels.runtime.cells import TILE_ROWS, Cells, store_tile, store_vector, takes_vectors
from fastmcs_kernels.runtime.jit import (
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
from fastmcs_kernels.runtime.random import fill_coarse, fill_normals, fill_uniforms, substream
from fastmcs_kernels.runtime.simd import LANES64, load, splat, store, total, where

_WORK_PER_CALL = 2**32


class PlanArrays(NamedTuple):
    """Everything that decides a class's synthetic rows. Widths are padded."""

    #: (m + others, width): the class's rows, then partners from outside it. A cell that is not
    #: drawn from is NaN, and a column with a table of quantiles holds normal scores.
    rows: Array
    #: (m, width): the cells that a new row takes from its parent where it has none of its own.
    parents: Array
    #: As `rules.py` lays them out, and the tables of `scores.py`.
    rules: Array
    quantiles: Array
    identities: Identities
    choice: Choice
    noise: Noise
    overlap: Overlap
    blend: Blend


@inline
def _move(plan: PlanArrays, rows: tuple[int, int, int], step: float, j: int, own: Any) -> Any:
    """A vector of a parent, moved toward its partner and by `own`, which the tile held for it."""
    cells, overlap, (parent, partner, border) = plan.rows, plan.overlap.rules, rows
    width = cells.shape[1]
    source = parent * width + j
    base, target = load(cells, source), load(cells, partner * width + j)
    if plan.choice.border.size and border >= 0:
        target = where(load(overlap, source) == BORDER, load(cells, border * width + j), target)
    cell = where(target == target, base + step * (target - base), base)
    if plan.noise.component.size + plan.blend.n_copies:
        cell += own
    if overlap.size:
        cell = where(is_drawn(load(overlap, source)) & (base == base), own, cell)
    return cell


@inline
def _finish(
    plan: PlanArrays, vectors: Array, chosen: Array, steps: Array, uniforms: Array, tile: Array,
    out: Cells, row: int, plain: bool, staged: bool, direct: bool,
) -> float:  # fmt: skip
    """Round and bound the tile's rows, and count the cells that left their bounds.

    Unless `staged`, the rows are made on the way. If `direct`, they go to `out` from `row` on.
    """
    rules, width, outside = plan.rules, tile.shape[1], splat(0.0)
    address, stride, kind = 0, 0, 0
    if direct:
        address, stride, kind, _ = out.columns[0]
    for i in range(steps.size):
        rows, step = (chosen[PARENT, i], chosen[PARTNER, i], chosen[CREDITED, i]), steps[i]
        for j in range(0, width, LANES64):
            cell = kept = load(plan.parents, rows[0] * width + j)
            if plain or vectors[j, DRAWS]:
                cell = load(tile, i * width + j)
                if not staged:
                    cell = _move(plan, rows, step, j, cell)
                if not plain:
                    cell = make_possible(rules, vectors, j, cell, load(uniforms, i * width + j))
                low, high = load(rules, LOW * width + j), load(rules, HIGH * width + j)
                outside = where((cell < low) | (cell > high), outside + 1.0, outside)
                cell = where((cell >= low) & (cell <= high), cell, kept)
            if direct:
                store_vector(address + (row + i) * stride, kind, len(out.columns), j, cell)
            else:
                store(tile, i * width + j, cell)
    return float(total(outside))


@hot
def _compose(
    plan: PlanArrays, vectors: Array, chosen: Array, steps: Array, uniforms: Array, tile: Array,
    out: Cells, row: int, plain: bool, staged: bool,
) -> float:  # fmt: skip
    """Make the tile's rows, write them from `row` on, and count the cells that left their bounds.

    Where it can, one loop does it all, so that the stores to memory overlap the arithmetic.
    """
    count, width, mends = steps.size, tile.shape[1], len(plan.identities.terms) > 0
    direct = takes_vectors(out) and not mends
    if staged:
        for i in range(count):
            rows = chosen[PARENT, i], chosen[PARTNER, i], chosen[CREDITED, i]
            for j in range(0, width, LANES64):
                cell = _move(plan, rows, steps[i], j, load(tile, i * width + j))
                store(tile, i * width + j, cell if chosen[TICKET, i] < COPY else splat(np.nan))
        from_scores(plan.quantiles, count, tile)
    if plain and not staged:  # Constants compile this a loop of its own.
        outside = _finish(
            plan, vectors, chosen, steps, uniforms, tile, out, row, True, False, direct
        )
    else:
        outside = _finish(
            plan, vectors, chosen, steps, uniforms, tile, out, row, False, staged, direct
        )
    for i in range(count if mends else 0):
        free, kept = plan.rows[chosen[PARENT, i]], plan.parents[chosen[PARENT, i]]
        if chosen[TICKET, i] < COPY:
            hold_identities(plan.identities, plan.rules, free, kept, tile[i])
    if not direct:
        store_tile(tile, count, out, row)
    return outside


@helper
def _draw_block(
    rows: Array, parents: Array, rules: Array, quantiles: Array, identities: Identities,
    choice: Choice, noise: Noise, overlap: Overlap, blend: Blend,
    tickets: Array, start: int, stop: int, out: Cells, shift: int,
) -> float:  # fmt: skip
    plan = PlanArrays(rows, parents, rules, quantiles, identities, choice, noise, overlap, blend)
    width, key = rows.shape[1], choice.key
    n_normals = width if blend.n_copies else noise.factors.shape[1]
    vectors, staged = np.zeros((width, 5), np.int64), tickets.size + len(quantiles) > 0
    describe_vectors(rules, vectors)
    plain, rounds = True, False
    for j in range(0, width, LANES64):
        rounds |= vectors[j, ROUNDS] + vectors[j, LEVEL_DEPTH] > 0
        plain &= vectors[j, DRAWS] > vectors[j, MASS_DEPTH] and not rounds
    tile, normals = np.zeros((TILE_ROWS + 1, width)), np.zeros((TILE_ROWS + 1, n_normals))
    singles, steps = np.empty(TILE_ROWS * n_normals, np.float32), np.empty(TILE_ROWS)
    for_overlap, for_rounding = np.empty(TILE_ROWS * width), np.empty(TILE_ROWS * width)
    chosen, members = np.empty((4, TILE_ROWS), np.int64), np.empty(TILE_ROWS + 8, np.int64)
    scratch = np.empty(2 * blend.n_copies + blend.neighborhoods.shape[1])
    shorts, outside = np.empty(TILE_ROWS * width, np.uint16), 0.0
    for first in range(start, stop, TILE_ROWS):
        count, at = min(TILE_ROWS, stop - first), 0
        while at < count:
            ticket, run = next_run(tickets, first + at, count - at)
            choose(choice, ticket, run, chosen, steps, at)
            counter, cells = ticket * n_normals // 2, slice(at * width, (at + run) * width)
            fill_normals(substream(key, 3), counter, singles[: run * n_normals], normals[at:])
            if overlap.pair.size:
                fill_uniforms(substream(key, 5), ticket * width, for_overlap[cells])
            if rounds:
                fill_coarse(substream(key, 6), ticket * width, shorts, for_rounding[cells])
            at += run
        for i in range(count if blend.n_copies else 0):
            parent, ticket, stream = chosen[PARENT, i], chosen[TICKET, i], substream(key, 4)
            blend_row(blend, rows, parent, stream, ticket, normals[i], scratch, tile[i])
        write_noise(noise, chosen[PARENT, :count], normals, members, tile)
        if overlap.pair.size:
            draw_overlap(overlap, chosen[PARENT, :count], for_overlap, tile)
        outside += _compose(
            plan,
            vectors,
            chosen,
            steps[:count],
            for_rounding,
            tile,
            out,
            first - shift,
            plain,
            staged,
        )
    return outside


@kernel
def _draw(
    rows: Array, parents: Array, rules: Array, quantiles: Array, identities: Identities,
    choice: Choice, noise: Noise, overlap: Overlap, blend: Blend,
    tickets: Array, start: int, stop: int, out: Cells, shift: int, outside: Out,
) -> None:  # fmt: skip
    # The plan comes in parts, since a parallel region takes no nested tuple.
    size = -(-(stop - start) // outside.size)
    for block in prange(outside.size):
        first = start + signed(block) * size
        outside[block] += _draw_block(
            rows, parents, rules, quantiles, identities, choice, noise, overlap, blend,
            tickets, first, min(first + size, stop), out, shift,
        )  # fmt: skip


def draw(plan: PlanArrays, numbers: range | Array, out: Cells) -> int:
    """Write the rows with these numbers or tickets to `out`; count the cells that left bounds."""
    blend, (tickets, start) = plan.blend, as_tickets(numbers)
    per_cell = 32 + plan.noise.factors.shape[1] + 4 * blend.neighborhoods.shape[1]
    work = plan.rows.shape[1] * per_cell + 64 * (1 + blend.n_copies)
    work += 32 * plan.identities.terms.size
    step, stop = max(_WORK_PER_CALL // work, TILE_ROWS), start + len(numbers)
    outside = np.zeros(thread_count())
    for first in range(start, stop, step):
        _draw(*plan, tickets, first, min(first + step, stop), out, start, outside)
    return int(outside.sum())
