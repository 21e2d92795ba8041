"""The samplers that only pick real rows: at random, or by Tomek links."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine

from fastmcs import RandomOverSampler, RandomUnderSampler, TomekLinks
from tests.etl.data import payments
from tests.samplers.shared import PLAIN, blobs, fit_in_chunks
from tests.tables.shared import CONTAINERS, SERIES, assert_same, every_library

PICKERS = [
    RandomUnderSampler(random_state=0),
    RandomUnderSampler(random_state=0, replacement=True, sampling_strategy="all"),
    RandomOverSampler(random_state=0),
    TomekLinks(sampling_strategy="all"),
]
every_picker = pytest.mark.parametrize("sampler", PICKERS, ids=repr)


@every_picker
@every_library
def test_the_rows_are_those_that_sample_indices_names(sampler, library):
    frame = payments().assign(big=2**60 + np.arange(240)).set_axis(np.arange(240)[::-1])
    X, y, sampler = frame.drop(columns="label"), frame["label"], clone(sampler)
    found = sampler.fit_resample(CONTAINERS[library](X), SERIES[library](y))
    rows = sampler.sample_indices_
    assert len(rows) != len(X)
    X, y = X.iloc[rows], y.iloc[rows]
    if isinstance(sampler, RandomOverSampler):
        X, y = X.reset_index(drop=True), y.reset_index(drop=True)
    else:
        assert (np.diff(rows) >= 0).all()
    assert_same(found[0], CONTAINERS[library](X))
    assert_same(found[1], SERIES[library](y))
    assert_same(sampler.carry(frame["label"]), y)
    assert sampler.report_.to_dict()["counts_after"] == Counter(y)
    assert f"Class 'ok': {(frame.label == 'ok').sum()} -> " in str(sampler.report_)


@every_picker
@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, np.ndarray.tolist])
def test_arrays_and_lists(sampler, convert):
    (X, y), sampler = blobs((300, 40, 25)), clone(sampler)
    X[::7, 1] = np.nan
    X_out, y_out = sampler.fit_resample(given := convert(X), y.tolist())
    assert type(X_out) is type(given)
    assert_array_equal(X_out, np.asarray(given)[sampler.sample_indices_], strict=True)
    assert y_out == y[pickle.loads(pickle.dumps(sampler)).sample_indices_].tolist()


@every_picker
@pytest.mark.parametrize("as_tree", [False, True])
def test_the_same_rows_for_any_chunking_and_threads(sampler, as_tree):
    X, y = blobs((30_000, 600, 350))
    X = X.round(1)
    expected = clone(sampler).set_params(n_jobs=1).fit(X, y).sample_indices_
    found = fit_in_chunks(clone(sampler), X, y, [1, 8, 700, 4_321], as_tree)
    assert_array_equal(found.sample_indices_, expected)
    assert_array_equal(found.set_params(n_jobs=2, verbose=True).fit(X, y).sample_indices_, expected)


@pytest.mark.parametrize(
    "strategy",
    ["auto", "majority", "not minority", "not majority", "all", {0: 70, 2: 3}, lambda y: {1: 9}],
)
def test_counts_are_imbalanced_learn_s(strategy):
    X, y = blobs((100, 40, 10))
    ours, theirs = (
        make(sampling_strategy=strategy)
        for make in (RandomUnderSampler, under_sampling.RandomUnderSampler)
    )
    assert Counter(ours.fit_resample(X, y)[1]) == Counter(theirs.fit_resample(X, y)[1])
    assert ours.sampling_strategy_ == theirs.sampling_strategy_
    assert len(set(ours.sample_indices_)) == len(ours.sample_indices_)


@pytest.mark.parametrize(
    ("ratio", "after"), [(0.3, [33, 33, 10]), (0.2, [50, 40, 10]), (0.01, [100, 40, 10])]
)
def test_a_ratio_cuts_only_the_classes_above_it(ratio, after):
    y = RandomUnderSampler(sampling_strategy=ratio).fit_resample(*blobs((100, 40, 10)))[1]
    assert np.bincount(y).tolist() == after


@pytest.mark.parametrize("replacement", [False, True])
def test_every_row_is_as_likely(replacement):
    y = np.r_[np.ones(30), np.zeros(600)]
    draws = [
        RandomUnderSampler(sampling_strategy={0: 150}, replacement=replacement, random_state=seed)
        .fit(y[:, None], y)
        .sample_indices_[30:]
        for seed in range(300)
    ]
    counts = np.bincount(np.concatenate(draws))[30:]
    variance = 75 * (1 if replacement else 0.75)
    assert 0.001 < stats.chi2.sf(((counts - 75) ** 2).sum() / variance, 599) < 0.999
    distinct = 600 * (1 - (1 - 1 / 600) ** 150) if replacement else 150
    assert np.mean([len(set(rows)) for rows in draws]) == pytest.approx(distinct, abs=1)


@pytest.mark.parametrize("strategy", ["auto", "majority", "not majority", "all", [0, 1]])
@pytest.mark.parametrize(
    "data",
    [load_breast_cancer(return_X_y=True), load_wine(return_X_y=True), blobs((3_000, 500, 400, 90))],
)
def test_tomek_links_keeps_the_rows_that_imbalanced_learn_does(data, strategy):
    theirs = under_sampling.TomekLinks(sampling_strategy=strategy)
    theirs.fit_resample(*data)
    ours = TomekLinks(sampling_strategy=strategy).fit(*data)
    assert_array_equal(ours.sample_indices_, theirs.sample_indices_)


@pytest.mark.filterwarnings("ignore:No row is left")
@given(st.integers(0, 9_999), st.integers(3, 80), st.integers(2, 4))
def test_tomek_links_with_ties_and_categories(seed, n_rows, n_classes):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (n_rows, 3)), np.r_[0, 1, rng.integers(0, n_classes, n_rows - 2)]
    for table, distances in (
        (X, cdist(X, X, "sqeuclidean")),
        (pd.DataFrame(X).astype(str).add("x"), (X[:, None] != X).sum(axis=2)),
    ):
        nearest = (distances + np.diag(np.full(n_rows, np.inf))).argmin(axis=1)
        linked = (nearest[nearest] == np.arange(n_rows)) & (y[nearest] != y)
        sampler = TomekLinks(sampling_strategy="all", categorical_features=None).fit(table, y)
        assert_array_equal(sampler.sample_indices_, np.flatnonzero(~linked))


def test_tomek_links_leaves_ids_and_units_out_of_distances():
    X, y = blobs((900, 200))
    expected = TomekLinks(scale=True).fit(X, y).sample_indices_
    frame = pd.DataFrame(X * [1, 1024, 1, 1]).assign(id=np.arange(len(X)), note=X[:, 0] * 99)
    sampler = TomekLinks(scale=True, passthrough=["note"]).fit(frame, y)
    assert_array_equal(sampler.sample_indices_, expected)
    assert "Left out of distances, as id: 'id'" in str(sampler.report_)


@pytest.mark.filterwarnings("error")
def test_copies_need_no_column_that_can_be_drawn():
    X = pd.DataFrame({"text": list("abcd"), "x": [np.inf, 1 / 3, np.nan, 2.0]})
    X_out = RandomOverSampler().fit_resample(X, [1, 0, 0, 0])[0]
    assert_same(X_out, X.iloc[[0, 1, 2, 3, 0, 0]].reset_index(drop=True))


@pytest.mark.parametrize("shrinkage", [0.5, {1: 2.0}])
def test_shrinkage_gives_imbalanced_learn_s_noise(shrinkage):
    (X, y), options = blobs(), {"sampling_strategy": {1: 20_040}, "shrinkage": shrinkage}
    X *= [1, 10, 100, 0.1]
    ours = RandomOverSampler(random_state=0, **options, **PLAIN)
    theirs = over_sampling.RandomOverSampler(random_state=0, **options)
    noise = ours.fit_resample(X, y)[0] - ours.carry(X)
    expected = theirs.fit_resample(X, y)[0] - X[theirs.sample_indices_]
    assert_allclose(noise.std(axis=0), expected.std(axis=0), rtol=0.03)
    assert not hasattr(ours, "sample_indices_")


def test_emptying_a_class_gets_a_warning():
    with pytest.warns(UserWarning, match="No row is left of the class 0"):
        assert set(RandomUnderSampler(sampling_strategy={0: 0}).fit_resample(*blobs())[1]) == {1}


@pytest.mark.parametrize(
    ("sampler", "error", "message"),
    [
        (RandomUnderSampler(sampling_strategy={1: 41}), ValueError, "which has 40.*adds no rows"),
        (RandomUnderSampler(sampling_strategy=100), ValueError, r"pass sampling_strategy=\{0: 100"),
        (RandomUnderSampler(sampling_strategy="minority"), ValueError, "must be one of"),
        (RandomUnderSampler(replacement="yes"), TypeError, "replacement must be True or False"),
        (RandomOverSampler(shrinkage=-1), ValueError, "shrinkage must be finite and at least 0"),
        (RandomOverSampler(shrinkage={0: 1}), ValueError, "no value for the growing class 1"),
        (TomekLinks(sampling_strategy={0: 5}), ValueError, "cannot give totals"),
        (TomekLinks(sampling_strategy=0.5), ValueError, "must be one of"),
        (TomekLinks(sampling_strategy=[7]), ValueError, "names the class 7"),
        (TomekLinks(passthrough=range(4)), ValueError, "No column counts in distances"),
    ],
)
def test_bad_parameters(sampler, error, message):
    with pytest.raises(error, match=message):
        sampler.fit_resample(*blobs())
