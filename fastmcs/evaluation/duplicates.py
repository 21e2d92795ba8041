"""Rows that are copies of each other, and keeping them on one side of a split."""

import numpy as np

from fastmcs.classifiers.folds import Fold
from fastmcs_kernels.neighbors.duplicates import distinct_rows
from fastmcs_kernels.runtime.jit import Array

#: Equal rows are copies if chance would give a row this few equals, on average.
_BY_CHANCE = 0.01


def find_copies(matrix: Array) -> Array | None:
    """For each row, the first row that it is a copy of, or itself; `None` if there is no copy.

    In a table of a few flags and categories many rows are equal by chance. New rows will be too,
    so those are no leak. The chance is that of drawing each cell from its column's other rows.
    """
    n_rows = len(matrix)
    matrix = np.ascontiguousarray(np.nan_to_num(matrix, nan=np.inf) + 0.0)
    if len(distinct_rows(matrix)) == n_rows:
        return None
    whole = matrix.view(f"V{matrix.strides[0]}").ravel()
    _, first, sets, sizes = np.unique(
        whole, return_index=True, return_inverse=True, return_counts=True
    )
    log_equals = np.full(len(first), np.log(n_rows))
    for column in matrix.T:
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        log_equals += np.log((counts[values[first]] - sizes + 1) / (n_rows - sizes + 1))
    copied = (sizes > 1) & (log_equals < np.log(_BY_CHANCE))
    return np.where(copied[sets], first[sets], np.arange(n_rows)) if copied.any() else None


def on_one_side(fold: Fold, copies: Array) -> Fold:
    """`fold`, without the copies that lie on the other side from the first of them."""
    train, test = fold
    first = np.full((2, len(copies)), len(copies))
    for side, rows in zip(first, fold, strict=True):
        np.minimum.at(side, copies[rows], rows)
    trains = first[0] < first[1]
    return train[trains[copies[train]]], test[~trains[copies[test]]]
