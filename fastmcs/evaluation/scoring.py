"""A fitted classifier's answers on test rows, and the measures of them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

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
    scores = model.decision_function(X)
    return Answers(decisions, np.c_[-scores, scores] if scores.ndim == 1 else scores, False)


def measure(codes: Array, answers: Answers, scored: Array) -> list[float]:
    """All of `METRICS` but the time. Those of one class are averaged over the classes `scored`."""
    truth, scores = codes[:, None] == scored, answers.scores[:, scored]
    by_class = list(zip(truth.T, scores.T, strict=True))
    return [
        g_mean_score(codes, answers.decisions),
        f1_score(codes, answers.decisions, labels=scored, average="macro", zero_division=0),
        float(np.mean([roc_auc_score(*pair) for pair in by_class])),
        float(np.mean([average_precision_score(*pair) for pair in by_class])),
        ((scores - truth) ** 2).sum(axis=1).mean() if answers.are_probabilities else np.nan,
    ]
