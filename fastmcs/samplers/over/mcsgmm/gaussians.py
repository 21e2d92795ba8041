"""The Gaussians that MCS-GMM fits to a class and to the other classes."""

from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.growing import GrowingClass
from fastmcs._engine.space import Space
from fastmcs._utils.threads import one_blas_thread
from fastmcs_kernels.mixture.driver import Mixture, fit_mixture, make_mixture, score_mixture
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key

_RIDGE = 1e-3
_TOLERANCE = 1e-3
# Narrow Gaussians fitted to a few rows of the other classes classify worse than one broad one.
_ROWS_PER_OTHER_GAUSSIAN = 1_250
# In the class's deviations. Further out a row says nothing more, and would drown the ridge.
_FARTHEST = 1e5


class Sides(NamedTuple):
    """The class and a sample of the others, in the columns that vary in the class, standardised."""

    rows: Array
    others: Array
    #: Which drawn columns these are, and their means and deviations in the class.
    varies: Array
    mean: Array
    deviation: Array

    def spread(self, values: Array, fill: Any = 0.0) -> Array:
        """`values`, whose last axis is these columns, over all drawn columns."""
        if self.varies.all():
            return values
        wide = np.full((*values.shape[:-1], len(self.varies)), fill, values.dtype)
        wide[..., self.varies] = values
        return wide

    def in_units(self, lengths: Array) -> Array:
        """Standardised lengths, in the input's units and over all drawn columns."""
        return self.spread(lengths * self.deviation)


class Gaussians(NamedTuple):
    """The components of both sides, and what they say of each row of the class."""

    #: (components, d) each.
    means: Array
    deviations: Array
    other_means: Array
    other_deviations: Array
    #: (m,) each: a row's likeliest component on each side, and the class's density at it.
    component: Array
    other_component: Array
    log_density: Array
    #: (components, rank, d): `factor.T @ factor` is a component's covariance.
    factors: Array
    findings: dict[str, Any]


def standardise(growing: GrowingClass, space: Space) -> Sides:
    """Both sides in the class's standard units, so that the input's units never matter."""
    rows, others, varies = space.rows(), space.others(), space.varies
    if not varies.all():
        rows, others = rows.compress(varies, axis=1), others.compress(varies, axis=1)
    if not len(others):
        growing.fallbacks.append("No row of another class was sampled: the class stood in.")
        others = rows.copy()
    first = rows[0].copy()
    rows -= first
    shift = rows.mean(axis=0)
    rows -= shift
    deviation = np.maximum(np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows)), 1e-150)
    rows /= deviation
    others -= first + shift
    others /= deviation
    # Where the other classes have no free cell, they are as far away as can be.
    np.minimum(np.fmax(others, -_FARTHEST, out=others), _FARTHEST, out=others)
    return Sides(rows, others, varies, first + shift, deviation)


def _deviations(mixture: Mixture) -> Array:
    covariances = mixture.covariances
    return np.sqrt(covariances if covariances.ndim == 2 else covariances.diagonal(0, 1, 2))


def _fit_side(rows: Array, most: int, diagonal: bool, key: int) -> Mixture:
    count = max(min(len(rows) // (2 * rows.shape[1] + 10), most), 1)
    max_iter = 30 if count > 1 else 0  # One Gaussian is fitted by its start.
    return fit_mixture(
        rows, count, diagonal=diagonal, ridge=_RIDGE, max_iter=max_iter, tol=_TOLERANCE, key=key
    )


def _density_from_rows(rows: Array) -> Array:
    """The log density, up to a constant, under the centred rows' Gaussian; no d x d matrix."""
    with one_blas_thread():
        values, vectors = np.linalg.eigh(rows @ rows.T / len(rows))
    values = np.maximum(values, 0)
    return np.asarray(-0.5 * len(rows) * (vectors**2 * (values / (values + _RIDGE))).sum(axis=1))


def fit_per_side(sides: Sides, most: int, key: int) -> Gaussians:
    """The robust variant: full covariances for the class, diagonal ones for the other classes."""
    rows = sides.rows
    other = _fit_side(
        sides.others,
        min(most, len(sides.others) // _ROWS_PER_OTHER_GAUSSIAN),
        True,
        make_key(key, "rest"),
    )
    if len(rows) < rows.shape[1]:
        means = np.zeros((1, rows.shape[1]))
        deviations, factors = means + np.sqrt(1 + _RIDGE), rows[None] / np.sqrt(len(rows))
        log_density, component = _density_from_rows(rows), np.zeros(len(rows), np.int64)
    else:
        own = _fit_side(rows, most, False, make_key(key, "class"))
        means, deviations = own.means, _deviations(own)
        log_density, component = score_mixture(own, rows)
        with one_blas_thread():
            factors = np.linalg.cholesky(own.covariances, upper=True)
    return Gaussians(
        means,
        deviations,
        other.means,
        _deviations(other),
        component,
        score_mixture(other, rows)[1],
        log_density,
        factors,
        {"components": len(means), "rival_components": len(other.means)},
    )


def fit_unlabelled(sides: Sides, n_others: int) -> Gaussians:
    """The paper's variant: two Gaussians on all rows, started from the two sides."""
    rows, others = sides.rows, sides.others
    starts = [_fit_side(side, 1, False, 0) for side in (rows, others)]
    start = make_mixture(
        np.full(2, 0.5),
        np.concatenate([side.means for side in starts]),
        np.concatenate([side.covariances for side in starts]),
    )
    both = fit_mixture(
        np.concatenate([rows, others]),
        start,
        diagonal=False,
        ridge=_RIDGE,
        max_iter=100,
        tol=_TOLERANCE,
        weights=np.repeat([1.0, n_others / len(others)], [len(rows), len(others)]),
    )
    own = make_mixture(np.ones(1), both.means[:1], both.covariances[:1])
    (mean, other_mean), (deviation, other_deviation) = both.means, _deviations(both)
    log_density, only = score_mixture(own, rows)
    return Gaussians(
        mean[None],
        deviation[None],
        other_mean[None],
        other_deviation[None],
        only,
        only,
        log_density,
        np.empty((1, 0, len(mean))),
        {"class_gaussian_weight": both.weights[0]},
    )
