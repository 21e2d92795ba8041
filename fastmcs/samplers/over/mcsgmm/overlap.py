"""MCS-GMM's overlap rule, for every pair of a class's component and one of the other classes."""

import numpy as np
from scipy.special import ndtr

from fastmcs.samplers.over.mcsgmm.gaussians import Gaussians, Sides
from fastmcs_kernels.draw.overlap import (
    BOUNDARY,
    DEVIATION,
    MEAN,
    NEAR_TAIL,
    Overlap,
    overlap_rules,
)
from fastmcs_kernels.runtime.jit import Array

_CASES = np.array(list("ABCD"))
_CASE_EDGES = np.array([-2.0, 0.0, 2.0])


def apply_overlap_rule(
    sides: Sides, gaussians: Gaussians, drawn: Array, width: int
) -> tuple[Overlap, dict[str, Array]]:
    """The rule for each cell of the class, in the input's units, and each column's findings."""
    n_other_components = len(gaussians.other_means)
    own, other = np.divmod(np.arange(len(gaussians.means) * n_other_components), n_other_components)
    mean, deviation = gaussians.means[own], gaussians.deviations[own]
    other_mean, other_deviation = gaussians.other_means[other], gaussians.other_deviations[other]
    pair = gaussians.component * n_other_components + gaussians.other_component

    # The paper has the class on the right. A negative deviation gives the mirror image.
    pairs = np.empty((len(own), 4, mean.shape[1]))
    pairs[:, MEAN] = mean
    pairs[:, DEVIATION] = np.where(mean >= other_mean, deviation, -deviation)
    pairs[:, BOUNDARY] = boundary = (2 * other_deviation - abs(mean - other_mean)) / deviation
    pairs[:, NEAR_TAIL] = ndtr(-np.maximum(boundary, 0))
    rules = overlap_rules(sides.rows, pairs, pair, n_other_components, drawn[sides.varies], width)
    pairs[:, MEAN : DEVIATION + 1] *= sides.deviation
    pairs[:, MEAN] += sides.mean

    pair_shares = np.bincount(pair, minlength=len(own)) / len(pair)
    in_case = _CASE_EDGES.searchsorted(boundary) == np.arange(4)[:, None, None]
    shares = (in_case * pair_shares[:, None]).sum(axis=1)
    described = np.stack([mean, deviation, other_mean, other_deviation], axis=1) * sides.deviation
    described[:, ::2] += sides.mean
    findings = {
        # Interpolation is case A's rule, and it keeps a constant column as it is.
        "categories": sides.spread(_CASES[shares.argmax(axis=0)], "A"),
        "category_shares": sides.spread(shares, np.nan),
        # Mean and deviation of the class, then of the other classes, for the commonest pair.
        "gaussians": sides.spread(described[pair_shares.argmax()], np.nan),
    }
    return Overlap(rules, sides.spread(pairs), pair), findings
