"""The filtered search: score leaves in integers, and measure only what might be a neighbour."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.neighbors.exact import (
    Points,
    offer,
    prefetch_row,
    squared_distance,
    upper_root,
)
from fastmcs_kernels.neighbors.grid import UNREACHABLE, Grid, pack_row, score_floor
from fastmcs_kernels.neighbors.instructions import POSITION, count_bits, get, put, take_ticket
from fastmcs_kernels.neighbors.scoring import (
    GROUP,
    LONGEST_LEAF,
    SCORE_ROW,
    STRIP,
    ranked,
    reaching,
    score_group,
)
from fastmcs_kernels.neighbors.tree import WALKERS, Tree, node_span, within_reach
from fastmcs_kernels.runtime import simd
from fastmcs_kernels.runtime.jit import Array, Out, helper, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES32, keep_rolled

_PEAKS = 2**LANES32 - 1
# The candidates that may wait to be measured together.
_PATIENCE = 64


class Batch(NamedTuple):
    """Points, ready to be searched."""

    numbers: Array  #: (n,) ascending row numbers.
    order: Array  #: The positions of the points that are packed, by leaf.
    panels: Array  #: Those points on the grid.
    centre: Array  #: (1, d) the grid's origin.
    error: float  #: Bounds the length of a point's rounding error, in steps.
    leaves: int  #: A power of two.
    own: bool  #: Whether the points are the queries.


class _Block(NamedTuple):
    """One thread's queries, each in a slot."""

    queries: Array  # Their positions.
    active: Array  # The slots that are to scan a leaf.
    packed: Array  # Flat, `height` to a slot: the floor of the scores, then words and codes.
    sizes: Array  # Flat, two to a slot: the squared length, and the bound on rounding.
    unequal: Array  # The most unequal codes that a neighbour can have.
    reach: Array  # How far away it can be.
    scores: Array  # See `score_group`.
    ceilings: Array  # For each of a group, the score from which points are already listed.
    marks: Array  # Pairs: a strip's first position, and its points that reach the floor.
    found: Array  # Candidates, each a slot above 32 bits of a position in `order`.
    values: Array  # Their squared distances.


@inline
def _floor(block: _Block, slot: int, grid: Grid, unequal: int) -> int:
    length, error = get(block.sizes, 2 * slot), get(block.sizes, 2 * slot + 1)
    return score_floor(get(block.reach, slot), length, error, grid, unequal)


@inline
def _tighten(block: _Block, slot: int, squared: float, grid: Grid) -> None:
    """Look no further than `squared` from now on."""
    unequal = get(block.unequal, slot)
    while unequal * grid.mismatch > squared:
        unequal -= 1
    put(block.unequal, slot, unequal)
    put(block.reach, slot, upper_root(squared))
    put(block.packed, slot * grid.height, _floor(block, slot, grid, unequal))


@inline
def _cut(scores: Array, offset: int, size: int, floor: int, k: int) -> int:
    """A score, at least `floor`, that not many more than `k` of the leaf's points reach."""
    if 4 * k <= 3 * LANES32:
        if count_bits(reaching(scores, offset, floor) & _PEAKS) <= k:
            return floor
        return max(floor, ranked(scores, offset, k))
    low, high, cut = floor, ranked(scores, offset, 1), floor
    while True:
        count = 0
        for strip in range(0, size, STRIP):
            keep_rolled()
            count += count_bits(reaching(scores, offset + LANES32 + strip, cut))
        low, high = (cut, high) if count >= k else (low, cut)
        if high - low < 2 or k <= count < k + k // 4:
            return low
        cut = (low + high) >> 1


@inline
def _collect(
    block: _Block, member: int, span: tuple[int, int], cut: int, tag: int, n_found: int
) -> int:
    """List the member's points that score from `cut` up to its ceiling; the list's new length."""
    offset, ceiling = member * SCORE_ROW + LANES32 - span[0], get(block.ceilings, member)
    n_marks, after = 0, n_found
    for strip in range(span[0], span[1], STRIP):
        keep_rolled()
        bits = reaching(block.scores, offset + strip, cut)
        if ceiling < UNREACHABLE:
            bits &= ~reaching(block.scores, offset + strip, ceiling)
        put(block.marks, n_marks, tag + strip)
        put(block.marks, n_marks + 1, bits)
        n_marks += 2 * (bits != 0)
        after += count_bits(bits)
    mark = 0
    for index in range(n_found, after):
        keep_rolled()
        bits = get(block.marks, mark + 1)
        put(block.found, index, get(block.marks, mark) + simd.lowest_bit(bits))
        bits &= bits - 1
        put(block.marks, mark + 1, bits)
        mark += 2 * (bits == 0)
    return after


@inline
def _measure(
    queries: Points,
    points: Points,
    batch: Batch,
    grid: Grid,
    block: _Block,
    squared: Array,
    rows: Array,
    n_found: int,
) -> None:
    """Offer the candidates. Each step is a loop of its own, so that the CPU overlaps its turns."""
    k, n_near = rows.shape[1], 0
    for index in range(n_found):
        ahead = get(block.found, min(index + 4, n_found - 1))
        prefetch_row(points.values, get(batch.order, ahead & POSITION))
        found = get(block.found, index)
        query, point = get(block.queries, found >> 32), get(batch.order, found & POSITION)
        value = squared_distance(queries, query, points, point, grid.mismatch)
        put(block.found, n_near, found & ~POSITION | point)
        put(block.values, n_near, value)
        n_near += (value <= get(squared, query * k + k - 1)) & (batch.own & (point == query) == 0)
    for index in range(n_near):
        found = get(block.found, index)
        row = get(batch.numbers, found & POSITION)
        offer(squared, rows, get(block.queries, found >> 32), get(block.values, index), row)
    for index in range(n_near):
        slot = get(block.found, index) >> 32
        _tighten(block, slot, get(squared, get(block.queries, slot) * k + k - 1), grid)


@hot
def _scan(
    queries: Points,
    points: Points,
    batch: Batch,
    grid: Grid,
    block: _Block,
    squared: Array,
    rows: Array,
    leaf: int,
    count: int,
) -> None:
    """Offer a leaf's points to the first `count` active slots."""
    span = start, stop = node_span(leaf, batch.leaves, len(batch.order))
    k, active = rows.shape[1], block.active
    layout = grid.height, grid.words, points.codes.shape[1], grid.weight, np.int64(grid.bytewise)
    for spare in range(GROUP - 1):
        put(active, count + spare, get(active, 0))
    lowest, n_found = -1, 0
    for at in range(0, count, GROUP):
        slots = get(active, at), get(active, at + 1), get(active, at + 2), get(active, at + 3)
        hits = score_group(batch.panels, span, layout, block.packed, slots, block.scores)
        hits &= (1 << min(GROUP, count - at)) - 1
        for member in range(GROUP):
            put(block.ceilings, member, UNREACHABLE)
        # Where many points reach the floor, the best go first and raise it for a second round.
        for first_round in (True, False):
            crowded = 0
            while hits:
                member = simd.lowest_bit(hits)
                hits &= hits - 1
                slot = get(active, at + member)
                floor = signed(get(block.packed, slot * grid.height))
                unequal, last = get(block.unequal, slot), get(block.queries, slot) * k + k - 1
                if unequal * grid.mismatch == get(squared, last):
                    # A tie cannot win if all of the leaf's rows come after the list's last.
                    if lowest < 0:
                        lowest = POSITION
                        for position in range(start, min(stop, len(batch.order))):
                            lowest = min(lowest, get(batch.order, position))
                    if get(batch.numbers, lowest) > get(rows, last):
                        floor = _floor(block, slot, grid, unequal - 1)
                        if not reaching(block.scores, member * SCORE_ROW, floor) & _PEAKS:
                            continue
                cut = floor
                if first_round:
                    cut = _cut(block.scores, member * SCORE_ROW, stop - start, floor, k + batch.own)
                if cut < get(block.ceilings, member):
                    n_found = _collect(block, member, span, cut, slot << 32, n_found)
                    put(block.ceilings, member, cut)
                    crowded |= (cut > floor) << member
            if crowded or n_found >= _PATIENCE or at + GROUP >= count:
                _measure(queries, points, batch, grid, block, squared, rows, n_found)
                n_found = 0
            if not crowded:
                break
            hits = crowded


@inline
def _start_walk(
    values: Array, homes: Array, block: _Block, count: int, columns: Array, stack: Array
) -> int:
    """Fill `columns`, and stack (node, slots) pairs: the root, under the negated home leaves."""
    stack[0], stack[1], top = 1, 0, 2
    for slot in range(count):
        query = block.queries[slot]
        for column in range(values.shape[1]):
            keep_rolled()
            put(columns, column * WALKERS + slot, values[query, column])
        if stack[top - 2] != -homes[query]:
            stack[top], stack[top + 1] = -homes[query], 0
            top += 2
        stack[top - 1] |= 1 << slot
        stack[1] |= 1 << slot
    return top


@inline
def _walk(
    tree: Tree, block: _Block, columns: Array, stack: Array, top: int, guide: int
) -> tuple[int, int, int]:
    """Go on to the next leaf within reach: its number, its active slots, and the stack's size."""
    leaves = len(tree.radii) // 2
    while top:
        top -= 2
        node, walkers = get(stack, top), get(stack, top + 1)
        if node > 0:
            walkers = within_reach(tree, node, columns, block.reach, walkers)
        if walkers and 0 < node < leaves:
            # The child on the side of the leaf `guide` goes first.
            border = 2 * node + 1
            while border < leaves:
                border *= 2
            nearer = 2 * node + (guide >= border)
            for child in (nearer ^ 1, nearer):
                put(stack, top, child)
                put(stack, top + 1, walkers)
                top += 2
        elif walkers:
            count = 0
            while walkers:
                slot = simd.lowest_bit(walkers)
                walkers &= walkers - 1
                put(block.active, count, slot)
                count += get(tree.homes, get(block.queries, slot)) != node
            return abs(node) - leaves, count, top
    return 0, 0, 0


@helper
def _work(
    queries: Points,
    points: Points,
    batch: Batch,
    grid: Grid,
    tree: Tree,
    visits: Array,
    size: int,
    tickets: Array,
    squared: Array,
    rows: Array,
) -> None:
    """Take blocks of `size` queries from `visits` until none is left."""
    d, homes, leaves, last = batch.centre.shape[1], tree.homes, batch.leaves, rows.shape[1] - 1
    scores = np.empty(GROUP * SCORE_ROW + 16, np.int32)
    block = _Block(
        np.empty(size, np.int64),
        np.empty(size + GROUP, np.int64),
        np.empty(size * grid.height, np.int32),
        np.empty(2 * size),
        np.empty(size, np.int64),
        np.empty(size + LANES32),
        scores[(-np.int64(scores.ctypes.data) & 63) >> 2 :],  # From the start of a cache line.
        np.empty(GROUP, np.int64),
        np.empty(2 * LONGEST_LEAF // STRIP, np.int64),
        np.empty(_PATIENCE + GROUP * LONGEST_LEAF, np.int64),
        np.empty(_PATIENCE + GROUP * LONGEST_LEAF),
    )
    columns = np.empty(d * WALKERS if len(homes) else 0)
    stack = np.empty(4 * WALKERS, np.int64)
    while True:
        first = take_ticket(tickets) * size
        count = min(size, len(visits) - first)
        if count <= 0:
            return
        for slot in range(count):
            query, at = visits[first + slot], slot * grid.height
            block.queries[slot], block.active[slot] = query, slot
            norm, error = pack_row(queries, query, batch.centre, grid, block.packed, at, 1)
            block.sizes[2 * slot], block.sizes[2 * slot + 1] = norm, math.sqrt(error) + batch.error
            block.unequal[slot] = points.codes.shape[1]
            _tighten(block, slot, squared[query, last], grid)
        if len(homes):
            top = _start_walk(queries.values, homes, block, count, columns, stack)
            guide = homes[block.queries[count // 2]]
        else:
            top, guide = leaves, 0
        while top:
            if len(homes):
                leaf, count, top = _walk(tree, block, columns, stack, top, guide)
            else:
                # A stride near the golden section, so that sorted rows do not come ever nearer.
                leaf = (leaves - top) * (leaves * 5 // 13 | 1) & (leaves - 1)
                top -= 1
            _scan(queries, points, batch, grid, block, squared, rows, leaf, count)


@kernel
def search(
    queries: Points,
    points: Points,
    batch: Batch,
    grid: Grid,
    tree: Tree,
    visits: Array,
    size: int,
    workers: int,
    tickets: Out,
    squared: Out,
    rows: Out,
) -> None:
    """Improve the (m, k) lists of the queries in `visits`, in blocks of `size`.

    Blocks of at most `WALKERS` walk `tree`; if it has no nodes, every leaf is scanned.
    `tickets` is one zero.
    """
    for _ in prange(workers):
        _work(queries, points, batch, grid, tree, visits, size, tickets, squared, rows)
