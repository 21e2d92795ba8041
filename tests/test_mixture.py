import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import mixture
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmcs import GaussianMixture

IRIS = load_iris().data
FITTED = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")
both_kinds = pytest.mark.parametrize("kind", ["full", "diag"])


def start(X, kind):
    precision = np.linalg.inv(np.cov(X.T)) if kind == "full" else 1 / X.var(axis=0)
    return {
        "n_components": 3,
        "covariance_type": kind,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": X[[0, 70, 140]],
        "precisions_init": np.array([precision] * 3),
    }


def assert_same_fit(ours, theirs, rtol=1e-7):
    for name in (*FITTED, "lower_bound_", "n_iter_", "converged_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol, 1e-10, err_msg=name)


@parametrize_with_checks([GaussianMixture(), GaussianMixture(covariance_type="diag")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@both_kinds
@pytest.mark.parametrize("X", [IRIS, load_wine().data], ids=["iris", "wine"])
def test_matches_scikit_learn_from_the_same_start(X, kind):
    ours = GaussianMixture(**start(X, kind)).fit(X)
    theirs = mixture.GaussianMixture(**start(X, kind)).fit(X)
    assert_same_fit(ours, theirs)
    for method in (
        "predict",
        "predict_proba",
        "score_samples",
        "score",
        "aic",
        "bic",
        "fit_predict",
    ):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-7, 1e-12)


@both_kinds
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_starts_match_scikit_learn(kind):
    parameters = start(IRIS, kind) | {"warm_start": True, "max_iter": 1}
    ours, theirs = GaussianMixture(**parameters), mixture.GaussianMixture(**parameters)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        ours.fit(IRIS)
    theirs.fit(IRIS)
    for _ in range(30):
        assert_same_fit(ours.fit(IRIS), theirs.fit(IRIS))
    assert ours.converged_


@both_kinds
def test_its_own_start_is_as_good_as_scikit_learns(kind):
    parameters = {"n_components": 3, "covariance_type": kind, "n_init": 3, "random_state": 0}
    theirs = mixture.GaussianMixture(**parameters).fit(IRIS).score(IRIS)
    assert GaussianMixture(**parameters).fit(IRIS).score(IRIS) > theirs - 0.01


def test_more_starts_keep_the_best():
    bounds = [
        GaussianMixture(8, n_init=n, random_state=0).fit(IRIS).lower_bound_ for n in (1, 4, 16)
    ]
    assert bounds == sorted(bounds)
    assert bounds[0] < bounds[-1]


@both_kinds
@pytest.mark.parametrize("name", ["weights", "means", "precisions"])
def test_part_of_a_start_is_kept(name, kind):
    value = start(IRIS, kind)[f"{name}_init"]
    model = GaussianMixture(3, covariance_type=kind, max_iter=0, **{f"{name}_init": value})
    assert_allclose(getattr(model.fit(IRIS), f"{name}_"), value)
    assert (model.n_iter_, model.converged_) == (0, False)


@both_kinds
@pytest.mark.parametrize("scale", [1, 1e-310, 1e306])
def test_weights_count_as_repeats(kind, scale):
    counts = np.random.default_rng(0).integers(0, 4, len(IRIS))
    weighted = GaussianMixture(**start(IRIS, kind)).fit(IRIS, sample_weight=counts * scale)
    repeated = IRIS.repeat(counts, axis=0)
    assert_same_fit(weighted, GaussianMixture(**start(IRIS, kind)).fit(repeated))
    assert weighted.score(IRIS, sample_weight=counts) == pytest.approx(weighted.score(repeated))


@both_kinds
def test_a_large_offset_moves_only_the_means(kind):
    far = IRIS + 1e9
    moved, still = (
        GaussianMixture(3, covariance_type=kind, random_state=0).fit(X) for X in (far, far - 1e9)
    )
    assert_allclose(moved.means_ - 1e9, still.means_, atol=1e-5)
    assert_allclose(moved.covariances_, still.covariances_, atol=1e-6)
    assert_allclose(moved.score_samples(far), still.score_samples(far - 1e9), atol=1e-4)


@both_kinds
def test_layout_dtype_and_threads_change_no_bit(kind):
    X = np.random.default_rng(0).standard_t(3, size=(10_000, 9)).astype(np.float32)
    doubles = X.astype(np.float64)
    doubles.setflags(write=False)
    forms = [(X, 1), (doubles, 2), (np.asfortranarray(X), -1), (X.repeat(2, axis=1)[:, ::2], None)]
    first, *others = (
        GaussianMixture(4, covariance_type=kind, random_state=1, n_jobs=n_jobs).fit(form)
        for form, n_jobs in forms
    )
    for other in others:
        for name in FITTED:
            assert_array_equal(getattr(other, name), getattr(first, name))


def test_float32_is_not_copied():
    X = np.random.default_rng(0).random((50_000, 64), dtype=np.float32)
    model = GaussianMixture(2, tol=1, random_state=0).fit(X[:100])
    tracemalloc.start()
    model.fit_predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@both_kinds
def test_samples_follow_the_fit(kind):
    model = GaussianMixture(**start(IRIS, kind), random_state=0).fit(IRIS)
    rows, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / len(labels), model.weights_, atol=0.01)
    for label, covariance in enumerate(model.covariances_):
        own = rows[labels == label]
        assert_allclose(own.mean(axis=0), model.means_[label], atol=0.02)
        assert_allclose(
            np.cov(own.T), covariance if kind == "full" else np.diag(covariance), atol=0.02
        )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 151}, "n_samples=150"),
        ({"covariance_type": "tied"}, "covariance_type"),
        ({"tol": -1}, "tol"),
        ({"reg_covar": np.nan}, "reg_covar"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"n_init": 0}, "n_init"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"weights_init": [0.5]}, "weights_init.*sum to 1"),
        ({"means_init": [[0, 0]]}, r"means_init.*\(1, 4\)"),
        ({"means_init": [[0, 0, 0, np.inf]]}, "means_init.*infinity"),
        ({"precisions_init": [np.tri(4)]}, "symmetric"),
        ({"precisions_init": [-np.eye(4)]}, "positive definite"),
        ({"precisions_init": [[1, 1, 0, 1]], "covariance_type": "diag"}, "positive"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        GaussianMixture(**parameters).fit(IRIS)


@both_kinds
def test_bad_data_is_named(kind):
    model = GaussianMixture(covariance_type=kind, reg_covar=0)
    with pytest.raises(ValueError, match="singular"):
        model.fit(np.ones((9, 2)))
    with pytest.raises(ValueError, match="overflows"):
        model.set_params(reg_covar=1).fit(IRIS * 1e200)
    with pytest.raises(ValueError, match="not negative, but row 0"):
        model.fit(IRIS, sample_weight=np.arange(150) - 1)
    with pytest.raises(TypeError, match=r"[Ss]parse"):
        model.fit(sparse.csr_array(IRIS))


@pytest.mark.parametrize(("kind", "n_columns"), [("full", 2_001), ("diag", 20_001)])
def test_too_many_columns_are_refused_before_any_copy(kind, n_columns):
    with pytest.raises(ValueError, match=f"{n_columns:,} columns"):
        GaussianMixture(covariance_type=kind).fit(np.broadcast_to(1, (10**10, n_columns)))
