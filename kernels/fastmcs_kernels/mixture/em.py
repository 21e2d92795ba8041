"""EM for Gaussian mixtures: the update, the factorisation and the loop around the passes."""

import math
from typing import NamedTuple

from fastmcs_kernels.mixture.sweep import (
    COUNTS,
    FIRSTS,
    PRODUCTS,
    SCORE,
    SQUARES,
    Components,
    sweep,
)
from fastmcs_kernels.mixture.tiles import LANES, Schedule, WeightedRows, add_slots, shape_of
from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    hot,
    inline,
    kernel,
    prange,
    serial_kernel,
    signed,
)
from fastmcs_kernels.runtime.simd import (
    fma,
    keep_rolled,
    load,
    load_doubles,
    splat_at,
    store,
    store_doubles,
)

RUNNING, FINISHED, CONVERGED, SINGULAR = range(4)

# Added to each count, in rows of mean weight, so that an emptied component stays defined.
_TINY_COUNT = 10 * 2.0**-52
# A variance is a mean square less a squared shift. Past this ratio it loses too many digits.
_CANCELLATION = 1e3
_MOST_REPEATS = 3
# The rows that are eliminated together, so that each earlier row is fetched once for all.
_BLOCK = 16


class EmProgress(NamedTuple):
    """Where a run stands between two kernel calls."""

    status: int
    iteration: int
    step: int  # The rounds of the pass, then one factorisation per component.
    repeats: int  # Of this iteration's pass, about better anchors.
    bound: float  # The mean log density in the last pass.
    change: float  # From the one before.


@inline
def _subtract(matrix: Array, target: int, source: int, start: int, stop: int, times: Array) -> None:
    """Between two columns, take `times` the row at the offset `source` from that at `target`."""
    end = start + ((stop - start) & -LANES)
    for at in range(start, end, LANES):
        store(
            matrix, target + at, fma(load(matrix, source + at), -times, load(matrix, target + at))
        )
    rest = load_doubles(matrix, target + end, stop - end)
    rest = fma(load_doubles(matrix, source + end, stop - end), -times, rest)
    store_doubles(matrix, target + end, rest, stop - end)


@hot
def _eliminate(covariance: Array, factor: Array) -> bool:
    """Write Cholesky's factor above the diagonal, and its inverse, transposed, in the rest."""
    size, width = factor.shape
    for first in range(0, size, _BLOCK):
        last = min(first + _BLOCK, size)
        for i in range(first, last):
            for j in range(size):
                keep_rolled()
                factor[i, j] = covariance[i, j] if j >= i else 0.0
        for j in range(last):
            if j >= first:
                if not factor[j, j] > 1e-14 * covariance[j, j]:
                    return False
                scale = 1.0 / math.sqrt(factor[j, j])
                factor[j, j] = 1.0
                for at in range(j * width, (j + 1) * width, LANES):
                    keep_rolled()
                    store(factor, at, load(factor, at) * scale)
            for i in range(max(first, j + 1), last):
                keep_rolled()
                times = splat_at(factor, j * width + i)
                _subtract(factor, i * width, j * width, 0, j + 1, times)
                _subtract(factor, i * width, j * width, i, size, times)
    return True


@hot
def _factorise(covariance: Array, mend: bool, factor: Array) -> bool:
    """Write the upper Cholesky factor of the inverse of `covariance`; say whether there is one.

    With `mend`, where rounding has swallowed the ridge the diagonal is raised until there is.
    """
    n_rows, n_columns = covariance.shape
    if n_rows == 1:
        for j in range(n_columns):
            keep_rolled()
            if not 0.0 < covariance[0, j] < math.inf:
                return False
            factor[0, j] = 1.0 / math.sqrt(covariance[0, j])
        return True
    lift = 1e-13
    while not _eliminate(covariance, factor):
        if not mend or lift > 1e-6:
            return False
        for j in range(n_rows):
            keep_rolled()
            covariance[j, j] *= 1.0 + lift
        lift *= 10.0
    for i in range(n_rows):
        for j in range(i):
            keep_rolled()
            factor[j, i] = factor[i, j]
            factor[i, j] = 0.0
    return True


@serial_kernel
def factorise(covariance: Out, mend: bool, factor: Out) -> bool:
    """`_factorise`, for (d or 1, d) and a zeroed (d or 1, padded d)."""
    return _factorise(covariance, mend, factor)


@hot
def _update(
    sums: Array,
    n_rows: int,
    ridge: float,
    anchors: Array,
    weights: Array,
    covariances: Array,
) -> tuple[float, bool]:
    """Move the anchors to the new means, and set the weights and covariances.

    Returns the mean log density, and whether the anchors were near enough to be accurate.
    """
    n_components, n_columns = anchors.shape
    add_slots(sums)
    whole = sums[0]
    mass = 0.0
    for k in range(n_components):
        keep_rolled()
        mass += whole[k, COUNTS, 0]
    tiny = _TINY_COUNT * mass / n_rows
    accurate = True
    for k in range(n_components):
        count = whole[k, COUNTS, 0] + tiny
        weights[k] = count / (mass + n_components * tiny)
        scale = 1.0 / count
        for i in range(n_columns):
            shift = whole[k, FIRSTS, i] * scale
            whole[k, FIRSTS, i] = shift
            anchors[k, i] += shift
            variance = max(whole[k, SQUARES, i] * scale - shift * shift, 0.0) + ridge
            accurate &= shift * shift <= _CANCELLATION * variance
            if covariances.shape[1] == 1:
                covariances[k, 0, i] = variance
                continue
            covariances[k, i, i] = variance
            for j in range(i):
                keep_rolled()
                covariance = whole[k, PRODUCTS + i, j] * scale - shift * whole[k, FIRSTS, j]
                covariances[k, i, j] = covariances[k, j, i] = covariance
    return whole[0, COUNTS, 1] / mass, accurate


@hot
def _adopt(model: Components, k: int, weight: float) -> None:
    """Make the component's anchor its mean, and set its peak."""
    peak = math.log(weight)
    for j in range(model.means.shape[1]):
        keep_rolled()
        model.means[k, j] = model.anchors[k, j]
        peak += math.log(model.factors[k, j % model.factors.shape[1], j] / math.sqrt(math.tau))
    model.peaks[k] = peak


@kernel
def advance(
    rows: WeightedRows,
    model: Out,
    weights: Out,
    covariances: Out,
    scores: Out,
    scratch: Out,
    sums: Out,
    bounds: Out,
    timetable: Schedule,
    task: int,
    ridge: float,
    max_iter: int,
    tol: float,
    progress: EmProgress,
) -> tuple[int, int, int, int, float, float]:
    """Take up to `steps_per_call` steps, and write the bound of each iteration that ends."""
    status, iteration, step, repeats, bound, change = progress
    for _ in range(timetable.steps_per_call):
        if step < timetable.n_rounds:
            if timetable.n_workers == 1:
                sweep(rows, model, scores, task, timetable, step, 0, scratch, sums)
            else:
                for worker in prange(timetable.n_workers):
                    sweep(rows, model, scores, task, timetable, step, signed(worker), scratch, sums)
        else:
            k = step - timetable.n_rounds
            if not _factorise(covariances[k], ridge > 0.0, model.factors[k]):
                status = SINGULAR
                break
            _adopt(model, k, weights[k])
        step += 1
        if step == timetable.n_rounds:
            if task == SCORE:
                status = FINISHED
                break
            mean, accurate = _update(
                sums, shape_of(rows)[0], ridge, model.anchors, weights, covariances
            )
            if accurate or repeats == _MOST_REPEATS:
                bound, change, repeats = mean, mean - bound, 0
            else:
                step, repeats = 0, repeats + 1
        elif step == timetable.n_rounds + weights.size:
            bounds[iteration - progress.iteration] = bound
            iteration, step = iteration + 1, 0
            if abs(change) < tol or iteration == max_iter:
                status = CONVERGED if abs(change) < tol else FINISHED
                break
    return status, iteration, step, repeats, bound, change
