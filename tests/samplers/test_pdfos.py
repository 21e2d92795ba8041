import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest
from sklearn.exceptions import NotFittedError

from fastmcs import PDFOS, ParzenDensity

PLAIN = {"bounds": None, "categorical_features": None, "random_state": 0}


def correlated(n_rows, rank, n_columns=None):
    rng = np.random.default_rng(0)
    return rng.gamma(3, size=(n_rows, rank)) @ rng.normal(size=(rank, n_columns or rank))


def task(rows):
    """`rows` as the class 1, ahead of twice as many others."""
    others = np.random.default_rng(1).normal(size=(2 * len(rows), rows.shape[1]))
    return np.vstack([rows, others.astype(rows.dtype)]), np.repeat([1, 0], [len(rows), len(others)])


def findings(sampler):
    return sampler.report_.to_dict()["classes"][1]


@pytest.mark.parametrize("preserve", [False, True])
@pytest.mark.parametrize("bandwidth", ["lscv", "loo-likelihood", "silverman", 0.05, 3])
def test_mean_and_covariance_of_draws(bandwidth, preserve):
    rows = correlated(12, 3)
    sampler = PDFOS(bandwidth=bandwidth, preserve_variance=preserve, **PLAIN).fit(*task(rows))
    sigma = sampler.bandwidth_[1]
    assert sigma == ParzenDensity(bandwidth).fit(rows).bandwidth_
    growth = 1 if preserve else 11 / 12 + sigma**2
    root = np.linalg.cholesky(growth * np.cov(rows.T))
    white = np.linalg.solve(root, (sampler.sample(200_000)[0] - rows.mean(axis=0)).T)
    assert_allclose(white.mean(axis=1), 0, atol=0.01)
    assert_allclose(np.cov(white), np.eye(3), atol=0.015)


@pytest.mark.parametrize("preserve", [False, True])
def test_a_row_is_a_uniform_parent_plus_gaussian_noise(preserve):
    rows = correlated(25, 11)
    sampler = PDFOS(bandwidth=0.8, preserve_variance=preserve, **PLAIN).fit(*task(rows))
    drawn, (parent, partner, step) = sampler.sample(50_000)[0], sampler.provenance(50_000)
    if preserve:
        drawn = rows.mean(axis=0) + (drawn - rows.mean(axis=0)) * np.sqrt(24 / 25 + 0.64)
    noise = np.linalg.solve(np.linalg.cholesky(0.64 * np.cov(rows.T)), (drawn - rows[parent]).T)
    assert kstest((noise**2).sum(axis=0), "chi2", [11]).pvalue > 0.001
    assert_allclose(np.bincount(parent), np.full(25, 2000), rtol=0.1)
    assert (partner == -1).all() and not step.any()


@pytest.mark.parametrize("preserve", [False, True])
@pytest.mark.parametrize(("n_rows", "rank", "n_columns"), [(60, 2, 6), (8, 7, 500)])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_draws_stay_in_the_subspace(n_rows, rank, n_columns, offset, preserve):
    rows = correlated(n_rows, rank, n_columns)
    rows[:, 0] = 0.25
    sampler = PDFOS(preserve_variance=preserve, **PLAIN).fit(*task(rows + offset))
    drawn = sampler.sample(300)[0] - offset
    assert findings(sampler)["rank"] == rank
    assert_array_equal(drawn[:, 0], 0.25)
    basis = np.linalg.svd(rows - rows[0], full_matrices=False)[2][:rank]
    assert_allclose(
        (drawn - rows[0]) @ basis.T @ basis, drawn - rows[0], atol=1e-11 + offset / 1e13
    )


def test_rounding_to_float32_adds_no_rank():
    X, y = task((correlated(200, 2, 5) + 100).astype(np.float32))
    sampler = PDFOS(**PLAIN)
    assert sampler.fit_resample(X, y)[0].dtype == np.float32
    assert findings(sampler)["rank"] == 2


def test_units_only_rescale_the_draws():
    X, y = task(correlated(80, 4))
    units = np.array([1e-12, 1e12, 1.0, 1e-3])
    expected = PDFOS(**PLAIN).fit_resample(X, y)[0]
    assert_allclose(PDFOS(**PLAIN).fit_resample(X * units, y)[0] / units, expected, atol=1e-8)


@pytest.mark.parametrize("bandwidth", ["lscv", "loo-likelihood"])
def test_same_bits_for_any_threads_and_batches(bandwidth):
    X, y = task(correlated(700, 9))
    one, two = (
        PDFOS(bandwidth=bandwidth, preserve_variance=True, random_state=3, n_jobs=n) for n in (1, 2)
    )
    expected = one.fit_resample(X, y)[0]
    assert_array_equal(two.fit_resample(X, y)[0], expected)
    assert_array_equal(np.vstack([rows for rows, _ in two.iter_samples(99)]), expected[len(X) :])


def test_report_holds_the_search():
    rows = correlated(200, 3)
    sampler, density = PDFOS().fit(*task(rows)), ParzenDensity().fit(rows)
    found = json.loads(json.dumps(findings(sampler)))
    assert (found["bandwidth"], found["rank"], found["fallbacks"]) == (density.bandwidth_, 3, [])
    assert_array_equal(found["bandwidth_grid"], density.bandwidth_grid_)
    assert_array_equal(found["bandwidth_scores"], density.bandwidth_scores_)
    assert f"Bandwidth: {density.bandwidth_:.3g} deviations" in str(sampler.report_)


@pytest.mark.parametrize(
    ("rows", "end", "position"),
    [
        (correlated(5, 3).repeat(20, axis=0) + 1e-3 * correlated(100, 3), "lower", 0),
        (correlated(4, 3), "upper", -1),
    ],
)
def test_a_bandwidth_at_an_end_is_reported(rows, end, position):
    sampler = PDFOS().fit(*task(rows))
    assert sampler.bandwidth_[1] == findings(sampler)["bandwidth_grid"][position]
    assert f"at the {end} end" in str(sampler.report_)


def test_each_class_has_its_own_bandwidth():
    X, y = correlated(351, 2), np.repeat(["most", "some", "few", "one"], [250, 90, 10, 1])
    sampler = PDFOS(**PLAIN)
    with pytest.raises(NotFittedError):
        _ = sampler.bandwidth_
    with pytest.warns(UserWarning, match="'one' has only one row"):
        sampler.fit(X, y)
    expected = {name: ParzenDensity().fit(X[y == name]).bandwidth_ for name in ("some", "few")}
    assert sampler.bandwidth_ == expected | {"one": 0.0}


@pytest.mark.parametrize("columns", [[0, 1], [0]])
def test_a_class_that_varies_only_in_flags_is_copied_with_a_warning(columns):
    X = np.column_stack([np.arange(30) % 2, np.where(np.arange(30) < 6, 2.5, 7.5)])[:, columns]
    sampler = PDFOS(random_state=0)
    with pytest.warns(UserWarning, match="class 1 has no .* copies"):
        sampler.fit(X, (np.arange(30) < 6).astype(int))
    assert_array_equal(sampler.sample()[0], X[sampler.provenance().parent])


def test_flags_and_gaps_follow_the_parent_under_a_strong_pull():
    X, y = task(correlated(40, 3))
    X[:, 0], X[::4, 1] = X[:, 0] > np.median(X[:40, 0]), np.nan
    sampler = PDFOS(bandwidth=5, preserve_variance=True, random_state=0).fit(X, y)
    drawn, parents = sampler.sample(500)[0], X[sampler.provenance(500).parent]
    assert_array_equal(drawn[:, 0], parents[:, 0])
    assert_array_equal(np.isnan(drawn), np.isnan(parents))


@pytest.mark.parametrize(
    ("name", "value"), [("bandwidth", "scott"), ("bandwidth", 0), ("preserve_variance", "yes")]
)
def test_bad_parameter_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name} must"):
        PDFOS(**{name: value}).fit(*task(correlated(5, 2)))
