"""MCS-GMM's overlap rule, for every pair of a class's component and a rival's."""

import numpy as np
from scipy.special import ndtr

from fastmcs.samplers._gaussians import Gaussians, Sides
from fastmcs_kernels.jit import Array
from fastmcs_kernels.overlap import BOUNDARY, DEVIATION, MEAN, NEAR_TAIL, Overlap, overlap_rules

_CATEGORIES = np.array(list("ABCD"))
_CATEGORY_EDGES = np.array([-2.0, 0.0, 2.0])


def apply_overlap_rule(
    sides: Sides, gaussians: Gaussians, drawn: Array, width: int
) -> tuple[Overlap, dict[str, Array]]:
    """The rule for each cell of the class, in the input's units, and each column's findings."""
    n_rivals = len(gaussians.rival_means)
    own, rival = np.divmod(np.arange(len(gaussians.means) * n_rivals), n_rivals)
    mean, deviation = gaussians.means[own], gaussians.deviations[own]
    rival_mean, rival_deviation = gaussians.rival_means[rival], gaussians.rival_deviations[rival]
    pair = gaussians.component * n_rivals + gaussians.rival

    # The paper has the class on the right. A negative deviation gives the mirror image.
    pairs = np.empty((len(own), 4, mean.shape[1]))
    pairs[:, MEAN] = mean
    pairs[:, DEVIATION] = np.where(mean >= rival_mean, deviation, -deviation)
    pairs[:, BOUNDARY] = boundary = (2 * rival_deviation - abs(mean - rival_mean)) / deviation
    pairs[:, NEAR_TAIL] = ndtr(-np.maximum(boundary, 0))
    rules = overlap_rules(sides.rows, pairs, pair, n_rivals, drawn[sides.varies], width)
    pairs[:, MEAN : DEVIATION + 1] *= sides.deviation
    pairs[:, MEAN] += sides.mean

    pair_shares = np.bincount(pair, minlength=len(own)) / len(pair)
    in_category = _CATEGORY_EDGES.searchsorted(boundary) == np.arange(4)[:, None, None]
    shares = (in_category * pair_shares[:, None]).sum(axis=1)
    described = np.stack([mean, deviation, rival_mean, rival_deviation], axis=1) * sides.deviation
    described[:, ::2] += sides.mean
    findings = {
        # Interpolation is category A's rule, and it keeps a constant column as it is.
        "categories": sides.spread(_CATEGORIES[shares.argmax(axis=0)], "A"),
        "category_shares": sides.spread(shares, np.nan),
        # Mean and deviation of the class, then of its rival, for the commonest pair.
        "gaussians": sides.spread(described[pair_shares.argmax()], np.nan),
    }
    return Overlap(rules, sides.spread(pairs), pair), findings
