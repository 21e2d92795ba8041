"""Seeded k-means."""

import math

import numpy as np

from fastmcs_kernels.jit import Array
from fastmcs_kernels.kmeans import Progress, Trials, advance
from fastmcs_kernels.mixture_tiles import TILE, as_rows, padded, schedule
from fastmcs_kernels.simd import aligned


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
    width = padded(n_columns)
    plan = schedule(n_rows, (n_clusters + 12) * (n_columns + 4), n_clusters * width)
    n_trials = 2 + int(math.log(n_clusters))
    trials = Trials(
        np.empty((n_trials, n_columns)),
        aligned((n_trials, plan.n_tiles * TILE)),
        np.empty((n_trials, plan.n_tiles)),
    )
    share = key % 2**52 / 2**52
    if weights is None:
        trials.centres[:] = rows[int(share * n_rows)]
    else:
        odds = np.cumsum(weights, dtype=np.float64)
        trials.centres[:] = rows[np.searchsorted(odds, (1 - share) * odds[-1])]
    centres, labels = np.empty((n_clusters, n_columns)), np.empty(n_rows, dtype=np.intp)
    scratch = aligned((plan.n_workers, 5, padded(TILE * width)))
    sums = aligned((plan.n_slots, n_clusters, width))
    data, progress = as_rows(rows, weights), Progress(False, 0, 0, 0, math.inf)
    while not progress.finished:
        progress = Progress(
            *advance(
                data,
                centres,
                trials,
                labels,
                scratch,
                sums,
                plan,
                key,
                int(max_iter),
                float(tol),
                progress,
            )
        )
    return centres, labels
