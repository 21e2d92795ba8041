"""k-means: a greedy k-means++ start (Arthur and Vassilvitskii, 2007), then Lloyd's iterations."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.mixture.tiles import (
    LANES,
    TILE,
    Schedule,
    WeightedRows,
    add_slots,
    as_rows,
    clear,
    distances,
    load_cells,
    pack,
    row_stride,
    schedule,
    shape_of,
    tiles_of,
)
from fastmcs_kernels.runtime.jit import Array, Out, hot, kernel, prange, signed
from fastmcs_kernels.runtime.random import uniform
from fastmcs_kernels.runtime.simd import (
    aligned,
    fma,
    keep_rolled,
    load,
    load_doubles,
    minimum,
    splat,
    store,
    store_doubles,
    total,
    where,
)


class Trials(NamedTuple):
    """The T candidates for the next centre."""

    centres: Array  # (T, d)
    nearest: Array  # (T, tiles * TILE): each row's squared distance, were the candidate taken
    costs: Array  # (T, tiles): those distances, weighted and summed


class KMeansProgress(NamedTuple):
    """Where a run stands between two kernel calls."""

    finished: bool
    stage: int  # One pass per centre, then one per iteration.
    step: int  # The round of the pass.
    chosen: int  # The trial that became the last centre.
    cost: float  # The weighted sum of squared distances in the last pass.


@hot
def _sweep(
    rows: WeightedRows,
    centres: Array,
    trials: Trials,
    labels: Array,
    timetable: Schedule,
    stage: int,
    step: int,
    chosen: int,
    worker: int,
    scratch: Array,
    sums: Array,
) -> None:
    """Do one worker's slots of a round: cost the trials, or assign the rows to the centres.

    `sums` is (slots, K, padded d): offsets from the centre, and last the weight and the cost.
    """
    n_rows, n_columns = shape_of(rows)
    own, width = scratch[worker], sums.shape[2]
    panel, weights, found, least, best = own[0], own[1], own[2], own[3], own[4]
    seeding = stage < centres.shape[0]
    points = trials.centres if seeding else centres
    for slot in range(worker, timetable.n_slots, timetable.n_workers):
        part = sums[slot]
        if step == 0 and not seeding:
            clear(part)
        first, last = tiles_of(timetable, step, slot)
        for tile in range(first, last):
            start = tile * TILE
            pack(rows, start, panel, weights)
            for at in range(0, TILE, LANES):
                keep_rolled()
                known = seeding and stage > 0
                so_far = load(trials.nearest[chosen], start + at) if known else splat(math.inf)
                store(least, at, so_far)
                store(best, at, splat(0.0))
            for k in range(points.shape[0] if stage else 1):
                distances(panel, points[k], points[k], False, found)
                if seeding:
                    cost = splat(0.0)
                    for at in range(0, TILE, LANES):
                        keep_rolled()
                        nearest = minimum(load(found, at), load(least, at))
                        store(trials.nearest[k], start + at, nearest)
                        cost = fma(nearest, load(weights, at), cost)
                    trials.costs[k, tile] = total(cost)
                    continue
                for at in range(0, TILE, LANES):
                    keep_rolled()
                    distance, so_far = load(found, at), load(least, at)
                    store(best, at, where(distance < so_far, splat(float(k)), load(best, at)))
                    store(least, at, minimum(distance, so_far))
            for row in range(0 if seeding else min(TILE, n_rows - start)):
                k, weight = int(best[row]), weights[row]
                labels[start + row] = k
                for column in range(0, n_columns, LANES):
                    keep_rolled()
                    centre = load_doubles(centres, k * n_columns + column, n_columns - column)
                    at = k * width + column
                    offset = load_cells(rows, start + row, column) - centre
                    store(part, at, fma(offset, weight, load(part, at)))
                part[k, width - 2] += weight
                part[k, width - 1] += weight * least[row]


@hot
def _pick(odds: Array, factors: Array, draw: float) -> int:
    """The position at the share `draw` of `odds`, which count times `factors` if there are any."""
    left, position = 0.0, 0
    for i in range(odds.size):
        keep_rolled()
        left += odds[i] * factors[i] if factors.size else odds[i]
    left *= draw
    for i in range(odds.size):
        keep_rolled()
        mass = odds[i] * factors[i] if factors.size else odds[i]
        if mass > 0.0:
            position, left = i, left - mass
            if left <= 0.0:
                break
    return position


@hot
def _take_best(rows: WeightedRows, centres: Array, trials: Trials, stage: int, key: int) -> int:
    """Make the cheapest trial the centre `stage`, draw the next trials, and return its number."""
    n_rows, n_columns = shape_of(rows)
    n_trials, n_tiles = trials.costs.shape
    chosen, least = 0, math.inf
    for trial in range(n_trials if stage else 1):
        cost = 0.0
        for tile in range(n_tiles):
            keep_rolled()
            cost += trials.costs[trial, tile]
        if cost < least:
            chosen, least = trial, cost
    for column in range(n_columns):
        keep_rolled()
        centres[stage, column] = trials.centres[chosen, column]
    # With every row at a centre already, the trials stay, and the chosen one is repeated.
    for trial in range(n_trials if least > 0.0 else 0):
        counter = 2 * (stage * n_trials + trial)
        start = TILE * _pick(trials.costs[chosen], rows.weights[:0], uniform(key, counter))
        stop = min(start + TILE, n_rows)
        nearest = trials.nearest[chosen][start:stop]
        row = start + _pick(nearest, rows.weights[start:stop], uniform(key, counter + 1))
        for column in range(0, n_columns, LANES):
            keep_rolled()
            cells = load_cells(rows, row, column)
            store_doubles(trials.centres, trial * n_columns + column, cells, n_columns - column)
    return chosen


@hot
def _move(centres: Array, sums: Array, wanted: float) -> float:
    """Return the cost of the last pass; if it is below `wanted`, move the centres to the means."""
    add_slots(sums)
    whole, cost = sums[0], 0.0
    for k in range(centres.shape[0]):
        keep_rolled()
        cost += whole[k, -1]
    for k in range(centres.shape[0] if cost < wanted else 0):
        for column in range(centres.shape[1] if whole[k, -2] > 0.0 else 0):
            keep_rolled()
            centres[k, column] += whole[k, column] / whole[k, -2]
    return cost


@kernel
def advance(
    rows: WeightedRows,
    centres: Out,
    trials: Out,
    labels: Out,
    scratch: Out,
    sums: Out,
    timetable: Schedule,
    key: int,
    max_iter: int,
    tol: float,
    progress: KMeansProgress,
) -> tuple[bool, int, int, int, float]:
    """Take up to `steps_per_call` steps. At the start, the first trial is the first centre.

    It ends on an assignment, so the labels are those of the centres.
    """
    finished, stage, step, chosen, cost = progress
    for _ in range(timetable.steps_per_call):
        if timetable.n_workers == 1:
            _sweep(rows, centres, trials, labels, timetable, stage, step, chosen, 0, scratch, sums)
        else:
            for worker in prange(timetable.n_workers):
                _sweep(
                    rows,
                    centres,
                    trials,
                    labels,
                    timetable,
                    stage,
                    step,
                    chosen,
                    signed(worker),
                    scratch,
                    sums,
                )
        step += 1
        if step < timetable.n_rounds:
            continue
        if stage < centres.shape[0]:
            chosen = _take_best(rows, centres, trials, stage, key)
        else:
            wanted = (1.0 - tol) * cost if stage - centres.shape[0] < max_iter else 0.0
            cost = _move(centres, sums, wanted)
            finished = not cost < wanted
            if finished:
                break
        stage, step = stage + 1, 0
    return finished, stage, step, chosen, cost


def kmeans(
    rows: Array,
    n_clusters: int,
    key: int,
    *,
    weights: Array | None = None,
    max_iter: int = 30,
    tol: float = 1e-4,
) -> tuple[Array, Array]:
    """The centres and each row's nearest one, by Lloyd's iterations from a k-means++ start.

    It stops when the sum of squared distances falls by less than the share `tol`. With fewer
    distinct rows than clusters, the spare centres repeat others and get no rows.
    """
    (n_rows, n_columns), n_clusters = rows.shape, int(n_clusters)
    width = row_stride(n_columns)
    timetable = schedule(n_rows, (n_clusters + 12) * (n_columns + 4), n_clusters * width)
    n_trials = 2 + int(math.log(n_clusters))
    trials = Trials(
        np.empty((n_trials, n_columns)),
        aligned((n_trials, timetable.n_tiles * TILE)),
        np.empty((n_trials, timetable.n_tiles)),
    )
    share = key % 2**52 / 2**52
    if weights is None:
        trials.centres[:] = rows[int(share * n_rows)]
    else:
        odds = np.cumsum(weights, dtype=np.float64)
        trials.centres[:] = rows[np.searchsorted(odds, (1 - share) * odds[-1])]
    centres, labels = np.empty((n_clusters, n_columns)), np.empty(n_rows, dtype=np.intp)
    scratch = aligned((timetable.n_workers, 5, row_stride(TILE * width)))
    sums = aligned((timetable.n_slots, n_clusters, width))
    arrays = as_rows(rows, weights), centres, trials, labels, scratch, sums
    settings = timetable, key, int(max_iter), float(tol)
    progress = KMeansProgress(False, 0, 0, 0, math.inf)
    while not progress.finished:
        progress = KMeansProgress(*advance(*arrays, *settings, progress))
    return centres, labels
