"""The remedies for imbalance that add no rows: class weights and a tuned threshold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import f1_score, roc_curve

from fastmcs.classifiers.boosting import is_boosting
from fastmcs.classifiers.fitting import train
from fastmcs.classifiers.routing import last_step, takes_weights
from fastmcs.classifiers.training import TrainingRows, balanced
from fastmcs.evaluation.scoring import Answers
from fastmcs.metrics import g_mean_score
from fastmcs_kernels.runtime.jit import Array

NO_RESAMPLING, CLASS_WEIGHTS, TUNED_THRESHOLD = BASELINES = (
    "no resampling",
    "class weights",
    "tuned threshold",
)


def fit_weighted(classifier: Any, rows: TrainingRows) -> Any | None:
    """A clone fitted with the same total weight for each class; `None` if it takes no weights."""
    model = clone(classifier)
    last = last_step(model)[1]
    # With weights of the caller's, or with boosting's slow bins, it takes `sample_weight`.
    if "class_weight" in last.get_params(deep=False):
        by_class = rows.weights is None and not is_boosting(model, {})
        last.set_params(class_weight="balanced" if by_class else None)
        if by_class:
            return model.fit(rows.X, rows.y)
    if not takes_weights(model):
        return None
    with config_context(enable_metadata_routing=False):
        return train(model, rows._replace(weights=balanced(rows.y, rows.weights)), None, {}, 0)


def weigh_votes(answers: Answers, sizes: Array) -> Answers:
    """Class weights after the fact: each probability over its class's size, renormalised."""
    if not answers.are_probabilities:
        raise ValueError("The classifier takes no weights, and has no probabilities to weigh.")
    weighted = answers.scores / sizes
    weighted /= weighted.sum(axis=1, keepdims=True)
    return Answers(weighted.argmax(axis=1), weighted, True)


def _best_cut(positive: Array, scores: Array, weights: Array | None, metric: str) -> float:
    false_rate, recall, cuts = roc_curve(
        positive, scores, sample_weight=weights, drop_intermediate=False
    )
    if metric == "f1":
        values = recall / (1 + recall + false_rate * np.divide(*np.bincount(positive, weights)))
    else:
        values = recall * (1 - false_rate)
    best = 1 + int(values[1:].argmax())
    return float(cuts[best : best + 2].mean())


def tune_decisions(
    codes: Array,
    held_out: Answers,
    scored: Array,
    metric: str,
    weights: Array | None = None,
    value: Callable[[Array], float] | None = None,
) -> Callable[[Array], Array]:
    """The rule from scores to decisions that does best on `held_out`.

    It goes by the `value` of the decisions if that depends on them, and else by F1 or G-mean. Two
    classes get the best of all thresholds, or for a `value` of a hundred. With more, the scores are
    shifted toward the rare classes by the best multiple of the logarithms of the classes' sizes.
    """
    rare, sizes = int(scored[0]), np.bincount(codes, weights)

    def decide(setting: float, scores: Array) -> Array:
        if len(scored) == 1:
            return np.where(scores[:, rare] >= setting, rare, 1 - rare)
        if held_out.are_probabilities:
            return np.asarray((scores / sizes**setting).argmax(axis=1))
        return np.asarray((scores - setting * np.log(sizes)).argmax(axis=1))

    def own_value(decisions: Array) -> float:
        if metric == "f1":
            return float(
                f1_score(codes, decisions, average="macro", sample_weight=weights, zero_division=0)
            )
        return g_mean_score(codes, decisions, sample_weight=weights)

    settings, own = np.linspace(0, 2, 21), held_out.scores[:, rare]
    if len(scored) == 1:
        shares = np.linspace(0, 1, 51)
        settings = np.unique([np.quantile(own, shares), np.quantile(own[codes == rare], shares)])
    values = [value(decide(s, held_out.scores)) for s in settings] if value else []
    if len(set(values)) < 2:
        if len(scored) == 1:
            return partial(decide, _best_cut(codes == rare, own, weights, metric))
        values = [own_value(decide(s, held_out.scores)) for s in settings]
    return partial(decide, settings[np.nanargmax(values)])
