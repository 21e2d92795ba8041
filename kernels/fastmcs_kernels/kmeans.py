"""k-means: a greedy k-means++ start (Arthur and Vassilvitskii, 2007), then Lloyd's iterations."""

import math
from typing import NamedTuple

from fastmcs_kernels.jit import Array, Out, hot, kernel, prange, signed
from fastmcs_kernels.mixture_tiles import (
    LANES,
    TILE,
    Rows,
    Schedule,
    add_slots,
    clear,
    distances,
    load_cells,
    pack,
    shape_of,
    tiles_of,
)
from fastmcs_kernels.random import uniform
from fastmcs_kernels.simd import (
    fma,
    keep_loops,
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


class Progress(NamedTuple):
    """Where a run stands between two kernel calls."""

    finished: bool
    stage: int  # One pass per centre, then one per iteration.
    step: int  # The round of the pass.
    chosen: int  # The trial that became the last centre.
    cost: float  # The weighted sum of squared distances in the last pass.


@hot
def _sweep(
    rows: Rows,
    centres: Array,
    trials: Trials,
    labels: Array,
    plan: Schedule,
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
    keep_loops()
    n_rows, n_columns = shape_of(rows)
    own, width = scratch[worker], sums.shape[2]
    panel, weights, found, least, best = own[0], own[1], own[2], own[3], own[4]
    seeding = stage < centres.shape[0]
    points = trials.centres if seeding else centres
    for slot in range(worker, plan.n_slots, plan.n_workers):
        part = sums[slot]
        if step == 0 and not seeding:
            clear(part)
        first, last = tiles_of(plan, step, slot)
        for tile in range(first, last):
            start = tile * TILE
            pack(rows, start, panel, weights)
            for at in range(0, TILE, LANES):
                known = seeding and stage > 0
                so_far = load(trials.nearest[chosen], start + at) if known else splat(math.inf)
                store(least, at, so_far)
                store(best, at, splat(0.0))
            for k in range(points.shape[0] if stage else 1):
                distances(panel, points[k], points[k], False, found)
                if seeding:
                    cost = splat(0.0)
                    for at in range(0, TILE, LANES):
                        nearest = minimum(load(found, at), load(least, at))
                        store(trials.nearest[k], start + at, nearest)
                        cost = fma(nearest, load(weights, at), cost)
                    trials.costs[k, tile] = total(cost)
                    continue
                for at in range(0, TILE, LANES):
                    distance, so_far = load(found, at), load(least, at)
                    store(best, at, where(distance < so_far, splat(float(k)), load(best, at)))
                    store(least, at, minimum(distance, so_far))
            for row in range(0 if seeding else min(TILE, n_rows - start)):
                k, weight = int(best[row]), weights[row]
                labels[start + row] = k
                for column in range(0, n_columns, LANES):
                    centre = load_doubles(centres, k * n_columns + column, n_columns - column)
                    at = k * width + column
                    offset = load_cells(rows, start + row, column) - centre
                    store(part, at, fma(offset, weight, load(part, at)))
                part[k, width - 2] += weight
                part[k, width - 1] += weight * least[row]


@hot
def _pick(odds: Array, factors: Array, draw: float) -> int:
    """The position at the share `draw` of `odds`, which count times `factors` if there are any."""
    keep_loops()
    left, position = 0.0, 0
    for i in range(odds.size):
        left += odds[i] * factors[i] if factors.size else odds[i]
    left *= draw
    for i in range(odds.size):
        mass = odds[i] * factors[i] if factors.size else odds[i]
        if mass > 0.0:
            position, left = i, left - mass
            if left <= 0.0:
                break
    return position


@hot
def _take_best(rows: Rows, centres: Array, trials: Trials, stage: int, key: int) -> int:
    """Make the cheapest trial the centre `stage`, draw the next trials, and return its number."""
    keep_loops()
    n_rows, n_columns = shape_of(rows)
    n_trials, n_tiles = trials.costs.shape
    chosen, least = 0, math.inf
    for trial in range(n_trials if stage else 1):
        cost = 0.0
        for tile in range(n_tiles):
            cost += trials.costs[trial, tile]
        if cost < least:
            chosen, least = trial, cost
    for column in range(n_columns):
        centres[stage, column] = trials.centres[chosen, column]
    # With every row at a centre already, the trials stay, and the chosen one is repeated.
    for trial in range(n_trials if least > 0.0 else 0):
        counter = 2 * (stage * n_trials + trial)
        start = TILE * _pick(trials.costs[chosen], rows.weights[:0], uniform(key, counter))
        stop = min(start + TILE, n_rows)
        nearest = trials.nearest[chosen][start:stop]
        row = start + _pick(nearest, rows.weights[start:stop], uniform(key, counter + 1))
        for column in range(0, n_columns, LANES):
            cells = load_cells(rows, row, column)
            store_doubles(trials.centres, trial * n_columns + column, cells, n_columns - column)
    return chosen


@hot
def _move(centres: Array, sums: Array, wanted: float) -> float:
    """Return the cost of the last pass; if it is below `wanted`, move the centres to the means."""
    keep_loops()
    add_slots(sums)
    whole, cost = sums[0], 0.0
    for k in range(centres.shape[0]):
        cost += whole[k, -1]
    for k in range(centres.shape[0] if cost < wanted else 0):
        for column in range(centres.shape[1] if whole[k, -2] > 0.0 else 0):
            centres[k, column] += whole[k, column] / whole[k, -2]
    return cost


@kernel
def advance(
    rows: Rows,
    centres: Out,
    trials: Out,
    labels: Out,
    scratch: Out,
    sums: Out,
    plan: Schedule,
    key: int,
    max_iter: int,
    tol: float,
    progress: Progress,
) -> tuple[bool, int, int, int, float]:
    """Take up to `plan.steps_per_call` steps. At the start, the first trial is the first centre.

    It ends on an assignment, so the labels are those of the centres.
    """
    finished, stage, step, chosen, cost = progress
    for _ in range(plan.steps_per_call):
        if plan.n_workers == 1:
            _sweep(rows, centres, trials, labels, plan, stage, step, chosen, 0, scratch, sums)
        else:
            for worker in prange(plan.n_workers):
                _sweep(
                    rows,
                    centres,
                    trials,
                    labels,
                    plan,
                    stage,
                    step,
                    chosen,
                    signed(worker),
                    scratch,
                    sums,
                )
        step += 1
        if step < plan.n_rounds:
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
