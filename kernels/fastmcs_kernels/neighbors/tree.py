"""A ball tree over a batch of points, each ball trimmed to its points' box.

Nodes are numbered as in a heap, from 1. Node j of a level of `width` nodes holds the strips from
j * strips // width, so the tree is balanced and every leaf is whole panels.
"""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.neighbors.exact import load_row, upper_root
from fastmcs_kernels.neighbors.instructions import POSITION, get, put
from fastmcs_kernels.neighbors.scoring import STRIP
from fastmcs_kernels.runtime import simd
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES64, keep_rolled

#: The queries that walk the tree together, one to a bit.
WALKERS = 64

_SAMPLE = 24


class Tree(NamedTuple):
    """The nodes. Brute force has none."""

    bounds: Array  #: (3 * nodes, d): each node's centre, low corner and high corner.
    radii: Array  #: (nodes,)
    homes: Array  #: (m,) the leaf node that each query falls in.


@inline
def node_span(index: int, width: int, n: int) -> tuple[int, int]:
    """The positions, padding included, in the `index`-th of a level's `width` nodes."""
    strips = (n + STRIP - 1) // STRIP
    return index * strips // width * STRIP, (index + 1) * strips // width * STRIP


@inline
def _select(keys: Array, start: int, stop: int, nth: int) -> None:
    """Put the `nth` of the distinct `keys[start:stop]` in its place, smaller ones before it."""
    state = nth
    while stop - start > 1:
        # Of a few keys taken at random, the one whose rank is most like the wanted one's.
        state = state * 6364136223846793005 + 1442695040888963407
        size = stop - start
        a = start + ((state >> 44 & 0xFFFFF) * size >> 20)
        b = start + ((state >> 24 & 0xFFFFF) * size >> 20)
        c = start + size // 2
        if keys[a] > keys[b]:
            a, b = b, a
        chosen = a if keys[c] < keys[a] else (b if keys[c] > keys[b] else c)
        pivot = keys[chosen]
        keys[chosen] = keys[stop - 1]
        below = start
        for at in range(start, stop - 1):
            keep_rolled()
            key = get(keys, at)
            put(keys, at, get(keys, below))
            put(keys, below, key)
            below += key < pivot
        keys[stop - 1], keys[below] = keys[below], pivot
        start, stop = (below + 1, stop) if below < nth else (start, below if below > nth else 0)


@hot
def _split(values: Array, order: Array, index: int, width: int, cuts: Array) -> None:
    """Halve a node along the column in which a sample of it is most spread."""
    start, stop = node_span(index, width, len(order))
    stop = min(stop, len(order))
    column, widest = 0, -1.0
    for candidate in range(values.shape[1]):
        spread, before = 0.0, values[order[start], candidate]
        for step in range(1, _SAMPLE):
            keep_rolled()
            value = values[order[start + step * (stop - start) // _SAMPLE], candidate]
            spread += abs(value - before)
            before = value
        if spread > widest:
            column, widest = candidate, spread
    # A key is the leading bits of the value, as an integer that sorts alike, then the position.
    origin = values[order[start], column]
    for at in range(start, stop):
        keep_rolled()
        point = get(order, at)
        bits = np.float64(get(values, point * values.shape[1] + column) - origin).view(np.int64)
        put(order, at, (bits ^ (bits >> 63 & (2**63 - 1))) & ~POSITION | point)
    last = node_span(2 * index, 2 * width, len(order))[1] - 1
    _select(order, start, stop, last)
    for at in range(start, stop):
        put(order, at, get(order, at) & POSITION)
    cuts[width + index, 0], cuts[width + index, 1] = column, values[order[last], column]


@hot
def _bound_leaf(values: Array, order: Array, index: int, width: int, tree: Tree) -> None:
    start, stop = node_span(index, width, len(order))
    stop, node, d = min(stop, len(order)), width + index, values.shape[1]
    for column in range(0, d, LANES64):
        total, low, high = simd.splat(0.0), simd.splat(np.inf), simd.splat(-np.inf)
        for at in range(start, stop):
            keep_rolled()
            value = load_row(values, get(order, at), column)
            total, low, high = total + value, simd.minimum(value, low), simd.maximum(value, high)
        simd.store_doubles(tree.bounds, 3 * node * d + column, total / (stop - start), d - column)
        simd.store_doubles(tree.bounds, (3 * node + 1) * d + column, low, d - column)
        simd.store_doubles(tree.bounds, (3 * node + 2) * d + column, high, d - column)
    furthest = 0.0
    for at in range(start, stop):
        total = simd.splat(0.0)
        for column in range(0, d, LANES64):
            keep_rolled()
            gap = load_row(values, get(order, at), column) - load_row(tree.bounds, 3 * node, column)
            total = simd.fma(gap, gap, total)
        furthest = simd.maximum(simd.total(total), furthest)
    tree.radii[node] = upper_root(furthest)


@hot
def _bound_branches(tree: Tree) -> None:
    bounds, radii, _ = tree
    for node in range(len(radii) // 2 - 1, 0, -1):
        at, left, right, apart = 3 * node, 6 * node, 6 * node + 3, 0.0
        for column in range(bounds.shape[1]):
            keep_rolled()
            a, b = bounds[left, column], bounds[right, column]
            middle = (a + b) / 2
            gap = simd.maximum(abs(a - middle), abs(b - middle))
            apart += gap * gap
            bounds[at, column] = middle
            bounds[at + 1, column] = simd.minimum(
                bounds[left + 1, column], bounds[right + 1, column]
            )
            bounds[at + 2, column] = simd.maximum(
                bounds[left + 2, column], bounds[right + 2, column]
            )
        radii[node] = upper_root(apart) + simd.maximum(radii[2 * node], radii[2 * node + 1])


@hot
def _send_home(queries: Array, cuts: Array, homes: Array, ends: Array, visits: Array) -> None:
    """Find the leaf that each query falls in, and list the queries by leaf."""
    leaves = len(cuts)
    for query in range(len(queries)):
        node = 1
        while node < leaves:
            node = 2 * node + (queries[query, np.int64(cuts[node, 0])] > cuts[node, 1])
        homes[query] = node
        ends[node - leaves + 1] += 1
    for leaf in range(leaves):
        ends[leaf + 1] += ends[leaf]
    for query in range(len(queries)):
        leaf = homes[query] - leaves
        visits[ends[leaf]] = query
        ends[leaf] += 1


@hot
def _grow_down(
    values: Array, order: Array, tree: Tree, cuts: Array, index: int, width: int, widest: int
) -> None:
    """Build a node and those under it, down to the level of `widest`, depth first for the cache."""
    top = width
    while True:
        if width < len(cuts):
            _split(values, order, index, width, cuts)
        else:
            _bound_leaf(values, order, index, width, tree)
        if width < widest:
            index, width = 2 * index, 2 * width
            continue
        while width > top and index & 1:
            index, width = index >> 1, width >> 1
        if width == top:
            return
        index += 1


@kernel
def grow(
    values: Array,
    queries: Array,
    workers: int,
    order: Out,
    tree: Out,
    cuts: Out,
    ends: Out,
    visits: Out,
) -> None:
    """Build `tree` over the rows of `values` listed in `order`, which it rearranges by leaf.

    `visits` gets the queries in order of their home leaf. `cuts` (leaves, 2) and the zeros `ends`
    (leaves + 1,) are scratch.
    """
    leaves, width = len(cuts), 1
    bounds, radii, homes = tree
    while width <= leaves:
        # Level by level, until whole subtrees share out evenly.
        widest = leaves if width % workers == 0 or width >= 4 * workers else width
        for index in prange(width):
            nodes = Tree(bounds, radii, homes)
            _grow_down(values, order, nodes, cuts, signed(index), width, widest)
        width = 2 * widest
    _bound_branches(tree)
    _send_home(queries, cuts, homes, ends, visits)


@inline
def within_reach(tree: Tree, node: int, columns: Array, reaches: Array, walkers: int) -> int:
    """Those of `walkers` that the node may hold a neighbour of.

    `columns` is (d, WALKERS): the queries side by side. `reaches` is how far each one looks.
    """
    d, near, left = tree.bounds.shape[1], 0, walkers
    while left:
        lane = simd.lowest_bit(left) & -LANES64
        left &= ~((2**LANES64 - 1) << lane)
        to_centre = to_box = simd.splat(0.0)
        for column in range(d):
            keep_rolled()
            value = simd.load(columns, column * WALKERS + lane)
            gap = value - get(tree.bounds, 3 * node * d + column)
            to_centre = simd.fma(gap, gap, to_centre)
            inside = simd.maximum(value, get(tree.bounds, (3 * node + 1) * d + column))
            gap = value - simd.minimum(inside, get(tree.bounds, (3 * node + 2) * d + column))
            to_box = simd.fma(gap, gap, to_box)
        reach = simd.load(reaches, lane)
        outer = reach + tree.radii[node]
        near |= simd.mask_bits((to_box <= reach * reach) & (to_centre <= outer * outer)) << lane
    return near & walkers
