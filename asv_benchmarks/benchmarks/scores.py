"""Scores on held-out rows, so that a faster kernel cannot cost accuracy unseen.

asv takes a rise for a regression, so each is tracked as its distance from a perfect score.
"""

from statistics import fmean

from sklearn.datasets import load_digits
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import fastmcs
from fastmcs.metrics import g_mean_score

from . import workloads
from .race import grid

SEEDS = range(5)


def _load(name):
    if name == "clusters":
        return workloads.clusters(6_000, 8, 300)
    X, digits = load_digits(return_X_y=True)
    return X, (digits == 8).astype(int)


class _Shortfall:
    """A subclass gives `fit(estimator, X, y)`, which returns the fitted classifiers."""

    param_names = ("method", "data")
    unit = "1 - score"
    timeout = 600

    def setup(self, method, data):
        X, y = _load(data)
        self.tests = []
        for seed in SEEDS:
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, test_size=0.5, stratify=y, random_state=seed
            )
            models = self.fit(getattr(fastmcs, method)(random_state=seed), X_train, y_train)
            self.tests += [(model, X_test, y_test) for model in models]

    def track_g_mean(self, method, data):
        return 1 - fmean(g_mean_score(y, model.predict(X)) for model, X, y in self.tests)

    def track_average_precision(self, method, data):
        return 1 - fmean(
            average_precision_score(y, model.predict_proba(X)[:, 1]) for model, X, y in self.tests
        )


class SamplerScores(_Shortfall):
    params = grid(["MCSGMM", "PDFOS", "SMOTE", "ADASYN"], ["clusters", "digits"])

    def fit(self, sampler, X, y):
        X, y = sampler.fit_resample(X, y)
        return [DecisionTreeClassifier(random_state=0).fit(X, y), KNeighborsClassifier().fit(X, y)]


class ClassifierScores(_Shortfall):
    params = grid(
        ["PSOOFSClassifier", "LOOAUCClassifier", "KMeansWLSEClassifier"],
        ["clusters", "digits"],
    )

    def fit(self, classifier, X, y):
        return [classifier.fit(X, y)]
