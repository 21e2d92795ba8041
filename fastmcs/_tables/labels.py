"""Class labels."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastmcs._tables.library import Library
from fastmcs._tables.objects import is_missing
from fastmcs._tables.table import Rows
from fastmcs_kernels.runtime.jit import Array

MAX_CLASSES = 1_000


def check_class_count(n_classes: int) -> None:
    """Refuse more classes than the limit."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The target has more than {MAX_CLASSES:,} classes, the limit. "
            "Is it an ID or an amount?"
        )


def missing_value(subject: str, row: int) -> ValueError:
    """The error for a missing cell in the target, or in a column of groups."""
    return ValueError(
        f"{subject} has no value in row {row} (counting from 0), and needs one in every row. "
        "Remove such rows, and any totals or notes among the data."
    )


def _tally(values: Array) -> tuple[Array, Any]:
    """The distinct values and their counts, with no sort for two classes of numbers."""
    if values.dtype.kind in "biuf" and len(values):
        ends = np.array([values.min(), values.max()])
        counts = [np.count_nonzero(values == end) for end in ends]
        if sum(counts) == len(values) and ends[0] != ends[1]:
            return ends, counts
    # Sorting a column of IDs would take seconds, and its first rows already show what it is.
    if len(values) > 2**16 and len(head := np.unique(values[: 2**14])) > MAX_CLASSES:
        return head, np.ones(len(head), np.int64)
    return np.unique(values, return_counts=True)


def _one_hot(array: Array) -> Array:
    """The column that is set in each row."""
    ones = array == 1
    odd = (ones.sum(axis=1) != 1) | ~(ones | (array == 0)).all(axis=1)
    if odd.any():
        raise ValueError(
            "Multilabel and multioutput targets are not supported. y has "
            f"{array.shape[1]} columns, and row {odd.argmax()} is not one-hot."
        )
    return np.asarray(ones.argmax(axis=1)) if array.size else np.empty(0, np.int64)


def _factorized(library: Library, column: Any) -> tuple[Array, list[Hashable]]:
    """Codes and their labels, each of which is listed once."""
    try:
        codes, values = library.factorize(column)
        once = {label: code for code, label in enumerate(dict.fromkeys(values))}
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"The target must hold one label per row: {error}.") from None
    if len(once) < len(values):
        codes = np.array([once[label] for label in values])[codes]
    return codes, list(once)


def group_codes(
    library: Library, column: Any, name: Any, first_row: int
) -> tuple[Array, list[Any]]:
    """Each row's position among the values of a column of groups, none of which is missing."""
    codes, values = _factorized(library, library.columns(column)[0])
    if missing := [code for code, value in enumerate(values) if is_missing(value)]:
        raise missing_value(
            f"The column {name!r}", first_row + int(np.isin(codes, missing).argmax())
        )
    return codes, values


class Labels(Rows):
    """One label per row: a vector, a single column, or one-hot rows."""

    @cached_property
    def encoded(self) -> tuple[Array, Sequence[Hashable] | None]:
        """The labels as a 1-D array and `None`, or as integer codes and what each stands for."""
        library, columns = self.library, self.columns
        if not columns:
            raise ValueError("y is a frame with no columns.")
        if len(columns) > 1:
            numeric = (isinstance(library.type_of(column, "y"), np.dtype) for column in columns)
            ones = [*map(library.numbers, columns)] if all(numeric) else [[-1]] * len(columns)
            return _one_hot(np.array(ones).T), None
        (column,) = columns
        if isinstance(column, np.ndarray):
            return _factorized(library, column) if column.dtype.kind in "OT" else (column, None)
        if isinstance(dtype := library.type_of(column, "y"), np.dtype):
            values = library.numbers(column)
            if values.dtype == dtype:
                return values, None
        return _factorized(library, column)

    def counts(self, first_row: int = 0) -> dict[Any, int]:
        """The rows of each class. An error counts rows from `first_row`."""
        values, names = self.encoded
        distinct, counts = _tally(values)
        found = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
        classes = found if names is None else [names[code] for code in found]
        for value, label in zip(distinct, classes, strict=True):
            if is_missing(label):
                row = first_row + int(np.argmax((values == value) | (values != values)))
                raise missing_value("The target has a missing label (NaN or null): it", row)
            if isinstance(label, complex) or (isinstance(label, float) and not label.is_integer()):
                raise ValueError(f"Unknown label type. The target is continuous: it holds {label}.")
        check_class_count(len(classes))
        return dict(zip(classes, map(int, counts), strict=True))

    def matches(self, *labels: Any) -> Array:
        """Whether each row has one of these labels."""
        values, names = self.encoded
        wanted = labels if names is None else [names.index(c) for c in labels if c in names]
        found: Array = values == wanted[0] if wanted else np.zeros(len(values), bool)
        for value in wanted[1:]:
            found |= values == value
        return found

    def codes(self, classes: Sequence[Any]) -> Array:
        """Each row's position among `classes`, which hold every label."""
        codes = np.zeros(len(self), np.int64)
        for code, label in enumerate(classes[1:], start=1):
            codes[self.matches(label)] = code
        return codes
