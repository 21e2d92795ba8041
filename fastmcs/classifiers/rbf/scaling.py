"""The units in which nodes are searched for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastmcs_kernels.rbf.nodes import STRIP, pack_strips
from fastmcs_kernels.runtime.cells import matrix_cells
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import uniforms
from fastmcs_kernels.runtime.simd import aligned_zeros
from fastmcs_kernels.survey import tally
from fastmcs_kernels.survey.scan import tally_columns

_SAMPLE, _LEAST_PER_CLASS = 2_000, 200
_TAIL = 0.025
_MOST_INFLATION = 3


def _sample(codes: Array, weights: Array, key: int) -> tuple[list[Array], Array]:
    """Some rows of each class, and weights that let them stand for all."""
    draws, n_classes = uniforms(key, len(codes)), codes.max() + 1
    quota = max(_LEAST_PER_CLASS, _SAMPLE // n_classes)
    picks, shares = [], []
    for code in range(n_classes):
        own = np.flatnonzero(codes == code)
        picks.append(own[draws[own] * len(own) < quota])
        shares.append(weights[picks[-1]] * (len(own) / len(picks[-1])))
    return picks, np.concatenate(shares)


def _bulk(values: Array) -> Array:
    """Each column's least and greatest value, leaving out both tails."""
    cut = int(_TAIL * len(values))
    return np.sort(values, axis=0)[[cut, -1 - cut]]


def _is_flat(low: Array, high: Array) -> Array:
    """Whether each range is a single value but for rounding."""
    return np.asarray(high - low <= np.maximum(-low, high) * 2.0**-50)


def _moments(values: Array, low: Array, high: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and deviation of clipped `values`, with no square that could overflow."""
    span = np.where(high > low, high - low, 1.0)
    shares = (np.clip(values, low, high) - low) / span
    mean = np.average(shares, axis=0, weights=weights)
    variance = np.average(np.square(shares - mean), axis=0, weights=weights)
    return low + mean * span, np.sqrt(variance) * span


@dataclass(frozen=True)
class Scaling:
    """Centres the columns and scales them so that two typical rows are 2 apart.

    A node of width 1 is then as wide as the kernel of scikit-learn's SVC on standardised columns.
    So that a few huge values do not flatten the others, a column's deviation counts for at most
    three times what it is with the tails clipped. They are clipped class by class, since a rare
    class may live in one.
    """

    origin: Array
    scales: Array  #: 0 for a constant column
    low: Array  #: the scaled box of the rows, less far outliers
    high: Array

    @classmethod
    def of(cls, rows: Array, codes: Array, weights: Array, key: int) -> Self:
        """The scaling of `rows`, whose classes are `codes`."""
        least, most = rows.min(axis=0), rows.max(axis=0)
        picks, shares = _sample(codes, weights, key)
        bulks = np.concatenate([_bulk(rows[own]) for own in picks])
        low, high = bulks.min(axis=0), bulks.max(axis=0)
        sample = rows[np.concatenate(picks)]
        origin, clipped = _moments(sample, low, high, shares)
        spread = np.minimum(_moments(sample, least, most, shares)[1], _MOST_INFLATION * clipped)
        # Where nearly all rows hold one value, the tails are all that there is.
        flat = np.flatnonzero(_is_flat(low, high))
        low[flat], high[flat] = least[flat], most[flat]
        for some in (flat[first : first + 16] for first in range(0, len(flat), 16)):
            origin[some], spread[some] = _moments(rows[:, some], low[some], high[some], weights)

        varies = ~_is_flat(least, most) & (spread > 1e-290)
        scales = np.zeros(len(origin))
        scales[varies] = np.sqrt(2 / max(1, varies.sum())) / spread[varies]
        low, high = np.maximum(least, low - (high - low)), np.minimum(most, high + (high - low))
        return cls(origin, scales, (low - origin) * scales, (high - origin) * scales)

    def apply(self, rows: Array) -> Array:
        """`rows`, scaled."""
        return np.asarray((rows - self.origin) * self.scales)

    def strips(self, rows: Array, n_padded: int) -> Array:
        """`rows`, scaled and laid out for the search kernels."""
        out: Array = aligned_zeros((n_padded // STRIP, rows.shape[1], STRIP), np.float32)
        pack_strips(rows, self.origin, self.scales, out)
        return out

    def restore(self, node: Array) -> tuple[Array, Array]:
        """The centre and widths, in the input's units, of a node as the kernels lay it out."""
        centre, stretches, size = node[: len(self.scales)], node[len(self.scales) : -1], node[-1]
        varies = self.scales > 0
        unit = 1 / np.where(varies, self.scales, 1.0)
        return self.origin + centre * unit, np.where(
            varies, np.exp(stretches + size) * unit, np.inf
        )


def sentinel_bounds(rows: Array) -> Array:
    """(2, columns): where to clip, so that a code such as -999 lies just outside the other values.

    Left where it is, it would flatten its column, or put its rows out of every node's reach.
    """
    described = np.empty((8, rows.shape[1]))
    tally.describe(tally_columns(matrix_cells(rows), len(rows)), True, described)
    valid = described[tally.VALID_LOW : tally.VALID_HIGH + 1]
    sides = np.array([[-1.0], [1.0]])
    has_sentinel = valid != described[tally.LOW : tally.HIGH + 1]
    return np.where(has_sentinel, valid + sides * (valid[1] / 4 - valid[0] / 4), sides * np.inf)


def round_nodes(centres: Array, width: float) -> Array:
    """Nodes of one `width` in every scaled column, as the kernels lay them out."""
    sizes = np.full((len(centres), 1), np.log(width))
    return np.hstack([centres, np.zeros_like(centres), sizes])
