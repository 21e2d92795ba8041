import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from fastmcs import SMOTE, Chain, ResampledEnsemble, TomekLinks
from fastmcs.metrics import g_mean_score
from reproduce import tables
from tests.etl.data import payments
from tests.samplers.shared import blobs
from tests.tables.shared import CONTAINERS, every_library


def ensemble(estimator=None, **options):
    return ResampledEnsemble(estimator, **{"random_state": 0} | options)


def waived(model):
    return {
        "check_sample_weight_equivalence_on_dense_data": "Members count rows, not weights.",
        "check_estimators_empty_data_messages": "The samplers refuse in their own words.",
        "check_classifiers_train": "predict is rebalanced, and predict_proba is not.",
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [ensemble(LogisticRegression(), n_estimators=3)], expected_failed_checks=waived
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_each_member_follows_the_recipe(spy):
    X, y = blobs((5_000, 100))
    ensemble(spy).fit(X, y)
    real, left_out = set(X[:, 0]), np.concatenate(spy.queries)[:, 0]
    assert set(left_out) == real
    assert np.isin(left_out, X[y == 1, 0]).sum() == 100
    for number, ((rows, labels, weights), tested) in enumerate(
        zip(spy.fits, spy.queries, strict=True)
    ):
        n_majority = 90 * (4, 16)[number % 2]
        assert np.bincount(labels).tolist() == [n_majority, 90 if number % 3 == 1 else n_majority]
        assert set(rows[:, 0]).isdisjoint(tested[:, 0])
        assert_allclose(np.bincount(labels, weights), len(labels) / 2)
        share = weights[: n_majority + 90][labels[: n_majority + 90] == 1].sum() / (len(labels) / 2)
        assert share == pytest.approx(1 if number % 3 == 1 else 0.5)
        assert real.issuperset(rows[: n_majority + 90, 0])


def test_trees_that_agree_give_a_higher_risk_than_one_tree_could():
    (X, y), (X_new, y_new) = blobs((3_800, 200), gap=1.2), blobs((19_000, 1_000), gap=1.2, seed=1)
    model = ensemble(DecisionTreeClassifier()).fit(X, y)
    precision = np.mean([y_new[tree.predict(X_new) == 1].mean() for tree in model.estimators_])
    risks = model.predict_proba(X_new)[:, 1]
    assert 1.3 * precision < risks.max() < y_new[risks == risks.max()].mean() + 0.1


def test_a_member_takes_at_most_seven_tenths_of_the_majority(spy):
    ensemble(spy, samplers=[None]).fit(*blobs((1_000, 200)))
    assert {tuple(np.bincount(labels)) for _, labels, _ in spy.fits} == {(630, 180)}


@threadpool_limits.wrap(1, "openmp")
def test_it_beats_smote_on_a_real_table_and_its_probabilities_beat_no_resampling():
    X, y = tables.load("modeldata/stackoverflow")
    dummies, boosting = tables.encoded(X), HistGradientBoostingClassifier(random_state=0)
    train, test = np.arange(len(y)) % 2 == 0, np.arange(len(y)) % 2 == 1
    ours = ensemble().fit(X[train], y[train])
    theirs = make_pipeline(over_sampling.SMOTE(random_state=0), boosting).fit(
        dummies[train], y[train]
    )
    risks, y_test = ours.predict_proba(X[test])[:, 1], y[test]
    assert g_mean_score(y_test, ours.predict(X[test])) > 0.2 + g_mean_score(
        y_test, theirs.predict(dummies[test])
    )
    assert average_precision_score(y_test, risks) > average_precision_score(
        y_test, theirs.predict_proba(dummies[test])[:, 1]
    )
    plain = boosting.fit(dummies[train], y[train]).predict_proba(dummies[test])[:, 1]
    assert brier_score_loss(y_test, risks) < brier_score_loss(y_test, plain)
    assert ours.n_trees_ < 100


@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), KNeighborsClassifier(25), LinearSVC(), None]
)
@pytest.mark.parametrize("counts", [(1_900, 100), (1_600, 300, 100)])
def test_decisions_are_rebalanced_and_probabilities_are_real(estimator, counts):
    names = np.array(["z", "a", "m"])
    (X, y), (X_new, y_new) = blobs(counts, gap=0.9), blobs(counts, gap=0.9, seed=1)
    model = ensemble(estimator, n_estimators=4).fit(X, names[y])
    shares = np.array(counts)[names[: len(counts)].argsort()] / 2_000
    assert_allclose(model.predict_proba(X_new).mean(axis=0), shares, atol=0.015)
    assert g_mean_score(names[y_new], model.predict(X_new)) > 0.65
    if len(counts) == 2:
        order = model.decision_function(X_new).argsort()
        assert (np.diff(model.predict_proba(X_new)[order, 1]) >= -1e-15).all()


@pytest.mark.parametrize("estimator", [LogisticRegression(), KNeighborsClassifier(25)])
def test_weights_give_the_prevalence_and_zero_drops_a_row(estimator):
    X, y = blobs((1_000, 200), gap=0.5)
    weights = np.where(y == 0, 4.8, 1.0)
    model = ensemble(estimator).fit(X, y, weights)
    assert np.average(model.predict_proba(X)[:, 1], weights=weights) == pytest.approx(
        0.04, abs=0.01
    )
    padded = ensemble(estimator).fit(np.r_[X, -X], np.r_[y, y], np.r_[weights, 0 * weights])
    assert_array_equal(padded.predict_proba(X), model.predict_proba(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rare", [1, 2, 3, 7])
@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_rare_class_of_a_few_rows(estimator, n_rare):
    model = ensemble(estimator, n_estimators=6).fit(*blobs((600, n_rare), gap=3))
    X, y = blobs((600, 100), gap=3, seed=1)
    risks = model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, risks) > 0.75
    assert risks[y == 0].mean() < 0.02


@every_library
def test_mixed_frames(library):
    frame = payments(900).assign(weight=lambda f: (f.label == "fraud") * 1.0)
    frame["city"] = frame.city.mask(frame.label == "error", "Oslo")
    X, y = frame.drop(columns="label"), frame.label
    model = ensemble(n_estimators=3, passthrough=["weight"], categorical_features=["age"])
    with pytest.warns(UserWarning, match="cannot use the type of 'day'"):
        model.fit(CONTAINERS[library](X), y)
    assert model.left_out_ == {"id": "id", "day": "copied", "weight": "passthrough"}
    assert_array_equal(model.predict(CONTAINERS[library](X)) == "error", y == "error")
    other = X.assign(id=0, weight=0.0)
    assert_array_equal(*(model.predict_proba(CONTAINERS[library](rows)) for rows in (X, other)))
    assert model.predict(CONTAINERS[library](X.assign(city="Lima")[:3])).shape == (3,)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(CONTAINERS[library](X.iloc[:, ::-1]))


def test_given_samplers_get_the_declared_columns(spy):
    X, y = blobs()
    X[:, 1] = (X[:, 1] * 30).round() * 7 + 0.25
    samplers = [Chain(TomekLinks(), SMOTE(passthrough=[2]))]
    ensemble(spy, samplers=samplers, categorical_features=[1], n_estimators=2).fit(X, y)
    for rows, labels, _ in spy.fits:
        assert np.ptp(np.bincount(labels)) == 0
        assert [np.isin(rows[:, at], X[:, at]).all() for at in range(3)] == [False, True, True]


def test_a_seed_repeats_on_any_number_of_jobs(capsys):
    X, y = blobs()
    tree = DecisionTreeClassifier(max_features=1, random_state=3)
    one, two = (ensemble(tree, n_jobs=n, verbose=n == 2).fit(X, y) for n in (1, 2))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert "10/10" in capsys.readouterr().err
    assert len({member.random_state for member in one.estimators_}) == 10
    assert one.feature_importances_.sum() == pytest.approx(1)
    assert not hasattr(one, "coef_")
    assert not np.array_equal(
        ensemble(tree, random_state=1).fit(X, y).predict_proba(X), one.predict_proba(X)
    )


@pytest.mark.parametrize(
    ("options", "arguments", "error", "message"),
    [
        ({"n_estimators": 0}, {}, ValueError, "n_estimators must be at least 1"),
        ({"samplers": SMOTE()}, {}, TypeError, "samplers must be a list"),
        ({"samplers": [over_sampling.SMOTE()]}, {}, TypeError, "one of fastmcs's"),
        ({"estimator": SMOTE()}, {}, TypeError, "estimator must be a classifier"),
        ({"passthrough": range(4)}, {}, ValueError, "no column that a classifier can use"),
        ({}, {"groups": [1, 2]}, ValueError, "each of 340 rows"),
        ({}, {"groups": pd.Series([None] * 340)}, ValueError, "'groups' has no value in row 0"),
        ({}, {"sample_weight": blobs()[1]}, ValueError, "one class"),
    ],
)
def test_bad_input(options, arguments, error, message):
    with pytest.raises(error, match=message):
        ensemble(**options).fit(*blobs(), **arguments)
