"""A fitted classifier's answers on test rows, and the measures of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import (
    average_precision_score,
    check_scoring,
    f1_score,
    get_scorer,
    get_scorer_names,
    roc_auc_score,
)
from sklearn.utils.metaestimators import available_if

from fastmcs._utils.messages import option
from fastmcs.classifiers.calibration import raw_scores
from fastmcs.classifiers.training import TrainingRows
from fastmcs.metrics import g_mean_score
from fastmcs_kernels.runtime.jit import Array

#: Each measure's key and title.
METRICS = {
    "g_mean": "G-mean",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Avg. precision",
    "brier": "Brier",
    "seconds": "Seconds",
}
LOWER_IS_BETTER = ("brier", "seconds")
Scorer = Callable[..., float]


def title_of(metric: str) -> str:
    """A measure's name in a table or on an axis."""
    return METRICS.get(metric, metric)


class Answers(NamedTuple):
    """What a classifier says of some rows."""

    #: (rows,): the predicted class, as a position among the classes.
    decisions: Array
    #: (rows, classes): higher means likelier.
    scores: Array
    are_probabilities: bool


def ask(model: Any, X: Any, classes: Array) -> Answers:
    """The decisions of `model`, and its probabilities or else its decision function."""
    if len(model.classes_) != len(classes):
        raise ValueError(f"The training rows hold only the classes {model.classes_.tolist()}.")
    decisions = classes.searchsorted(np.ravel(model.predict(X)))
    if hasattr(model, "predict_proba"):
        return Answers(decisions, np.asarray(model.predict_proba(X), np.float64), True)
    return Answers(decisions, raw_scores(model, X), False)


class _Recorded(ClassifierMixin, BaseEstimator):
    """A fold's answers, as the fitted classifier that a scorer expects."""

    def __init__(self, classes_: Array, answers: Answers) -> None:
        self.classes_, self.answers = classes_, answers

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.answers.decisions])

    @available_if(lambda self: self.answers.are_probabilities)
    def predict_proba(self, X: Any) -> Array:
        return self.answers.scores

    @available_if(lambda self: not self.answers.are_probabilities)
    def decision_function(self, X: Any) -> Array:
        scores = self.answers.scores
        return np.asarray(scores[:, 1] - scores[:, 0]) if len(self.classes_) == 2 else scores


def read_metric(metric: Any) -> tuple[str, Scorer | None]:
    """A measure's key, and its scorer unless it is one of `METRICS`."""
    if callable(metric):
        return "score", check_scoring(None, metric)
    if isinstance(metric, str) and metric in METRICS.keys() - {"seconds"}:
        return metric, None
    if metric not in get_scorer_names():
        raise ValueError(
            f"{option('metric')} must be one of {', '.join(list(METRICS)[:-1])}, or a scorer of "
            f"scikit-learn or its name, got {metric!r}."
        )
    return metric, get_scorer(metric)


def apply_scorer(scorer: Scorer, rows: TrainingRows, classes: Array, answers: Answers) -> float:
    """What `scorer` makes of the answers for `rows`. Higher is better."""
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    with config_context(enable_metadata_routing=False):
        return float(scorer(_Recorded(classes, answers), rows.X, rows.y, **weights))


def measure(codes: Array, answers: Answers, scored: Array, weights: Array | None) -> list[float]:
    """All of `METRICS` but the time. Those of one class are averaged over the classes `scored`."""
    truth, scores = codes[:, None] == scored, answers.scores[:, scored]
    by_class, weighted = list(zip(truth.T, scores.T, strict=True)), {"sample_weight": weights}
    brier = np.average(((scores - truth) ** 2).sum(axis=1), weights=weights)
    return [
        g_mean_score(codes, answers.decisions, **weighted),
        f1_score(
            codes, answers.decisions, labels=scored, average="macro", zero_division=0, **weighted
        ),
        float(np.mean([roc_auc_score(*pair, **weighted) for pair in by_class])),
        float(np.mean([average_precision_score(*pair, **weighted) for pair in by_class])),
        brier if answers.are_probabilities else np.nan,
    ]
