"""What callers pass to a classifier, checked."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from fastmcs._tables import as_labels, library_of
from fastmcs_kernels.runtime.jit import Array


def _frame_numbers(frame: nw.DataFrame[Any]) -> Array:
    out = np.empty(frame.shape, order="F")
    for position, column in enumerate(frame.iter_columns()):
        dtype = column.dtype
        refusal = TypeError(
            f"Column {column.name!r} of X is not numeric: it holds {dtype}. "
            "Encode it or drop it first."
        )
        if dtype.is_numeric() or dtype == nw.Boolean:
            out[:, position] = (column if dtype.is_float() else column.cast(nw.Float64)).to_numpy()
        elif dtype in (nw.Object, nw.Unknown):  # Only their values tell what these hold.
            try:
                out[:, position] = column.to_numpy()
            except (TypeError, ValueError) as error:
                raise refusal from error
        else:
            raise refusal
    return out


def numeric_rows(estimator: Any, X: Any, *, reset: bool) -> Array:
    """`X` as a finite float array, with its columns recorded (`reset`) or checked."""
    frame = nw.from_native(X, pass_through=True) if library_of(X, "X") else None
    frame = frame if isinstance(frame, nw.DataFrame) else None
    rows: Array = check_array(
        X if frame is None else _frame_numbers(frame),
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name="X",
    )
    validate_data(estimator, rows if frame is None else X, reset=reset, skip_check_array=True)
    if not (np.isfinite(rows.min()) and np.isfinite(rows.max())):
        row, column = np.argwhere(~np.isfinite(rows))[0].tolist()
        found = "a missing value (NaN)" if np.isnan(rows[row, column]) else "infinity"
        name = column if frame is None else frame.columns[column]
        raise ValueError(
            f"X has {found} in column {name!r}, row {row}. "
            f"{type(estimator).__name__} needs finite numbers."
        )
    return rows


def class_labels(X: Any, y: Any) -> Array:
    """`y` as a vector of one class label per row."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    # Going through pandas' own conversion would turn nullable integers into floats.
    labels: Array = column_or_1d(np.asarray(y), warn=True)
    check_consistent_length(X, labels)
    as_labels(labels).counts()  # Refuses missing, continuous and too many labels.
    return labels


def encode_classes(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, at least two, and each label's position among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"y mixes labels of different types: {error}.") from None
    if len(classes) < 2:
        raise ValueError(
            f"A classifier needs two classes, but y has one class: {classes.tolist()}."
        )
    return classes, codes
