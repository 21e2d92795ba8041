"""PDFOS+PSO-OFS and the three methods that its paper compares it with."""

from functools import partial
from itertools import product

import numpy as np
from imblearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from fastmcs import PDFOS, SMOTE, KMeansWLSEClassifier, LOOAUCClassifier, PSOOFSClassifier
from fastmcs.metrics import imbalance_ratio
from reproduce.common import AS_PUBLISHED, cross_validated, figures, markdown
from reproduce.datasets import load

DATA_SETS = ("pima", "haberman", "glass2", "satimage", "yeast4")
#: How much of the gap between the classes is closed.
SHARES = (0, 0.25, 0.5, 1)
FOLDS = 5


def _oversampled(sampler, variant, factor):
    def totals(y):
        return {1: round(factor * y.sum())}

    network = PSOOFSClassifier(variant=variant, random_state=0)
    return make_pipeline(
        StandardScaler(), sampler(sampling_strategy=totals, **AS_PUBLISHED), network
    )


def _weighted(classifier, factor):
    return classifier(rare_weight=factor, random_state=0)


#: Each makes a model in which the rare class counts `factor` times.
METHODS = {
    "PDFOS+PSO-OFS": partial(_oversampled, PDFOS, "paper"),
    "SMOTE+PSO-OFS": partial(_oversampled, SMOTE, "paper"),
    "LOO-AUC+OFS": partial(_weighted, LOOAUCClassifier),
    "k-means+WLSE": partial(_weighted, KMeansWLSEClassifier),
    "PDFOS+robust": partial(_oversampled, PDFOS, "robust"),
    "SMOTE+robust": partial(_oversampled, SMOTE, "robust"),
}


def run():
    """The tables, by name."""
    rows, scores = [], []
    for name, share in tqdm(list(product(DATA_SETS, SHARES)), "PDFOS"):
        X, y = load(name)
        rate = share * (imbalance_ratio(y) - 1)
        scores.append([cross_validated(make(1 + rate), X, y, FOLDS) for make in METHODS.values()])
        rows.append([name, f"{rate:.0%}", *(figures(cell, 2) for cell in scores[-1])])
    means = np.reshape(scores, (len(DATA_SETS), len(SHARES), len(METHODS), -1)).mean(axis=0)
    return {
        "pdfos means": markdown(
            ["Method", *(f"{share:.0%} of the gap" for share in SHARES)],
            [[method, *map(figures, means[:, at])] for at, method in enumerate(METHODS)],
        ),
        "pdfos sets": markdown(["Data set", "Rate", *METHODS], rows),
    }
