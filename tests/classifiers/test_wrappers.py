"""What `ResampledClassifier` and `ResampledEnsemble` both promise."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from imblearn import over_sampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastmcs
from fastmcs import SMOTE, Chain, RandomUnderSampler, ResampledClassifier, ResampledEnsemble
from fastmcs.classifiers.calibration import Softmax
from fastmcs.classifiers.folds import fold_numbers
from fastmcs_kernels.survey.binning import snap
from tests.samplers.shared import blobs

WRAPPERS = {
    "classifier": partial(ResampledClassifier, SMOTE(random_state=0)),
    "ensemble": partial(ResampledEnsemble, n_estimators=5, random_state=0),
}
both = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def fitted(model):
    return getattr(model, "estimators_", None) or [model.estimator_]


@pytest.mark.parametrize(
    "wrap",
    [
        *WRAPPERS.values(),
        partial(ResampledClassifier, Chain(RandomUnderSampler(sampling_strategy=0.5), SMOTE())),
        lambda _: ResampledEnsemble(n_estimators=2),
    ],
)
def test_a_saved_model_holds_no_rows(wrap):
    X, y = blobs()
    frame = pd.DataFrame({"a": X[:, 0], "email": [f"u{at}@example.org" for at in range(len(y))]})
    inner = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    saved = pickle.dumps(model := wrap(inner).fit(frame, y))
    assert b"@example.org" not in saved
    assert sum(cell.tobytes() in saved for cell in X[y == 1, 0]) <= 2
    assert_array_equal(pickle.loads(saved).predict_proba(frame), model.predict_proba(frame))


def test_nor_does_it_in_another_librarys_sampler():
    X, y = blobs()
    model = ResampledClassifier(over_sampling.SMOTE(), LogisticRegression()).fit(X, y)
    assert X[y == 1][0].tobytes() not in pickle.dumps(model)
    assert model.sampler_.sampling_strategy_ == {1: 260}


@both
def test_a_pickle_of_another_version_says_so(wrap, monkeypatch):
    saved = pickle.dumps(wrap(LogisticRegression()).fit(*blobs()))
    monkeypatch.setattr(fastmcs, "__version__", "9.9")
    with pytest.warns(UserWarning, match=r"saved by fastmcs \d.* loaded by 9\.9"):
        pickle.loads(saved)


@both
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_fit_parameters_reach_the_estimator(wrap, spy, routing, in_pipeline):
    X, y = blobs()
    with sklearn.config_context(enable_metadata_routing=routing):
        model = wrap(make_pipeline(StandardScaler(), spy) if in_pipeline else spy)
        model.fit(X, y, note="hello", tags=10 * y, sample_weight=1.0 + y)
    last = fitted(model)[-1][-1] if in_pipeline else fitted(model)[-1]
    assert last.note_ == "hello"
    assert_array_equal(last.tags_, 10 * spy.fits[-1][1])
    assert spy.fits[-1][2] is not None


@both
def test_requests_are_followed_also_from_outside(wrap, spy):
    X, y = blobs()
    with sklearn.config_context(enable_metadata_routing=True):
        model = wrap(spy.set_fit_request(sample_weight=False, note="remark"))
        model.fit(X, y, sample_weight=1.0 + y)
        assert all(weights is None for *_, weights in spy.fits)
        found = cross_validate(model, X, y, cv=2, params={"remark": "hi"}, return_estimator=True)
    assert fitted(found["estimator"][0])[0].note_ == "hi"


@both
def test_an_unknown_fit_parameter_is_named(wrap):
    with pytest.raises(TypeError, match="nonsense"):
        wrap(LogisticRegression()).fit(*blobs(), nonsense=1)


@both
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_boosting_stops_early_on_real_rows(wrap, in_pipeline):
    X, y = blobs((2_700, 300), n_columns=8, gap=0)
    boosting = HistGradientBoostingClassifier(early_stopping=True, scoring="roc_auc", max_iter=60)
    model = wrap(make_pipeline(StandardScaler(), boosting) if in_pipeline else boosting).fit(X, y)
    members = [member[-1] if in_pipeline else member for member in fitted(model)]
    assert np.mean([member.validation_score_[-1] for member in members]) < 0.65
    assert model.predict_proba(X).shape == (3_000, 2)


def test_synthetic_rows_do_not_turn_early_stopping_on():
    model = ResampledClassifier(
        SMOTE(), HistGradientBoostingClassifier(max_iter=3), calibration=None
    )
    assert not model.fit(*blobs((6_000, 60))).estimator_.do_early_stopping_
    assert model.fit(*blobs((10_000, 100))).estimator_.do_early_stopping_


@pytest.mark.parametrize("frame", [np.asarray, pd.DataFrame])
def test_boosting_on_weights_is_as_good_as_with_its_own_bins(frame):
    (X, y), (X_new, y_new) = blobs((2_000, 400), gap=0.6), blobs((5_000, 1_000), gap=0.6, seed=1)
    X[::9, 0] = np.nan
    boosting, weights = HistGradientBoostingClassifier(max_iter=20), 1.0 + y
    ours = ResampledClassifier(None, boosting, calibration=None).fit(frame(X), y, weights)
    losses = [
        log_loss(y_new, m.predict_proba(frame(X_new))) for m in (ours, boosting.fit(X, y, weights))
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


@both
def test_groups_stay_together_in_the_default_folds(wrap):
    rng = np.random.default_rng(0)
    who = np.tile(np.arange(150), 6)
    X, y = rng.normal(size=(150, 4))[who] + 0.01 * rng.normal(size=(900, 4)), who < 20
    names = pd.Series(who).map("customer {}".format)
    apart, together = (
        wrap(KNeighborsClassifier()).fit(X, y, groups=groups).predict_proba(X)[:, 1].max()
        for groups in (None, names)
    )
    assert together < 0.4 < apart


@given(st.integers(0, 999), st.integers(2, 10))
def test_folds_share_out_the_rare_groups(seed, n_folds):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(100), rng.integers(1, 9, 100)))
    codes = ((groups < n_folds + 3) & (rng.random(len(groups)) < 0.7)).astype(int)
    folds = fold_numbers(codes, n_folds, groups, seed)
    assert len(set(zip(groups, folds, strict=True))) == 100
    per_fold = [len(set(groups[(folds == at) & (codes == 1)])) for at in range(n_folds)]
    assert max(per_fold) - min(per_fold) <= 1
    assert np.ptp(np.bincount(fold_numbers(codes, n_folds, None, seed)[codes == 0])) <= 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_softmax_finds_the_true_slope_and_intercepts(n_classes):
    rng = np.random.default_rng(0)
    scores, truth = rng.normal(size=(40_000, n_classes)), Softmax(0.7, -np.arange(n_classes), 0)
    codes = (truth.predict_proba(scores).cumsum(axis=1) < rng.random((40_000, 1))).sum(axis=1)
    found = Softmax.fit(100 * scores + 5, codes, None).predict_proba(100 * scores + 5)
    assert_allclose(found, truth.predict_proba(scores), atol=0.03)


@given(st.integers(0, 999), st.integers(1, 300))
def test_snap_finds_the_nearest_level(seed, n_levels):
    rng = np.random.default_rng(seed)
    levels, values = (
        np.unique(rng.integers(-500, 500, n_levels)) * 1.0,
        rng.integers(-600, 600, 99) / 1.0,
    )
    expected = np.r_[levels[abs(values[:, None] - levels).argmin(axis=1)], np.nan]
    snap(levels, values := np.r_[values, np.nan])
    assert_array_equal(values, expected)
