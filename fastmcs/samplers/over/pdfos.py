"""PDFOS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.space import Space
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_flag
from fastmcs.density.bandwidth import check_bandwidth, choose_bandwidth
from fastmcs.density.whitening import triangular, whiten
from fastmcs.samplers.base import Samplers
from fastmcs.samplers.over.base import Oversampler

_SINGLE, _DOUBLE = np.finfo(np.float32), np.finfo(np.float64)


@dataclass(repr=False, eq=False, kw_only=True)
class PDFOS(Oversampler):
    """Draw rows from a Parzen window estimate of the class's density.

    A new row is a uniformly drawn parent plus Gaussian noise with the covariance sigma² S, where
    S is the covariance of the class's m rows. It has no partner, and `scale` has no effect.
    Skewed and heavy-tailed columns take part as their normal scores.

    The report gives each class's `bandwidth` and the `rank` of S, and says when the bandwidth lies
    at an end of the search. Its `to_dict` also holds the searched `bandwidth_grid` and the
    `bandwidth_scores`, as in `ParzenDensity`.

    Parameters
    ----------
    bandwidth : {"lscv", "loo-likelihood", "silverman"} or float, default="lscv"
        Sigma, or how to choose it: see `ParzenDensity`.
    preserve_variance : bool, default=False
        Whether to pull new rows toward the class's mean, so that their covariance is S. Otherwise
        it is ((m - 1) / m + sigma²) S.
    {shared}

    Attributes
    ----------
    bandwidth_ : dict
        Each growing class's sigma; 0 where its new rows are copies.

    References
    ----------
    Gao, Hong, Chen, Harris and Khalaf, "PDFOS: PDF estimation based over-sampling for imbalanced
    two-class problems", Neurocomputing 138, 2014.

    Examples
    --------
    >>> from fastmcs import PDFOS
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> sampler = PDFOS(bandwidth="silverman", random_state=0)
    >>> sampler.fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    >>> round(sampler.bandwidth_[1], 2)
    0.92
    """

    bandwidth: str | float = "lscv"
    preserve_variance: bool = False

    @property
    def bandwidth_(self) -> dict[object, float]:
        """Each growing class's sigma."""
        check_is_fitted(self, "_bandwidths")
        return self._bandwidths

    def _adopt(self, samplers: Samplers, schema: Schema, steps: Sequence[Resampling]) -> None:
        super()._adopt(samplers, schema, steps)
        plans = self._plans().by_class
        self._bandwidths = {c: plan.findings.get("bandwidth", 0.0) for c, plan in plans.items()}

    def _needs(self, schema: Schema) -> Needs:
        check_bandwidth(self.bandwidth)
        check_flag("preserve_variance", self.preserve_variance)
        return Needs()

    def _design(self, growing: GrowingClass) -> Design:
        if not len(growing.drawn) or growing.only_point_masses:
            return Design()
        space = Space(growing)
        rows = space.rows()
        single = growing.columns.schema.limits[1, growing.drawn] == _SINGLE.max
        shape = whiten(rows, np.where(single, float(_SINGLE.eps), _DOUBLE.eps))
        if shape.rank == 0:
            growing.warn_of_copies("no drawn column that varies")
            return Design()

        sigma, grid, scores, end = choose_bandwidth(
            check_bandwidth(self.bandwidth), rows, shape.whitened
        )
        if end:
            growing.fallbacks.append(f"The bandwidth is at the {end} end of the searched range.")
        shrink = 1.0
        if self.preserve_variance:
            shrink = 1 / math.sqrt((growing.size - 1) / growing.size + sigma**2)
        return Design(
            space=space,
            pull=(shape.mean, 1 - shrink) if self.preserve_variance else None,
            factors=shrink * sigma * triangular(shape.factor)[None],
            findings={
                "bandwidth": sigma,
                "rank": shape.rank,
                "bandwidth_grid": grid,
                "bandwidth_scores": scores,
            },
        )
