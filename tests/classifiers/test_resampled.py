import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmcs import MCSGMM, PDFOS, SMOTE, PSOOFSClassifier, ResampledClassifier, correct_prior
from tests.samplers.shared import blobs


def resampled(estimator=None, sampler=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return ResampledClassifier(sampler or SMOTE(random_state=0), estimator, **options)


def waived(model):
    checks = {
        "check_sample_weight_equivalence_on_dense_data": "Samplers count rows, not weights.",
        "check_estimators_empty_data_messages": "The sampler refuses in its own words.",
    }
    if model.calibration:
        checks["check_classifiers_train"] = "predict is rebalanced, and predict_proba is not."
    return checks


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([resampled(), resampled(calibration=None)], expected_failed_checks=waived)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "calibration"),
    [
        (LogisticRegression(), "sigmoid"),
        (LogisticRegression(), "isotonic"),
        (LogisticRegression(), "prior"),
        (LinearSVC(), "sigmoid"),
        (RandomForestClassifier(15, random_state=0), "sigmoid"),
    ],
)
def test_the_mean_risk_is_the_prevalence(estimator, calibration):
    X, y = blobs((2880, 120), gap=0.4)
    fresh, _ = blobs((2880, 120), gap=0.4, seed=1)
    model = resampled(estimator, calibration=calibration).fit(X, y)
    assert model.calibration_ == calibration
    assert model.predict_proba(fresh)[:, 1].mean() == pytest.approx(0.04, abs=0.01)


def test_predict_keeps_the_rebalanced_decision():
    X, y = blobs((2880, 120), gap=0.4)
    by_hand = LogisticRegression().fit(*SMOTE(random_state=0).fit_resample(X, y))
    model, raw = resampled().fit(X, y), resampled(calibration=None).fit(X, y)
    assert_array_equal(model.predict(X), by_hand.predict(X))
    assert_array_equal(model.decision_function(X), by_hand.decision_function(X))
    assert_array_equal(raw.predict_proba(X), by_hand.predict_proba(X))
    assert raw.predict_proba(X)[:, 1].mean() > 0.4


@pytest.mark.parametrize("calibration", ["sigmoid", "prior"])
def test_several_named_classes(calibration):
    X, y = blobs((1600, 300, 100), gap=0.7)
    model = resampled(calibration=calibration).fit(X, np.array(["z", "a", "m"])[y])
    assert model.classes_.tolist() == ["a", "m", "z"]
    assert_allclose(model.predict_proba(X).mean(axis=0), [0.15, 0.05, 0.8], atol=0.01)


def test_cross_validation_finds_nothing_in_noise():
    X, y = blobs((900, 100), gap=0)
    model = resampled(KNeighborsClassifier())
    scores = cross_validate(model, X, y, scoring="roc_auc", error_score="raise")
    assert scores["test_score"].mean() == pytest.approx(0.5, abs=0.08)
    # In sample, neighbours know the labels; calibration must not believe them.
    assert model.fit(X, y).predict_proba(X)[:, 1].max() < 0.2


def test_the_papers_system_in_a_grid_search():
    X, y = blobs((400, 40), gap=1.2)
    model = ResampledClassifier(PDFOS(random_state=0), PSOOFSClassifier(random_state=0), cv=3)
    grid = {"sampler__sampling_strategy": [0.15, 1.0], "estimator__max_nodes": [5]}
    search = GridSearchCV(model, grid, scoring="recall", cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["sampler__sampling_strategy"] == 1.0
    assert search.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize(
    "sampler", [SMOTE(), MCSGMM(), over_sampling.RandomOverSampler(), under_sampling.TomekLinks()]
)
def test_weights_follow_their_rows_in_every_fold(sampler, spy):
    X, y = blobs()
    resampled(spy, sampler).fit(X, y, sample_weight=1.0 + 2 * y)
    assert len(spy.fits) == 6
    for _, labels, weights in spy.fits:
        assert_array_equal(weights, 1.0 + 2 * labels)


@pytest.mark.parametrize("calibration", ["sigmoid", "prior"])
def test_the_prevalence_is_weighted(calibration):
    X, y = blobs((1000, 200), gap=0.5)
    weights = np.where(y == 0, 4.8, 1) / 1000
    model = resampled(LogisticRegression(C=1e4), calibration=calibration).fit(X, y, weights)
    risks = model.predict_proba(X)[:, 1]
    assert np.average(risks, weights=weights) == pytest.approx(0.04, abs=0.005)


def test_weights_reach_the_last_step_of_a_pipeline(spy):
    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), make_pipeline(StandardScaler(), spy))
    resampled(pipeline, calibration=None).fit(X, y, sample_weight=1.0 + y)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(spy.set_fit_request(sample_weight=True))
        resampled(routed, cv=2).fit(X, y, sample_weight=1.0 + y)
    assert [weights.sum() for *_, weights in spy.fits] == [900, 450, 450, 900]


def test_weights_that_cannot_be_carried_or_used_are_refused():
    X, y = blobs()
    theirs = resampled(sampler=over_sampling.SMOTE(random_state=0))
    assert recall_score(y, theirs.fit(X, y).predict(X)) > 0.7
    with pytest.raises(TypeError, match="cannot be carried through SMOTE"):
        theirs.fit(X, y, sample_weight=np.ones(len(y)))
    with pytest.raises(TypeError, match="KNeighborsClassifier takes none"):
        resampled(KNeighborsClassifier()).fit(X, y, sample_weight=np.ones(len(y)))


def mixed(y):
    rng = np.random.default_rng(0)
    return {
        "amount": np.where(rng.random(len(y)) < 0.1, np.nan, rng.normal(y)),
        "id": 2**60 + np.arange(len(y)),
        "city": np.where(rng.random(len(y)) < 0.1 + 0.8 * y, "Oslo", "Lima").tolist(),
        "when": np.arange(len(y)).astype("M8[ms]"),
    }


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_mixed_frames_pass_through_untouched(frame, spy):
    _, y = blobs()
    X = frame(mixed(y))
    resampled(spy).fit(X, frame({"y": y})["y"])
    for seen in [*(rows for rows, *_ in spy.fits), *spy.queries]:
        assert type(seen) is type(X)
        assert pa.table(seen).select(range(4)).schema.equals(pa.table(X).schema)
    tested = np.concatenate([np.asarray(rows["id"]) for rows in spy.queries])
    assert_array_equal(np.sort(tested), np.asarray(X["id"]))


def test_a_pipeline_that_picks_columns_by_name():
    _, y = blobs()
    X = pd.DataFrame(mixed(y), index=np.arange(len(y))[::-1] * 2)
    encode = make_column_transformer((OneHotEncoder(), ["city"]))
    model = resampled(make_pipeline(encode, LogisticRegression())).fit(X, pd.Series(y))
    assert model.feature_names_in_.tolist() == list(X)
    assert_array_equal(model.predict(X), X["city"] == "Oslo")


def test_groups_stay_together_and_folds_need_not_cover_all_rows(spy):
    X, y = blobs()
    groups = np.arange(len(y)) % 6
    X[:, 0] = groups
    resampled(spy, over_sampling.RandomOverSampler(), cv=GroupKFold(3)).fit(X, y, groups=groups)
    for (train, *_), test in zip(spy.fits[:-1], spy.queries, strict=True):
        assert set(train[:, 0]).isdisjoint(test[:, 0])
    assert resampled(cv=TimeSeriesSplit(3)).fit(X, y).calibration_ == "sigmoid"


def test_target_counts_shrink_with_the_folds(spy):
    sampler = under_sampling.RandomUnderSampler(sampling_strategy={0: 280})
    resampled(spy, sampler).fit(*blobs((300, 40)))
    assert [np.bincount(y).tolist() for _, y, _ in spy.fits] == [[224, 32]] * 5 + [[280, 40]]


@pytest.mark.parametrize(
    ("sampler", "n_rare"), [(SMOTE(random_state=0), 2), (over_sampling.SMOTE(random_state=0), 6)]
)
def test_too_few_rows_for_folds_fall_back_on_the_formula(sampler, n_rare):
    X, y = blobs((100, n_rare))
    with pytest.warns(UserWarning, match="Too few rows"):
        model = resampled(sampler=sampler).fit(X, y)
    assert model.calibration_ == "prior"
    expected = correct_prior(model.estimator_.predict_proba(X), [100, n_rare], 0.5)
    assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_probabilities_never_rank_against_the_decision(calibration):
    for seed in range(12):
        X, y = blobs((380, 20), n_columns=8, gap=0, seed=seed)
        model = resampled(calibration=calibration).fit(X, y)
        assert (np.diff(model.predict_proba(X)[model.decision_function(X).argsort(), 1]) > 0).all()


def test_sorted_rows_calibrate_as_shuffled_ones_do():
    (X, y), (X_new, y_new) = blobs((950, 50), gap=0.6), blobs((3_800, 200), gap=0.6, seed=1)
    models = [
        resampled(KNeighborsClassifier(15)).fit(X[rows], y[rows])
        for rows in (np.arange(len(y)), X[:, 0].argsort())
    ]
    shuffled, ordered = (log_loss(y_new, model.predict_proba(X_new)) for model in models)
    assert ordered == pytest.approx(shuffled, abs=0.01)


def test_scores_of_pairs_of_classes_are_calibrated_by_class():
    X, y = blobs((300, 60, 40), gap=2.5)
    pairs, classes = (
        log_loss(y, resampled(SVC(decision_function_shape=shape)).fit(X, y).predict_proba(X))
        for shape in ("ovo", "ovr")
    )
    assert pairs == pytest.approx(classes, abs=0.02)


def test_no_sampler_is_a_baseline_in_a_grid():
    X, y = blobs()
    plain = ResampledClassifier(None, LogisticRegression(), calibration="prior").fit(X, y)
    by_hand = LogisticRegression().fit(X, y)
    assert_allclose(plain.predict_proba(X), by_hand.predict_proba(X))
    assert_array_equal(plain.coef_, by_hand.coef_)
    assert not hasattr(plain, "feature_importances_")
    search = GridSearchCV(resampled(), {"sampler": [None, SMOTE()]}, scoring="recall", cv=3)
    assert search.fit(X, y).best_params_["sampler"] is not None


def test_the_samplers_report_stays_and_says_how_to_draw():
    model = resampled(sampler=PDFOS()).fit(*blobs())
    report = model.sampler_.report_.to_dict()
    assert report["counts_after"] == {0: 300, 1: 300}
    assert set(report["roles"].values()) == {"continuous"}
    assert model.sampler_.bandwidth_[1] > 0
    with pytest.raises(NotFittedError, match="Fit a clone"):
        model.sampler_.sample()


def test_methods_exist_only_where_they_can_work():
    assert not hasattr(resampled(KNeighborsClassifier()), "decision_function")
    assert not hasattr(resampled(LinearSVC(), calibration="prior"), "predict_proba")
    with pytest.warns(UserWarning, match="no predict_proba"):
        assert not hasattr(resampled(LinearSVC()).fit(*blobs((50, 3))), "predict_proba")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (resampled(calibration="platt"), "calibration must be one of"),
        (ResampledClassifier(LogisticRegression(), SMOTE()), "sampler must have a fit_resample"),
        (ResampledClassifier(SMOTE(), StandardScaler()), "estimator must be a classifier"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(*blobs())


@given(st.integers(2, 5), st.integers(0, 100))
def test_correct_prior_is_bayes_rule(n_classes, seed):
    rng = np.random.default_rng(seed)
    likelihoods, (before, after) = rng.random((9, n_classes)), rng.integers(1, 999, (2, n_classes))
    real, shifted = (likelihoods * n / (likelihoods @ n)[:, None] for n in (before, after))
    assert_allclose(correct_prior(shifted, before, after), real)


@pytest.mark.parametrize(
    "before", [0.9, [1, 9], {"yes": 9, "no": 1}, pd.Series(["yes"] * 9 + ["no"]).value_counts()]
)
def test_correct_prior_takes_shares_counts_and_labelled_counts(before):
    assert_allclose(correct_prior([0, 0.5, 1], before, 0.5), [0, 0.9, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.2], 0.1, 0.5), "between 0 and 1"),
        (([np.nan], 0.1, 0.5), "none missing"),
        (([[0, 0]], 0.1, 0.5), "Row 0"),
        (([0.5], 4, 0.5), "before, as one number"),
        (([0.5], 0.1, [1, 1, 1]), "after must hold one count for each of 2"),
        (([0.5], [5, 0], 0.5), "before must be finite and above 0"),
        (([0.5], {0: 9, 1: 1}, {1: 9, 2: 9}), "before has the classes"),
    ],
)
def test_correct_prior_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        correct_prior(*arguments)
