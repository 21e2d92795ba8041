"""From a classifier's scores on real rows that it never saw, to probabilities in the same order."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.isotonic import IsotonicRegression

from fastmcs._utils.threads import one_blas_thread
from fastmcs.classifiers.routing import last_step
from fastmcs_kernels.runtime.jit import Array

# Keeps the logarithms finite where trees or neighbours vote with one voice.
_SOFTENING = 1e-3
# On standardised scores. Where folds show no signal, risks are near the prevalence, yet in order.
_LEAST_SLOPE = 0.01


def log_scores(probabilities: Array, softening: float = _SOFTENING) -> Array:
    """Probabilities as `raw_scores`."""
    return np.asarray(np.log(probabilities + softening))


def raw_scores(estimator: Any, X: Any) -> Array:
    """(rows, classes): a fitted classifier's scores, on an unbounded scale."""
    if not hasattr(estimator, "decision_function"):
        return log_scores(np.asarray(estimator.predict_proba(X), dtype=np.float64))
    scores = np.asarray(estimator.decision_function(X), dtype=np.float64)
    if scores.ndim == 1 or scores.shape[1] == 1:
        return scores.reshape(-1, 1) * [-0.5, 0.5]
    last = last_step(estimator)[1]
    if getattr(getattr(last, "best_estimator_", last), "decision_function_shape", "") != "ovo":
        return scores
    # One column for each pair: a class scores its wins, and its margins settle ties.
    first, second = (
        np.eye(len(last.classes_))[side] for side in np.triu_indices(len(last.classes_), 1)
    )
    margins = scores @ (first - second)
    return np.asarray((scores > 0) @ first + (scores <= 0) @ second + np.tanh(margins) / 3)


class Softmax(NamedTuple):
    """Platt's scaling for any number of classes, with one slope, which is positive."""

    slope: float
    intercepts: Array
    #: The mean log loss on the rows that it was fitted to.
    loss: float

    @classmethod
    def fit(cls, scores: Array, codes: Array, weights: Array | None) -> "Softmax":
        """`codes` must hold every class."""
        n_classes = scores.shape[1]
        scores = scores - scores.mean(axis=1, keepdims=True)
        centre = scores.mean(axis=0)
        spread = float((scores - centre).std()) or 1.0
        standard = np.ascontiguousarray((scores - centre).T / spread)
        shares = np.full(len(codes), 1.0) if weights is None else weights / weights.mean()
        # As in Platt's scaling, each class has a row of doubt, so that the slope stays finite.
        counts = np.bincount(codes, shares, n_classes)
        doubt = 1 / (np.maximum(counts[codes], 1) + 2)
        own = codes == np.arange(n_classes)[:, None]
        targets = shares * np.where(own, 1 - doubt, doubt / (n_classes - 1)) / len(codes)
        totals = targets.sum(axis=0)

        def objective(point: Array) -> tuple[float, Array]:
            logs = log_softmax(point[0] * standard + point[1:, None], axis=0)
            errors = np.exp(logs) * totals - targets
            return -(targets * logs).sum(), np.r_[(errors * standard).sum(), errors.sum(axis=1)]

        start, bounds = np.r_[1.0, np.log(targets.sum(axis=1))], [(_LEAST_SLOPE, None)]
        with one_blas_thread():
            best = minimize(
                objective, start, jac=True, bounds=bounds + [(None, None)] * n_classes, tol=1e-11
            )
        slope = best.x[0] / spread
        return cls(slope, best.x[1:] - slope * centre, best.fun)

    def predict_proba(self, scores: Array) -> Array:
        return np.asarray(softmax(self.slope * scores + self.intercepts, axis=1))


class Isotonic:
    """A rising curve for each class."""

    def __init__(self, scores: Array, codes: Array, weights: Array | None) -> None:
        # Steps tie rows that the decision tells apart, so a trace of the smooth fit is mixed in.
        self._smooth = Softmax.fit(scores, codes, weights)
        self._curves = [
            IsotonicRegression(out_of_bounds="clip").fit(column, codes == code, weights)
            for code, column in enumerate(self._smooth.predict_proba(scores).T)
        ]

    def predict_proba(self, scores: Array) -> Array:
        smooth = self._smooth.predict_proba(scores)
        steps = np.transpose(
            [curve.predict(c) for curve, c in zip(self._curves, smooth.T, strict=True)]
        )
        mixed = steps + 1e-6 * smooth
        return np.asarray(mixed / mixed.sum(axis=1, keepdims=True))
