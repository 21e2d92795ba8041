"""scikit-learn's calibration, on scores that are already out of fold."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from fastmcs_kernels.jit import Array

# Keeps the log odds finite where trees or neighbours vote with one voice.
_SOFTENING = 1e-3


def raw_scores(estimator: Any, X: Any) -> Array:
    """A fitted classifier's scores on an unbounded scale: (rows, classes), or (rows, 1) for two."""
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(X), dtype=np.float64)
        return scores.reshape(len(scores), -1)
    shares = np.asarray(estimator.predict_proba(X), dtype=np.float64)
    shares = shares[:, 1:] if shares.shape[1] == 2 else shares
    return np.asarray(np.log((shares + _SOFTENING) / (1 - shares + _SOFTENING)))


class _Scores(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its scores."""

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Array) -> Array:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: Array) -> Array:
        return np.asarray(X[:, 0] > 0 if X.shape[1] == 1 else X.argmax(axis=1), dtype=np.intp)


def fit_calibrator(scores: Array, codes: Array, weights: Array | None, method: str) -> Any:
    """An estimator whose `predict_proba` maps `raw_scores` to probabilities."""
    everything = np.arange(len(codes))
    calibrator = CalibratedClassifierCV(_Scores(), method=method, cv=[(everything, everything)])
    # Platt's scaling takes the weights for counts of rows when it softens the labels.
    weights = None if weights is None else weights / weights.mean()
    return calibrator.fit(scores, codes, sample_weight=weights)
