"""Runs the kernels that search one batch of points."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.neighbors import costs
from fastmcs_kernels.neighbors.direct import PANEL, search_directly
from fastmcs_kernels.neighbors.duplicates import thin
from fastmcs_kernels.neighbors.exact import Points, compare_all, measure_all, merge_lists
from fastmcs_kernels.neighbors.grid import Grid, pack
from fastmcs_kernels.neighbors.probe import probe
from fastmcs_kernels.neighbors.scoring import STRIP
from fastmcs_kernels.neighbors.search import Batch, search
from fastmcs_kernels.neighbors.tree import WALKERS, Tree, grow
from fastmcs_kernels.runtime.jit import Array, thread_count
from fastmcs_kernels.runtime.simd import aligned

# Pairs times columns in one kernel call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**33
# Queries that share one reading of the points, in brute force.
_BLOCK = 256
# The fewest outlying queries that repay packing the points again, on a grid of their own.
_OUTLIERS = 16
_NO_TREE = Tree(np.empty((0, 0)), np.empty(0), np.empty(0, np.int64))


class OutOfRangeError(ValueError):
    """A point holds NaN, or a value of 1e150 or more in size."""


class SearchTask(NamedTuple):
    """A batch of points, and the queries whose lists it is to improve in place."""

    queries: Points
    points: Points
    numbers: Array  #: (n,) the points' ascending row numbers.
    mismatch: float  #: What an unequal code adds to a squared distance.
    own: bool  #: Whether the points are the queries, so that none is offered to itself.
    squared: Array  #: (m, k)
    rows: Array  #: (m, k)


def improve(task: SearchTask, algorithm: str) -> None:
    """Do `task` by "brute" force, by "ball_tree", or with "auto" by whatever costs least."""
    (m, k), (n, d) = task.rows.shape, task.points.values.shape
    if not (m and k and n):
        return
    if algorithm == "auto" and costs.sorting_pays(n, d, k):
        _sort(task)
        return
    plain = d and not task.points.codes.size and k + task.own <= PANEL
    if algorithm == "auto" and plain and m > 3 and (m + 32) * n * (d + 2) <= 2**21:
        if not search_directly(*task):
            raise OutOfRangeError
        return
    if algorithm == "auto" and (m <= 3 or m * n * (d + 24) <= 150_000):
        _compare(task)
        return
    order = _worth_searching(task.points, m, k + task.own)
    sizes = costs.Sizes(m, len(order), d, task.points.codes.shape[1], k)
    visits, centre = np.arange(m), np.empty((1, d))
    lengths, grid, outlying = _survey(task, visits, sizes, centre)
    pays = costs.tree_pays(lengths, sizes, grid) if algorithm == "auto" else algorithm != "brute"
    tree, leaves = _NO_TREE, costs.leaf_count(sizes, pays and d > 0)
    if pays and d:
        tree = Tree(np.empty((6 * leaves, d)), np.empty(2 * leaves), np.empty(m, np.int64))
        cuts, ends = np.empty((leaves, 2)), np.zeros(leaves + 1, np.int64)
        grow(
            task.points.values, task.queries.values, thread_count(), order, tree, cuts, ends, visits
        )
    while outlying is not None:
        later = outlying[visits]
        _search(task, visits[~later], order, centre, grid, tree, leaves)
        visits = visits[later]
        _, grid, outlying = _survey(task, visits, sizes._replace(m=len(visits)), centre)
    _search(task, visits, order, centre, grid, tree, leaves)


def _compare(task: SearchTask) -> None:
    queries, points, numbers, mismatch, own, squared, rows = task
    parts = thread_count() if len(numbers) > 2000 * rows.shape[1] else 1
    if parts > 1:
        squared, rows = np.tile(squared, (parts, 1)), np.tile(rows, (parts, 1))
    out_of_range = np.empty(parts, np.int64)
    compare_all(queries, points, numbers, mismatch, own, squared, rows, out_of_range)
    if any(out_of_range.tolist()):
        raise OutOfRangeError
    if parts > 1:
        merge_lists(squared, rows, task.squared, task.rows)


def _sort(task: SearchTask) -> None:
    """Measure every point and sort the nearest, for lists too long to insert into."""
    queries, points, numbers, mismatch, own, squared, rows = task
    k, found = rows.shape[1], np.empty(len(numbers))
    for query in range(len(rows)):
        if measure_all(queries, query, points, mismatch, found):
            raise OutOfRangeError
        # One more than k, since one of them may be the query itself.
        bound = np.partition(found, k)[k] if k < len(found) else np.inf
        near = np.flatnonzero(found <= min(bound, squared[query, -1]))
        near = near[near != query] if own else near
        near = near[~np.isin(numbers[near], rows[query])]
        values = np.concatenate([squared[query], found[near]])
        labels = np.concatenate([rows[query], numbers[near]])
        best = np.lexsort((labels, values))[:k]
        squared[query], rows[query] = values[best], labels[best]


def _worth_searching(points: Points, m: int, keep: int) -> Array:
    """The points' positions; where copies abound, only the `keep` first of each."""
    n = len(points.values)
    order = np.arange(n)
    if m * n > 2**17:
        count = min(256, n // 8)
        repeats = count - thin(points, count, 1, np.empty(count, np.int64))
        if repeats > 1 and repeats * m > 4 * count:
            return order[: thin(points, n, keep, order)]
    return order


def _survey(
    task: SearchTask, visits: Array, sizes: costs.Sizes, centre: Array
) -> tuple[costs.Lengths, Grid, Array | None]:
    """A grid for the queries in `visits`, and a mask of any that it is too small for."""
    extents, sampled = np.zeros(len(task.rows)), costs.sample_size(sizes)
    *probed, furthest = probe(
        task.queries, visits, task.points, sampled, task.mismatch, task.squared, centre, extents
    )
    lengths = costs.estimate(probed, sampled, sizes)
    grid = costs.choose_grid(lengths, sizes, task.mismatch)
    edge = grid.limit / grid.scale
    if furthest > edge * (1 + grid.bytewise) and sizes.m * sizes.n > 2**19:
        outlying = extents > edge * (1 + grid.bytewise)
        outlying &= np.sqrt(task.squared[:, -1]) > edge / 2
        if _OUTLIERS <= np.count_nonzero(outlying) <= len(visits) // 2:
            return lengths, grid, outlying
    return lengths, grid, None


def _search(
    task: SearchTask,
    visits: Array,
    order: Array,
    centre: Array,
    grid: Grid,
    tree: Tree,
    leaves: int,
) -> None:
    """Pack the points in `order` on `grid`, and search them for the queries in `visits`."""
    queries, points, numbers, _, own, squared, rows = task
    m, strips, workers = len(visits), -(-len(order) // STRIP), thread_count()
    panels, errors = aligned((strips * STRIP * grid.height,), np.int32), np.empty(strips)
    pack(points, order, centre, grid, panels, errors)
    # The second term covers the floating-point error in folding both rows of a pair.
    error = math.sqrt(errors.max()) + math.sqrt(centre.size) / 128
    if error == math.inf:
        raise OutOfRangeError
    batch = Batch(numbers, order, panels, centre, error, leaves, own)
    work = len(order) * (centre.size + 4 * points.codes.shape[1] + 8) + 2**11 * rows.shape[1]
    calls = -(-m // max(_WORK_PER_CALL // work, 16 * workers))
    largest = _BLOCK if tree is _NO_TREE else WALKERS
    for call in range(calls):
        part = visits[call * m // calls : (call + 1) * m // calls]
        blocks = workers * -(-len(part) // (workers * largest))
        size = 8 * -(-len(part) // (8 * blocks))  # Whole groups, and whole vectors.
        tickets = np.zeros(1, np.int64)
        search(queries, points, batch, grid, tree, part, size, workers, tickets, squared, rows)
