"""Safe-Level-SMOTE."""

from dataclasses import dataclass

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_integer
from fastmcs.samplers.over.base import Oversampler


@dataclass(repr=False, eq=False, kw_only=True)
class SafeLevelSMOTE(Oversampler):
    """SMOTE that puts each new row nearer to the safer of its parent and partner.

    A row's safe level is the number of its nearest rows that are of its class.

    Parameters
    ----------
    k_neighbors : int, default=5
        How many nearest rows decide a level, and how many of the class can be a partner.
    {shared}

    References
    ----------
    Bunkhumpornpat, Sinapiromsaran and Lursinsap, "Safe-Level-SMOTE", Pacific-Asia Conference on
    Knowledge Discovery and Data Mining, 2009.

    Examples
    --------
    >>> from fastmcs import SafeLevelSMOTE
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> SafeLevelSMOTE(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    """

    k_neighbors: int = 5

    def _needs(self, schema: Schema) -> Needs:
        k = check_integer("k_neighbors", self.k_neighbors)
        return Needs(own=k, nearest=k)

    def _design(self, growing: GrowingClass) -> Design:
        levels = (~growing.other_class).sum(axis=1)
        findings = {"unsafe_rows": (levels == 0).sum()}
        if not levels.any():
            growing.fallbacks.append("No row has a neighbour of its class: used plain SMOTE.")
            return Design(partners=growing.own, findings=findings)
        # A pair with both levels at 0 is never drawn, so those partners go last.
        barred = levels[:, None] + levels[growing.own] == 0
        partners = np.take_along_axis(growing.own, barred.argsort(axis=1, kind="stable"), axis=1)
        n_partners = (~barred).sum(axis=1)
        ours, theirs = levels[:, None], levels[partners]
        higher = np.maximum(np.maximum(ours, theirs), 1)
        steps = np.stack([(higher - ours) / higher, theirs / higher], axis=-1)
        return Design(
            weights=n_partners,
            partners=partners,
            n_partners=n_partners,
            steps=steps,
            findings=findings,
        )
