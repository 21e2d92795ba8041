"""NumPy arrays of any dtype, and lists."""

import datetime
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral, Number, Real
from typing import Any

import numpy as np

from fastmcs._tables.library import Library
from fastmcs._tables.schema import EXACT_INTEGERS, ColumnType, Kind
from fastmcs_kernels.runtime.jit import Array

_BOOLEAN, _INTEGER, _FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
#: The first entry that a class belongs to decides, and anything else is copied.
_FAMILIES: tuple[tuple[Any, ColumnType], ...] = (
    (np.timedelta64, Kind.OPAQUE),
    (bool | np.bool_, _BOOLEAN),
    (Integral, _INTEGER),
    (Real, _FLOAT),
    (str | bytes, Kind.CATEGORY),
)
_NEVER_MISSING = (Integral, np.bool_, str, bytes, list, tuple, dict, np.ndarray)


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value.
        return True
    except ValueError:  # Nor has an array.
        return False


def _missing(column: Array, classes: set[type]) -> Array:
    """Which cells are missing, in a column of objects of these classes."""
    if all(issubclass(found, _NEVER_MISSING) for found in classes - {np.timedelta64}):
        return np.zeros(len(column), bool)
    if classes <= {float, int, bool, str, datetime.date}:
        return np.asarray(column != column)
    return np.fromiter(map(is_missing, column), bool, len(column))


def _classes(column: Array) -> set[type]:
    return set(map(type, column.tolist()))


def _family(found: type) -> ColumnType:
    return next((kind for family, kind in _FAMILIES if issubclass(found, family)), Kind.OPAQUE)


def _numeric_type(present: Array, types: set[ColumnType]) -> ColumnType:
    if len(types) == 1 and _INTEGER not in types:
        return types.pop()
    try:
        values = present.astype(np.float64)
    except OverflowError:
        return Kind.OPAQUE
    if _FLOAT not in types:
        return _INTEGER
    # Drawing would round integers this large, even if they share a column with floats.
    large = present[abs(values) >= EXACT_INTEGERS]
    return Kind.OPAQUE if any(isinstance(value, Integral) for value in large) else _FLOAT


def _object_type(column: Array, name: Hashable) -> ColumnType:
    classes = _classes(column)
    if classes == {float}:
        return _FLOAT
    if (missing := _missing(column, classes)).any():
        column = column[~missing]
        classes = _classes(column)
    types = {_family(found) for found in classes}
    kinds = {kind for kind in types if isinstance(kind, Kind)}
    if types and not kinds:
        return _numeric_type(column, types)
    if len(types) <= 1:
        return kinds.pop() if kinds else Kind.CATEGORY
    if all(issubclass(found, Number) for found in classes):  # Decimals, among them a plain 0.
        return Kind.OPAQUE
    first = _family(type(column[0]))
    other = next(
        value
        for value in column
        if (family := _family(type(value))) is not first
        and (isinstance(family, Kind) or isinstance(first, Kind))
    )
    raise TypeError(
        f"The column {name!r} mixes types: it holds the {type(column[0]).__name__} "
        f"{column[0]!r:.40} and the {type(other).__name__} {other!r:.40}. A column of the "
        "argument must be all strings, all numbers or all of another kind."
    )


class Arrays(Library):
    """A frame is a 2-D array, and a column a 1-D one. `ArrayTable` is quicker for numbers."""

    named = False
    boxing = 32

    def names(self, frame: Array) -> Sequence[Hashable]:
        return range(frame.shape[1])

    def columns(self, data: Array) -> list[Array]:
        return [data] if data.ndim == 1 else list(data.T)

    def type_of(self, column: Array, name: Hashable) -> ColumnType:
        if column.dtype == object:
            return _object_type(column, name)
        if column.dtype.kind in "biuf":
            return column.dtype
        return Kind.CATEGORY if column.dtype.kind in "UST" else Kind.OPAQUE

    def numbers(self, column: Array) -> Array:
        try:
            return column.astype(np.float64)
        except TypeError:
            return np.where(_missing(column, _classes(column)), np.nan, column).astype(np.float64)

    def has_missing(self, column: Array) -> bool:
        return bool(_missing(column, _classes(column)).any())

    def from_numbers(self, values: Array, like: Array, parents: Array | None) -> Array:
        column = values.astype(object)
        if parents is not None:
            missing = _missing(like, _classes(like))[parents]
            column[missing] = like[parents[missing]]
        return column

    def factorize(self, column: Array) -> tuple[Array, list[Any]]:
        values = column.tolist()
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        coded = np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
        return coded, [None if is_missing(value) else value for value in codes]

    def as_list(self, column: Array) -> list[Any]:
        return list(column.tolist())

    def take(self, data: Array, rows: Array | slice) -> Array:
        return data[rows]

    def concat(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, dtype=parts[0].dtype)

    def repeat(self, data: Array, runs: Sequence[tuple[int, int]], real: Any) -> Array:
        at = 0 if real is None else len(real)
        result = np.empty((at + sum(count for _, count in runs), *data.shape[1:]), data.dtype)
        result[:at] = data[:0] if real is None else real
        for row, count in runs:
            result[at : at + count] = data[row : row + 1]
            at += count
        return result

    def size(self, column: Array) -> int:
        return column.nbytes

    def assemble(self, like: Array, columns: Iterable[Array], with_real: bool) -> Any:
        n_real, columns = len(like) if with_real else 0, list(columns)
        result = np.empty((n_real + len(columns[0]), len(columns)), like.dtype)
        result[:n_real] = like[:n_real]
        for at, column in enumerate(columns):
            result[n_real:, at] = column
        return result


class Lists(Arrays):
    """A list of rows, held as an array of objects so that every cell keeps its type."""

    def result(self, data: Array, like: Array, first_row: int | None) -> Any:
        return data.tolist()


ARRAYS, LISTS = Arrays(), Lists()
