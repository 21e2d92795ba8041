"""The remedies for imbalance that add no rows: class weights and a tuned threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import f1_score, roc_curve
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from fastmcs.classifiers.inputs import weight_parameter
from fastmcs.evaluation.scoring import Answers
from fastmcs.metrics import g_mean_score
from fastmcs_kernels.runtime.jit import Array

NO_RESAMPLING, CLASS_WEIGHTS, TUNED_THRESHOLD = BASELINES = (
    "no resampling",
    "class weights",
    "tuned threshold",
)


def fit_weighted(classifier: Any, X: Any, y: Array) -> Any | None:
    """A clone fitted with the same total weight for each class; `None` if it takes no weights."""
    model = clone(classifier)
    last, name = weight_parameter(model)
    if "class_weight" in last.get_params(deep=False):
        last.set_params(class_weight="balanced")
        return model.fit(X, y)
    if has_fit_parameter(last, "sample_weight"):
        return model.fit(X, y, **{name: compute_sample_weight("balanced", y)})
    return None


def weigh_votes(answers: Answers, sizes: Array) -> Answers:
    """Class weights after the fact: each probability over its class's size, renormalised."""
    if not answers.are_probabilities:
        raise ValueError("The classifier takes no weights, and has no probabilities to weigh.")
    weighted = answers.scores / sizes
    weighted /= weighted.sum(axis=1, keepdims=True)
    return Answers(weighted.argmax(axis=1), weighted, True)


def _best_cut(positive: Array, scores: Array, metric: str) -> float:
    false_rate, recall, cuts = roc_curve(positive, scores, drop_intermediate=False)
    if metric == "f1":
        values = recall / (1 + recall + false_rate * (~positive).sum() / positive.sum())
    else:
        values = recall * (1 - false_rate)
    best = 1 + int(values[1:].argmax())
    return float(cuts[best : best + 2].mean())


def tune_decisions(
    codes: Array, held_out: Answers, scored: Array, metric: str
) -> Callable[[Array], Array]:
    """The rule from scores to decisions that does best on `held_out`: by F1, or else by G-mean.

    Two classes get the best of all thresholds. With more, the scores are shifted toward the rare
    classes by the best multiple of the logarithms of the classes' sizes.
    """
    if len(scored) == 1:
        rare = int(scored[0])
        cut = _best_cut(codes == rare, held_out.scores[:, rare], metric)
        return lambda scores: np.where(scores[:, rare] >= cut, rare, 1 - rare)

    sizes = np.bincount(codes)

    def decide(scores: Array, power: float) -> Array:
        if held_out.are_probabilities:
            return np.asarray((scores / sizes**power).argmax(axis=1))
        return np.asarray((scores - power * np.log(sizes)).argmax(axis=1))

    def value(power: float) -> float:
        decisions = decide(held_out.scores, power)
        if metric == "f1":
            return float(f1_score(codes, decisions, average="macro", zero_division=0))
        return g_mean_score(codes, decisions)

    best = max(np.linspace(0, 2, 21).tolist(), key=value)
    return lambda scores: decide(scores, best)
