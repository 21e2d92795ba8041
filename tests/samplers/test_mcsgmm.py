"""MCS-GMM against a plain reading of its rules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.mixture import GaussianMixture

from fastmcs import MCSGMM
from tests.samplers.shared import PLAIN, blobs, nearest

N = 100_000


def two_normals(other_mean, other_deviation, sign):
    """One column: the class is standard normal, by its quantiles, and the rest is as given."""
    own, rest = (stats.norm.ppf((np.arange(n) + 0.5) / n) for n in (200, 1_000))
    X = np.r_[own, other_mean + other_deviation * rest][:, None]
    return 7 + sign * 3 * X, np.repeat([1, 0], [200, 1_000])


def case(z, boundary, crowded):
    """The row of the rule for a parent's score, with the interval of u if there is one."""
    cdf = stats.norm.cdf
    if boundary <= -2:
        return "A", None
    if boundary > 2:
        return "D", None
    if boundary > 0:
        return ("C1", None) if z <= boundary else ("C2", (cdf(boundary), cdf(z)))
    if z <= boundary:
        return ("crowded B1", None) if crowded else ("B1", (0.5, cdf(-z)))
    return ("B2", (cdf(z), 0.5)) if z <= 0 else ("B3", (0.5, cdf(z)))


@pytest.mark.parametrize("sign", [1, -1], ids=["right", "mirrored"])
@pytest.mark.parametrize(
    ("variant", "other", "expected"),
    [
        *((variant, (-6, 1), {"A"}) for variant in ("robust", "paper")),
        *((variant, (-3.3, 1), {"B1", "B2", "B3"}) for variant in ("robust", "paper")),
        *((variant, (-4.3, 2), {"crowded B1", "B2", "B3"}) for variant in ("robust", "paper")),
        *((variant, (-3, 2), {"C1", "C2"}) for variant in ("robust", "paper")),
        *((variant, (-2, 4), {"D"}) for variant in ("robust", "paper")),
    ],
)
def test_each_row_of_the_overlap_rule(variant, other, expected, sign):
    X, y = two_normals(*other, sign)
    sampler = MCSGMM(variant=variant, n_components=1, smoothing=0, random_state=0, **PLAIN)
    new, (parent, partner, step) = sampler.fit(X, y).sample(N)[0][:, 0], sampler.provenance(N)
    found = sampler.report_.to_dict()["classes"][1]
    mean, deviation, other_mean, other_deviation = found["gaussians"][0]
    if variant == "robust":
        fitted = [7, 3, 7 + sign * 3 * other[0], 3 * other[1]]
        assert_allclose(found["gaussians"][0], fitted, rtol=0.01)
    x = X[:, 0]
    z = sign * (x[:200] - mean) / deviation
    boundary = (sign * (other_mean - mean) + 2 * other_deviation) / deviation
    cases = [case(score, boundary, (z <= boundary).mean() > 0.2) for score in z]
    assert {name for name, _ in cases} == expected
    assert {found["categories"][0]} == {name.split()[-1][0] for name in expected}

    for name in expected:
        rows = np.array([found_name == name for found_name, _ in cases])[parent]
        if cases[parent[rows][0]][1]:
            low, high = np.array([cases[row][1] for row in parent[rows]]).T
            share = (stats.norm.cdf(sign * (new[rows] - mean) / deviation) - low) / (high - low)
            assert (partner[rows] == -1).all()
        else:
            share, ours, theirs = step[rows], parent[rows], partner[rows]
            assert_array_equal(new[rows], x[ours] + share * (x[theirs] - x[ours]))
            if variant == "paper" and name != "A":
                two = nearest(X, range(200), np.arange(len(y)), 2)
                assert_array_equal(theirs, two[np.arange(200), y[two].argmax(axis=1)][ours])
            else:
                assert (y[theirs] == 1).all()
                assert abs(theirs - ours).max() <= (10 if variant == "robust" else 5)
        assert -1e-9 < share.min() < share.max() < 1 + 1e-9
        assert stats.kstest(share, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("variant", ["robust", "paper"])
@pytest.mark.parametrize("n_columns", [1, 5])
def test_parent_weights(variant, n_columns):
    X, y = blobs((300, 50), n_columns=n_columns, gap=1.2)
    rare = np.flatnonzero(y)
    sampler = MCSGMM(variant=variant, n_components=1, random_state=0).fit(X, y)

    points = X / np.ptp(X, axis=0)
    ratios = []
    for row, near in zip(rare, nearest(points, rare, np.arange(len(y)), 5), strict=True):
        distances = np.linalg.norm(points[near] - points[row], axis=1)
        own, rest = (distances[y[near] == side] for side in (1, 0))
        ratios.append(np.divide(*(d.mean() if len(d) else distances[-1] for d in (own, rest))))
    Z = (X - X[rare].mean(axis=0)) / X[rare].std(axis=0)
    means = [Z[y == side].mean(axis=0) for side in (1, 0)]
    covariances = [np.cov(Z[y == side].T, bias=True) + 1e-3 * np.eye(n_columns) for side in (1, 0)]
    if variant == "paper":
        start = {"means_init": means, "precisions_init": np.linalg.inv(covariances)}
        both = GaussianMixture(2, reg_covar=1e-3, weights_init=[0.5, 0.5], **start).fit(Z)
        means, covariances = both.means_, both.covariances_
    density = stats.multivariate_normal(means[0], covariances[0]).pdf(Z[rare])
    if variant == "robust":
        density **= min(0.5, 1 / n_columns)
        density = np.minimum(density / np.median(density), 2)
        density *= (y[nearest(points, rare, np.arange(len(y)), 5)].sum(axis=1) + 0.5) ** 0.6
    weights = density * np.clip(ratios, 0.1, 10)
    if variant == "robust":
        weights = weights.clip(np.median(weights) / 2, np.median(weights) * 2)
    counts = np.bincount(sampler.provenance(10 * N).parent, minlength=len(y))[rare]
    assert stats.chisquare(counts, 10 * N * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("n_columns", [3, 40], ids=["tall", "wide"])
def test_smoothing_has_the_components_covariance(n_columns):
    X, y = blobs((300, 20), n_columns=n_columns, gap=0)
    X = X.cumsum(axis=1) + 1_000 * y[:, None]
    smooth, plain = (
        MCSGMM(smoothing=smoothing, random_state=0, **PLAIN).fit(X, y).sample(N)[0]
        for smoothing in (0.3, 0)
    )
    deviations = X[y == 1].std(axis=0)
    expected = 0.09 * np.corrcoef(X[y == 1].T)
    assert_allclose(np.cov(((smooth - plain) / deviations).T), expected, atol=0.002)


def test_each_cluster_gets_its_own_gaussians():
    X, y = blobs((600, 120), n_columns=2, gap=0)
    X[y == 1] += np.where(np.arange(120) % 2, 30, -30)[:, None]
    sampler = MCSGMM(random_state=0).fit(X, y)
    assert (abs(sampler.sample()[0]) > 24).all()
    assert sampler.report_.to_dict()["classes"][1]["categories"] == {0: "A", 1: "A"}


def test_partners_are_within_two_hops_and_never_the_parent():
    X, y = blobs((300, 50), n_columns=3, gap=0)
    rare = np.flatnonzero(y)
    own = dict(zip(rare, nearest(X / np.ptp(X, axis=0), rare, rare, 5), strict=True))
    reach = {row: {*near, *(far for n in near for far in own[n][-2:])} for row, near in own.items()}
    parent, partner, _ = MCSGMM(random_state=0).fit(X, y).provenance(N)
    for row in parent[partner >= 0][:20]:
        assert set(partner[parent == row]) == reach[row] - {row}


def test_a_far_outlier_gives_finite_cells():
    X, y = blobs((9_000, 3_000), n_columns=1, gap=0)
    X[y == 1] += 1
    X[np.flatnonzero(y)[0]] = 1e6
    new = MCSGMM(n_components=1, random_state=0, **PLAIN).fit(X, y).sample(N)[0]
    assert np.isfinite(new).all()
