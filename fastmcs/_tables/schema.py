"""A table's columns: their names, and what their dtypes say of them."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from fastmcs_kernels.runtime.jit import Array, read_only

MAX_COLUMNS = 20_000
#: Up to here float64, in which rows are drawn, holds every integer.
EXACT_INTEGERS = 2.0**53


class Kind(IntEnum):
    """What a column's dtype says of it. The first three are numeric."""

    FLOAT = 0
    INTEGER = 1
    BOOLEAN = 2
    CATEGORY = 3
    OPAQUE = 4


#: The NumPy dtype of a numeric column's values, or the kind of any other column.
ColumnType: TypeAlias = np.dtype[Any] | Kind


def numeric_type(dtype: np.dtype[Any]) -> tuple[Kind, float, float]:
    """The kind of a NumPy dtype, and the range of the values that can be drawn for it."""
    if dtype.kind == "b":
        return Kind.BOOLEAN, 0.0, 1.0
    if dtype.kind == "f":
        largest = float(np.finfo(dtype if dtype.itemsize < 8 else np.float64).max)
        return Kind.FLOAT, -largest, largest
    info = np.iinfo(dtype)
    return Kind.INTEGER, max(float(info.min), -EXACT_INTEGERS), min(float(info.max), EXACT_INTEGERS)


@dataclass(frozen=True)
class Schema:
    """A table's columns."""

    #: Names for a frame or file, positions for an array.
    names: Sequence[Hashable]
    #: Each column's `Kind`.
    kinds: Array
    #: (2, numeric columns): the lowest and highest value that each can hold.
    limits: Array
    #: Whether this is a frame or file: those have names.
    named: bool
    #: The positions of columns that only look like features, such as a frame's saved index.
    passthrough: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.names):
            raise ValueError("The input has no columns: a minimum of 1 is required.")
        if len(self.names) > MAX_COLUMNS:
            raise ValueError(
                f"There are {len(self.names):,} columns; the limit is {MAX_COLUMNS:,}."
            )

    @cached_property
    def numeric(self) -> Array:
        """The positions of the numeric columns."""
        return (self.kinds <= Kind.BOOLEAN.value).nonzero()[0]


@lru_cache(typed=True)
def _facts(found: ColumnType) -> tuple[float, ...]:
    """The kind and the limits of a type of column."""
    return tuple(map(float, (found, 0, 0) if isinstance(found, Kind) else numeric_type(found)))


def make_schema(names: Sequence[Hashable], types: Sequence[ColumnType], named: bool) -> Schema:
    """The schema of columns with these names and types."""
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"There are {count} columns called {name!r}. Names must be unique.")
    table = np.array(list(map(_facts, types))).reshape(-1, 3)
    kinds = table[:, 0].astype(np.int64)
    return Schema(names, kinds, read_only(table[kinds <= Kind.BOOLEAN.value, 1:].T), named)


def close_names(name: Any, names: Iterable[Any]) -> str:
    """A sentence with the names nearest to a mistyped one, or else the first few."""
    texts = {str(known).lower(): known for known in names}
    close = difflib.get_close_matches(str(name).lower(), texts)
    if close:
        return f"Did you mean {' or '.join(repr(texts[text]) for text in close)}?"
    shown = ", ".join(map(repr, list(texts.values())[:12]))
    return f"The columns are {shown}{' ...' if len(texts) > 12 else '.'}"


def column_position(parameter: str, column: Any, schema: Schema) -> int:
    """A name comes before a position, which matters for a frame whose names are integers."""
    n_columns = len(schema.names)
    if schema.named and column in schema.names:
        return schema.names.index(column)
    if isinstance(column, Integral):
        if -n_columns <= int(column) < n_columns:
            return int(column) % n_columns
        raise ValueError(f"{parameter} names column {column}, but there are {n_columns}.")
    hint = close_names(column, schema.names) if schema.named else "An array has only positions."
    raise ValueError(
        f"{parameter} names the column {column!r}, which is not among the features. {hint}"
    )


def check_column(parameter: str, name: Any, names: Sequence[Any]) -> None:
    """Refuse a name that no column has."""
    if name not in names:
        raise ValueError(f"The {parameter} {name!r} is not a column. {close_names(name, names)}")
