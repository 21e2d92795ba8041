"""Class labels."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmcs.tables.frames import Rows
from fastmcs.tables.library import Library
from fastmcs.tables.objects import OBJECTS, is_missing
from fastmcs_kernels.jit import Array

if TYPE_CHECKING:
    from fastmcs.flow.origin import Origin

MAX_CLASSES = 1_000


def check_class_count(n_classes: int) -> None:
    """Refuse more classes than the limit."""
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has more than {MAX_CLASSES:,} classes, the limit. Is it an ID or an amount?"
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
        raise TypeError(f"y must hold one label per row: {error}.") from None
    if len(once) < len(values):
        codes = np.array([once[label] for label in values])[codes]
    return codes, list(once)


class Labels(ABC):
    """One label per row. Picklable."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def encoded(self) -> tuple[Array, Sequence[Hashable] | None]:
        """The labels as a 1-D array and `None`, or as integer codes and what each stands for."""

    @abstractmethod
    def take(self, rows: Array | slice) -> Self:
        """Some of the rows. Taken by an array, they hold no reference to these labels."""

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Self:
        """These labels, then the others."""

    @abstractmethod
    def result(self, real: Self | None, origin: "Origin") -> Any:
        """`real`, then the synthetic rows' labels, which are among these kept ones."""

    def counts(self, first_row: int = 0) -> dict[Any, int]:
        """The rows of each class. An error counts rows from `first_row`."""
        values, names = self.encoded()
        distinct, counts = _tally(values)
        found = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
        classes = found if names is None else [names[code] for code in found]
        for value, label in zip(distinct, classes, strict=True):
            if is_missing(label):
                row = first_row + int(np.argmax((values == value) | (values != values)))
                raise ValueError(f"y has a missing label (NaN or null) in row {row}.")
            if isinstance(label, complex) or (isinstance(label, float) and not label.is_integer()):
                raise ValueError(
                    f"Unknown label type: y is continuous (it holds {label}), not a set of classes."
                )
        check_class_count(len(classes))
        return dict(zip(classes, map(int, counts), strict=True))

    def matches(self, label: Any) -> Array:
        """Whether each row has this label."""
        values, names = self.encoded()
        if names is not None:
            label = names.index(label) if label in names else -1
        return np.asarray(values == label)


class ArrayLabels(Labels):
    """Labels in an array (a vector, a column, or one-hot rows), or in a list if `as_list`."""

    def __init__(self, array: Array, as_list: bool = False) -> None:
        self.array, self.as_list = array, as_list
        self._encoded: tuple[Array, list[Hashable] | None] | None = None

    def __len__(self) -> int:
        return len(self.array)

    def encoded(self) -> tuple[Array, Sequence[Hashable] | None]:
        if self._encoded is None:
            self._encoded = self._encode()
        return self._encoded

    def _encode(self) -> tuple[Array, list[Hashable] | None]:
        array = self.array
        if array.ndim == 2 and array.shape[1] != 1:
            return _one_hot(array), None
        values = array.reshape(-1)
        return _factorized(OBJECTS, values) if values.dtype.kind in "OT" else (values, None)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.array[rows], self.as_list)

    def concat(self, others: Sequence[Self]) -> Self:
        return type(self)(np.concatenate([part.array for part in (self, *others)]), self.as_list)

    def result(self, real: Self | None, origin: "Origin") -> Any:
        at = 0 if real is None else len(real)
        out = np.empty((at + len(origin), *self.array.shape[1:]), self.array.dtype)
        if real is not None:
            out[:at] = real.array
        for row, count in origin.runs():
            out[at : at + count] = self.array[row : row + 1]
            at += count
        return out.tolist() if self.as_list else out


class FrameLabels(Rows, Labels):
    """Labels in a series, or in a frame of one column or of one-hot rows."""

    _derived = ("_encoded",)

    def encoded(self) -> tuple[Array, Sequence[Hashable] | None]:
        return self._encoded

    @cached_property
    def _encoded(self) -> tuple[Array, Sequence[Hashable] | None]:
        library = self.library
        columns = library.columns(self.data)
        if not columns:
            raise ValueError("y is a frame with no columns.")
        types = [library.type_of(column, "y") for column in columns]
        if len(columns) > 1:
            numbers = [
                library.numbers(column) if isinstance(dtype, np.dtype) else np.full(len(self), -1)
                for column, dtype in zip(columns, types, strict=True)
            ]
            return _one_hot(np.array(numbers).T), None
        if isinstance(types[0], np.dtype):
            values = library.numbers(columns[0])
            if values.dtype == types[0]:
                return values, None
        return _factorized(library, columns[0])

    def result(self, real: Self | None, origin: "Origin") -> Any:
        members, counts = np.array(origin.runs(), np.int64).reshape(-1, 2).T
        rows, before = members.repeat(counts), None if real is None else real.data
        return self.library.repeat(self.data, rows, before, origin.first_row)
