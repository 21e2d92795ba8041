"""The few operations that differ from one library of frames to the next."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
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


def without_gaps(values: Array, dtype: np.dtype[Any]) -> Array:
    """Drawn `values` as `dtype`, with 0 for NaN if it has none."""
    if values.dtype.kind == "f" and dtype.kind != "f":
        values = np.where(values == values, values, 0)
    return values.astype(dtype, copy=False)


class Library(ABC):
    """Stateless. `data` is a frame or a column, and a column is the library's own series."""

    #: Whether columns have names, and not only positions.
    named = True
    #: Whether rows have labels.
    indexed = False

    @abstractmethod
    def names(self, frame: Any) -> Sequence[Hashable]:
        """The names of a frame's columns."""

    @abstractmethod
    def columns(self, frame: Any) -> list[Any]:
        """A frame's columns, without a copy."""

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
        """

    @abstractmethod
    def factorize(self, column: Any) -> tuple[Array, list[Any]]:
        """Integer codes, and the Python value of each. All missing cells are `None`."""

    @abstractmethod
    def take(self, data: Any, rows: Array | slice) -> Any:
        """Some rows, by position."""

    @abstractmethod
    def concat(self, parts: Sequence[Any]) -> Any:
        """The rows of several frames or columns, which may differ in their categories."""

    @abstractmethod
    def size(self, frame: Any) -> int:
        """About how many bytes a frame takes."""

    @abstractmethod
    def assemble(self, like: Any, columns: list[Any], with_real: bool) -> Any:
        """A frame like `like` of these columns, after its own rows if `with_real`."""

    def span(self, data: Any) -> range | None:
        """The row labels, if the library has them and they only count rows."""
        return None

    def renumber(self, data: Any, start: int) -> Any:
        """New `data`, with row labels that count from `start`."""
        return data
