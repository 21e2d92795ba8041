"""ADASYN."""

from dataclasses import dataclass

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_integer
from fastmcs.samplers.over.base import Oversampler


@dataclass(repr=False, eq=False, kw_only=True)
class ADASYN(Oversampler):
    """SMOTE that favours the rows with many neighbours of other classes.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many nearest rows decide a parent's weight, and how many of its class can be its
        partner.
    {shared}

    References
    ----------
    He, Bai, Garcia and Li, "ADASYN: Adaptive synthetic sampling approach for imbalanced
    learning", International Joint Conference on Neural Networks, 2008.

    Examples
    --------
    >>> from fastmcs import ADASYN
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> ADASYN(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    """

    n_neighbors: int = 5

    def _needs(self, schema: Schema) -> Needs:
        k = check_integer("n_neighbors", self.n_neighbors)
        return Needs(own=k, nearest=k)

    def _design(self, growing: GrowingClass) -> Design:
        n_others = growing.other_class.sum(axis=1)
        return Design(
            weights=growing.weights_or_uniform(n_others, "has a neighbour of another class"),
            partners=growing.own,
            findings={"rows_with_foreign_neighbors": (n_others > 0).sum()},
        )
