"""A class that grows, as an oversampler sees it."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.neighbors import MeasuredRows, nearest_pass
from fastmcs._engine.passes import Passes, fetch
from fastmcs._engine.survey import Survey
from fastmcs._engine.values import read_padded
from fastmcs._tables.roles import Role
from fastmcs_kernels.runtime.cells import matrix_cells
from fastmcs_kernels.runtime.jit import Array


class Needs(NamedTuple):
    """What an oversampler wants to know of each class, beyond its rows."""

    #: Each row's nearest rows within the class.
    own: int = 0
    #: Each row's nearest rows of any class.
    nearest: int = 0
    #: How many of the latter can be partners, so that their cells are needed.
    partners: int = 0
    #: The size of the sample that the other classes are known by.
    sample: int = 0


class GrowingClass(MeasuredRows):
    """The m rows of a class. A sampler works on its d drawn columns.

    Attributes
    ----------
    own : (m, k) int32
        Each row's nearest rows of the class, with k cut to m - 1.
    nearest, nearest_squared : (m, k)
        Its nearest rows of any class, and their squared distances. A number from m on is a row
        of another class.
    fallbacks : list of str
        What the report should say was done in place of the plain method.
    """

    def __init__(self, label: Any, key: int, survey: Survey, scale: bool) -> None:
        self.label, self.key, self._survey, held = label, key, survey, survey.held
        #: Positions among the held rows.
        self.members = held.labels.matches(label).nonzero()[0]
        whole = len(self.members) == len(held.table)
        table = held.table if whole else held.table.take(self.members)
        super().__init__(table, held.row_numbers[self.members], survey.columns, scale)
        self.n_others = self.columns.n_rows - self.size
        #: Positions among the numeric columns.
        self.drawn = self.with_values(Role.INTEGER)
        self.fallbacks: list[str] = []
        self.own = self.nearest = np.empty((self.size, 0), np.int64)
        self.nearest_squared = np.empty((self.size, 0))
        #: The row numbers and padded cells of the other classes' rows that can be partners.
        self.partner_numbers, self.partner_cells = self.members[:0], self.values.cells[:0]

    @property
    def other_class(self) -> Array:
        """Which of the `nearest` rows are of another class."""
        return self.nearest >= self.size

    def weights_or_uniform(self, weights: Array, condition: str) -> Array | None:
        """`weights`, unless no row meets the `condition` for having any."""
        if weights.any():
            return weights
        self.fallbacks.append(f"No row {condition}: all rows have the same weight.")
        return None

    @property
    def only_point_masses(self) -> bool:
        """Whether every cell of the drawn columns is one that a new row keeps."""
        free = self.values.free
        return free is not self.values.cells and all(
            np.isnan(rows[:, self.drawn]).all() for rows in (free[:1], free)
        )

    def check_varied(self) -> bool:
        """Whether the rows differ in a column that distances use. Warns if new ones are copies."""
        varies = self.values.varies & (self.columns.numeric_roles <= Role.FLAG.value)
        if self.size == 1:
            self.warn_of_copies("only one row")
        elif not len(self.drawn):
            self.warn_of_copies("no column that can be drawn")
        elif not varies.any() and (self.codes == self.codes[0]).all():
            self.warn_of_copies("only identical rows")
            return False
        elif self.only_point_masses:
            self.warn_of_copies("only cells at point masses")
        return self.size > 1

    def others(self) -> Array:
        """The numeric cells of the sampled rows that are not of the class, padded."""
        rows = self.locate(self._survey.sampled)[1].nonzero()[0]
        return read_padded(matrix_cells(self._survey.sample), rows)

    def warn_of_copies(self, cause: str) -> None:
        """Say, in a warning and in the report, why the new rows are only copies."""
        self.fallbacks.append(f"The new rows are copies: the class has {cause}.")
        message = f"The class {self.label!r} has {cause}, so its new rows are copies."
        warnings.warn(message, UserWarning, stacklevel=2)

    def cut(self, k: int, available: int, where: str) -> int:
        """`k`, or the number of rows that there are, which the report then mentions."""
        if k > available:
            self.fallbacks.append(f"Used {available} neighbours {where}, not {k}: too few rows.")
        return min(k, available)


def find_neighbors(classes: Sequence[GrowingClass], needs: Needs) -> Passes[None]:
    """Give each class the neighbours that its sampler needs."""
    searches, start = [], []
    for growing in classes if needs.own or needs.nearest else ():
        queries = growing.queries()
        n_own = growing.cut(needs.own, growing.size - 1, "within the class")
        n_nearest = growing.cut(needs.nearest, growing.columns.n_rows - 1, "among all rows")
        own = queries.search.own(max(n_own, n_nearest))
        growing.own = own.rows[:, :n_own].astype(np.int32)
        if n_nearest:
            start.append(queries.numbered(own, n_nearest))
            searches.append(queries)
        del queries, own
    if not searches:
        return
    found = yield nearest_pass(searches, start)
    del start, searches
    for growing, best in zip(classes, found, strict=True):
        at, outside = growing.locate(best.rows)
        growing.nearest = np.where(outside, growing.size, at).astype(np.int32)
        growing.nearest_squared = best.squared
        if needs.partners:
            outside[:, needs.partners :] = False
            growing.partner_numbers, order = np.unique(best.rows[outside], return_inverse=True)
            growing.nearest[outside] += order
    if needs.partners:
        partners = yield from fetch(np.unique(np.concatenate([c.partner_numbers for c in classes])))
        for growing in classes:
            rows = partners.row_numbers.searchsorted(growing.partner_numbers)
            growing.partner_cells = read_padded(partners.table.cells(), rows)
