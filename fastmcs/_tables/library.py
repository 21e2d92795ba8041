"""The few operations that differ from one library of frames to the next.

They run once for each column. Through narwhals, SMOTE on 1,500 or 20,000 rows takes 1.2 to 1.3
times as long with polars or Arrow, and over twice as long with pandas, so they are native.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from fastmcs._tables.schema import ColumnType
from fastmcs_kernels.runtime.cells import DTYPES
from fastmcs_kernels.runtime.jit import Array


def readable(dtype: np.dtype[Any], missing: bool = False) -> np.dtype[Any]:
    """The narrowest dtype in which kernels take values of `dtype`, and NaN too if `missing`."""
    if dtype not in DTYPES:
        return np.dtype(np.float64)
    return np.promote_types(dtype, np.float32) if missing else dtype


def repeated_rows(runs: Sequence[tuple[int, int]]) -> Array:
    """Each (row, count) as that row, so many times."""
    rows, counts = np.array(runs, np.int64).reshape(-1, 2).T
    return np.asarray(rows.repeat(counts))


class Library(ABC):
    """Stateless. `data` is a frame, a series or one of their `columns`."""

    #: Whether columns have names, and not only positions.
    named = True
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
    def has_missing(self, column: Any) -> bool:
        """Whether a numeric column marks missing cells in some way of its own, and has any."""

    @abstractmethod
    def from_numbers(self, values: Array, like: Any, parents: Array | None) -> Any:
        """Drawn `values` as a column of the type of `like`.

        If that `has_missing`, `parents` are its rows whose missing cells the new ones inherit.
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

    def repeat(self, data: Any, runs: Sequence[tuple[int, int]], real: Any) -> Any:
        """`real`, unless it is `None`, then for each (row, count) that row of `data` so often."""
        taken = self.take(data, repeated_rows(runs))
        return taken if real is None else self.concat([real, taken])

    def result(self, data: Any, like: Any, first_row: int | None) -> Any:
        """`data`, which was made from `like`, as the caller gets it.

        If the library labels rows, they count up from `first_row`; with `None` they keep theirs.
        """
        return data
