"""Seeded k-means."""

import numpy as np

from fastmcs._blas import one_blas_thread
from fastmcs_kernels.jit import Array
from fastmcs_kernels.random import uniforms


def kmeans(
    rows: Array, n_clusters: int, key: int, *, weights: Array | None = None, max_iter: int = 30
) -> tuple[Array, Array]:
    """The centres and each row's nearest one, by Lloyd's iterations from a k-means++ start.

    With fewer distinct rows than clusters, the spare centres repeat others and get no rows.
    """
    weights = np.ones(len(rows)) if weights is None else weights
    origin = rows.mean(axis=0)
    rows = rows - origin
    centres = np.empty((n_clusters, rows.shape[1]))
    nearest, labels = np.full(len(rows), np.inf), np.zeros(len(rows), dtype=np.intp)
    for cluster, draw in enumerate(uniforms(key, n_clusters)):
        odds = np.cumsum(weights * nearest if cluster else weights)
        centres[cluster] = rows[np.searchsorted(odds, draw * odds[-1])]
        distances = np.square(rows - centres[cluster]).sum(axis=1)
        labels[distances < nearest] = cluster
        nearest = np.minimum(nearest, distances)
    for _ in range(max_iter if nearest.any() else 0):
        for cluster in np.unique(labels[weights > 0]):
            own = labels == cluster
            centres[cluster] = np.average(rows[own], axis=0, weights=weights[own])
        before = labels
        with one_blas_thread():
            labels = (np.square(centres).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        if np.array_equal(before, labels):
            break
    return centres + origin, labels
