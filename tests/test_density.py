import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import gaussian_kde, kstest, multivariate_normal, norm
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmcs import ParzenDensity


def correlated(n_rows, n_columns, seed=0):
    mixing = np.eye(n_columns) + np.random.default_rng(99).normal(size=(n_columns, n_columns)) / 20
    return np.random.default_rng(seed).gamma(3, size=(n_rows, n_columns)) @ mixing


@parametrize_with_checks([ParzenDensity(), ParzenDensity("loo-likelihood")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("bandwidth", ["lscv", 1e-4, 30.0])
@pytest.mark.parametrize("shape", [(2, 1), (52, 8), (700, 2), (300, 70)])
def test_density_matches_scipy_near_and_far(shape, bandwidth):
    X, near = correlated(*shape), correlated(37, shape[1], seed=1)
    queries = np.vstack([near, X[:9], near * 1e3, near * -1e100])
    fitted = ParzenDensity(bandwidth).fit(X)
    scores = fitted.score_samples(queries)
    assert np.isfinite(scores).all()
    assert_allclose(scores, gaussian_kde(X.T, fitted.bandwidth_).logpdf(queries.T), 1e-10, 1e-10)
    assert fitted.score(near) == pytest.approx(scores[:37].sum())


def test_a_query_past_float64_has_no_density():
    fitted = ParzenDensity().fit(correlated(40, 3) * 1e-12)
    assert_array_equal(fitted.score_samples([[1e160, 0, 0], [1e307, -1e307, 0]]), -np.inf)


def test_units_and_offsets_change_only_the_volume():
    X, queries = (np.round(correlated(200, 4, seed) * 1024) / 1024 for seed in (0, 1))
    expected = ParzenDensity(0.4).fit(X).score_samples(queries)
    assert_allclose(ParzenDensity(0.4).fit(X + 1e12).score_samples(queries + 1e12), expected, 1e-9)
    units = np.array([1e-12, 1e12, 1e-9, 1.0])
    scores = ParzenDensity(0.4).fit(X * units).score_samples(queries * units)
    assert_allclose(scores + np.log(units).sum(), expected, 1e-9)


@pytest.mark.parametrize(("n_rows", "rank", "n_columns"), [(40, 2, 5), (6, 5, 30)])
def test_density_lives_in_the_rows_subspace(n_rows, rank, n_columns):
    embedding = np.random.default_rng(0).normal(size=(rank, n_columns))
    embedding[:, 1] = 0
    X, queries = (correlated(n_rows, rank, seed) @ embedding for seed in (0, 1))
    fitted = ParzenDensity(0.7).fit(X)
    kernel = multivariate_normal(cov=0.49 * np.cov(X.T), allow_singular=True)
    expected = logsumexp([kernel.logpdf(queries - row) for row in X], axis=0) - np.log(n_rows)
    assert fitted.rank_ == rank
    assert_allclose(fitted.score_samples(queries), expected, 1e-8)
    assert_allclose(fitted.score_samples(queries.astype(np.float32)), expected, 1e-3)
    assert np.isfinite(fitted.score_samples(queries * 1e9)).all()
    for column in (0, 1):
        assert_array_equal(fitted.score_samples(X + 0.01 * np.eye(n_columns)[column]), -np.inf)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_fitted_rows_always_have_a_density(dtype):
    collinear = correlated(500, 2) @ np.random.default_rng(0).normal(size=(2, 4)) + 1000
    for X, rank in [(collinear, 2), (load_digits().data, 61)]:
        fitted = ParzenDensity().fit(X.astype(dtype))
        assert fitted.rank_ == rank
        assert np.isfinite(fitted.score_samples(X.astype(dtype))).all()


def test_same_bits_for_any_threads_and_layout():
    X, queries = correlated(600, 5), correlated(20_001, 5, seed=1)
    expected = ParzenDensity(n_jobs=1).fit(X).score_samples(queries)
    fitted = ParzenDensity(n_jobs=2).fit(np.asfortranarray(X))
    assert_array_equal(fitted.score_samples(np.asfortranarray(queries)), expected)
    assert_allclose(fitted.score_samples(queries[-3:]), expected[-3:], 1e-13)


def test_samples_follow_the_density():
    X = correlated(30, 1)
    fitted = ParzenDensity().fit(X)
    width = fitted.bandwidth_ * X.std(ddof=1)
    drawn = fitted.sample(50_000, random_state=0)[:, 0]
    assert kstest(drawn, lambda x: norm.cdf(x, X, width).mean(axis=0)).pvalue > 0.001


def test_samples_have_the_widened_covariance_and_stay_in_the_subspace():
    X = correlated(20, 3) @ np.random.default_rng(0).normal(size=(3, 11))
    fitted = ParzenDensity(0.6).fit(X)
    drawn, covariance = fitted.sample(100_000, random_state=0), np.cov(X.T)
    assert_allclose(np.cov(drawn.T), (19 / 20 + 0.36) * covariance, atol=0.02 * covariance.max())
    assert np.isfinite(fitted.score_samples(drawn)).all()


def test_a_seed_fixes_the_samples():
    X = correlated(20, 3)
    expected = ParzenDensity(n_jobs=1).fit(X).sample(1000, random_state=1)
    fitted = ParzenDensity(n_jobs=2).fit(X)
    X[:] = 0
    for count in (0, 1, 777):
        assert_array_equal(fitted.sample(count, random_state=1), expected[:count])
    assert not np.isin(fitted.sample(9, random_state=2), expected).any()
    with pytest.raises(ValueError, match="n_samples"):
        fitted.sample(-1)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((5, 2)), "All rows of X are the same"),
        (np.ones((1, 2)), "1 sample"),
        ([[0, 1], [np.inf, 2]], "infinity"),
        (np.broadcast_to(1.0, (2001, 2001)), "2,001 columns"),
        (np.broadcast_to(1.0, (3, 20_001)), "20,001 columns"),
    ],
)
def test_bad_rows_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        ParzenDensity().fit(X)
