"""The drawn columns as a sampler that adds noise sees them."""

import numpy as np

from fastmcs._engine.growing import GrowingClass
from fastmcs_kernels.draw import scores
from fastmcs_kernels.draw.scores import COLUMN, FIRST, N_STEPS, QUANTILES, STEP, TABLE_WIDTH
from fastmcs_kernels.runtime.jit import Array, read_only
from fastmcs_kernels.runtime.random import make_key

NO_QUANTILES = read_only(np.empty((0, TABLE_WIDTH)))
_MOST_CLASS_RANGES = 20


def knots(table: Array) -> tuple[Array, Array]:
    """A table's scores, and its values at them."""
    return table[FIRST] + table[STEP] * np.arange(N_STEPS + 1), table[QUANTILES:]


class Space:
    """A class's d drawn columns, with each skewed or heavy-tailed one in normal scores.

    Only the cells that new ones are drawn from count. With `as_published` no column is
    transformed, and point masses count too.

    Attributes
    ----------
    free : (m, width)
        The class's free cells, as the draw kernel takes them.
    quantiles : (c, TABLE_WIDTH)
        The tables that turn scores back into values.
    varies : (d,)
        Which columns have more than one value in the class.
    """

    def __init__(self, growing: GrowingClass, as_published: bool = False) -> None:
        self._growing, self._as_published = growing, as_published
        self.free, self.quantiles = growing.values.free, NO_QUANTILES
        values = growing.values
        self._own = values.without_far_values(values.cells) if as_published else self.free
        self._moments = scores.moments(self._own)[:, growing.drawn]
        self.varies = self._moments[scores.RANGE] > 0
        if growing.columns.by_value and not as_published:
            skewed = growing.drawn[self._moments[scores.SKEWED] > 0]
            if len(skewed):
                self._to_scores(skewed)

    def _to_scores(self, columns: Array) -> None:
        self.quantiles = np.empty((len(columns), TABLE_WIDTH))
        self.quantiles[:, COLUMN] = columns
        ascending = np.ascontiguousarray(self._own.T[columns])
        ascending.sort()
        scores.fill_tables(ascending, self.quantiles)
        self.free = self._own = self._own.copy()
        scores.to_scores(self.quantiles, self._own)

    def _imputed(self, cells: Array, incomplete: Array, side: str) -> Array:
        """Filling with one value would shrink the column, and make its missing rows look dense."""
        rows = cells.take(self._growing.drawn, axis=1)
        if incomplete.any():
            scores.impute(rows, incomplete.nonzero()[0], make_key(self._growing.key, side))
        return rows

    def rows(self) -> Array:
        """(m, d): the class, with a random cell of the column for each that does not count."""
        counts = self._moments[scores.COUNT]
        rows = self._imputed(self._own, counts < len(self._own), "class")
        if not counts.all():
            rows[:, counts == 0] = 0.0
        return rows

    def others(self) -> Array:
        """The sample of the other classes, likewise. A column with no cell to draw on is NaN."""
        values, cells = self._growing.values, self._growing.others()
        cells = values.without_far_values(cells) if self._as_published else values.blank(cells)
        if len(self.quantiles):
            scores.to_scores(self.quantiles, cells)
        return self._imputed(cells, np.isnan(cells.sum(axis=0))[self._growing.drawn], "rest")

    def ranges(self) -> Array:
        """(d,): each column's range over all rows, as far as outliers have not widened it."""
        columns, drawn = self._growing.columns, self._growing.drawn
        ranges = columns.ranges
        if columns.by_value:
            ranges[drawn] = ranges[drawn].clip(
                None, _MOST_CLASS_RANGES * self._moments[scores.RANGE]
            )
        ranges[self.quantiles[:, COLUMN].astype(int)] = self.quantiles[:, STEP] * N_STEPS
        return np.asarray(ranges[drawn])
