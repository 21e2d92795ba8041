"""The same table in each container, and its cells as Python values."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.samplers.shared import SAMPLERS


def in_chunks(table, size=37):
    return pa.Table.from_batches(table.to_batches(size), table.schema)


def _arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


CONTAINERS = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.from_arrow(_arrow(frame)),
    "arrow": lambda frame: in_chunks(_arrow(frame)),
}
SERIES = {
    "pandas": lambda series: series,
    "polars": pl.from_pandas,
    "arrow": lambda series: in_chunks(_arrow(series.to_frame())).column(0),
}
every_library = pytest.mark.parametrize("library", CONTAINERS)
smote = SAMPLERS["smote"]


def labels(n_rows=200, n_minority=40, seed=0):
    return (np.random.default_rng(seed).permutation(n_rows) < n_minority).astype(np.int64)


def with_missing(values, dtype, share=0.2, seed=1):
    """A pandas array in which some cells are missing."""
    gaps = np.random.default_rng(seed).random(len(values)) < share
    cells = [None if gap else value for value, gap in zip(list(values), gaps, strict=True)]
    return pd.array(cells, dtype)


def _cell(value):
    return None if not isinstance(value, list | dict | np.ndarray) and pd.isna(value) else value


def cells(data):
    """A frame as a list of columns, or a series as a list, with None for every missing cell."""
    if isinstance(data, pd.DataFrame):
        return [cells(column) for _, column in data.items()]
    if isinstance(data, pl.DataFrame):
        return [cells(column) for column in data.get_columns()]
    if isinstance(data, pa.Table | pa.RecordBatch):
        return [cells(column) for column in data.columns]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return [cells(column) for column in data.T]
    if isinstance(data, pa.Array | pa.ChunkedArray):
        values = data.to_pylist()
    else:
        values = data.to_list() if isinstance(data, pl.Series) else data.tolist()
    return [_cell(value) for value in values]


def rows(data, start=None, stop=None):
    return data.iloc[start:stop] if isinstance(data, pd.DataFrame | pd.Series) else data[start:stop]


def assert_same(found, expected):
    """The same container, names, dtypes, metadata and cells."""
    assert type(found) is type(expected)
    if isinstance(found, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_freq=False)
    elif isinstance(found, pd.Series):
        pd.testing.assert_series_equal(found, expected, check_exact=True, check_freq=False)
    elif isinstance(found, pa.Table | pa.RecordBatch):
        assert found.schema.equals(expected.schema, check_metadata=True)
    elif isinstance(found, pl.DataFrame):
        assert found.schema == expected.schema
    elif isinstance(found, pl.Series):
        assert (found.name, found.dtype) == (expected.name, expected.dtype)
    elif isinstance(found, np.ndarray):
        assert found.dtype == expected.dtype
    else:
        assert found.type == expected.type
    assert cells(found) == cells(expected)


def resample(sampler, X, y):
    """The synthetic rows' columns, after checking all that holds for every table."""
    X_out, y_out = sampler.fit_resample(X, y)
    for found, given in (X_out, X), (y_out, y):
        in_pandas = isinstance(given, pd.DataFrame | pd.Series)
        assert_same(rows(found, 0, len(X)), given.reset_index(drop=True) if in_pandas else given)
    X_new, y_new = sampler.sample()
    assert_same(X_new, rows(X_out, len(X)))
    assert_same(y_new, rows(y_out, len(X)))
    return cells(X_new)
