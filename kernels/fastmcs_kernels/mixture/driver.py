"""Runs the kernels that fit and score a Gaussian mixture. Rows are float64 or float32."""

import math
import sys
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.mixture.em import CONVERGED, RUNNING, SINGULAR, EmProgress, advance, factorise
from fastmcs_kernels.mixture.kmeans import kmeans
from fastmcs_kernels.mixture.sweep import FIT, FROM_LABELS, PRODUCTS, SCORE, Components, Scores
from fastmcs_kernels.mixture.tiles import LANES, TILE, as_rows, row_stride, schedule
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.simd import aligned

_NO_SCORES = Scores(np.empty(0), np.empty(0, dtype=np.intp), np.empty((0, 0)))
_SINGULAR = (
    "A component's covariance is singular or overflows: its rows are too few, identical, "
    "collinear or too large. Raise reg_covar, use fewer components or scale the columns."
)


class Mixture(NamedTuple):
    """K Gaussians in d columns; covariances are (K, d, d), or (K, d) when diagonal."""

    weights: Array
    means: Array
    covariances: Array
    #: Upper triangular factors of the inverse covariances, or the inverse deviations.
    precisions_cholesky: Array
    #: The mean log density at the start of each iteration of the fit that gave it.
    bounds: tuple[float, ...] = ()
    converged: bool = False


class _Run:
    """The arrays that the kernel works in, for one set of rows."""

    def __init__(self, rows: Array, weights: Array | None, means: Array, diagonal: bool) -> None:
        n_components, n_columns = means.shape
        height, width = 1 if diagonal else n_columns, row_stride(n_columns)
        self.shape = means.shape if diagonal else (*means.shape, n_columns)
        self.rows = as_rows(rows, weights)
        self.weights = np.empty(n_components)
        self.bound = -math.inf
        self.covariances = np.empty((n_components, height, n_columns))
        means = np.array(means, dtype=np.float64, order="C")
        factors = np.zeros((n_components, height, width))
        self.model = Components(means, factors, np.empty(n_components), means.copy())
        slot = (n_components, PRODUCTS + (height + 3 if height > 1 else 0), width)
        row_cost = n_components * (n_columns + 4) * (height + 4)
        self.timetable = schedule(len(rows), row_cost, math.prod(slot))
        self.sums = aligned((self.timetable.n_slots, *slot))
        size = max(TILE * width, n_components * max(TILE, 2 * width * LANES))
        self.scratch = aligned((self.timetable.n_workers, 7, row_stride(size)))

    def load(self, mixture: Mixture) -> None:
        factors = mixture.precisions_cholesky
        self.model.factors[:, :, : factors.shape[1]] = factors.reshape(self.covariances.shape)
        scales = factors if factors.ndim == 2 else factors.diagonal(axis1=1, axis2=2)
        with np.errstate(divide="ignore"):
            peaks = np.log(mixture.weights) + np.log(scales / math.sqrt(math.tau)).sum(axis=1)
        self.model.peaks[:] = peaks
        self.bound = mixture.bounds[-1] if mixture.bounds else -math.inf

    def run(
        self, task: int, scores: Scores, ridge: float = 0.0, max_iter: int = 1, tol: float = 0.0
    ) -> tuple[tuple[float, ...], bool]:
        """Do `task` to its end; return each iteration's bound, and whether they converged."""
        progress = EmProgress(RUNNING, 0, 0, 0, self.bound, math.inf)
        latest = np.empty(self.timetable.steps_per_call)
        bounds: list[float] = []
        arrays = self.rows, self.model, self.weights, self.covariances, scores, self.scratch
        settings = self.timetable, task, float(ridge), min(int(max_iter), sys.maxsize), float(tol)
        while progress.status == RUNNING:
            progress = EmProgress(*advance(*arrays, self.sums, latest, *settings, progress))
            bounds += latest[: progress.iteration - len(bounds)].tolist()
        if progress.status == SINGULAR:
            raise ValueError(_SINGULAR)
        return tuple(bounds), progress.status == CONVERGED

    def mixture(self, bounds: tuple[float, ...], converged: bool) -> Mixture:
        factors = self.model.factors[:, :, : self.shape[1]].copy().reshape(self.shape)
        covariances = self.covariances.reshape(self.shape)
        return Mixture(self.weights, self.model.means, covariances, factors, bounds, converged)


def make_mixture(weights: Array, means: Array, covariances: Array) -> Mixture:
    """The mixture with these parameters. A diagonal is raised if rounding made it singular."""
    n_components, n_columns = means.shape
    matrices = np.array(covariances, dtype=np.float64, order="C")
    matrices = matrices.reshape(n_components, -1, n_columns)
    factors = np.zeros((*matrices.shape[:2], row_stride(n_columns)))
    for matrix, factor in zip(matrices, factors, strict=True):
        if not factorise(matrix, True, factor):
            raise ValueError(_SINGULAR)
    shape = covariances.shape
    return Mixture(weights, means, matrices.reshape(shape), factors[..., :n_columns].reshape(shape))


def fit_mixture(
    rows: Array,
    start: int | Mixture,
    *,
    diagonal: bool,
    ridge: float,
    max_iter: int,
    tol: float,
    key: int = 0,
    weights: Array | None = None,
    kmeans_iter: int = 5,
) -> Mixture:
    """Run EM from `start`: a mixture, or a number of components to start by k-means."""
    if isinstance(start, Mixture):
        if max_iter == 0:
            return start._replace(bounds=(), converged=False)
        run = _Run(rows, weights, start.means, diagonal)
        run.load(start)
    else:
        if start == 1:
            centres, labels = rows[:1], np.zeros(len(rows), dtype=np.intp)
        else:
            centres, labels = kmeans(rows, start, key, weights=weights, max_iter=kmeans_iter)
        run = _Run(rows, weights, centres, diagonal)
        run.run(FROM_LABELS, _NO_SCORES._replace(labels=labels), ridge)
    return run.mixture(*run.run(FIT, _NO_SCORES, ridge, max_iter, tol) if max_iter else ((), False))


def _score(mixture: Mixture, rows: Array, n_probabilities: int) -> Scores:
    run = _Run(rows, None, mixture.means, mixture.precisions_cholesky.ndim == 2)
    run.load(mixture)
    n_rows = len(rows)
    scores = Scores(
        np.empty(n_rows), np.empty(n_rows, np.intp), np.empty((n_rows, n_probabilities))
    )
    run.run(SCORE, scores)
    return scores


def score_mixture(mixture: Mixture, rows: Array) -> tuple[Array, Array]:
    """Each row's log density and likeliest component."""
    return _score(mixture, rows, 0)[:2]


def responsibilities(mixture: Mixture, rows: Array) -> Array:
    """The probability of each component, for each row."""
    return _score(mixture, rows, len(mixture.weights)).probabilities
