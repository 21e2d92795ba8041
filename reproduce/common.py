"""What the experiments share."""

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_validate
from tabulate import tabulate

from fastmcs.metrics import g_mean_scorer

#: The papers know nothing of bounds or of column roles.
AS_PUBLISHED = {"bounds": None, "categorical_features": None, "random_state": 0}
SCORING = {"g_mean": g_mean_scorer, "f1": "f1", "roc_auc": "roc_auc"}


def cross_validated(model, X, y, n_folds):
    """The mean of each of `SCORING` over shuffled, stratified folds."""
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=0)
    scores = cross_validate(model, X, y, cv=folds, scoring=SCORING, error_score="raise")
    return np.array([scores[f"test_{measure}"].mean() for measure in SCORING])


def figures(values, digits=3, sign=""):
    """Several numbers in one cell."""
    return " / ".join(f"{value:{sign}.{digits}f}" for value in np.ravel(values))


def markdown(header, rows):
    """A Markdown table of cells that are already text."""
    return tabulate(rows, header, tablefmt="github", disable_numparse=True)


def interval(leads, families):
    """The 95% bootstrap interval of the mean over sets, drawing whole families."""
    sizes = np.array([len(family) for family in families])
    sums = np.add.reduceat(leads, sizes.cumsum() - sizes)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(10_000, len(sizes)))
    return np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [0.025, 0.975])
