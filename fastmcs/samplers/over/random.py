"""Random oversampling."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._engine.passes import Passes
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.space import Space
from fastmcs._tables.roles import Declarations, Role
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_number
from fastmcs.density.bandwidth import silverman
from fastmcs.samplers.over.base import Oversampler
from fastmcs_kernels.draw.blend import Blend


@dataclass(repr=False, eq=False, kw_only=True)
class RandomOverSampler(Oversampler):
    """Add copies of a class's rows, drawn with replacement.

    Parameters
    ----------
    shrinkage : float, dict or None, default=None
        If given, each drawn cell of a copy gets Gaussian noise, whose deviation is this times the
        column's own in the class times Silverman's factor for all rows, as in imbalanced-learn. A
        dict gives it for each growing class. The column rules and `bounds` apply only then.
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray of int64
        Without `shrinkage`, the position in the input of each row of the output.

    References
    ----------
    Menardi and Torelli, "Training and assessing classification rules with imbalanced data", Data
    Mining and Knowledge Discovery 28, 2014.

    Examples
    --------
    >>> from fastmcs import RandomOverSampler
    >>> RandomOverSampler().fit_resample([["a"], ["b"], ["c"]], [1, 0, 0])
    ([['a'], ['b'], ['c'], ['a']], [1, 0, 0, 1])
    """

    shrinkage: Any = None

    def _only_picks(self) -> bool:
        return self.shrinkage is None

    def _needs(self, schema: Schema) -> Needs:
        given = self.shrinkage
        for value in (
            given.values() if isinstance(given, Mapping) else [given] * (given is not None)
        ):
            check_number("shrinkage", value)
        return Needs()

    def _resample(
        self, declared: Declarations, seed: Any, counts: dict[Any, int]
    ) -> Passes[Resampling]:
        if self.shrinkage is None:
            roles = np.full_like(declared.roles, Role.PASSTHROUGH.value)
            declared = replace(declared, roles=roles, by_value=False)
        return super()._resample(declared, seed, counts)

    def _design(self, growing: GrowingClass) -> Design:
        shrinkage, n_drawn = self.shrinkage, len(growing.drawn)
        if isinstance(shrinkage, Mapping):
            if growing.label not in shrinkage:
                raise ValueError(f"shrinkage has no value for the growing class {growing.label!r}.")
            shrinkage = shrinkage[growing.label]
        space = Space(growing)
        deviations = (
            shrinkage * silverman(growing.columns.n_rows, n_drawn) * space.rows().std(axis=0)
        )
        return Design(space=space, blend=Blend(np.arange(growing.size)[:, None], deviations, 1))
