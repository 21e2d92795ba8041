"""MCS-GMM."""

from dataclasses import dataclass

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass, Needs
from fastmcs._engine.space import Space
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import check_choice, check_integer, check_number
from fastmcs.samplers.over.base import Oversampler
from fastmcs.samplers.over.mcsgmm.gaussians import fit_per_side, fit_unlabelled, standardise
from fastmcs.samplers.over.mcsgmm.makeup import keep_makeup
from fastmcs.samplers.over.mcsgmm.overlap import apply_overlap_rule
from fastmcs_kernels.draw.overlap import BORDER, INTERPOLATE, distance_ratios
from fastmcs_kernels.runtime.jit import Array

MAX_PAPER_COLUMNS = 2_000
_SUPPORT_POWER = 0.6


def _partners(own: Array, two_hops: bool) -> Array:
    """Each row's neighbours, then with `two_hops` the farthest two of each of theirs.

    That reaches as far as a longer search would, at no cost, and never leaves a closed cluster.
    """
    if not two_hops:
        return own.copy()
    partners = np.empty((len(own), 1 + min(own.shape[1], 2), own.shape[1]), np.int32)
    partners[:, 0] = own
    for hop in range(1, partners.shape[1]):
        far = own[:, -hop][own]
        partners[:, hop] = np.where(far == np.arange(len(own))[:, None], partners[:, 0], far)
    return partners.reshape(len(own), -1)


@dataclass(repr=False, eq=False, kw_only=True)
class MCSGMM(Oversampler):
    """Monte Carlo oversampling under Gaussian mixtures.

    Gaussians of the class and of the others show where they overlap in each column. A new cell
    is drawn away from that overlap, or interpolated where there is no such place. Parents are
    weighted by the class's density and by how close other classes come.

    Parameters
    ----------
    variant : {"robust", "paper"}, default="robust"
        "robust" fits a mixture to each side, tempers the density, favours parents that have their
        own class nearby while keeping the class's make-up, draws skewed columns in normal scores,
        and never interpolates toward another class.
        "paper" is the method as published.
    k_neighbors : int, default=5
        How many nearest rows decide a parent's weight, and how many of its class can be its
        partner. The robust variant also takes two neighbours of each of those.
    n_components : int, default=3
        The most components in each of the robust variant's mixtures.
    smoothing : float, default=0.4
        The robust variant's noise on interpolated cells, in deviations of the parent's component.
    {shared}

    References
    ----------
    Chen, Hou and Lei, "A new Monte Carlo sampling method based on Gaussian Mixture Model for
    imbalanced data classification", Mathematical Biosciences and Engineering 20(10), 2023.

    Examples
    --------
    >>> from fastmcs import MCSGMM
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> sampler = MCSGMM(random_state=0)
    >>> sampler.fit_resample(X, y)[1]
    [1, 1, 0, 0, 0, 0, 1, 1]
    >>> sampler.report_.to_dict()["classes"][1]["categories"]
    {0: 'A'}
    """

    variant: str = "robust"
    k_neighbors: int = 5
    n_components: int = 3
    smoothing: float = 0.4
    scale: bool = True

    def _needs(self, schema: Schema) -> Needs:
        check_choice("variant", self.variant, ("robust", "paper"))
        check_integer("n_components", self.n_components)
        check_number("smoothing", self.smoothing)
        k, n_numeric = check_integer("k_neighbors", self.k_neighbors), max(len(schema.numeric), 1)
        if self.variant == "robust":
            # A few diagonal Gaussians are known well from far fewer rows than a full covariance.
            return Needs(own=k, nearest=k, sample=min(4_096, max(2**19 // n_numeric, 256)))
        if n_numeric > MAX_PAPER_COLUMNS:
            raise ValueError(
                f"X has {n_numeric:,} numeric columns, and variant='paper' takes at most "
                f"{MAX_PAPER_COLUMNS:,}, since it fits full covariances to all rows."
            )
        sample = min(50_000, max(2**21 // n_numeric, 2 * n_numeric))
        return Needs(own=k, nearest=k, partners=2, sample=sample)

    def _design(self, growing: GrowingClass) -> Design:
        ratios = np.empty(growing.size)
        distance_ratios(growing.nearest_squared, growing.other_class, ratios)
        robust = self.variant == "robust"
        if robust:
            # The ratio alone is highest for a stray row deep inside another class.
            ratios *= ((~growing.other_class).sum(axis=1) + 0.5) ** _SUPPORT_POWER
        space = Space(growing, as_published=not robust)
        if not space.varies.any():
            weights = keep_makeup(growing, ratios) if robust else ratios
            return Design(weights=weights, partners=_partners(growing.own, robust))

        # 1. Gaussians for the class and for the other classes.
        sides = standardise(growing, space)
        if robust:
            gaussians = fit_per_side(sides, int(self.n_components), growing.key)
        else:
            gaussians = fit_unlabelled(sides, growing.n_others)

        # 2. Each cell's place in the overlap.
        overlap, column_findings = apply_overlap_rule(
            sides, gaussians, growing.drawn, space.free.shape[1]
        )

        # 3. The parents' weights (eq. 31).
        log_density = gaussians.log_density
        if robust:
            tempered = (log_density - np.median(log_density)) * min(0.5, 1 / sides.rows.shape[1])
            weights = keep_makeup(growing, np.exp(np.minimum(tempered, np.log(2))) * ratios)
        else:
            weights = np.exp(log_density - log_density.max()) * ratios
        design = Design(
            space=space,
            weights=weights,
            overlap=overlap,
            findings=gaussians.findings,
            column_findings=column_findings,
        )

        # 4. Partners, for the cells that are interpolated and not drawn.
        interpolates = (overlap.rules == INTERPOLATE)[:, growing.drawn[sides.varies]].any(axis=1)
        on_border = (overlap.rules == BORDER).any(axis=1)
        if robust:
            interpolates |= on_border
            design.factors = sides.in_units(self.smoothing * gaussians.factors)
            design.component = gaussians.component
        else:
            second = growing.other_class[:, 0] & ~growing.other_class[:, :2].all(axis=1)
            nearest = growing.nearest[np.arange(growing.size), second.astype(int)]
            design.border = np.where(on_border, nearest, -1)
        del sides
        design.partners = _partners(growing.own, robust)
        design.partners[~interpolates] = -1
        return design
