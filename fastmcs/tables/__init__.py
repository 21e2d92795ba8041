"""Callers' containers, as the tables and labels that the flow works on."""

from typing import Any

import numpy as np
from scipy import sparse

from fastmcs.tables.arrays import ArrayTable
from fastmcs.tables.base import Table
from fastmcs.tables.labels import ArrayLabels, Labels
from fastmcs_kernels.jit import Array


def _as_array(values: Any, name: str) -> Array:
    if values is None:
        raise ValueError(f"Resampling requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(values):
        raise TypeError(
            f"{name} is a SciPy sparse matrix, and sparse input is not supported. "
            f"Pass {name}.toarray() if it fits in memory."
        )
    if np.ma.is_masked(values):
        raise TypeError(f"{name} is a masked array. Mark missing cells with NaN instead.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length: {error}") from None
    # NumPy turns every cell of a list into text as soon as one is.
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def as_table(X: Any) -> Table:
    """The features that a caller passed."""
    array = _as_array(X, "X")
    if array.shape[:1] == (0,):
        raise ValueError("X has no rows.")
    if array.ndim != 2:
        raise ValueError(
            f"X must be 2-D, rows by columns, but has the shape {array.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is one column."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"X must hold numbers, but has the dtype {array.dtype}.")
    return ArrayTable(array, isinstance(X, list | tuple))


def as_labels(y: Any) -> Labels:
    """The labels that a caller passed."""
    array = _as_array(y, "y")
    if array.ndim not in (1, 2):
        raise ValueError(f"y must hold one label per row, but has the shape {array.shape}.")
    return ArrayLabels(array, isinstance(y, list | tuple))


def extend(values: Any, parents: Array) -> Any:
    """`values`, then those at the positions `parents`, in the same kind of container."""
    if isinstance(values, list | tuple):
        return [*values, *(values[parent] for parent in parents.tolist())]
    array = _as_array(values, "values")
    return np.concatenate([array, array[parents]])
