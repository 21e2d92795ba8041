"""LoRAS."""

from dataclasses import dataclass

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._engine.space import Space
from fastmcs._tables.schema import MAX_COLUMNS, Schema
from fastmcs._utils.parameters import check_integer, check_number
from fastmcs.samplers.over.base import Oversampler
from fastmcs_kernels.draw.blend import Blend


@dataclass(repr=False, eq=False, kw_only=True)
class LoRAS(Oversampler):
    """Draw random averages of noisy copies of the rows around a parent.

    A new row has no single partner, so `provenance` gives -1.

    Parameters
    ----------
    k_neighbors : int, default=5
        A parent's neighbourhood is itself and this many nearest rows of its class.
    n_affine : int or None, default=None
        How many copies a row combines. `None` is one per drawn column, and at least two.
    sigma : float, default=0.005
        The deviation of a copy's noise, as a share of the column's range. So that outliers do
        not widen it, a range counts for at most 20 times the class's own.
    {shared}

    References
    ----------
    Bej, Davtyan, Wolfien, Nassar and Wolkenhauer, "LoRAS: An oversampling approach for
    imbalanced datasets", Machine Learning 110, 2021.

    Examples
    --------
    >>> from fastmcs import LoRAS
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> LoRAS(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    """

    k_neighbors: int = 5
    n_affine: int | None = None
    sigma: float = 0.005

    def _needs(self, schema: Schema) -> Needs:
        if self.n_affine is not None and check_integer("n_affine", self.n_affine) > MAX_COLUMNS:
            raise ValueError(f"n_affine must be at most {MAX_COLUMNS:,}, got {self.n_affine}.")
        check_number("sigma", self.sigma)
        return Needs(own=check_integer("k_neighbors", self.k_neighbors))

    def _design(self, growing: GrowingClass) -> Design:
        neighborhoods = np.column_stack([np.arange(growing.size), growing.own])
        n_copies = int(self.n_affine or max(len(growing.drawn), 2))
        space = Space(growing)
        return Design(
            space=space,
            blend=Blend(neighborhoods, self.sigma * space.ranges(), n_copies),
            findings={"n_affine": n_copies},
        )
