from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Spy(ClassifierMixin, BaseEstimator):
    """Records what its clones are given."""

    fits: ClassVar[list] = []
    queries: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None, tags=None, note=None):
        self.classes_ = np.unique(y)
        self.fits.append((X, y, sample_weight))
        self.tags_, self.note_ = tags, note
        return self

    def decision_function(self, X):
        self.queries.append(X)
        return np.linspace(-1, 1, len(X))

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
