"""The measures for imbalanced data that scikit-learn lacks."""

from typing import Any

import numpy as np
from sklearn.metrics import make_scorer, multilabel_confusion_matrix, recall_score
from sklearn.utils.multiclass import unique_labels

from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables import as_labels

__all__ = ["g_mean_score", "g_mean_scorer", "imbalance_ratio", "specificity_score"]


def g_mean_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The geometric mean of the recalls of the classes in `y_true`.

    With two classes it is the square root of sensitivity times specificity. It is 0 as soon as
    one class is never found.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
    sample_weight : array-like of shape (n_rows,) or None, default=None

    Examples
    --------
    >>> from fastmcs.metrics import g_mean_score
    >>> g_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    classes = unique_labels(y_true)
    recalls = recall_score(
        y_true, y_pred, labels=classes, average=None, sample_weight=sample_weight
    )
    if len(classes) < 2:
        raise ValueError(f"G-mean needs two classes in y_true, which has only {classes.tolist()}.")
    return float(np.prod(recalls ** (1 / len(classes))))


#: G-mean, for the `scoring` parameter of scikit-learn's searches and cross-validation.
g_mean_scorer = make_scorer(g_mean_score)


def specificity_score(
    y_true: Any, y_pred: Any, *, pos_label: Any = 1, sample_weight: Any = None
) -> float:
    """The share of the rows outside the class `pos_label` that are predicted to be outside it.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
    pos_label : label, default=1
        The positive class. All others count as negative.
    sample_weight : array-like of shape (n_rows,) or None, default=None

    Examples
    --------
    >>> from fastmcs.metrics import specificity_score
    >>> specificity_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.25
    """
    classes = unique_labels(y_true, y_pred).tolist()
    if pos_label not in classes:
        raise ValueError(f"pos_label is {pos_label!r}, but the labels are {classes}.")
    cleared, flagged = multilabel_confusion_matrix(
        y_true, y_pred, labels=[pos_label], sample_weight=sample_weight
    )[0, 0]
    if not cleared + flagged:
        raise ValueError(f"Specificity needs a row in y_true that is not {pos_label!r}.")
    return float(cleared / (cleared + flagged))


def imbalance_ratio(y: Any) -> float:
    """The rows of the largest class for each row of the smallest.

    Parameters
    ----------
    y : array, list or series of shape (n_rows,)

    Examples
    --------
    >>> from fastmcs.metrics import imbalance_ratio
    >>> imbalance_ratio(["ok", "ok", "ok", "fraud"])
    3.0
    """
    counts = sorted_counts(as_labels(y).counts()).values()
    return max(counts) / min(counts)
