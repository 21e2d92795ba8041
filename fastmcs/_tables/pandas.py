"""pandas frames and series."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastmcs._tables.library import Library, readable, repeated_rows
from fastmcs._tables.objects import ARRAYS
from fastmcs._tables.schema import ColumnType, Kind
from fastmcs_kernels.runtime.jit import Array

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _in_arrow(column: Any) -> tuple[Library, Any]:
    from fastmcs._tables.arrow import ARROW

    return ARROW, column.__arrow_array__()


def _values(series: pd.Series) -> Any:
    plain = isinstance(dtype := series.dtype, np.dtype) and dtype.kind not in "mM"
    return series.values if plain else series.array


def _series(values: Any, name: Hashable = None) -> pd.Series:
    # Without the dtype, pandas would look for strings and dates among objects.
    return pd.Series(values, dtype=values.dtype, name=name, copy=False)


def _joined(real: Any, new: Any) -> Any:
    if isinstance(real, np.ndarray):
        return np.concatenate([real, new])
    return _values(pd.concat([_series(real), _series(new)], ignore_index=True))


def _bare(data: Any) -> Any:
    """`data` without `attrs`, which pandas copies and compares at every step."""
    if data.attrs:
        data = data.copy(deep=False)
        data.attrs = {}
    return data


def _common_categories(columns: Sequence[pd.Series]) -> Any:
    """A dtype with the categories of all the columns, if they have any and differ."""
    dtypes = [column.dtype for column in columns if isinstance(column.dtype, pd.CategoricalDtype)]
    if not dtypes or all(column.dtype == dtypes[0] for column in columns):
        return None
    found = [column.astype("category").cat.categories for column in columns]
    first, *others = [categories for categories in found if len(categories)] or found
    return pd.CategoricalDtype(first.append(others).unique(), dtypes[0].ordered)


class Pandas(Library):
    """A column is a NumPy or an extension array. Results share no writable memory with inputs."""

    def names(self, frame: pd.DataFrame) -> Sequence[Hashable]:
        return list(frame.columns.tolist())

    def columns(self, data: Any) -> list[Any]:
        if data.ndim == 1:
            return [_values(data) if isinstance(data, pd.Series) else data]
        return [_values(series) for _, series in _bare(data).items()]

    def type_of(self, column: Any, name: Hashable) -> ColumnType:
        dtype = column.dtype
        if isinstance(dtype, pd.SparseDtype):
            dtype = dtype.subtype
        if isinstance(dtype, np.dtype):
            if dtype.kind != "O":
                return dtype if dtype.kind in "biuf" else Kind.OPAQUE
            values = np.asarray(column)
            if pd.api.types.infer_dtype(values) == "string":
                return Kind.CATEGORY
            return ARRAYS.type_of(values, name)
        if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
            return Kind.CATEGORY
        if isinstance(dtype, pd.ArrowDtype):
            arrow, values = _in_arrow(column)
            return arrow.type_of(values, name)
        return dtype.numpy_dtype if isinstance(column, _MASKED) else Kind.OPAQUE

    def numbers(self, column: Any) -> Array:
        if isinstance(column, _MASKED):
            missing = self.has_missing(column)
            dtype = readable(column.dtype.numpy_dtype, missing)
            values: Array = column.to_numpy(dtype, na_value=np.nan if missing else 0)
            return values
        if isinstance(column.dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(column)
            return arrow.numbers(column)
        values = np.asarray(column)
        if values.dtype.kind == "O":
            return ARRAYS.numbers(values)
        return values.astype(readable(values.dtype), copy=False)

    def has_missing(self, column: Any) -> bool:
        return bool(pd.isna(column).any())

    def from_numbers(self, values: Array, like: Any, parents: Array | None) -> Any:
        dtype = like.dtype
        if isinstance(dtype, pd.SparseDtype):
            dense = self.from_numbers(values, np.asarray(like), parents)
            if parents is not None:
                dense[like.isna().to_dense()[parents]] = np.nan
            return pd.arrays.SparseArray(dense, kind=like.kind, dtype=dtype)
        if isinstance(dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(like)
            return type(like)(arrow.from_numbers(values, column, parents))
        if isinstance(like, _MASKED):
            mask = np.zeros(len(values), bool) if parents is None else like.isna()[parents]
            return type(like)(values, mask)
        if dtype.kind == "O":
            return ARRAYS.from_numbers(values, like, parents)
        return values.astype(dtype)

    def factorize(self, column: Any) -> tuple[Array, list[Any]]:
        if isinstance(column, pd.arrays.ArrowExtensionArray):
            arrow, column = _in_arrow(column)
            return arrow.factorize(column)
        codes, found = pd.factorize(column)
        values = np.asarray(found, object).tolist()
        return (codes + 1, [None, *values]) if codes.min(initial=0) < 0 else (codes, values)

    def take(self, data: Any, rows: Array | slice) -> Any:
        if isinstance(data, pd.DataFrame | pd.Series):
            if not data.flags.allows_duplicate_labels:
                data = data.set_flags(allows_duplicate_labels=True)
            taken = data.iloc[rows] if isinstance(rows, slice) else data.take(rows)
            # pandas turns sparse integers whose fill is NaN into floats.
            dtypes = [data.dtype] if data.ndim == 1 else data.dtypes.values
            sparse = any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes)
            return taken.astype(data.dtypes) if sparse else taken
        if isinstance(data.dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(data)
            return type(data)(arrow.take(column, rows))
        return data[rows]

    def concat(self, parts: Sequence[Any]) -> Any:
        if not isinstance(parts[0], pd.DataFrame | pd.Series):
            return self.concat([_series(part) for part in parts]).array
        first, parts = parts[0], [_bare(self.take(part, slice(None))) for part in parts]
        dtypes = None
        if first.ndim == 1:
            dtypes = _common_categories(parts)
        elif not all(part.dtypes.equals(first.dtypes) for part in parts):
            common = {name: _common_categories([part[name] for part in parts]) for name in first}
            dtypes = {name: dtype for name, dtype in common.items() if dtype}
        result = pd.concat([part.astype(dtypes) for part in parts] if dtypes else parts)
        result.attrs = copy.deepcopy(first.attrs)
        return result

    def size(self, column: Any) -> int:
        if isinstance(column.dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(column)
            return arrow.size(column)
        return int((column.codes if isinstance(column, pd.Categorical) else column).nbytes)

    def assemble(self, like: pd.DataFrame, columns: Iterable[Any], with_real: bool) -> pd.DataFrame:
        if with_real:
            columns = map(_joined, self.columns(like), columns)
        return pd.DataFrame(dict(enumerate(map(_series, columns))), copy=False)

    def as_list(self, column: Any) -> list[Any]:
        if isinstance(column.dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(column)
            return arrow.as_list(column)
        plain = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
        return list(np.asarray(column, object).tolist()) if plain else []

    def repeat(self, data: Any, runs: Sequence[tuple[int, int]], real: Any) -> Any:
        if not isinstance(data, pd.Series):
            return super().repeat(data, runs, real)
        values = self.take(_values(data), repeated_rows(runs))
        return _series(values if real is None else _joined(_values(real), values), data.name)

    def result(self, data: Any, like: Any, first_row: int | None) -> Any:
        if not isinstance(data, pd.DataFrame | pd.Series):
            return data
        if first_row is None:
            # Taking all rows gives a view, which writing to a column's array would get past.
            data = data.copy() if len(data) == len(like) else data
        else:
            data.index = pd.RangeIndex.from_range(range(first_row, first_row + len(data)))
        if data.ndim == 2:
            data.columns = like.columns.view()
        if like.attrs:
            data.attrs = copy.deepcopy(like.attrs)
        return data


PANDAS = Pandas()
