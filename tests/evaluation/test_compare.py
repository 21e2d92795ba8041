from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from imblearn import over_sampling
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastmcs
from fastmcs import MCSGMM, PDFOS, SMOTE, Chain, ResampledEnsemble
from fastmcs.evaluation.baselines import tune_decisions
from fastmcs.evaluation.duplicates import find_copies
from fastmcs.evaluation.scoring import Answers

X, y = make_classification(300, 5, weights=[0.88], class_sep=0.7, random_state=0)
BY_COLUMN = make_pipeline(make_column_transformer(("passthrough", [0])), GaussianNB())
MEASURES = ("g_mean", "f1", "roc_auc", "average_precision", "brier")


def compare(*data, **options):
    defaults = {"samplers": SMOTE(), "classifiers": GaussianNB(), "cv": 3, "random_state": 0}
    return fastmcs.compare(*data, **(defaults | {"verbose": False} | options))


def table(result):
    return np.array([result.scores[name] for name in MEASURES])


def test_scores_match_a_pipeline_under_cross_validate():
    cv, sampler = StratifiedKFold(3), over_sampling.SMOTE(random_state=0)
    options = {"classifiers": LogisticRegression(), "preprocessor": StandardScaler(), "cv": cv}
    result = compare(X, y, samplers=sampler, **options)
    scoring = {name: name for name in MEASURES} | {
        "g_mean": metrics.make_scorer(geometric_mean_score),
        "brier": "neg_brier_score",
    }
    for method, steps in {
        "no resampling": [LogisticRegression()],
        "class weights": [LogisticRegression(class_weight="balanced")],
        "SMOTE": [sampler, LogisticRegression()],
    }.items():
        pipeline = make_pipeline(StandardScaler(), *steps)
        expected = cross_validate(pipeline, X, y, cv=cv, scoring=scoring)
        np.testing.assert_allclose(
            table(result)[:, 0, result.methods.index(method)],
            [abs(expected[f"test_{name}"]) for name in MEASURES],
        )


def test_pure_noise_scores_one_half_though_a_leak_would_not():
    rng, tree = np.random.default_rng(0), DecisionTreeClassifier(random_state=0)
    noise, labels = rng.normal(size=(1_500, 4)), rng.random(1_500) < 0.15
    samplers = [MCSGMM(), PDFOS(), SMOTE(), over_sampling.RandomOverSampler()]
    result = compare(noise, labels, samplers=samplers, classifiers=[tree, KNeighborsClassifier()])
    assert abs(result.mean("roc_auc") - 0.5).max() < 0.06
    leaked = cross_validate(
        tree, *SMOTE(random_state=0).fit_resample(noise, labels), scoring="roc_auc"
    )
    assert leaked["test_score"].mean() > 0.7


class Spy(BaseEstimator):
    """A transformer and a sampler that notes the first column of all that it is fitted on."""

    seen: ClassVar[list] = []

    def fit_resample(self, X, y):
        return self.fit_transform(X, y), y

    def fit_transform(self, X, y):
        self.seen.append(set(X[:, 0]))
        return X

    def transform(self, X):
        return X


def test_nothing_is_fitted_on_a_test_row(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])
    compare(X, y, samplers=Spy(), preprocessor=Spy(), cv=[(np.arange(200), np.arange(200, 300))])
    # The preprocessor for four methods and three inner folds, and the sampler.
    assert len(Spy.seen) == 8
    assert set.union(*Spy.seen) == set(X[:200, 0])


def test_groups_stay_together_also_in_the_threshold_s_folds(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])
    groups = np.arange(300) // 5
    compare(X, y, groups=groups, preprocessor=Spy())
    assert len(Spy.seen) == 21
    for seen in Spy.seen:
        assert set(np.bincount(groups[np.isin(X[:, 0], list(seen))])) == {0, 5}


def test_defaults_and_progress(capsys):
    result = fastmcs.compare(X[:80], y[:80], cv=2)
    assert result.methods[3:] == (
        "MCSGMM",
        "PDFOS",
        "SMOTE",
        "RandomOverSampler",
        "RandomUnderSampler",
        "ResampledEnsemble",
    )
    assert table(result).shape == (5, 2, 9, 2)
    assert np.isfinite(table(result)).all()
    printed = capsys.readouterr()
    assert "18/18" in printed.err
    assert not printed.out


def test_the_seed_repeats_a_run_on_any_number_of_jobs():
    options = {"classifiers": DecisionTreeClassifier(max_features=1), "cv": 2}
    first = compare(X, y, random_state=None, **options)
    np.testing.assert_array_equal(
        table(first), table(compare(X, y, random_state=first.seed, n_jobs=2, **options))
    )


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a"), (False, True), (7, -1)])
def test_the_rare_class_is_positive_whatever_its_label(names):
    cv = list(StratifiedKFold(3).split(X, y))
    renamed = compare(X, [names[label] for label in y], cv=cv, samplers=[])
    np.testing.assert_allclose(table(renamed)[:, :, :2], table(compare(X, y, cv=cv))[:, :, :2])


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)),
            "city": np.where(y == 1, "Oslo", rng.choice(["Rome", "Lima", None], 300)),
            "when": pd.date_range("2020-01-01", periods=300),
        }
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.set_index(frame.index[::-1]),
        lambda frame: frame.astype({"city": "category"}).set_axis([5, 0, 1], axis=1),
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).to_batches()[0],
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
    ],
)
def test_mixed_tables_with_our_samplers_and_imbalanced_learn_s(frame, convert):
    result = compare(convert(frame), pl.Series(y), samplers=[SMOTE(), over_sampling.SMOTE()])
    assert result.methods[3:] == ("fastmcs.SMOTE", "imblearn.SMOTE")
    assert result.mean("roc_auc").min() > 0.99
    assert list(result.left_out.values()) == ["copied"]


def test_a_table_of_categories_alone(frame):
    assert compare(frame[["city"]], y, samplers=fastmcs.RandomOverSampler()).mean().min() > 0.99


@pytest.mark.parametrize("preprocessor", ["auto", None, StandardScaler()])
@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: np.transpose([*c.values()])]
)
def test_an_id_and_passthrough_columns_do_not_give_the_label_away(preprocessor, convert):
    labels = np.sort(y)
    table = convert({"id": np.arange(300), "noise": X[::-1, 0], "answer": labels})
    samplers = [SMOTE(), ResampledEnsemble(n_estimators=2)]
    samplers += [over_sampling.SMOTE()] * (convert is not pl.DataFrame)
    options = {"preprocessor": preprocessor, "classifiers": LogisticRegression()}
    result = compare(table, labels, samplers=samplers, passthrough=[2], **options)
    assert result.mean("roc_auc").max() < 0.7
    assert list(result.left_out.values()) == ["id", "passthrough"]


class Levels(GaussianNB):
    """Notes the values of the first column that it is trained on."""

    seen: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.seen.append(len(set(X[:, 0].round(9))))
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("preprocessor", [None, StandardScaler()])
def test_declared_categories_hold_for_our_samplers(preprocessor, monkeypatch):
    monkeypatch.setattr(Levels, "seen", [])
    coded = np.c_[np.random.default_rng(0).choice(np.arange(40) ** 2 + 0.5, 300), X]
    samplers = [MCSGMM(), Chain(SMOTE()), ResampledEnsemble(n_estimators=1)]
    options = {"samplers": samplers, "classifiers": Levels(), "preprocessor": preprocessor}
    compare(coded, y, categorical_features=[0], **options)
    assert max(Levels.seen) <= 40
    compare(coded, y, **options)
    assert max(Levels.seen) > 40


@pytest.mark.parametrize(
    "options",
    [{}, {"cv": ShuffleSplit(3, test_size=0.4, random_state=0)}, {"groups": np.arange(900) // 2}],
)
def test_duplicates_stay_on_one_side(options):
    noise, labels = np.random.default_rng(0).normal(size=(450, 5)), np.arange(450) % 5 == 0
    frame = pd.DataFrame(np.r_[noise, noise]).assign(id=np.arange(900)).rename(columns=str)
    result = compare(frame, np.r_[labels, labels], classifiers=DecisionTreeClassifier(), **options)
    assert result.mean("roc_auc").max() < 0.6
    assert "Exact duplicates, each kept on its original's side: 450." in str(result)


def test_rows_that_are_equal_by_chance_are_no_duplicates():
    rng = np.random.default_rng(0)
    assert find_copies(rng.integers(0, 3, (2_000, 6)).astype(float)) is None
    matrix = np.where(rng.random((500, 4)) < 0.1, np.nan, rng.normal(size=(500, 4)))
    matrix[0], matrix[400:] = [np.nan, 1, 2, 3], matrix[:100]
    matrix[400] = matrix[0]
    assert (find_copies(matrix) == np.r_[:400, :100]).mean() > 0.99


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "metric", ["neg_log_loss", metrics.make_scorer(metrics.fbeta_score, beta=2)]
)
def test_any_scorer_and_weights_match_cross_validate(metric, routing):
    cv, weights = StratifiedKFold(3), np.random.default_rng(0).uniform(0.2, 5, 300)
    classifier, key = (
        make_pipeline(StandardScaler(), GaussianNB()),
        metric if isinstance(metric, str) else "score",
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        options = {"classifiers": classifier, "cv": cv, "preprocessor": None, "metric": metric}
        result = compare(
            X, y, sample_weight=weights, samplers=[SMOTE(), ResampledEnsemble()], **options
        )
        assert np.isfinite(compare(X, y, **options).mean()).all()
    for fold, (train, test) in enumerate(cv.split(X, y)):
        model = classifier.fit(X[train], y[train], gaussiannb__sample_weight=weights[train])
        for name, scorer in {key: metric, "roc_auc": "roc_auc", "f1": "f1"}.items():
            expected = metrics.get_scorer(scorer)(
                model, X[test], y[test], sample_weight=weights[test]
            )
            assert result.scores[name][0, 0, fold] == pytest.approx(expected)
    assert key in result.to_frame()
    assert key in str(result)


def test_the_threshold_is_tuned_for_a_scorer_of_decisions():
    def gain(truth, decisions):
        return np.mean(decisions * np.where(truth, 100, -1))

    result = compare(
        X, y, metric=metrics.make_scorer(gain), classifiers=LogisticRegression(), samplers=[]
    )
    plain, weighted, tuned = result.mean()[0]
    assert tuned > weighted > plain


def test_each_call_that_a_verdict_can_name_runs():
    samplers = [SMOTE(k_neighbors=3), ResampledEnsemble(n_estimators=2)]
    result = compare(X, y, samplers=samplers, classifiers=LogisticRegression(C=2))
    assert any(f"\nUse {call}\n" in str(result) for call in result.calls.values())
    names = {
        "fastmcs": fastmcs,
        "LogisticRegression": LogisticRegression,
        "TunedThresholdClassifierCV": TunedThresholdClassifierCV,
    }
    plain, *others = (
        eval(call, names).fit(X, y).predict(X).mean() for call in result.calls.values()
    )
    assert min(others) > plain


def test_a_preprocessor_takes_what_the_samplers_do_not():
    options = {"samplers": over_sampling.SMOTE(), "classifiers": LogisticRegression()}
    options["preprocessor"] = MaxAbsScaler()
    np.testing.assert_allclose(
        table(compare(sparse.coo_array(X), y, **options)),
        table(compare(X, y, **options)),
        atol=1e-6,
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "classifier", [SVC(), KNeighborsClassifier(15), make_pipeline(StandardScaler(), GaussianNB())]
)
def test_weights_and_threshold_raise_g_mean_for_any_classifier(classifier, n_classes):
    weights = [0.9] if n_classes == 2 else [0.86, 0.07]
    data = make_classification(
        600,
        4,
        n_informative=3,
        n_redundant=0,
        n_classes=n_classes,
        weights=weights,
        class_sep=0.6,
        random_state=1,
    )
    result = compare(*data, classifiers=classifier, samplers=[])
    plain, weighted, tuned = result.mean()[0]
    assert min(weighted, tuned) > plain + 0.05
    assert np.isnan(result.mean("brier")).all() == isinstance(classifier, SVC)


@pytest.mark.parametrize(
    ("name", "score"), [("g_mean", geometric_mean_score), ("f1", metrics.f1_score)]
)
def test_the_threshold_is_the_best_of_all(name, score):
    risk = (np.random.default_rng(0).normal(size=300) + y).round(1)
    scores = np.c_[-risk, risk]
    decide = tune_decisions(y, Answers(y, scores, False), np.array([1]), name)
    best = max(score(y, risk >= cut) for cut in np.unique(risk))
    assert score(y, decide(scores)) == pytest.approx(best)


def test_a_failed_method_is_reported_and_the_others_go_on():
    with pytest.warns(UserWarning, match="SMOTE failed"):
        result = compare(X, y, samplers=[over_sampling.SMOTE(k_neighbors=50), PDFOS()])
    assert np.isnan(result.mean()[0]).tolist() == [False, False, False, True, False]
    assert "SMOTE failed: Expected n_neighbors" in str(result)


def test_several_data_sets():
    study = compare({"all": (X, y), "grouped": (X, y, np.arange(300) // 3)})
    np.testing.assert_array_equal(table(study["all"]), table(compare(X, y)))
    assert sum(study.wins().values()) == pytest.approx(2)


def test_twins_get_names_of_their_own():
    result = compare(X, y, samplers=[SMOTE(), SMOTE(k_neighbors=2), SMOTE()], cv=2)
    assert result.methods[3:] == ("SMOTE()", "SMOTE(k_neighbors=2)", "SMOTE() #3")


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ((X, np.arange(300) < 3), {"cv": 5}, ValueError, "True has 3 rows, too few for 5 folds"),
        ((X, y), {"groups": y}, ValueError, "has 1 group, too few for 3 folds"),
        (
            (X, np.sort(y)),
            {"cv": KFold(3)},
            ValueError,
            "Fold 1 of 3 has no test row of the class 1",
        ),
        ((X, y), {"cv": [(range(200), range(150, 300))]}, ValueError, "row 150 on both sides"),
        (
            (X, y),
            {"cv": [(range(200), range(200, 300))], "groups": np.arange(300) % 7},
            ValueError,
            "group 0 on both",
        ),
        ((X, y), {"groups": [1, 2]}, ValueError, "each of 300 rows"),
        ((X, y), {"cv": 1}, ValueError, "cv must be at least 2"),
        ((X, y[1:]), {}, ValueError, "differ in length"),
        ((X, X[:, 0]), {}, ValueError, "continuous"),
        ((X,), {}, ValueError, "y is None"),
        ((X + np.inf, y), {}, ValueError, "(?i)infinit"),
        ((sparse.csr_array(X), y), {}, TypeError, "sparse"),
        ((X, y), {"passthrough": range(5)}, ValueError, "no column that a classifier can use"),
        ((X, y), {"metric": "acuracy"}, ValueError, "metric must be one of"),
        ((X, y), {"samplers": SMOTE}, TypeError, "instances with fit_resample"),
        ((X, y), {"samplers": {"class weights": SMOTE()}}, ValueError, "always in the comparison"),
        ((X, y), {"classifiers": BY_COLUMN}, ValueError, "Pass preprocessor=None"),
        (
            (X, y),
            {"classifiers": KNeighborsClassifier(), "sample_weight": y + 1},
            TypeError,
            "takes none",
        ),
        ((X, y), {"sample_weight": y[1:]}, ValueError, "one number for each"),
        ((X, y), {"samplers": ResampledEnsemble(SVC())}, ValueError, "each of the classifiers"),
        ((X, y), {"classifiers": []}, ValueError, "classifiers is empty"),
        ((X, y), {"preprocessor": "scale"}, TypeError, "preprocessor must be"),
        (({"a": X},), {}, TypeError, "dict of data sets"),
        (({"tiny": (X, np.arange(300) < 2)},), {}, ValueError, "In the data set 'tiny'"),
    ],
)
def test_bad_input(data, options, error, message):
    with pytest.raises(error, match=message):
        compare(*data, **options)
