"""A chain gives what its samplers give in turn."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import fastmcs
from fastmcs import ADASYN, MCSGMM, SMOTE, Chain, RandomOverSampler, RandomUnderSampler, TomekLinks
from tests.etl.data import payments
from tests.samplers.shared import blobs, fit_in_chunks
from tests.tables.shared import CONTAINERS, SERIES, assert_same

STEPS = [
    RandomUnderSampler(sampling_strategy=0.5, random_state=1),
    RandomUnderSampler(sampling_strategy=0.8, replacement=True, random_state=2),
    RandomOverSampler(sampling_strategy=0.4, random_state=3),
    TomekLinks(sampling_strategy="all"),
    SMOTE(sampling_strategy=0.6, random_state=4),
    ADASYN(sampling_strategy=0.7, random_state=5),
    MCSGMM(random_state=6),
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4), st.sampled_from(list(CONTAINERS)))
def test_any_chain_gives_what_its_steps_do(steps, library):
    frame = payments()
    given = X, y = CONTAINERS[library](frame.drop(columns="label")), SERIES[library](frame.label)
    rows, reports = np.arange(len(frame)), []
    for step in map(clone, steps):
        X, y = step.fit_resample(X, y)
        rows = step.carry(rows)
        reports.append(step.report_.to_dict())
    if library == "pandas" and any(report["classes"] for report in reports):
        X, y = X.reset_index(drop=True), y.reset_index(drop=True)
    chain = Chain(*steps)
    for found, expected in zip(chain.fit_resample(*given), (X, y), strict=True):
        assert_same(found, expected)
    for fitted in (
        chain,
        clone(chain).fit(*given),
        fit_in_chunks(clone(chain), *given, [1, 99], True),
    ):
        assert_array_equal(fitted.carry(np.arange(len(frame))), rows)
        assert fitted.report_.to_dict()["steps"] == reports
    assert not any(hasattr(step, "n_features_in_") for step in steps)


def test_one_seed_repeats_a_chain():
    X, y = blobs()
    chain = Chain(Chain(RandomUnderSampler(sampling_strategy=0.3), TomekLinks()), SMOTE())
    first, report = chain.fit_resample(X, y)[0], chain.report_.to_dict()
    assert not np.array_equal(chain.fit_resample(X, y)[0], first)
    assert_array_equal(chain.set_params(random_state=report["seed"]).fit_resample(X, y)[0], first)
    assert json.loads(json.dumps(report))["counts_before"] == {"0": 300, "1": 40}
    assert pickle.loads(pickle.dumps(chain)).report_.to_dict() == report
    assert [type(step) for step in chain.samplers_] == [RandomUnderSampler, TomekLinks, SMOTE]
    assert_array_equal(
        chain.samplers_[2].sample()[0], first[-chain.samplers_[2].sampling_strategy_[1] :]
    )
    assert "\n  TomekLinks\n" in str(chain.report_)


def test_sample_indices_only_where_all_rows_are_real():
    X, y = blobs()
    chain = Chain(TomekLinks(), RandomUnderSampler())
    assert_array_equal(chain.fit_resample(X, y)[0], X[chain.sample_indices_])
    assert not hasattr(Chain(TomekLinks(), SMOTE()).fit(X, y), "sample_indices_")


def test_parameters_of_the_steps():
    chain = Chain(RandomUnderSampler(sampling_strategy=0.5), SMOTE(), random_state=0)
    other = clone(chain).set_params(smote__k_neighbors=2, randomundersampler=TomekLinks())
    assert repr(other) == "Chain(TomekLinks(), SMOTE(k_neighbors=2), random_state=0)"
    assert chain.get_params()["smote__k_neighbors"] == 5
    grid = {"chain__smote__k_neighbors": [2, 4]}
    search = GridSearchCV(make_pipeline(chain, LogisticRegression()), grid, cv=3)
    assert search.fit(*blobs(gap=1.5)).best_score_ > 0.85


def test_in_a_classifier_and_a_comparison():
    X, y = blobs((600, 60), gap=1.5)
    chain = Chain(RandomUnderSampler(sampling_strategy={0: 550}), SMOTE(), random_state=0)
    model = fastmcs.ResampledClassifier(chain, LogisticRegression())
    model.fit(X, y, sample_weight=np.ones(len(y)))
    assert model.calibration_ == "sigmoid"
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    samplers = [Chain(TomekLinks(), SMOTE()), RandomUnderSampler()]
    result = fastmcs.compare(X, y, samplers, LogisticRegression(), random_state=0, verbose=False)
    assert result.mean().min() > 0.8


@pytest.mark.parametrize(
    ("chain", "error", "message"),
    [
        (Chain(), ValueError, "at least one sampler"),
        (Chain(over_sampling.SMOTE()), TypeError, "one of fastmcs's"),
        (Chain([SMOTE()]), TypeError, "one of fastmcs's"),
        (Chain(TomekLinks(), SMOTE(k_neighbors=0)), ValueError, "k_neighbors"),
    ],
)
def test_bad_chains(chain, error, message):
    with pytest.raises(error, match=message):
        chain.fit_resample(*blobs())
