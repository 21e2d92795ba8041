"""Parents, partners and steps, against the definitions and against imbalanced-learn."""

import imblearn.over_sampling as peer
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastmcs import ADASYN, SMOTE, BorderlineSMOTE, LoRAS, SafeLevelSMOTE
from tests.samplers.shared import PLAIN, blobs, nearest

X, y = blobs((400, 60), n_columns=3)
EVERYONE, RARE = np.arange(len(y)), np.flatnonzero(y)
OWN, OVERALL = nearest(X, RARE, RARE, 5), nearest(X, RARE, EVERYONE, 5)
N = 200_000


def drawn(sampler):
    """The provenance of N rows, which must lie where it says."""
    parent, partner, step = sampler.set_params(random_state=0).fit(X, y).provenance(N)
    assert_array_equal(sampler.sample(N)[0], X[parent] + step[:, None] * (X[partner] - X[parent]))
    return parent, partner, step


def pairs(parents, partners):
    return {(a, b) for a, row in zip(parents, partners, strict=True) for b in np.atleast_1d(row)}


def shares(parent):
    return np.bincount(parent, minlength=len(y))[RARE] / len(parent)


def test_smote():
    parent, partner, step = drawn(SMOTE())
    assert pairs(parent, partner) == pairs(RARE, OWN)
    counts = np.unique(parent * len(y) + partner, return_counts=True)[1]
    assert stats.chisquare(counts).pvalue > 0.001
    assert stats.kstest(step, "uniform").pvalue > 0.001


@pytest.mark.parametrize("kind", ["borderline-1", "borderline-2"])
def test_borderline(kind):
    theirs = peer.BorderlineSMOTE(kind=kind, random_state=0)
    theirs.fit_resample(X, y)
    border = np.isin(RARE, theirs.in_danger_indices[1])
    parent, partner, step = drawn(BorderlineSMOTE(kind=kind))
    assert pairs(parent, partner) == pairs(RARE[border], (OWN if "1" in kind else OVERALL)[border])
    assert stats.kstest(step * (2 - y[partner]), "uniform").pvalue > 0.001


def test_adasyn_weights_are_imbalanced_learns():
    parent, partner, _ = drawn(ADASYN())
    weights = (y[OVERALL] == 0).sum(axis=1)
    assert pairs(parent, partner) == pairs(RARE[weights > 0], OWN[weights > 0])
    assert_allclose(shares(parent), weights / weights.sum(), atol=0.002)

    class StepsOfZero(np.random.RandomState):
        def uniform(self, size):
            return np.zeros(size)

    theirs = peer.ADASYN(sampling_strategy={1: N}, random_state=StepsOfZero(0))
    copies = theirs.fit_resample(X, y)[0][len(X) :, 0]
    assert_allclose(shares(parent), (copies == X[RARE, :1]).mean(axis=1), atol=0.002)


def test_safe_level():
    parent, partner, step = drawn(SafeLevelSMOTE())
    level = np.zeros(len(y))
    level[RARE] = y[OVERALL].sum(axis=1)
    assert pairs(parent, partner) == {(a, b) for a, b in pairs(RARE, OWN) if level[a] or level[b]}
    assert (
        stats.chisquare(np.unique(parent * len(y) + partner, return_counts=True)[1]).pvalue > 1e-3
    )
    with np.errstate(divide="ignore"):
        ratio = level[parent] / level[partner]
    assert set(step[ratio == np.inf]) == {0}
    assert set(step[ratio == 0]) == {1}
    safer, riskier = (ratio >= 1) & (ratio < np.inf), (ratio > 0) & (ratio < 1)
    assert stats.kstest(step[safer] * ratio[safer], "uniform").pvalue > 0.001
    assert stats.kstest((1 - step[riskier]) / ratio[riskier], "uniform").pvalue > 0.001


@pytest.mark.parametrize(("n_affine", "sigma"), [(None, 0.005), (2, 0.0), (9, 0.2)])
def test_loras_draws_as_plain_numpy_does(n_affine, sigma):
    sampler = LoRAS(n_affine=n_affine, sigma=sigma, random_state=0, **PLAIN).fit(X, y)
    ours = sampler.sample(N)[0][sampler.provenance(N).parent == RARE[0]]
    rng, size = np.random.default_rng(0), (20_000, n_affine or 3)
    copies = X[rng.choice(np.r_[RARE[0], OWN[0]], size)]
    copies += rng.normal(size=copies.shape) * sigma * np.ptp(X, axis=0)
    plain = np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(size[1]), size[0]), copies)
    for axis in (*np.eye(3), np.ones(3)):
        assert stats.ks_2samp((ours @ axis).round(9), (plain @ axis).round(9)).pvalue > 0.001
