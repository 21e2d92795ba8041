"""A class's numeric cells, and the values that its new cells may take."""

from functools import cached_property

import numpy as np

from fastmcs._tables.roles import Columns
from fastmcs._tables.table import Table
from fastmcs_kernels.draw.profile import ALTERED, CLASS_PRESENT, CLASS_RANGE, profile_class
from fastmcs_kernels.draw.rules import LEAST, MOST, N_RULES, SCALE, STEP, blank_kept
from fastmcs_kernels.runtime.cells import Cells
from fastmcs_kernels.runtime.jit import Array, thread_count
from fastmcs_kernels.runtime.simd import aligned, aligned_zeros, padded
from fastmcs_kernels.survey.scan import gather


def read_padded(cells: Cells, rows: Array, mapping: Array | None = None) -> Array:
    """Some rows as the kernels take them: float64, aligned, and padded with zeros."""
    return gather(cells, rows, mapping, aligned_zeros((len(rows), padded(len(cells.columns)))))


class Values:
    """The m rows of a class in the n numeric columns. Matrices of rows are padded.

    Attributes
    ----------
    cells : (m, width)
        As they are, with NaN for a missing one.
    valid : (m, width)
        With NaN for a sentinel too.
    rules : (N_RULES, width)
        Each column's bounds, point masses, levels and decimals.
    n_valid, ranges, varies, altered : (n,)
        For each column: the count and range of its valid cells, whether they differ, and whether
        any cell is missing, or is kept or moved by a rule.
    """

    def __init__(self, table: Table, columns: Columns) -> None:
        self._columns, everyone = columns, np.arange(len(table))
        self.cells = self.valid = read_padded(table.cells(), everyone)
        if columns.has_sentinels:
            self.valid = read_padded(table.cells(), everyone, columns.mapping())
        width, n_numeric = self.cells.shape[1], len(columns.tallies)
        self.rules, profile = np.zeros((N_RULES, width)), np.zeros((5, width))
        if width:
            profile_class(
                self.valid,
                columns.tallies,
                columns.described,
                columns.numeric_roles,
                columns.schema.limits,
                columns.bounds,
                columns.by_value,
                min(thread_count(), width // 8),
                self.rules,
                profile,
            )
        profile = profile[:, :n_numeric]
        self.n_valid, self.altered = profile[CLASS_PRESENT], profile[ALTERED] > 0
        self.ranges = profile[CLASS_RANGE]
        self.varies = self.ranges > 0

    def blank(self, rows: Array) -> Array:
        """A copy of padded `rows`, with NaN for each cell that no new cell is drawn from."""
        out: Array = aligned(rows.shape)
        if out.size:
            blank_kept(rows, self.rules, out)
        return out

    @cached_property
    def free(self) -> Array:
        """`cells`, blanked."""
        return self.blank(self.cells) if self.altered.any() else self.cells

    def without_far_values(self, rows: Array) -> Array:
        """A copy of padded `rows` of any class, with NaN for each sentinel and outlier."""
        return np.where((rows >= self.rules[LEAST]) & (rows <= self.rules[MOST]), rows, np.nan)

    def as_parents(self) -> Array:
        """`cells`, each moved to the nearest possible value within the bounds that were given."""
        parents = self.cells
        for at, (low, high) in self._columns.given_bounds.items():
            if scale := self.rules[SCALE, at]:
                step = self.rules[STEP, at]
                # The margin takes in the rounding of a bound that lies on the grid.
                first, last = (
                    np.ceil(low * scale / step - 1e-9),
                    np.floor(high * scale / step + 1e-9),
                )
                if first <= last:
                    low, high = max(first * step / scale, low), min(last * step / scale, high)
            parents = parents.copy() if parents is self.cells else parents
            parents[:, at] = parents[:, at].clip(low, high)
        return parents
