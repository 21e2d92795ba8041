"""The few operations that differ from one library of frames to the next."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fastmcs.tables.base import Kind
from fastmcs_kernels.cells import DTYPES
from fastmcs_kernels.jit import Array

#: The NumPy dtype of a numeric column's values, or the kind of any other column.
ColumnType: TypeAlias = np.dtype[Any] | Kind


def readable(dtype: np.dtype[Any], gaps: bool = False) -> np.dtype[Any]:
    """The narrowest dtype in which kernels take values of `dtype`, and NaN too if `gaps`."""
    if dtype not in DTYPES:
        return np.dtype(np.float64)
    return np.promote_types(dtype, np.float32) if gaps else dtype


class Library(ABC):
    """Stateless. `data` is a frame, a series or one of their `columns`."""

    #: Whether columns have names, and not only positions.
    named = True
    #: Whether rows have labels.
    indexed = False
    #: The bytes that each number takes in a result, besides its value.
    boxing = 0

    @abstractmethod
    def names(self, frame: Any) -> Sequence[Hashable]:
        """The names of a frame's columns."""

    @abstractmethod
    def columns(self, data: Any) -> list[Any]:
        """The columns of a frame, or the one of a series, without a copy."""

    @abstractmethod
    def type_of(self, column: Any, name: Hashable) -> ColumnType:
        """What a column holds. `name` is for errors."""

    @abstractmethod
    def numbers(self, column: Any) -> Array:
        """A numeric or wholly missing column, in a `readable` dtype. A view where possible."""

    @abstractmethod
    def has_gaps(self, column: Any) -> bool:
        """Whether a numeric column marks missing cells in some way of its own, and has any."""

    @abstractmethod
    def from_numbers(self, values: Array, like: Any, sources: Array | None) -> Any:
        """Drawn `values` as a column of the type of `like`.

        If that `has_gaps`, `sources` are its rows whose missing cells the new ones inherit.
        `values` may hold anything in their place.
        """

    @abstractmethod
    def factorize(self, column: Any) -> tuple[Array, list[Any]]:
        """Integer codes, and the Python value of each. All missing cells are `None`."""

    @abstractmethod
    def take(self, data: Any, rows: Array | slice) -> Any:
        """Some rows, by position."""

    @abstractmethod
    def concat(self, parts: Sequence[Any]) -> Any:
        """The rows of several frames or series, which may differ in their categories."""

    @abstractmethod
    def size(self, column: Any) -> int:
        """About how many bytes a copy of a column that is not numeric takes."""

    @abstractmethod
    def assemble(self, like: Any, columns: Iterable[Any], with_real: bool) -> Any:
        """A frame like `like` of these columns, after its own rows if `with_real`."""

    @abstractmethod
    def as_list(self, column: Any) -> list[Any]:
        """The cells as Python objects, if they are plain text or lists; else possibly none."""

    def repeat(self, data: Any, rows: Array, real: Any, first_row: int) -> Any:
        """`real`, unless it is `None`, then `rows` of `data`.

        If the library labels rows, the first of `rows` gets `first_row`, and `real` starts at 0.
        """
        taken = self.take(data, rows)
        return taken if real is None else self.concat([real, taken])
