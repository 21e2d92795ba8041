"""Numeric NumPy arrays."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fastmcs._tables.objects import ARRAYS
from fastmcs._tables.schema import Schema, make_schema
from fastmcs._tables.table import Output, Table
from fastmcs_kernels.runtime.cells import DTYPES, Cells, matrix_cells
from fastmcs_kernels.runtime.jit import Array


@lru_cache(maxsize=8)
def _schema(dtype: np.dtype[Any], n_columns: int) -> Schema:
    return make_schema(range(n_columns), [dtype] * n_columns, named=False)


class ArrayTable(Table):
    """A numeric 2-D array."""

    def __init__(self, array: Array, schema: Schema | None = None) -> None:
        super().__init__(ARRAYS, array)
        self.schema = schema or _schema(array.dtype, array.shape[1])

    @cached_property
    def _cells(self) -> Cells:
        # Kernels lack half and extended precision, and the other byte order.
        return matrix_cells(self.data if self.data.dtype in DTYPES else self.data.astype(float))

    def cells(self) -> Cells:
        return self._cells

    def levels(self, column: int) -> Array:
        return np.unique(self.data[:, column])

    def codes(self, column: int, levels: Array) -> Array:
        values = self.data[:, column]
        codes = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
        found = levels[codes]
        return np.where((found == values) | ((found != found) & (values != values)), codes, -1)

    def row_bytes(self) -> int:
        return int(self.data.shape[1] * self.data.itemsize)

    def output(self, n_new: int, with_real: bool) -> Output:
        return _ArrayOutput(self, n_new, len(self) if with_real else 0)


class _ArrayOutput(Output):
    def __init__(self, table: ArrayTable, n_new: int, n_real: int) -> None:
        source = table.data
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

    def finish(self, held: ArrayTable, copied: Sequence[int], parents: Array) -> Any:
        if self._drawn is not self._new:
            self._new[:] = self._drawn
        for column in copied:
            self._new[:, column] = held.data[parents, column]
        return self._array
