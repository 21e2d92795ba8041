"""Exact k nearest neighbours."""

from typing import Any, NamedTuple

import numpy as np

from fastmcs._parameters import check_integer, use_threads
from fastmcs_kernels.jit import Array
from fastmcs_kernels.neighbors.brute import improve


class Neighbors(NamedTuple):
    """Each query's k nearest rows so far, nearest first, ties going to the lower row number."""

    squared: Array  #: (m, k) float64 squared distances; inf where unfilled.
    rows: Array  #: (m, k) int64 row numbers; -1 where unfilled.

    @classmethod
    def unfilled(cls, n_queries: int, k: int) -> "Neighbors":
        """Lists that hold no row yet."""
        return cls(np.full((n_queries, k), np.inf), np.full((n_queries, k), -1, dtype=np.int64))

    def merge(self, other: "Neighbors") -> "Neighbors":
        """The k best of both. A row number that is in both counts once."""
        squared, rows = np.hstack([self.squared, other.squared]), np.hstack([self.rows, other.rows])
        order = np.lexsort((rows, squared))
        squared, rows = (np.take_along_axis(part, order, 1) for part in (squared, rows))
        repeated = np.diff(rows, prepend=-2) == 0
        squared[repeated], rows[repeated] = np.inf, -1
        order = np.argsort(repeated, kind="stable")[:, : self.rows.shape[1]]
        return Neighbors(*(np.take_along_axis(part, order, 1) for part in (squared, rows)))


class NeighborSearch:
    """The search for fixed queries' neighbours. Picklable, and safe to share between threads.

    `queries` is (m, d) finite float64 and `codes` (m, c) int32. Each unequal code adds `mismatch`
    to a squared distance.
    """

    def __init__(self, queries: Array, codes: Array, mismatch: float) -> None:
        self._queries = np.array(queries, dtype=np.float64, order="C")
        self._codes = np.array(codes, dtype=np.int32, order="C")
        self._mismatch = float(mismatch)
        #: How many points to give to one `update`.
        self.batch_rows = max(64, 2**21 // max(8, queries.shape[1]))

    def own(self, k: int) -> Neighbors:
        """The neighbours among the queries themselves, each left out of its own list."""
        rows = np.arange(len(self._queries))
        best = Neighbors.unfilled(len(rows), k)
        return self._improve(best, self._queries, self._codes, rows, True)

    def update(self, best: Neighbors, points: Array, codes: Array, rows: Array) -> Neighbors:
        """New lists: `best` improved by `points`, whose ascending row numbers are `rows`."""
        best = Neighbors(best.squared.copy(), best.rows.copy())
        return self._improve(best, np.asarray(points, dtype=np.float64), codes, rows, False)

    def _improve(
        self, best: Neighbors, points: Array, codes: Array, rows: Array, own: bool
    ) -> Neighbors:
        if best.rows.size:
            improve(self._queries, self._codes, points, codes, rows, self._mismatch, own, *best)
        return best


def kneighbors(X: Any, queries: Any, k: int, *, n_jobs: int | None = None) -> tuple[Array, Array]:
    """The distances to, and the positions of, each query's `k` nearest rows of `X`."""
    X, queries = np.asarray(X), np.asarray(queries)
    search = NeighborSearch(queries, np.empty((len(queries), 0), np.int32), 0.0)
    best = Neighbors.unfilled(len(queries), check_integer("k", k))
    with use_threads(n_jobs):
        for start in range(0, len(X), search.batch_rows):
            points = X[start : start + search.batch_rows]
            rows = np.arange(start, start + len(points))
            best = search.update(best, points, np.empty((len(points), 0), np.int32), rows)
    return np.sqrt(best.squared), best.rows
