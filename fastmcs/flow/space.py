"""The drawn columns as a sampler that adds noise sees them."""

import numpy as np

from fastmcs.flow.growing import GrowingClass
from fastmcs_kernels import scores
from fastmcs_kernels.jit import Array, read_only
from fastmcs_kernels.random import make_key
from fastmcs_kernels.scores import COLUMN, FIRST, N_STEPS, QUANTILES, STEP, TABLE_WIDTH

NO_QUANTILES = read_only(np.empty((0, TABLE_WIDTH)))
#: The most rows of the other classes that a table of quantiles is made from.
SAMPLE = 1_024
K = dict(other=0.5, skew=1.0, kurt=3.0, all=False)


def _is_skewed(moments: Array) -> Array:
    """Skewed or heavy-tailed, and by more than a normal sample of that size would seem."""
    error = np.sqrt(6 / np.maximum(moments[scores.COUNT], 1))
    return np.asarray(
        (abs(moments[scores.SKEWNESS]) > np.maximum(K["skew"], 4 * error))
        | (moments[scores.KURTOSIS] > np.maximum(K["kurt"], 12 * error)) | K["all"]
    )


def _sorted_columns(rows: Array, columns: Array) -> Array:
    ascending = np.ascontiguousarray(rows.T[columns])
    ascending.sort()
    return ascending


def score_to_value(quantiles: Array) -> tuple[Array, Array]:
    """One table's scores, and its values at them."""
    return quantiles[FIRST] + quantiles[STEP] * np.arange(N_STEPS + 1), quantiles[QUANTILES:]


class Space:
    """A class's d drawn columns, with each skewed or heavy-tailed one in normal scores.

    Only the cells that new ones are drawn from count. With `as_published` no column is
    transformed, and all cells count but the sentinels.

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
        values, self._drawn, self._key = growing.values, growing.drawn, growing.key
        self._ranges = growing.columns.ranges
        self.free, self.quantiles = values.free, NO_QUANTILES
        if as_published:
            self._own, self._rest = values.valid, values.without_sentinels(growing.rest())
        else:
            self._own, self._rest = values.free, values.blank(growing.rest())
        own, rest = scores.moments(self._own), scores.moments(self._rest)
        self._counts = own[scores.COUNT, self._drawn], rest[scores.COUNT, self._drawn]
        self.varies = own[scores.RANGE, self._drawn] > 0
        if growing.columns.by_value and not as_published:
            skewed = (_is_skewed(own) | _is_skewed(rest))[self._drawn] & self.varies
            if skewed.any():
                self._to_scores(self._drawn[skewed])

    def _to_scores(self, columns: Array) -> None:
        sample = self._rest[:: -(-len(self._rest) // SAMPLE) or 1]
        self.quantiles = np.empty((len(columns), TABLE_WIDTH))
        self.quantiles[:, COLUMN] = columns
        sides = _sorted_columns(self._own, columns), _sorted_columns(sample, columns)
        scores.fill_tables(*sides, K["other"], self.quantiles)
        self.free = self._own = self._own.copy()
        scores.to_scores(self.quantiles, self._own)
        scores.to_scores(self.quantiles, self._rest)

    def _imputed(self, cells: Array, counts: Array, side: str) -> Array:
        """Filling with one value would shrink the column, and make its missing rows look dense."""
        rows = cells.take(self._drawn, axis=1)
        if len(incomplete := (counts < len(rows)).nonzero()[0]):
            scores.impute(rows, incomplete, make_key(self._key, side))
        return rows

    def rows(self) -> Array:
        """(m, d): the class, with a random cell of the column for each that does not count."""
        rows = self._imputed(self._own, self._counts[0], "class")
        rows[:, self._counts[0] == 0] = 0.0
        return rows

    def rest(self) -> Array:
        """The sample of the other classes, likewise. A column with no cell to draw on is NaN."""
        return self._imputed(self._rest, self._counts[1], "rest")

    @property
    def ranges(self) -> Array:
        """(d,): each column's range over all rows, without far values."""
        ranges = self._ranges.copy()
        ranges[self.quantiles[:, COLUMN].astype(int)] = self.quantiles[:, STEP] * N_STEPS
        return np.asarray(ranges[self._drawn])
