"""The RBF model that the three classifiers share: inputs, several classes and probabilities."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastmcs._utils.parameters import (
    RandomStateLike,
    check_flag,
    check_integer,
    check_number,
    check_weights,
    resolve_seed,
)
from fastmcs._utils.pickling import Versioned
from fastmcs._utils.progress import Advance, progress
from fastmcs._utils.threads import use_threads
from fastmcs.classifiers.inputs import class_labels, encode_classes, numeric_rows
from fastmcs.classifiers.rbf.scaling import Scaling, sentinel_bounds
from fastmcs.classifiers.rbf.selection import CALL_COST, MAX_NODES, Model, Task
from fastmcs_kernels.rbf.nodes import add_nodes
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key

# A lighter row changes nothing in float64, and its reciprocal could overflow the search's float32.
_LIGHTEST = 1e-30


def check_node_count(name: str, value: Any) -> int:
    """`value` as a number of nodes within the limit."""
    if check_integer(name, value) > MAX_NODES:
        raise ValueError(f"{name} must be at most {MAX_NODES:,}, got {value!r}.")
    return int(value)


def favour_rare(task: Task, rare_weight: float | None) -> Task:
    """`task` with its lighter side's weights times `rare_weight`, by default the sides' ratio."""
    positive = task.labels > 0
    sides = task.weights[~positive].sum(), task.weights[positive].sum()
    if rare_weight is None:
        rare_weight = max(sides) / min(sides)
    check_number("rare_weight", rare_weight, positive=True)
    weights = task.weights * np.where(positive == (sides[1] <= sides[0]), rare_weight, 1.0)
    return task._replace(weights=weights / weights.mean())


def _per_class(scores: Array) -> Array:
    """Scores (models, rows) as (classes, rows): of two classes, the first scores 0."""
    return np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores


def _fit_slope(scores: Array, codes: Array, weights: Array) -> float:
    """The a > 0 that makes softmax(a * scores), (classes, rows), likeliest.

    As in Platt's scaling a row of doubt is spread over the labels, so that a is finite for
    separable classes.
    """
    below_top = scores - scores.max(axis=0)
    doubt = len(scores) / (len(codes) + len(scores))
    own = (1 - doubt) * below_top[codes, np.arange(len(codes))] + doubt * below_top.mean(axis=0)
    shortfall = (weights * own).sum()

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        spread = np.log(np.exp(slope * below_top).sum(axis=0))
        return float((weights * spread).sum() - slope * shortfall)

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 5), options={"xatol": 1e-3}).x))


@dataclass(repr=False, eq=False, kw_only=True)
class RBFClassifier(Versioned, ClassifierMixin, BaseEstimator, ABC):
    """A sum of Gaussian nodes for each class against the rest. Subclasses find the nodes."""

    random_state: RandomStateLike = None
    n_jobs: int | None = None
    verbose: bool = False

    @abstractmethod
    def _most_nodes(self) -> int:
        """The most nodes that one model may get."""

    @abstractmethod
    def _fit_model(self, task: Task, advance: Advance) -> Model:
        """Fit one class against the rest, and advance by `_most_nodes` in all."""

    def _weigh_classes(self, labels: Array, weights: Array) -> Array:
        return weights

    def _clipped(self, rows: Array) -> Array:
        return rows if np.isinf(self.bounds_).all() else np.asarray(rows.clip(*self.bounds_))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the nodes and their weights.

        Parameters
        ----------
        X : array or pandas, polars or Arrow table of shape (n_samples, n_features)
            Finite numbers, on any scale.
        y : array-like of shape (n_samples,)
            Class labels of any one type.
        sample_weight : array-like of shape (n_samples,), default=None
            Only their ratios matter. Rows of weight 0 are dropped.

        Returns
        -------
        self
        """
        most_nodes, seed = self._most_nodes(), resolve_seed(self.random_state)
        rows = numeric_rows(self, X, reset=True)
        labels = class_labels(rows, y)
        given = np.ones(len(rows)) if sample_weight is None else sample_weight
        weights = self._weigh_classes(labels, check_weights(given, len(rows)))
        if not (kept := weights > _LIGHTEST * weights.max()).all():
            rows, labels, weights = rows[kept], labels[kept], weights[kept]
        classes, codes = encode_classes(labels)
        rows = np.ascontiguousarray(rows, dtype=np.float64)
        with use_threads(self.n_jobs):
            self.bounds_ = sentinel_bounds(rows)
        rows, weights = self._clipped(rows), weights / weights.max()
        weights /= weights.mean()

        targets = [1] if len(classes) == 2 else range(len(classes))
        show, total = check_flag("verbose", self.verbose), most_nodes * len(targets)
        with use_threads(self.n_jobs), progress(show, type(self).__name__, total, "nodes") as bar:
            scaling = Scaling.of(rows, codes, weights, make_key(seed, "scaling"))
            models = []
            for code in targets:
                signs = np.where(codes == code, 1.0, -1.0)
                task = Task(rows, signs, weights, scaling, make_key(seed, "nodes", code))
                models.append(self._fit_model(task, bar))

        centres, widths, node_weights, intercepts, errors, loo_scores = zip(*models, strict=True)
        self.classes_ = classes
        self._outputs = np.repeat(np.arange(len(models)), [len(own) for own in centres])
        self.node_classes_ = classes[np.array(targets)[self._outputs]]
        self.n_nodes_ = len(self._outputs)
        self.centers_, self.widths_ = np.concatenate(centres), np.concatenate(widths)
        self.weights_, self.intercept_ = np.concatenate(node_weights), np.array(intercepts)
        self.loo_errors_ = np.concatenate(errors)
        self.slope_ = _fit_slope(_per_class(np.array(loo_scores)), codes, weights)
        return self

    def _scores(self, X: Any) -> Array:
        """Each model's score of each row, (models, rows)."""
        check_is_fitted(self, "slope_")
        rows, sharpness = numeric_rows(self, X, reset=False), 1 / self.widths_
        step = max(1024, CALL_COST // ((self.n_nodes_ + 32) * (rows.shape[1] + 16)))
        parts = []
        with use_threads(self.n_jobs):
            for start in range(0, len(rows), step):
                batch = np.ascontiguousarray(self._clipped(rows[start : start + step]), np.float64)
                parts.append(np.repeat(self.intercept_[:, None], len(batch), axis=1))
                add_nodes(batch, self.centers_, sharpness, self.weights_, self._outputs, parts[-1])
        return np.hstack(parts)

    def decision_function(self, X: Any) -> Array:
        """The sum of the nodes: near 1 well inside a class, and near -1 well outside.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the score of `classes_[1]`, which is predicted where it is above 0.
        """
        scores = self._scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> Array:
        """The class with the highest score, for each row of `X`."""
        scores = self._scores(X)
        winners = (scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> Array:
        """The sigmoid of `slope_` times the score, or its softmax for several classes.

        The likeliest class is the one that `predict` gives. After resampling these are not the
        real risks: `ResampledClassifier` gives those.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        scores = _per_class(self._scores(X)).T
        probabilities: Array = softmax(self.slope_ * scores, axis=1)
        # Far from every node, scores that differ can round to the same probability.
        winners = scores.argmax(axis=1)
        tied = np.flatnonzero(probabilities.argmax(axis=1) != winners)
        probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities
