"""Borderline-SMOTE."""

from dataclasses import dataclass

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_choice, check_integer
from fastmcs.samplers.over.base import Oversampler


@dataclass(repr=False, eq=False, kw_only=True)
class BorderlineSMOTE(Oversampler):
    """SMOTE from the border: rows with half or more of their neighbours, not all, in other classes.

    Parameters
    ----------
    k_neighbors : int, default=5
        How many of a parent's nearest rows can be its partner.
    m_neighbors : int, default=10
        How many nearest rows decide whether a row is on the border.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        The first takes partners in the class. The second takes them among all rows, and goes
        less than half way toward a row of another class.
    {shared}

    References
    ----------
    Han, Wang and Mao, "Borderline-SMOTE: A new over-sampling method in imbalanced data sets
    learning", International Conference on Intelligent Computing, 2005.

    Examples
    --------
    >>> from fastmcs import BorderlineSMOTE
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> BorderlineSMOTE(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    """

    k_neighbors: int = 5
    m_neighbors: int = 10
    kind: str = "borderline-1"

    def _needs(self, schema: Schema) -> Needs:
        k = check_integer("k_neighbors", self.k_neighbors)
        m = check_integer("m_neighbors", self.m_neighbors)
        check_choice("kind", self.kind, ("borderline-1", "borderline-2"))
        if self.kind == "borderline-1":
            return Needs(own=k, nearest=m)
        return Needs(nearest=max(k, m), partners=k)

    def _design(self, growing: GrowingClass) -> Design:
        other_class = growing.other_class
        other_share = other_class[:, : self.m_neighbors].mean(axis=1)
        border = (other_share >= 0.5) & (other_share < 1)
        design = Design(
            weights=growing.weights_or_uniform(border, "is on the border"),
            partners=growing.own,
            findings={"border_rows": border.sum()},
        )
        if self.kind == "borderline-2":
            design.partners = growing.nearest[:, : self.k_neighbors]
            design.steps = np.where(other_class[:, : self.k_neighbors, None], (0, 0.5), (0, 1.0))
        return design
