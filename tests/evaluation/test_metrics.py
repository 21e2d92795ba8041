import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn import metrics as peer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from fastmcs.metrics import g_mean_score, g_mean_scorer, imbalance_ratio, specificity_score


@given(st.integers(0, 10_000), st.integers(2, 4), st.booleans())
def test_scores_match_imbalanced_learn(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    truth = np.arange(60) % n_classes
    guess = np.where(rng.random(60) < 0.6, truth, rng.integers(n_classes, size=60))
    options = {"sample_weight": rng.random(60) if weighted else None}
    assert g_mean_score(truth, guess, **options) == pytest.approx(
        peer.geometric_mean_score(truth, guess, **options)
    )
    assert specificity_score(truth, guess, **options) == pytest.approx(
        np.average(
            guess[truth != 1] != 1,
            weights=options["sample_weight"][truth != 1] if weighted else None,
        )
    )


def test_a_class_that_is_never_found_gives_zero():
    assert g_mean_score(["a", "a", "b"], ["a", "a", "a"]) == 0


def test_a_class_that_is_only_predicted_has_no_recall_of_its_own():
    assert g_mean_score([0, 0, 0, 0, 1], [0, 2, 2, 2, 1]) == 0.5


def test_scorer():
    y = np.arange(50) % 5 == 0
    X = y[:, None].astype(float)
    assert cross_val_score(DecisionTreeClassifier(), X, y, scoring=g_mean_scorer).min() == 1
    assert cross_val_score(DummyClassifier(), X, y, scoring=g_mean_scorer).max() == 0


def test_imbalance_ratio():
    assert imbalance_ratio(pl.Series(list("aaaaaabbbcc"))) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: g_mean_score([1, 1], [1, 0]), "two classes"),
        (lambda: specificity_score(["a", "b"], ["a", "a"]), "pos_label is 1"),
        (lambda: specificity_score([1, 1], [1, 0]), "needs a row"),
        (lambda: imbalance_ratio([1, 1]), "only one class"),
        (lambda: imbalance_ratio([1, None, 0]), "missing label"),
    ],
)
def test_undefined_measures_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
