"""pandas frames and series."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastmcs.tables.base import Kind, Output
from fastmcs.tables.frames import FrameOutput, FrameTable, is_default
from fastmcs.tables.library import ColumnType, Library, readable, without_gaps
from fastmcs.tables.objects import OBJECTS
from fastmcs_kernels.cells import DTYPES, STRIDE, column_cells
from fastmcs_kernels.jit import Array

if TYPE_CHECKING:
    from fastmcs.flow.origin import Origin

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _in_arrow(column: pd.Series) -> tuple[Library, Any]:
    from fastmcs.tables.arrow import ARROW

    return ARROW, column.array.__arrow_array__()


def _series(values: Any) -> pd.Series:
    # Without the dtype, pandas would look for strings and dates among objects.
    return pd.Series(values, dtype=values.dtype, copy=False)


def _with_common_categories(columns: Sequence[pd.Series]) -> Any:
    """The dtype that holds all the columns' categories, or None if they need no conversion."""
    dtypes = [column.dtype for column in columns if isinstance(column.dtype, pd.CategoricalDtype)]
    if not dtypes or all(column.dtype == dtypes[0] for column in columns):
        return None
    others = [
        pd.Index(column.dropna()) if column.dtype != "category" else column.cat.categories
        for column in columns
    ]
    others = [categories for categories in others if len(categories)] or others
    return pd.CategoricalDtype(others[0].append(others[1:]).unique(), dtypes[0].ordered)


class Pandas(Library):
    """Results share no writable memory with the input."""

    indexed = True

    def names(self, frame: pd.DataFrame) -> Sequence[Hashable]:
        return list(frame.columns.tolist())

    def columns(self, frame: pd.DataFrame) -> list[pd.Series]:
        return [column for _, column in frame.items()]

    def type_of(self, column: pd.Series, name: Hashable) -> ColumnType:
        dtype = column.dtype
        if isinstance(dtype, pd.SparseDtype):
            dtype = dtype.subtype
        if isinstance(dtype, np.dtype):
            if dtype.kind != "O":
                return dtype if dtype.kind in "biuf" else Kind.OPAQUE
            values = column.to_numpy()
            if pd.api.types.infer_dtype(values) == "string":
                return Kind.CATEGORY
            return OBJECTS.type_of(values, name)
        if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
            return Kind.CATEGORY
        if isinstance(dtype, pd.ArrowDtype):
            arrow, values = _in_arrow(column)
            return arrow.type_of(values, name)
        return dtype.numpy_dtype if isinstance(column.array, _MASKED) else Kind.OPAQUE

    def numbers(self, column: pd.Series) -> Array:
        dtype = column.dtype
        if isinstance(dtype, np.dtype | pd.SparseDtype):
            values = np.asarray(column.values)
            if values.dtype.kind == "O":
                return OBJECTS.numbers(values)
            return values.astype(readable(values.dtype), copy=False)
        if isinstance(dtype, pd.ArrowDtype):
            arrow, values = _in_arrow(column)
            return arrow.numbers(values)
        if column.hasnans:
            dtype = readable(getattr(dtype, "numpy_dtype", np.dtype(float)), gaps=True)
            return np.asarray(column.to_numpy(dtype, na_value=np.nan))
        return np.asarray(column.to_numpy(dtype.numpy_dtype))

    def has_gaps(self, column: pd.Series) -> bool:
        return bool(column.hasnans)

    def from_numbers(self, values: Array, like: pd.Series, sources: Array | None) -> pd.Series:
        dtype = like.dtype
        if isinstance(dtype, pd.SparseDtype):
            dense = self.from_numbers(values, _series(like.to_numpy()), sources)
            return _series(pd.arrays.SparseArray(dense.to_numpy(), dtype=dtype))
        if isinstance(dtype, pd.ArrowDtype):
            arrow, column = _in_arrow(like)
            return _series(type(like.array)(arrow.from_numbers(values, column, sources)))
        if isinstance(like.array, _MASKED):
            mask = np.zeros(len(values), bool) if sources is None else like.array.isna()[sources]
            return _series(type(like.array)(without_gaps(values, dtype.numpy_dtype), mask))
        if dtype.kind == "O":
            return _series(OBJECTS.from_numbers(values, like.to_numpy(), sources))
        return _series(values.astype(dtype))

    def factorize(self, column: pd.Series) -> tuple[Array, list[Any]]:
        if column.dtype == np.float16:
            column = column.astype(np.float32)
        codes, found = column.factorize()
        values = found.tolist()
        if len(codes) and codes.min() < 0:
            return codes + 1, [None, *values]
        return codes, values

    def take(self, data: Any, rows: Array | slice) -> Any:
        return data.iloc[rows] if isinstance(rows, slice) else data.take(rows)

    def concat(self, parts: Sequence[Any]) -> Any:
        if parts[0].ndim == 1:
            if dtype := _with_common_categories(parts):
                parts = [part.astype(dtype) for part in parts]
        else:
            coded = {n for part in parts for n, dtype in part.dtypes.items() if dtype == "category"}
            common = {n: _with_common_categories([part[n] for part in parts]) for n in coded}
            if dtypes := {name: dtype for name, dtype in common.items() if dtype}:
                parts = [part.astype(dtypes) for part in parts]
        return pd.concat(parts)

    def size(self, frame: pd.DataFrame) -> int:
        return int(frame.memory_usage(index=False).sum())

    def assemble(self, like: pd.DataFrame, columns: list[Any], with_real: bool) -> Any:
        raise NotImplementedError

    def span(self, data: Any) -> range | None:
        index = data.index
        if index.name is not None or index.dtype != np.int64:
            return None
        start = int(index[0]) if len(index) else 0
        counting = pd.RangeIndex(start, start + len(index))
        return range(start, start + len(index)) if index.equals(counting) else None

    def renumber(self, data: Any, start: int) -> Any:
        data.index = pd.RangeIndex(start, start + len(data))
        return data


PANDAS = Pandas()


class PandasTable(FrameTable):
    """A pandas frame, whose result holds real and synthetic rows in the same arrays."""

    def output(self, n_new: int, with_real: bool) -> Output:
        return _PandasOutput(self, n_new, with_real)


class _PandasOutput(FrameOutput):
    """Columns of one NumPy dtype are drawn straight into one block of the result."""

    def _allocate(self, n_new: int) -> list[Array]:
        table = self._table
        self._n_real = n_real = len(table) if self._with_real else 0
        groups = defaultdict(list)
        for at, values in zip(table.schema.numeric.tolist(), table.numbers, strict=True):
            if isinstance(dtype := table.columns[at].dtype, np.dtype) and dtype in DTYPES:
                groups[values.dtype].append(at)
        self._blocks = [
            (positions, np.empty((len(positions), n_real + n_new), dtype))
            for dtype, positions in groups.items()
        ]
        whole = {at: row for ats, block in self._blocks for at, row in zip(ats, block, strict=True)}
        drawn, targets, mirrored = [], [], []
        for at, values in zip(table.schema.numeric.tolist(), table.numbers, strict=True):
            target = whole.get(at)
            drawn.append(np.empty(n_new, values.dtype) if target is None else target[n_real:])
            targets.append(values if target is None else target)
            mirrored.append(target is not None and values.flags.c_contiguous)
            if target is not None and not mirrored[-1]:
                target[:n_real] = values[:n_real]
        if n_real and any(mirrored):
            self.mirror = column_cells(targets)
            # Nothing is copied to a column with no stride.
            self.mirror.columns[:, STRIDE] *= mirrored
        return drawn

    def finish(self, kept: FrameTable, origin: "Origin") -> pd.DataFrame:
        table, copies, n_real = self._table, dict(origin.copies()), self._n_real
        frame = table.data
        if n_real:
            table.release()
        parts, order = [], []
        for positions, block in self._blocks:
            for row, at in enumerate(positions):
                if at in copies:
                    block[row, n_real:] = kept.columns[at].to_numpy()[copies[at]]
            parts.append(pd.DataFrame(block.T, copy=False))
            order += positions
        others = {}
        for at in sorted(set(range(frame.shape[1])).difference(order)):
            column = self._column(at, kept, origin, copies.get(at))
            if n_real:
                column = pd.concat([table.columns[at], column], ignore_index=True)
            others[at] = PANDAS.renumber(column, 0)
        if others:
            parts.append(pd.DataFrame(others, copy=False))
            order += others
        result = parts[0]
        if len(parts) > 1:
            result = pd.concat(parts, axis=1, ignore_index=True).iloc[:, np.argsort(order)]
        result.columns = frame.columns.copy()
        if is_default(kept.span):
            PANDAS.renumber(result, 0 if n_real else origin.first_row)
        else:
            index = kept.data.index.take(origin.parent)
            result.index = frame.index.append(index) if n_real else index
        result.attrs = copy.deepcopy(frame.attrs)
        return result
