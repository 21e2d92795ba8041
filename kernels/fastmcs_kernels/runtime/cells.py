"""Numeric columns of any dtype and layout, read and written as float64 tiles.

Kernels get the columns' addresses in place of arrays. One compiled signature then serves every
input, and a frame's separate columns need no copy.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fastmcs_kernels.runtime.jit import Array, hot, inline
from fastmcs_kernels.runtime.simd import (
    LANES64,
    array_at,
    load,
    load_doubles,
    prefetch,
    store_doubles,
)

#: The dtypes that kernels read and write. A dtype's position is its kind.
DTYPES = tuple(map(np.dtype, ("f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?")))
_KINDS = {dtype: kind for kind, dtype in enumerate(DTYPES)}
ADDRESS, STRIDE, KIND, ITEMSIZE = range(4)
TILE_ROWS = 64
# Rows mostly come in order. Asking this many cells ahead keeps memory busy between tiles.
_AHEAD = 2048


class _Addresses(NamedTuple):
    """What a kernel sees of `Cells`."""

    #: (columns, 4): each column's ADDRESS, STRIDE in bytes, KIND and ITEMSIZE.
    columns: Array
    #: Whether all have one dtype and lie side by side in each row.
    adjacent: bool


class Cells(_Addresses):
    """A view of columns, which keeps their arrays alive."""

    _arrays: object

    def __reduce__(self) -> NoReturn:
        raise TypeError("Cells hold addresses, which mean nothing in another process.")

    def select(self, positions: Array) -> "Cells":
        """The columns at these ascending positions."""
        if len(positions) == len(self.columns):
            return self
        return _view(self.columns[positions], False, self._arrays)

    def skip(self, n_rows: int) -> "Cells":
        """The same columns, from row `n_rows` on."""
        if not n_rows:
            return self
        columns = self.columns.copy()
        columns[:, ADDRESS] += n_rows * columns[:, STRIDE]
        return _view(columns, self.adjacent, self._arrays)


def _view(columns: Array, adjacent: bool, arrays: object) -> Cells:
    cells = Cells(columns, adjacent)
    cells._arrays = arrays
    return cells


def _describe(array: Array) -> tuple[int, int, int, int]:
    return array.ctypes.data, array.strides[0], _KINDS[array.dtype], array.itemsize


@functools.lru_cache(maxsize=16)
def _offsets(n_columns: int, stride: int) -> Array:
    offsets = np.zeros((n_columns, 4), np.int64)
    offsets[:, ADDRESS] = np.arange(n_columns) * stride
    return offsets


def matrix_cells(matrix: Array) -> Cells:
    """The columns of a 2-D array."""
    columns = _offsets(matrix.shape[1], matrix.strides[1]) + _describe(matrix)
    return _view(columns, len(columns) > 0 and matrix.strides[1] == matrix.itemsize, matrix)


def column_cells(arrays: Sequence[Array]) -> Cells:
    """1-D arrays, as columns."""
    columns = np.array([_describe(array) for array in arrays], np.int64).reshape(-1, 4)
    return _view(columns, False, tuple(arrays))


@inline
def _read(address: int, kind: int) -> np.float64:
    if kind == 2:
        return np.float64(array_at(address, 1, np.int64)[0])
    if kind == 3:
        return np.float64(array_at(address, 1, np.int32)[0])
    if kind == 4:
        return np.float64(array_at(address, 1, np.int16)[0])
    if kind == 5:
        return np.float64(array_at(address, 1, np.int8)[0])
    if kind == 6:
        return np.float64(array_at(address, 1, np.uint64)[0])
    if kind == 7:
        return np.float64(array_at(address, 1, np.uint32)[0])
    if kind == 8:
        return np.float64(array_at(address, 1, np.uint16)[0])
    return np.float64(array_at(address, 1, np.uint8)[0])


@inline
def _write(address: int, itemsize: int, whole: np.int64) -> None:
    # Within a type's range, signed and unsigned have the same low bits.
    if itemsize == 8:
        array_at(address, 1, np.int64)[0] = whole
    elif itemsize == 4:
        array_at(address, 1, np.int32)[0] = whole
    elif itemsize == 2:
        array_at(address, 1, np.int16)[0] = whole
    else:
        array_at(address, 1, np.int8)[0] = whole


@inline
def _load_row(source: Array, tile: Array, offset: int) -> None:
    for j in range(0, source.size, LANES64):
        left = source.size - j
        prefetch(source, j + _AHEAD)
        store_doubles(tile, offset + j, load_doubles(source, j, left), left)


@inline
def takes_vectors(cells: Cells) -> bool:
    """Whether each row is a run of floats."""
    return bool(cells.adjacent and cells.columns[0, KIND] < 2)


@inline
def store_vector(row_address: int, kind: int, n_columns: int, j: int, vector: Any) -> None:
    """Write from column `j` of a row of cells that take vectors, up to its end."""
    if kind == 0:
        store_doubles(array_at(row_address, n_columns, np.float64), j, vector, n_columns - j)
    else:
        store_doubles(array_at(row_address, n_columns, np.float32), j, vector, n_columns - j)


@hot
def load_tile(cells: Cells, rows: Array, tile: Array) -> None:
    """Read the cells of `rows` into the first rows and columns of the 2-D `tile`."""
    n_columns, width = len(cells.columns), tile.shape[1]
    for j in range(n_columns):
        address, stride, kind, _ = cells.columns[j]
        if takes_vectors(cells):
            for i in range(rows.size):
                at = address + rows[i] * stride
                if kind == 0:
                    _load_row(array_at(at, n_columns, np.float64), tile, i * width)
                else:
                    _load_row(array_at(at, n_columns, np.float32), tile, i * width)
            return
        if kind == 0:
            for i in range(rows.size):
                tile[i, j] = array_at(address + rows[i] * stride, 1, np.float64)[0]
        elif kind == 1:
            for i in range(rows.size):
                tile[i, j] = array_at(address + rows[i] * stride, 1, np.float32)[0]
        else:
            for i in range(rows.size):
                tile[i, j] = _read(address + rows[i] * stride, kind)


@hot
def load_column(cells: Cells, j: int, first_row: int, values: Array) -> None:
    """Fill `values` with consecutive cells of the contiguous column `j`."""
    address, stride, kind, _ = cells.columns[j]
    address += first_row * stride
    if kind == 0:
        _load_row(array_at(address, values.size, np.float64), values, 0)
    elif kind == 1:
        _load_row(array_at(address, values.size, np.float32), values, 0)
    else:
        for i in range(values.size):
            values[i] = _read(address + i * stride, kind)


@inline
def _store_column(tile: Array, j: int, target: Array) -> None:
    # The CPU follows only a few columns by itself, so ask for the next tile's part of this one.
    for i in range(0, TILE_ROWS, 8):
        prefetch(target, TILE_ROWS + i)
    for i in range(target.size):
        target[i] = tile[i, j]


@hot
def store_tile(tile: Array, count: int, cells: Cells, first_row: int) -> None:
    """Write `count` rows of a tile from `first_row` on.

    Floats must be contiguous, by row or by column. Integers must be in range or NaN, which
    becomes 0.
    """
    for j in range(len(cells.columns)):
        address, stride, kind, itemsize = cells.columns[j]
        address += first_row * stride
        if takes_vectors(cells):
            for i in range(count):
                for at in range(0, tile.shape[1], LANES64):
                    vector = load(tile, i * tile.shape[1] + at)
                    store_vector(address + i * stride, kind, len(cells.columns), at, vector)
            return
        if kind == 0:
            _store_column(tile, j, array_at(address, count, np.float64))
        elif kind == 1:
            _store_column(tile, j, array_at(address, count, np.float32))
        else:
            for i in range(count):
                cell = tile[i, j]
                _write(address + i * stride, itemsize, np.int64(cell if cell == cell else 0.0))
