"""Tomek links."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmcs._engine.neighbors import MeasuredRows, Queries, nearest_pass
from fastmcs._engine.passes import Held, Passes, fetch
from fastmcs._engine.resampling import Keep, Resampling
from fastmcs._engine.strategy import chosen_classes
from fastmcs._engine.survey import survey
from fastmcs._tables.roles import Declarations
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_flag
from fastmcs.samplers.base import Sampler
from fastmcs_kernels.runtime.jit import Array


def _nearest(queries: Queries) -> Passes[Array]:
    """The number of each query's nearest row."""
    (found,) = yield nearest_pass([queries], [queries.numbered(queries.search.own(1), 1)])
    return np.asarray(found.rows[:, 0])


def _described(held: Held, nearest: Array, classes: list[Any]) -> Array:
    """(3, rows): each row's number, that of its nearest row, and its position among `classes`."""
    return np.array([held.row_numbers, nearest, held.labels.codes(classes)])


@dataclass(repr=False, eq=False, kw_only=True)
class TomekLinks(Sampler):
    """Drop rows of the pairs that are each other's nearest row, and differ in class.

    Of rows that are equally near, the earlier counts as the nearest.

    Parameters
    ----------
    sampling_strategy : str, list or callable, default="auto"
        Which classes lose their rows of a pair, as in imbalanced-learn: "auto" or "not minority",
        "majority", "not majority", "all", or a list of classes.
    scale : bool, default=False
        Whether distances are taken on columns divided by their range.
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray of int64
        The positions of the kept rows, ascending.

    References
    ----------
    Tomek, "Two modifications of CNN", IEEE Transactions on Systems, Man, and Cybernetics 6, 1976.

    Examples
    --------
    >>> from fastmcs import TomekLinks
    >>> X, y = [[0.5], [7.0], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> TomekLinks().fit(X, y).sample_indices_.tolist()
    [0, 1, 3, 4, 5]
    """

    scale: bool = False

    _sampling_type = "clean-sampling"

    def _check(self, schema: Schema) -> Declarations:
        check_flag("scale", self.scale)
        if isinstance(self.sampling_strategy, dict):
            raise ValueError(
                "sampling_strategy cannot give totals for TomekLinks: list the classes."
            )
        return super()._check(schema)

    def _resample(
        self, declared: Declarations, seed: Any, counts: dict[Any, int]
    ) -> Passes[Resampling]:
        classes, cleaned = list(counts), chosen_classes(self.sampling_strategy, counts)
        # Every link has a row outside the largest class, so the search starts from those.
        rare = chosen_classes("not majority", counts)
        columns, held, _, _ = yield from survey(declared, sum(counts.values()), rare)
        measured = MeasuredRows(held.table, held.row_numbers, columns, self.scale)
        if not (len(measured.geometry.numeric) or measured.geometry.levels):
            raise ValueError("No column counts in distances, so no row has a nearest one.")
        queries = measured.queries()
        rows = _described(held, (yield from _nearest(queries)), classes)
        if len(reached := np.unique(rows[1, measured.locate(rows[1])[1]])):
            held = yield from fetch(reached)
            nearest = yield from _nearest(queries.replaced(held.table, reached))
            rows = np.hstack([rows, _described(held, nearest, classes)])

        numbers, nearest, codes = rows[:, rows[0].argsort()]
        other = np.minimum(numbers.searchsorted(nearest), len(numbers) - 1)
        linked = (numbers[other] == nearest) & (nearest[other] == numbers) & (codes[other] != codes)
        dropped = linked & np.array([label in cleaned for label in classes])[codes]
        lost = np.bincount(codes[dropped], minlength=len(classes)).tolist()
        after = {label: counts[label] - n for label, n in zip(classes, lost, strict=True)}
        keep = Keep(numbers[dropped], after, dropped=True)
        return Resampling(counts, {label: after[label] for label in cleaned}, keep, columns=columns)
