"""Distances between a table's rows, and the pass that finds the nearest rows of any class."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.passes import Chunk, Pass
from fastmcs._engine.search import Neighbors, NeighborSearch, batch_rows
from fastmcs._engine.values import Values
from fastmcs._tables.roles import Columns, Role
from fastmcs._tables.table import Table
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey.scan import FACTOR, FILL, SHIFT, gather
from fastmcs_kernels.survey.tally import N_VALID, USUAL_LOW


class Geometry(NamedTuple):
    """How rows become points and codes."""

    #: Positions among the numeric columns, and their mapping as `gather` takes it.
    numeric: Array
    mapping: Array | None
    #: By the position of each categorical column, the queries' levels.
    levels: dict[int, Any]

    def points(self, table: Table, rows: Array, out: Array | None = None) -> Array:
        return gather(table.cells().select(self.numeric), rows, self.mapping, out)

    def codes(self, table: Table) -> Array:
        codes = np.empty((len(table), len(self.levels)), np.int32)
        for at, (column, levels) in enumerate(self.levels.items()):
            codes[:, at] = table.codes(column, levels)
        return codes


class Queries(NamedTuple):
    """Rows whose nearest rows are wanted."""

    geometry: Geometry
    search: NeighborSearch
    row_numbers: Array

    def replaced(self, table: Table, row_numbers: Array) -> "Queries":
        """Other rows, with the same distances."""
        geometry = self.geometry._replace(levels={c: table.levels(c) for c in self.geometry.levels})
        points = geometry.points(table, np.arange(len(table)))
        search = NeighborSearch(points, geometry.codes(table), self.search.mismatch)
        return Queries(geometry, search, row_numbers)

    def numbered(self, own: Neighbors, k: int) -> Neighbors:
        """The first `k` neighbours among the queries, by row number. They bound the search."""
        rows = own.rows[:, :k]
        return Neighbors(own.squared[:, :k], np.where(rows < 0, -1, self.row_numbers[rows]))

    def improved(self, best: Neighbors, chunk: Chunk) -> Neighbors:
        """`best`, with those rows of a chunk that are nearer and are not queries."""
        table, geometry, best = chunk.table, self.geometry, best.copy()
        size = batch_rows(len(geometry.numeric) + len(geometry.levels))
        others = np.ones(len(table), bool)
        others[chunk.find(self.row_numbers)] = False
        codes = geometry.codes(table)
        buffer = np.empty((min(size, len(table)), len(geometry.numeric)))
        for start in range(0, len(table), size):
            rows = others[start : start + size].nonzero()[0] + start
            if len(rows):
                points = geometry.points(table, rows, buffer[: len(rows)])
                self.search.improve(best, points, codes[rows], rows + chunk.first_row)
        return best


def _step(queries: Sequence[Queries], found: list[Neighbors], chunk: Chunk) -> list[Neighbors]:
    return [each.improved(best, chunk) for each, best in zip(queries, found, strict=True)]


def _merge(earlier: list[Neighbors], later: list[Neighbors]) -> list[Neighbors]:
    return list(map(Neighbors.merge, earlier, later))


def nearest_pass(queries: Sequence[Queries], start: list[Neighbors]) -> Pass:
    """The pass that takes each set of queries from its `numbered` neighbours to those of all."""
    return Pass("neighbours", start, partial(_step, queries), _merge)


class MeasuredRows:
    """Held rows that set the distances: their medians fill missing cells and sentinels."""

    def __init__(self, table: Table, row_numbers: Array, columns: Columns, scale: bool) -> None:
        self.table, self.row_numbers, self.columns, self._scale = table, row_numbers, columns, scale
        self.size, self.values = len(table), Values(table, columns)

    def with_values(self, last: Role) -> Array:
        """The positions among the numeric columns of those up to a role that have any value."""
        found = (self.columns.numeric_roles <= last.value) & (self.values.n_valid > 0)
        return np.asarray(found.nonzero()[0])

    def locate(self, row_numbers: Array) -> tuple[Array, Array]:
        """Each row's position among these, and whether it has none."""
        at = np.minimum(self.row_numbers.searchsorted(row_numbers), self.size - 1)
        return at, self.row_numbers[at] != row_numbers

    def _mapping(self, numeric: Array) -> Array | None:
        columns, n_rows = self.columns, self.columns.n_rows
        if not self._scale and columns.described[N_VALID].min(initial=n_rows) == n_rows:
            return None
        mapping = columns.mapping()[:, numeric]
        if (incomplete := columns.described[N_VALID, numeric] < n_rows).any():
            ascending = np.sort(self.values.valid[:, numeric[incomplete]], axis=0)
            count = self.values.n_valid[numeric[incomplete]].astype(np.int64)
            middle = np.take_along_axis(ascending, np.array([(count - 1) // 2, count // 2]), axis=0)
            mapping[FILL, incomplete] = middle.mean(axis=0)
        if self._scale:
            mapping[SHIFT] = columns.described[USUAL_LOW, numeric]
            mapping[FACTOR] = 1 / np.maximum(columns.ranges[numeric], 1e-300)
        return mapping

    @cached_property
    def geometry(self) -> Geometry:
        numeric = self.with_values(Role.FLAG)
        categorical = (self.columns.roles == Role.CATEGORY.value).nonzero()[0].tolist()
        levels = {column: self.table.levels(column) for column in categorical}
        return Geometry(numeric, self._mapping(numeric), levels)

    @cached_property
    def codes(self) -> Array:
        """(m, categorical columns): each cell's level."""
        return self.geometry.codes(self.table)

    def queries(self) -> Queries:
        """These rows, ready for a search."""
        geometry, mismatch, n_numeric = self.geometry, 1.0, len(self.columns.tallies)
        if geometry.mapping is None and len(geometry.numeric) == n_numeric:
            points = self.values.cells[:, :n_numeric]
        else:
            points = geometry.points(self.table, np.arange(self.size))
        if self.codes.size and points.size:
            # Categories must count for something even where most numeric columns are constant.
            variances = points.var(axis=0) * self.values.varies[geometry.numeric]
            mismatch = float(np.median(variances) or variances.mean() or 1.0)
        return Queries(geometry, NeighborSearch(points, self.codes, mismatch), self.row_numbers)
