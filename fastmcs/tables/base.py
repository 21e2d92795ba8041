"""What the flow needs of a container of rows, whatever its library."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmcs_kernels.cells import Cells
from fastmcs_kernels.jit import Array

if TYPE_CHECKING:
    from fastmcs.flow.origin import Origin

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

    def __post_init__(self) -> None:
        if not len(self.names):
            raise ValueError("X has no columns: a minimum of 1 is required.")
        if len(self.names) > MAX_COLUMNS:
            raise ValueError(f"X has {len(self.names):,} columns; the limit is {MAX_COLUMNS:,}.")

    @cached_property
    def numeric(self) -> Array:
        """The positions of the numeric columns."""
        return (self.kinds <= Kind.BOOLEAN.value).nonzero()[0]


class Output(ABC):
    """A result under construction: optionally the real rows, then room for synthetic ones."""

    #: Where the survey should copy the real rows' numeric cells as it reads them, if anywhere.
    mirror: Cells | None = None

    @abstractmethod
    def cells(self) -> Cells:
        """Where the synthetic rows' numeric cells go. NaN stands for a missing cell."""

    @abstractmethod
    def finish(self, kept: Any, origin: "Origin") -> Any:
        """The result in the caller's container, with `origin.copies` taken from `kept`."""


class Table(ABC):
    """Rows of features. Picklable."""

    schema: Schema

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def cells(self) -> Cells:
        """The numeric columns, NaN where missing. Valid while this table lives."""

    @abstractmethod
    def take(self, rows: Array | slice) -> Self:
        """Some of the rows. Taken by an array, they hold no reference to this table."""

    @abstractmethod
    def concat(self, others: Sequence[Self]) -> Self:
        """This table's rows, then the others'."""

    @abstractmethod
    def levels(self, column: int) -> Any:
        """The distinct values of a column, in whatever form `codes` takes them."""

    @abstractmethod
    def codes(self, column: int, levels: Any) -> Array:
        """Each row's position among `levels`, by value, else -1. Missing is a level too."""

    def head(self, column: int, n_rows: int) -> list[Any]:
        """The first cells of a column that is not numeric; none if its dtype says categorical."""
        return []

    @abstractmethod
    def row_bytes(self) -> int:
        """About how much memory a row of output takes."""

    @abstractmethod
    def output(self, n_new: int, with_real: bool) -> Output:
        """An output like this table, for `n_new` synthetic rows, after its own if `with_real`."""
