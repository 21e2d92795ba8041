"""A class that grows, as a sampler sees it, and the geometry of its distances."""

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastmcs.flow.roles import Columns, Role
from fastmcs.flow.survey import Part
from fastmcs.flow.values import Values, read_padded
from fastmcs.neighbors import Neighbors, NeighborSearch
from fastmcs.tables.base import Table
from fastmcs_kernels.cells import matrix_cells
from fastmcs_kernels.jit import Array
from fastmcs_kernels.survey import FACTOR, FILL, SHIFT, gather
from fastmcs_kernels.tally import N_VALID, USUAL_LOW


class Needs(NamedTuple):
    """What a sampler wants to know of each class, beyond its rows."""

    #: Each row's nearest rows within the class.
    own: int = 0
    #: Each row's nearest rows of any class.
    nearest: int = 0
    #: How many of the latter can be partners, so that their cells are needed.
    partners: int = 0
    #: The size of the sample that the rest is known by.
    sample: int = 0


class Geometry(NamedTuple):
    """How rows become points and codes, for one class."""

    #: Positions among the numeric columns, and their mapping as `gather` takes it.
    numeric: Array
    mapping: Array | None
    #: Each categorical column's position, with the class's levels.
    categories: tuple[tuple[int, Any], ...]

    def points(self, table: Table, rows: Array, out: Array | None = None) -> Array:
        return gather(table.cells().select(self.numeric), rows, self.mapping, out)

    def codes(self, table: Table) -> Array:
        codes = np.empty((len(table), len(self.categories)), np.int32)
        for at, (column, levels) in enumerate(self.categories):
            codes[:, at] = table.codes(column, levels)
        return codes


class GrowingClass:
    """The m rows of a class. A sampler works on its d drawn columns.

    Attributes
    ----------
    own : (m, k) int32
        Each row's nearest rows of the class, with k cut to m - 1.
    nearest, nearest_squared : (m, k)
        Its nearest rows of any class, and their squared distances. A number from m on is a row
        of the rest.
    fallbacks : list of str
        What the report should say was done in place of the plain method.
    """

    def __init__(
        self, label: Any, key: int, kept: Part, columns: Columns, n_rows: int, scale: bool
    ) -> None:
        self.label, self.key, self.columns, self._scale = label, key, columns, scale
        self._kept = kept
        #: Positions among the kept rows.
        self.members = kept.labels.matches(label).nonzero()[0]
        self.size, self.n_rest = len(self.members), n_rows - len(self.members)
        self.row_numbers = kept.row_numbers[self.members]
        self._table = kept.table if self.size == len(kept.table) else kept.table.take(self.members)
        self._roles, self.values = columns.numeric_roles, Values(self._table, columns)
        #: Positions among the numeric columns.
        self.drawn = self._with_values(Role.INTEGER)
        self.fallbacks: list[str] = []
        self.own = self.nearest = np.empty((self.size, 0), np.int64)
        self.nearest_squared = np.empty((self.size, 0))
        #: The row numbers and numeric cells of the rest's rows that can be partners.
        self.foreign_numbers, self.foreign_cells = self.members[:0], np.empty((0, len(self._roles)))

    def _with_values(self, last: Role) -> Array:
        return np.asarray(((self._roles <= last.value) & (self.values.n_valid > 0)).nonzero()[0])

    @property
    def foreign(self) -> Array:
        """Which of the `nearest` rows are of another class."""
        return self.nearest >= self.size

    def weights_or_uniform(self, weights: Array, condition: str) -> Array | None:
        """`weights`, unless no row meets the `condition` for having any."""
        if weights.any():
            return weights
        self.fallbacks.append(f"No row {condition}: all rows have the same weight.")
        return None

    @property
    def identical(self) -> bool:
        """Whether the rows agree in every column that distances use."""
        if (self.values.varies & (self._roles <= Role.FLAG.value)).any():
            return False
        return bool((self.codes == self.codes[0]).all())

    @property
    def all_kept(self) -> bool:
        """Whether every cell of the drawn columns is one that a new row keeps."""
        free = self.values.free
        return free is not self.values.cells and all(
            np.isnan(rows[:, self.drawn]).all() for rows in (free[:1], free)
        )

    def rest(self) -> Array:
        """The numeric cells of the sampled rows that are not of the class, padded."""
        others = self._locate(self._kept.sampled)[1].nonzero()[0]
        return read_padded(matrix_cells(self._kept.sample), others)

    def _locate(self, row_numbers: Array) -> tuple[Array, Array]:
        """Each row's position in the class, and whether it has none."""
        at = np.minimum(self.row_numbers.searchsorted(row_numbers), self.size - 1)
        return at, self.row_numbers[at] != row_numbers

    def _mapping(self, numeric: Array) -> Array | None:
        """The class's medians for missing cells and sentinels, and the scale, if there is any."""
        columns, n_rows = self.columns, self.size + self.n_rest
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
        plain = len(self.drawn) == len(self._roles)
        numeric = self.drawn if plain else self._with_values(Role.FLAG)
        mapping = self._mapping(numeric)
        categorical = (self.columns.roles == Role.CATEGORY.value).nonzero()[0].tolist()
        return Geometry(numeric, mapping, tuple((at, self._table.levels(at)) for at in categorical))

    @cached_property
    def codes(self) -> Array:
        """(m, categorical columns): each cell's level."""
        return self.geometry.codes(self._table)

    def search(self) -> NeighborSearch:
        """A search for the nearest rows to the class's own."""
        geometry, mismatch = self.geometry, 1.0
        if geometry.mapping is None and len(geometry.numeric) == len(self._roles):
            points = self.values.cells[:, : len(self._roles)]
        else:
            points = geometry.points(self._table, np.arange(self.size))
        if self.codes.size and points.size:
            # Categories must count for something even where most numeric columns are constant.
            variances = points.var(axis=0) * self.values.varies[geometry.numeric]
            mismatch = float(np.median(variances) or variances.mean() or 1.0)
        return NeighborSearch(points, self.codes, mismatch)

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

    def set_nearest(self, found: Neighbors, n_partners: int) -> None:
        """Take in the nearest rows of any class, given by row number."""
        at, foreign = self._locate(found.rows)
        self.nearest, self.nearest_squared = (
            np.where(foreign, self.size, at).astype(np.int32),
            found.squared,
        )
        if n_partners:
            wanted = foreign & (np.arange(foreign.shape[1]) < n_partners)
            self.foreign_numbers, order = np.unique(found.rows[wanted], return_inverse=True)
            self.nearest[wanted] += order
