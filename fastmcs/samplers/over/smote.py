"""SMOTE."""

from dataclasses import dataclass

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_integer
from fastmcs.samplers.over.base import Oversampler


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTE(Oversampler):
    """Draw rows on the lines between a class's rows and their nearest neighbours in it.

    Parameters
    ----------
    k_neighbors : int, default=5
        How many of a parent's nearest rows of its class can be its partner.
    {shared}

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic minority over-sampling technique",
    Journal of Artificial Intelligence Research 16, 2002.

    Examples
    --------
    >>> from fastmcs import SMOTE
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> SMOTE(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    """

    k_neighbors: int = 5

    def _needs(self, schema: Schema) -> Needs:
        return Needs(own=check_integer("k_neighbors", self.k_neighbors))

    def _design(self, growing: GrowingClass) -> Design:
        return Design(partners=growing.own)
