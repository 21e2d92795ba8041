"""Gaussian mixtures, fitted by expectation-maximisation."""

from typing import NamedTuple

import numpy as np

from fastmcs._blas import one_blas_thread
from fastmcs._kmeans import kmeans
from fastmcs_kernels.jit import Array


class Mixture(NamedTuple):
    """K Gaussians in d columns; covariances are (K, d, d), or (K, d) when diagonal."""

    weights: Array
    means: Array
    covariances: Array
    #: Upper triangular factors of the inverse covariances, or the inverse deviations.
    precisions_cholesky: Array


def make_mixture(weights: Array, means: Array, covariances: Array) -> Mixture:
    """The mixture with these parameters."""
    if covariances.ndim == 2:
        return Mixture(weights, means, covariances, covariances**-0.5)
    with one_blas_thread():
        factors = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return Mixture(weights, means, covariances, factors)


def _log_joint(mixture: Mixture, rows: Array) -> Array:
    parts = []
    with one_blas_thread():
        for weight, mean, _, factor in zip(*mixture, strict=True):
            white = (rows - mean) * factor if factor.ndim == 1 else (rows - mean) @ factor
            scales = (factor if factor.ndim == 1 else np.diag(factor)) / np.sqrt(2 * np.pi)
            parts.append(np.log(weight) + np.log(scales).sum() - (white**2).sum(axis=1) / 2)
    return np.array(parts)


def score_mixture(mixture: Mixture, rows: Array) -> tuple[Array, Array]:
    """Each row's log density and likeliest component."""
    joint = _log_joint(mixture, rows)
    return np.logaddexp.reduce(joint), joint.argmax(axis=0)


def _update(rows: Array, shares: Array, diagonal: bool, ridge: float) -> Mixture:
    shares = shares + 1e-15 / len(rows)
    counts = shares.sum(axis=1)
    with one_blas_thread():
        means = shares @ rows / counts[:, None]
        covariances = [
            share @ (rows - mean) ** 2 + ridge
            if diagonal
            else (share * (rows - mean).T) @ (rows - mean) + ridge * np.eye(len(mean))
            for share, mean in zip(shares / counts[:, None], means, strict=True)
        ]
    return make_mixture(counts / counts.sum(), means, np.array(covariances))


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
) -> Mixture:
    """Run EM from `start`: a mixture, or a number of components to start by k-means."""
    weights = np.ones(len(rows)) if weights is None else weights
    if not isinstance(start, Mixture):
        labels = kmeans(rows, start, key, weights=weights, max_iter=5)[1]
        start = _update(rows, weights * (labels == np.arange(start)[:, None]), diagonal, ridge)
    mixture, bound = start, -np.inf
    for _ in range(max_iter):
        joint = _log_joint(mixture, rows)
        density = np.logaddexp.reduce(joint)
        mixture = _update(rows, weights * np.exp(joint - density), diagonal, ridge)
        before, bound = bound, np.average(density, weights=weights)
        if abs(bound - before) < tol:
            break
    return mixture
