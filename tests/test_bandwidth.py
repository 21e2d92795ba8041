import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp
from scipy.stats import gaussian_kde
from sklearn.datasets import load_breast_cancer, load_iris

from fastmcs import ParzenDensity
from fastmcs.density import bandwidth as _bandwidth

SEARCHES = ["lscv", "loo-likelihood"]


def data_sets():
    rng = np.random.default_rng(0)
    return {
        "two rows": rng.normal(size=(2, 1)),
        "few rows": rng.normal(size=(7, 2)),
        "one column": rng.normal(size=(300, 1)),
        "blob": rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)),
        "clusters": rng.normal(size=(280, 2)) + 5 * rng.integers(0, 2, (280, 2)),
        "heavy tails": rng.standard_t(2, (200, 3)),
        "ties": rng.poisson(3, (300, 3)).astype(float),
        "many columns": rng.normal(size=(150, 100)),
        "iris": load_iris().data,
        "cancer": load_breast_cancer().data[:200],
    }


DATA = data_sets()


def silverman(m, r):
    return (4 / (m * (r + 2))) ** (1 / (r + 4))


def plain_scores(X, rule, sigmas):
    distinct = np.unique(X, axis=0)
    m, r = distinct.shape
    q = pdist(distinct, "mahalanobis", VI=np.linalg.inv(np.atleast_2d(np.cov(X.T)))) ** 2

    def least_squares(sigma):
        squared = 2 ** (-r / 2) * (m + 2 * np.exp(-q / (4 * sigma**2)).sum())
        left_out = 4 * m / (m - 1) * np.exp(-q / (2 * sigma**2)).sum()
        return (2 * np.pi) ** (-r / 2) * sigma**-r / m**2 * (squared - left_out)

    def likelihood(sigma):
        sums = logsumexp(-squareform(q) / (2 * sigma**2) - np.diag(np.full(m, np.inf)), axis=1)
        return np.log(m - 1) + r / 2 * np.log(2 * np.pi * sigma**2) - sums.mean()

    return np.array([(least_squares if rule == "lscv" else likelihood)(s) for s in sigmas])


@pytest.mark.parametrize("rule", SEARCHES)
@pytest.mark.parametrize("name", DATA)
def test_search_is_within_one_percent_of_the_plain_formula(name, rule):
    X = DATA[name]
    sigmas = np.geomspace(0.25, 1.5, 300) * silverman(*np.unique(X, axis=0).shape)
    fitted = ParzenDensity(rule).fit(X)
    assert fitted.bandwidth_ == pytest.approx(sigmas[plain_scores(X, rule, sigmas).argmin()], 0.01)
    assert_allclose(fitted.bandwidth_grid_[[0, -1]], sigmas[[0, -1]])
    expected = plain_scores(X, rule, fitted.bandwidth_grid_)
    if rule == "lscv":
        assert_allclose(fitted.bandwidth_scores_, expected / abs(expected.min()), 0.03, 0.01)
    else:
        assert_allclose(fitted.bandwidth_scores_, expected, 1e-4)


@pytest.mark.parametrize("rule", SEARCHES)
def test_a_rank_at_which_the_plain_formula_overflows(rule):
    # With fewer rows than columns every squared distance is 2(m - 1), which gives closed forms.
    m, r = 900, 899
    sigmas = np.geomspace(0.25, 1.5, 2000) * silverman(m, r)
    rate = (m - 1) / sigmas**2
    squared = np.logaddexp(0, np.log(m - 1) - rate / 2) - r / 2 * np.log(2)
    terms = np.array([np.log(2 * m) - rate, squared]) - r * np.log(sigmas)
    sizes, signs = logsumexp(terms, axis=0, b=[[-1], [1]], return_sign=True)
    assert (signs > 0).all()
    expected = sigmas[(sizes if rule == "lscv" else rate + r * np.log(sigmas)).argmin()]
    fitted = ParzenDensity(rule).fit(np.random.default_rng(0).normal(size=(m, m + 1)))
    assert fitted.bandwidth_ == pytest.approx(expected, 0.01)
    assert np.isfinite(fitted.bandwidth_scores_).all()


@pytest.mark.parametrize("rule", SEARCHES)
def test_duplicates_units_and_offsets_do_not_move_the_bandwidth(rule):
    X = DATA["blob"].copy()
    X[:, 0] = np.maximum(X[:, 0], 0)
    twins = np.vstack([X, np.where(X == 0, -0.0, X), X])
    expected = ParzenDensity(rule).fit(X).bandwidth_
    for same in (twins, X * [1e-12, 1, 1e12, 3], X + 1e9, np.hstack([X, X + 1, X * 0])):
        assert ParzenDensity(rule).fit(same).bandwidth_ == pytest.approx(expected, 0.01)


@pytest.mark.parametrize("rule", SEARCHES)
def test_a_subset_of_sorted_rows_stands_for_all(rule, monkeypatch):
    X = np.random.default_rng(0).gamma(4, size=(3000, 3))
    X = X[X[:, 0].argsort()]
    whole = ParzenDensity(rule).fit(X)
    monkeypatch.setattr(_bandwidth, "_MOST_ROWS", 2000)
    monkeypatch.setattr(_bandwidth, "_LEAST_SCORED", 1000)
    part = ParzenDensity(rule).fit(X)
    assert not np.array_equal(part.bandwidth_scores_, whole.bandwidth_scores_)
    assert part.bandwidth_ == pytest.approx(whole.bandwidth_, 0.1)
    loss = np.interp(part.bandwidth_, whole.bandwidth_grid_, whole.bandwidth_scores_)
    assert loss == pytest.approx(whole.bandwidth_scores_.min(), abs=2e-3)


@pytest.mark.parametrize("rule", SEARCHES)
def test_same_bits_for_any_threads_and_calls(rule, monkeypatch):
    X = np.random.default_rng(0).normal(size=(1001, 5))
    one = ParzenDensity(rule, n_jobs=1).fit(X)
    two = ParzenDensity(rule, n_jobs=2).fit(X)
    monkeypatch.setattr(_bandwidth, "_CALL_WORK", 2**20)
    for other in (two, ParzenDensity(rule).fit(X)):
        assert other.bandwidth_ == one.bandwidth_
        assert_array_equal(other.bandwidth_scores_, one.bandwidth_scores_)


def test_rule_of_thumb_and_number_need_no_search():
    X = DATA["ties"]
    for given, expected in [("silverman", gaussian_kde(X.T, "silverman").factor), (2, 2.0)]:
        fitted = ParzenDensity(given).fit(X)
        assert fitted.bandwidth_ == pytest.approx(expected)
        assert fitted.bandwidth_grid_.size == fitted.bandwidth_scores_.size == 0


@pytest.mark.parametrize("bandwidth", ["scott", 0, -1.0, np.nan, np.inf, 1e-200, None, True, [1]])
def test_bad_bandwidth_is_named(bandwidth):
    with pytest.raises((TypeError, ValueError), match="bandwidth must"):
        ParzenDensity(bandwidth).fit(DATA["blob"])
