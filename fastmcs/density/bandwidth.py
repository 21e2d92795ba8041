"""The width of a Parzen window, by rule or by a leave-one-out search."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmcs._utils.parameters import check_choice, check_number
from fastmcs_kernels.neighbors.duplicates import distinct_rows
from fastmcs_kernels.parzen.pairs import BIN_MIDDLES, count_pairs, log_binned_sums
from fastmcs_kernels.parzen.sums import TILE_QUERIES, log_kernel_sums, pack
from fastmcs_kernels.runtime.jit import Array, thread_count, threads

# The search runs in units of Silverman's bandwidth. The finer grid has steps of 0.4%.
_GRID = np.geomspace(0.25, 1.5, 25)
_FINE_STEPS = 20
_FINE_GRID = np.geomspace(0.25, 1.5, (len(_GRID) - 1) * _FINE_STEPS + 1)
# Past this many rows, a subset of them is scored against all.
_MOST_ROWS, _LEAST_SCORED = 20_000, 4_000
# Multiply-adds in one kernel call, so that Ctrl-C is heard, and the cost of a bin or an exp.
_CALL_WORK, _TERM_WORK = 2**32, 20
# Less work than this is done before a second thread wakes.
_LEAST_SHARED_WORK = 2**19

#: From multiples of Silverman's bandwidth to their scores; the lowest is the best.
_Curve = Callable[[Array], Array]


class Bandwidth(NamedTuple):
    """A bandwidth, and the search that found it. Without a search the arrays are empty."""

    sigma: float
    grid: Array
    scores: Array
    #: "lower" or "upper" where the best bandwidth lay at that end of the grid.
    end: str | None = None


def check_bandwidth(bandwidth: Any) -> str | float:
    """`bandwidth` as the name of a rule or a positive float."""
    if isinstance(bandwidth, str):
        check_choice("bandwidth", bandwidth, ("lscv", "loo-likelihood", "silverman"))
        return bandwidth
    sigma = check_number("bandwidth", bandwidth, positive=True)
    if not 1e-100 <= sigma <= 1e100:
        raise ValueError(f"bandwidth must lie between 1e-100 and 1e100, got {bandwidth!r}.")
    return sigma


def choose_bandwidth(bandwidth: str | float, rows: Array, whitened: Array) -> Bandwidth:
    """Resolve a checked `bandwidth` for float64 `rows` (m, d), given as `whitened` (m, r) too."""
    rank = whitened.shape[1]
    if not isinstance(bandwidth, str):
        return Bandwidth(bandwidth, np.empty(0), np.empty(0))
    if bandwidth == "silverman" or rank == 0:
        return Bandwidth(silverman(len(rows), rank), np.empty(0), np.empty(0))

    # A duplicate predicts its twin perfectly, which would drive the bandwidth to the lower end.
    points = whitened.astype(np.float32).take(distinct_rows(rows), axis=0)
    unit = silverman(len(points), rank)
    points /= np.float32(unit)
    n_scored = len(points)
    if n_scored > _MOST_ROWS:
        n_scored = max(_MOST_ROWS**2 // (2 * len(points)), _LEAST_SCORED)
        points = points.take(np.random.default_rng(0).permutation(len(points)), axis=0)
    if bandwidth == "lscv":
        curve = _least_squares(points, n_scored)
    else:
        curve = _likelihood(points, n_scored, unit)

    scores = curve(_GRID)
    middle = int(scores.argmin()) * _FINE_STEPS
    fine = _FINE_GRID[max(middle - _FINE_STEPS, 0) : middle + _FINE_STEPS + 1]
    best = float(fine[curve(fine).argmin()])
    end = {_GRID[0]: "lower", _GRID[-1]: "upper"}.get(best)
    return Bandwidth(best * unit, _GRID * unit, scores, end)


def spans(n_queries: int, centres: tuple[int, int], n_terms: int = 1) -> Iterator[tuple[int, int]]:
    """Cut queries into kernel calls, given the centres' shape and the exps taken per pair."""
    size = _CALL_WORK // (centres[0] * (centres[1] + _TERM_WORK * n_terms))
    size = min(max(size, TILE_QUERIES * thread_count()), 2**14, 2**22 // (centres[1] + 1))
    return ((start, min(start + size, n_queries)) for start in range(0, n_queries, size))


def silverman(n_rows: int, rank: int) -> float:
    """The rule of thumb for a bandwidth, in deviations of the rows."""
    return float((4 / (n_rows * (rank + 2))) ** (1 / (rank + 4)))


def _least_squares(points: Array, n_scored: int) -> _Curve:
    """The leave-one-out estimate of the integrated squared error, over the size of its least."""
    n_rows, rank = points.shape
    panels = pack(points)
    with threads(1 if n_rows * points.size < _LEAST_SHARED_WORK else None):
        shares = np.zeros((thread_count(), len(BIN_MIDDLES)), np.int64)
        for start, stop in spans(n_scored, points.shape):
            count_pairs(points, panels, start, stop, shares)
    counts = shares.sum(axis=0)
    filled = (counts > 0).nonzero()[0]
    distances, counts = BIN_MIDDLES[filled], counts[filled]
    # Twice the pairs per row, with the scored pairs standing for all.
    weights = counts * ((n_rows - 1) / counts.sum())

    def curve(widths: Array) -> Array:
        # The score is a difference of two terms, and at a high rank each over- or underflows.
        sums = np.empty((2, len(widths)))
        log_binned_sums(distances, weights, 0.25 / widths**2, sums)
        squared = np.logaddexp(0.0, sums[0]) - rank / 2 * math.log(2)
        left_out = sums[1] + math.log(2 * n_rows / (n_rows - 1))
        gap = squared - left_out
        size = np.maximum(squared, left_out) - rank * np.log(widths)
        size += np.log(np.maximum(-np.expm1(-np.abs(gap)), 1e-300))
        least = size[gap < 0].max() if gap.min() < 0 else size.min()
        return np.copysign(np.exp(np.minimum(size - least, 700.0)), gap)

    return curve


def _likelihood(points: Array, n_scored: int, unit: float) -> _Curve:
    """The mean negative log density of each whitened row under the others."""
    from scipy.interpolate import CubicSpline

    n_rows, rank = points.shape
    panels, rates = pack(points), (0.5 / _GRID**2).astype(np.float32)
    sums = np.empty((n_scored, len(_GRID)))
    for start, stop in spans(n_scored, points.shape, len(_GRID)):
        log_kernel_sums(points[start:stop], panels, rates, start, sums[start:stop])
    volumes = rank * np.log(math.sqrt(2 * math.pi) * unit * _GRID) + math.log(n_rows - 1)
    # This score is smooth in the logarithm, so refining needs no second pass over the pairs.
    spline = CubicSpline(np.log(_GRID), volumes - sums.mean(axis=0))
    return lambda widths: spline(np.log(widths))
