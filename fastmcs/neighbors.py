"""Exact k nearest neighbours."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmcs._engine.search import Neighbors, batch_rows
from fastmcs._utils.parameters import check_choice, check_integer
from fastmcs._utils.threads import use_threads
from fastmcs_kernels.neighbors.driver import OutOfRangeError, SearchTask, improve
from fastmcs_kernels.neighbors.exact import LARGEST, Points
from fastmcs_kernels.runtime.jit import Array


def kneighbors(
    X: Any, queries: Any, k: int, *, algorithm: str = "auto", n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Find each query's `k` nearest rows of `X` by Euclidean distance, exactly.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows to search: numbers below 1e150 in size, of any dtype and layout. An array is read
        in batches and never copied whole.
    queries : array-like of shape (n_queries, n_columns)
        The rows whose neighbours are wanted. One that is also in `X` finds itself.
    k : int
        The number of neighbours, at most `n_rows`.
    algorithm : {"auto", "brute", "ball_tree"}, default="auto"
        How to search. The results are identical; "auto" goes by estimated cost.
    n_jobs : int, default=None
        The number of threads. `None` takes what Numba currently allows.

    Returns
    -------
    distances : ndarray of shape (n_queries, k)
        Ascending, computed in float64.
    indices : ndarray of shape (n_queries, k)
        Positions in `X`. Of rows that are equally far, the earlier comes first.

    Examples
    --------
    >>> from fastmcs import kneighbors
    >>> distances, indices = kneighbors([[0, 0], [3, 4], [0, 1]], [[0, 0]], 2)
    >>> distances.tolist(), indices.tolist()
    ([[0.0, 1.0]], [[0, 2]])
    """
    X, queries = _as_matrix("X", X), _as_matrix("queries", queries)
    k = check_integer("k", k)
    check_choice("algorithm", algorithm, ("auto", "brute", "ball_tree"))
    if X.shape[1] != queries.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, but queries has {queries.shape[1]}.")
    if k > len(X):
        raise ValueError(f"k must be at most the {len(X)} rows of X, got {k}.")
    _check_range("queries", queries)
    seekers, best = _uncoded(queries), Neighbors.unfilled(len(queries), k)
    batches = -(-len(X) // batch_rows(X.shape[1]))
    with use_threads(n_jobs):
        for batch in range(batches):
            start, stop = batch * len(X) // batches, (batch + 1) * len(X) // batches
            numbers = np.arange(start, stop)
            try:
                improve(
                    SearchTask(seekers, _uncoded(X[start:stop]), numbers, 0.0, False, *best),
                    algorithm,
                )
            except OutOfRangeError:
                _check_range("X", X[start:stop], start)
                raise
    return np.sqrt(best.squared, out=best.squared), best.rows


def _uncoded(values: Array) -> Points:
    return Points(np.ascontiguousarray(values, np.float64), np.empty((len(values), 0), np.int32))


def _as_matrix(name: str, data: Any) -> Array:
    if issparse(data):
        raise TypeError(f"{name} is a sparse matrix; kneighbors needs dense rows.")
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values; kneighbors needs every value.")
    matrix = np.asarray(data)
    if matrix.dtype == object:
        try:
            matrix = matrix.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}.") from None
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, got dtype {matrix.dtype}.")
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise ValueError(f"{name} must be 2-D with at least one column, got shape {matrix.shape}.")
    return matrix


def _check_range(name: str, matrix: Array, first_row: int = 0) -> None:
    fine = np.abs(matrix) < np.float64(LARGEST)
    if np.count_nonzero(fine) < fine.size:
        row, column = np.argwhere(~fine)[0]
        raise ValueError(
            f"{name} must be finite and below {LARGEST:g} in size, but row {first_row + row}, "
            f"column {column} is {matrix[row, column]}."
        ) from None
