import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from fastmcs_kernels.mixture import tiles
from fastmcs_kernels.mixture.driver import (
    fit_mixture,
    make_mixture,
    responsibilities,
    score_mixture,
)
from fastmcs_kernels.mixture.kmeans import kmeans
from fastmcs_kernels.runtime.jit import threads
from fastmcs_kernels.runtime.random import make_key

KEY = make_key(0)
both_kinds = pytest.mark.parametrize("diagonal", [False, True])


def blobs(n_rows, n_columns, n_blobs=3, apart=2.0, seed=0):
    rng = np.random.default_rng(seed)
    centres = apart * rng.normal(size=(n_blobs, n_columns))
    labels = np.arange(n_rows) % n_blobs
    return centres[labels] + rng.normal(size=(n_rows, n_columns)), labels


def unit_start(means, diagonal):
    count, n_columns = means.shape
    unit = np.ones(n_columns) if diagonal else np.eye(n_columns)
    return make_mixture(np.full(count, 1 / count), means, np.array([unit] * count))


def log_joint(rows, weights, means, covariances):
    parts = zip(weights, means, covariances, strict=True)
    return np.array([np.log(w) + multivariate_normal(m, c).logpdf(rows) for w, m, c in parts])


def moments(rows, shares, diagonal, ridge):
    means = np.array([np.average(rows, axis=0, weights=share) for share in shares])
    unit = np.eye(rows.shape[1])
    covariances = [np.cov(rows.T, aweights=share, ddof=0) + ridge * unit for share in shares]
    if diagonal:
        covariances = [np.diag(covariance) for covariance in covariances]
    return shares.sum(axis=1) / shares.sum(), means, np.array(covariances)


def fit(rows, start, diagonal, **settings):
    settings = {"ridge": 1e-3, "max_iter": 5, "tol": 0.0, "key": KEY} | settings
    return fit_mixture(rows, start, diagonal=diagonal, **settings)


def assert_same_bits(first, second):
    for ours, theirs in zip(first, second, strict=True):
        assert_array_equal(ours, theirs)


@given(
    n_rows=st.integers(8, 700),
    n_columns=st.integers(1, 40),
    count=st.integers(1, 5),
    diagonal=st.booleans(),
    weighted=st.booleans(),
    dtype=st.sampled_from([np.float64, np.float32]),
)
def test_em_matches_the_textbook(n_rows, n_columns, count, diagonal, weighted, dtype):
    rows = blobs(n_rows, n_columns, apart=0.5)[0].astype(dtype)
    exact = rows.astype(np.float64)
    weights = np.random.default_rng(1).uniform(0.1, 9, n_rows) if weighted else None
    start = unit_start(exact[:count], diagonal)
    expected, bounds = start[:3], []
    for _ in range(2):
        joint = log_joint(exact, *expected)
        density = logsumexp(joint, axis=0)
        bounds.append(np.average(density, weights=weights))
        shares = np.exp(joint - density) * (weights if weighted else 1)
        expected = moments(exact, shares, diagonal, 0.5)

    found = fit(rows, start, diagonal, ridge=0.5, max_iter=2, weights=weights)
    for ours, theirs in zip(found, expected, strict=False):
        assert_allclose(ours, theirs, atol=1e-10)
    assert_allclose(found.bounds, bounds, rtol=1e-11)
    joint = log_joint(exact, *expected)
    density, labels = score_mixture(found, rows)
    assert_allclose(density, logsumexp(joint, axis=0), rtol=1e-10)
    assert_array_equal(labels, joint.argmax(axis=0))
    assert_allclose(
        responsibilities(found, rows), np.exp(joint - density).T, rtol=1e-8, atol=1e-300
    )


@both_kinds
def test_the_start_is_the_moments_of_the_clusters(diagonal):
    rows, _ = blobs(1000, 11)
    weights = np.random.default_rng(1).integers(0, 4, len(rows)).astype(float)
    labels = kmeans(rows, 3, KEY, weights=weights, max_iter=5)[1]
    expected = moments(rows, weights * (labels == np.arange(3)[:, None]), diagonal, 1e-3)
    found = fit(rows, 3, diagonal, max_iter=0, weights=weights)
    for ours, theirs in zip(found, expected, strict=False):
        assert_allclose(ours, theirs, atol=1e-12)


@both_kinds
def test_a_start_far_from_the_rows_loses_no_digits(diagonal):
    rows, _ = blobs(500, 5)
    rows = (rows + 1e9) - 1e9
    found = fit(rows + 1e9, unit_start(np.zeros((1, 5)), diagonal), diagonal, max_iter=1)
    assert_allclose(found.covariances, moments(rows, np.ones((1, 500)), diagonal, 1e-3)[2], 1e-11)


@both_kinds
def test_components_far_apart_keep_their_spread(diagonal):
    rows, labels = blobs(900, 6, apart=1e8)
    found = fit(rows, 3, diagonal)
    order = score_mixture(found, rows[:3])[1]
    expected = moments(rows, 1.0 * (labels == np.arange(3)[:, None]), diagonal, 1e-3)
    assert_allclose(found.covariances[order], expected[2], atol=1e-9)


AWKWARD = {
    "one row": np.ones((1, 4)),
    "identical": np.full((50, 4), 0.1),
    "two distinct": np.tile([[0.0, 1.0], [3.0, 1.0]], (40, 1)),
    "more columns than rows": blobs(6, 50)[0],
    "collinear": blobs(300, 2)[0] @ blobs(2, 30)[0],
    "collinear and huge": 1e12 * blobs(300, 2)[0] @ blobs(2, 30)[0],
    "mixed scales": blobs(300, 5)[0] * [1e-12, 1e-6, 1, 1e6, 1e12],
    "an outlier": np.vstack([np.full(3, 1e15), blobs(200, 3)[0]]),
}


@both_kinds
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_rows_give_a_valid_mixture(name, diagonal):
    found = fit(AWKWARD[name], 3, diagonal)
    assert found.weights.min() > 0
    assert found.weights.sum() == pytest.approx(1)
    assert np.isfinite(score_mixture(found, AWKWARD[name])[0]).all()
    factors = found.covariances if diagonal else np.linalg.cholesky(found.covariances)
    assert np.isfinite(factors).all()


@both_kinds
def test_an_emptied_component_leaves_the_other_alone(diagonal):
    rows, _ = blobs(200, 3)
    found = fit(rows, unit_start(np.array([[0.0] * 3, [1e4] * 3]), diagonal), diagonal)
    assert 0 < found.weights[1] < 1e-15
    assert_allclose(found.covariances[:1], moments(rows, np.ones((1, 200)), diagonal, 1e-3)[2])


@both_kinds
def test_rows_too_far_to_square_still_have_probabilities(diagonal):
    mixture = unit_start(np.eye(2), diagonal)
    assert_allclose(responsibilities(mixture, np.full((1, 2), 1e200)).sum(), 1)


@both_kinds
def test_the_thread_count_changes_no_bit(diagonal):
    rows, _ = blobs(20_011, 13, apart=0.5)
    results = []
    for count in (1, 2):
        with threads(count):
            found = fit(rows, 3, diagonal)
            results.append([*found, *score_mixture(found, rows), *kmeans(rows, 9, KEY)])
    assert_same_bits(*results)


@both_kinds
def test_work_cut_into_many_calls_gives_the_same_result(diagonal, monkeypatch):
    rows, _ = blobs(9001, 13, apart=0.5)

    def results():
        found = fit(rows, 3, diagonal, max_iter=50, tol=1e-3)
        return [*found, *score_mixture(found, rows), *kmeans(rows, 9, KEY)]

    whole = results()
    monkeypatch.setattr(tiles, "_CALL_COST", 2**18)
    for cut, expected in zip(results(), whole, strict=True):
        assert_allclose(cut, expected, atol=1e-10)


@given(
    n_rows=st.integers(1, 600),
    n_columns=st.integers(1, 20),
    count=st.integers(1, 12),
    offset=st.sampled_from([0, 1e9]),
    weighted=st.booleans(),
)
def test_kmeans_ends_at_a_fixed_point(n_rows, n_columns, count, offset, weighted):
    rows = blobs(n_rows, n_columns)[0] + offset
    weights = np.random.default_rng(1).uniform(0.1, 9, n_rows) if weighted else None
    centres, labels = kmeans(rows, count, KEY, weights=weights, max_iter=500, tol=0)
    assert_array_equal(labels, np.square(rows[:, None] - centres).sum(axis=2).argmin(axis=1))
    for label in np.unique(labels):
        own = labels == label
        mean = np.average(rows[own] - offset, axis=0, weights=weights[own] if weighted else None)
        assert_allclose(centres[label] - offset, mean, atol=1e-6 if offset else 1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_start_finds_separate_blobs(seed):
    rows, truth = blobs(3000, 8, n_blobs=20, apart=100)
    centres, labels = kmeans(rows, 20, make_key(seed), max_iter=0)
    assert len(set(zip(labels, truth, strict=True))) == len(set(labels)) == 20
    assert (centres[:, None] == rows).all(axis=2).any(axis=1).all()


def test_spare_centres_repeat_others_and_get_no_rows():
    rows = np.tile([[0.1, 0.7], [0.3, 1e6], [5.0, 5.0]], (99, 1))
    centres, labels = kmeans(rows, 7, KEY)
    assert_array_equal(centres[labels], rows)
    assert set(labels) == {0, 1, 2}
    assert len(np.unique(centres, axis=0)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_rows_of_no_weight_attract_no_centre(seed):
    rows, truth = blobs(900, 3, apart=1e3)
    centres, _ = kmeans(rows, 4, make_key(seed), weights=1.0 * (truth == 1))
    assert np.abs(centres - rows[1]).max() < 10
