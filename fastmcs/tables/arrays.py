"""Numeric NumPy arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmcs.tables.base import Output, Schema, Table, numeric_type
from fastmcs_kernels.cells import DTYPES, Cells, matrix_cells
from fastmcs_kernels.jit import Array

if TYPE_CHECKING:
    from fastmcs.flow.origin import Origin


class ArrayTable(Table):
    """A numeric 2-D array."""

    def __init__(self, array: Array, schema: Schema | None = None) -> None:
        self.array = array
        # Kernels lack half and extended precision, and the other byte order.
        self._readable = array if array.dtype in DTYPES else array.astype(np.float64)
        if schema is None:
            kind, low, high = numeric_type(array.dtype)
            n_columns = array.shape[1]
            limits = np.array([[low], [high]]).repeat(n_columns, axis=1)
            schema = Schema(range(n_columns), np.full(n_columns, kind.value), limits, named=False)
        self.schema = schema
        self._cells: Cells | None = None

    def __len__(self) -> int:
        return len(self.array)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array, self.schema)  # Without the addresses.

    def cells(self) -> Cells:
        if self._cells is None:
            self._cells = matrix_cells(self._readable)
        return self._cells

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.array[rows], self.schema)

    def concat(self, others: Sequence[Self]) -> Self:
        arrays = [table.array for table in (self, *others)]
        return type(self)(np.concatenate(arrays, dtype=self.array.dtype), self.schema)

    def levels(self, column: int) -> Array:
        return np.unique(self.array[:, column])

    def codes(self, column: int, levels: Array) -> Array:
        values = self.array[:, column]
        codes = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
        found = levels[codes]
        return np.where((found == values) | ((found != found) & (values != values)), codes, -1)

    def row_bytes(self) -> int:
        return int(self.array.shape[1] * self.array.itemsize)

    def output(self, n_new: int, with_real: bool) -> Output:
        return _ArrayOutput(self, n_new, len(self) if with_real else 0)


class _ArrayOutput(Output):
    def __init__(self, table: ArrayTable, n_new: int, n_real: int) -> None:
        source = table.array
        by_column = n_real > 0 and source.flags.f_contiguous and not source.flags.c_contiguous
        shape = (n_real + n_new, source.shape[1])
        self._array = np.empty(shape, source.dtype, order="F" if by_column else "C")
        self._new = self._array[n_real:]
        supported = source.dtype in DTYPES
        self._drawn = self._new if supported else np.empty(self._new.shape)
        if supported and n_real > 1 and shape[1] > 1 and (by_column or source.flags.c_contiguous):
            self.mirror = matrix_cells(self._array)
        else:
            self._array[:n_real] = source[:n_real]

    def cells(self) -> Cells:
        return matrix_cells(self._drawn)

    def finish(self, kept: ArrayTable, origin: "Origin") -> Any:
        if self._drawn is not self._new:
            self._new[:] = self._drawn
        for column, rows in origin.copies():
            self._new[:, column] = kept.array[rows, column]
        return self._array
