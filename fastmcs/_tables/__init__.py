"""Callers' containers, as the tables and labels that the engine works on."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse

from fastmcs._tables.array import ArrayTable
from fastmcs._tables.frame import FrameTable
from fastmcs._tables.labels import Labels
from fastmcs._tables.library import Library
from fastmcs._tables.objects import ARRAYS, LISTS
from fastmcs._tables.schema import Schema
from fastmcs._tables.table import Rows, Table
from fastmcs_kernels.runtime.jit import Array

_COLLECT = {"polars": "collect", "duckdb": "pl", "ibis": "to_pyarrow"}


def library_of(data: Any, name: str) -> Library | None:
    """The library of a frame or series. None is imported unless the caller already has."""
    if isinstance(data, np.ndarray | list | tuple):
        return None
    pd = dependencies.get_pandas()
    if pd and isinstance(data, pd.DataFrame | pd.Series | pd.api.extensions.ExtensionArray):
        from fastmcs._tables.pandas import PANDAS

        return PANDAS
    if (pl := dependencies.get_polars()) and isinstance(data, pl.DataFrame | pl.Series):
        from fastmcs._tables.polars import POLARS

        return POLARS
    pa = dependencies.get_pyarrow()
    if pa and isinstance(data, pa.Table | pa.RecordBatch | pa.ChunkedArray | pa.Array):
        from fastmcs._tables.arrow import ARROW

        return ARROW
    _refuse_other_frames(data, name)
    return None


def _refuse_other_frames(data: Any, name: str) -> None:
    """NumPy would compute a lazy frame unasked, and give any frame's columns one dtype."""
    if hasattr(data, "__dask_graph__"):
        raise TypeError(
            f"{name} is a Dask collection. Call {name}.compute() first, or use "
            "fastmcs.dask.fit_resample."
        )
    if isinstance(frame := nw.from_native(data, pass_through=True), nw.LazyFrame):
        call = _COLLECT.get(frame.implementation.value, "toArrow")
        raise TypeError(f"{name} is a lazy frame. Call {name}.{call}() first.")
    if isinstance(frame, nw.DataFrame):
        raise TypeError(
            f"{name} is a {type(data).__module__} frame. Convert it to pandas, polars or Arrow."
        )


def _as_array(values: Any, name: str) -> Array:
    if values is None:
        raise ValueError(f"Resampling requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(values):
        raise TypeError(
            f"{name} is a SciPy sparse matrix, and sparse input is not supported. "
            f"Pass {name}.toarray() if it fits in memory."
        )
    if np.ma.is_masked(values):
        raise TypeError(f"{name} is a masked array. Mark missing cells with NaN instead.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length: {error}") from None
    # NumPy turns every cell of a list into text as soon as one is.
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def _from_rows(rows: Any) -> Array:
    """A list of rows as an array of its own cells, none of them converted."""
    array = np.array(rows, dtype=object)
    if array.ndim == 1 and any(isinstance(row, list | tuple | np.ndarray) for row in rows):
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
        odd = next((at for at, length in enumerate(lengths) if length != lengths[0]), 0)
        raise ValueError(
            f"The rows of X differ in length: row 0 has {lengths[0]} cells, and row {odd} has "
            f"{lengths[odd]}."
        )
    return array


def as_table(X: Any, schema: Schema | None = None) -> Table:
    """The features that a caller passed.

    A chunk of a larger frame takes the whole's `schema`, which its own values may not show.
    """
    if library := library_of(X, "X"):
        if len(getattr(X, "shape", ())) != 2:
            raise ValueError("X must be 2-D, rows by columns, but is a series. Pass a frame.")
        if dependencies.is_pandas_dataframe(X):
            from fastmcs._tables.pandas_blocks import PandasTable

            return PandasTable(library, X, schema)
        return FrameTable(library, X, schema)
    is_list = isinstance(X, list | tuple)
    array = _from_rows(X) if is_list else _as_array(X, "X")
    if array.dtype.names or (array.dtype == object and not array.ndim):
        found = "structured array" if array.dtype.names else type(X).__name__
        raise TypeError(
            f"X must be an array, a list of rows, or a pandas, polars or Arrow table, but is a "
            f"{found}. Read it into one of them first."
        )
    if array.shape[:1] == (0,):
        raise ValueError("The input has no rows.")
    if array.ndim != 2:
        advice = (
            "X.reshape(len(X), -1) to give each sample one row"
            if array.ndim > 2
            else "X.reshape(-1, 1) if it is one column"
        )
        raise ValueError(
            f"X must be 2-D, rows by columns, but has the shape {array.shape}. "
            f"Reshape your data with {advice}."
        )
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if array.dtype.kind in "biuf":
        return ArrayTable(array, schema)
    return FrameTable(LISTS if is_list else ARRAYS, array, schema)


def as_labels(y: Any) -> Labels:
    """The labels that a caller passed."""
    if library := library_of(y, "y"):
        return Labels(library, y)
    array = _as_array(y, "y")
    if array.ndim not in (1, 2):
        raise ValueError(f"y must hold one label per row, but has the shape {array.shape}.")
    return Labels(LISTS if isinstance(y, list | tuple) else ARRAYS, array)


def take_rows(data: Any, rows: Array, first_row: int | None = None) -> Any:
    """Some rows of any container, in the same kind. `first_row` is as in `Library.result`."""
    if library := library_of(data, "X"):
        return Rows(library, data).result(rows, first_row)
    if isinstance(data, list | tuple):
        return [data[row] for row in rows.tolist()]
    if sparse.issparse(data):
        return data.tocsr()[rows]
    return data[rows] if dependencies.is_pandas_index(data) else _as_array(data, "X")[rows]
