"""The exact search for some queries' nearest rows, a batch of rows at a time."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.neighbors.driver import SearchTask, improve
from fastmcs_kernels.neighbors.exact import Points, merge_lists
from fastmcs_kernels.runtime.jit import Array


def batch_rows(n_columns: int) -> int:
    """How many points to search at once: about 16 MB of float64."""
    return max(64, 2**21 // max(4, n_columns))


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
        merged = self.copy()
        if merged.rows.size:
            merge_lists(other.squared, other.rows, *merged)
        return merged

    def copy(self) -> "Neighbors":
        """Lists that can be changed in place."""
        return Neighbors(self.squared.astype(np.float64, "C"), self.rows.astype(np.int64, "C"))


class NeighborSearch:
    """The search for fixed queries' neighbours. Picklable, and safe to share between threads.

    `queries` is (m, d) finite float64 and `codes` (m, c) int32. Each unequal code adds `mismatch`
    to a squared distance. `algorithm` is as in `kneighbors`. `queries` must not change afterwards.
    """

    def __init__(
        self, queries: Array, codes: Array, mismatch: float, algorithm: str = "auto"
    ) -> None:
        self._queries = Points(
            np.ascontiguousarray(queries, np.float64),
            np.array(codes, dtype=np.int32, order="C"),
        )
        self.mismatch = float(mismatch)
        self._algorithm = algorithm

    def own(self, k: int) -> Neighbors:
        """The neighbours among the queries themselves, each left out of its own list."""
        queries = self._queries
        rows = np.arange(len(queries.values))
        best = Neighbors.unfilled(len(rows), k)
        improve(SearchTask(queries, queries, rows, self.mismatch, True, *best), self._algorithm)
        return best

    def improve(self, best: Neighbors, points: Array, codes: Array, rows: Array) -> None:
        """Improve lists that `copy` gave, in place, by `points` with the ascending `rows`."""
        batch = Points(np.ascontiguousarray(points, np.float64), np.asarray(codes, np.int32))
        rows = np.asarray(rows, np.int64)
        improve(
            SearchTask(self._queries, batch, rows, self.mismatch, False, *best), self._algorithm
        )
