"""scikit-learn's calibration, on scores that are already out of fold."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastmcs._utils.threads import one_blas_thread
from fastmcs_kernels.runtime.jit import Array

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
    # Both methods below take the weights for counts of rows when they regularise.
    weights = None if weights is None else weights / weights.mean()
    with config_context(enable_metadata_routing=False), one_blas_thread():
        if method == "sigmoid" and scores.shape[1] > 1:
            # A sigmoid for each class, renormalised, would miss the prevalence by points.
            softmax = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
            # Tenfold weights give a tenth of the penalty, whose name differs between releases.
            tenfold = 10 * (np.ones(len(codes)) if weights is None else weights)
            return softmax.fit(scores, codes, logisticregression__sample_weight=tenfold)
        rows = np.arange(len(codes))
        calibrator = CalibratedClassifierCV(_Scores(), method=method, cv=[(rows, rows)])
        return calibrator.fit(scores, codes, sample_weight=weights)
