"""The tasks that workers run on the partitions of a Dask frame."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmcs._parameters import use_threads
from fastmcs.flow.fitted import Fitted
from fastmcs.flow.passes import Chunk, Pass
from fastmcs.tables import as_labels, as_table
from fastmcs.tables.base import Kind, Schema
from fastmcs.tables.frames import make_schema
from fastmcs.tables.labels import Labels
from fastmcs.tables.library import ColumnType
from fastmcs.tables.pandas import PANDAS


class Census(NamedTuple):
    """What the first reading found in a partition."""

    counts: dict[Any, int]
    checksum: int
    #: The type of each column whose dtype or values show one.
    types: dict[Hashable, ColumnType]


def _checksum(labels: Labels) -> int:
    return zlib.crc32(labels.encoded()[0].tobytes())


def take_census(partition: pd.DataFrame, target: Hashable, number: int) -> Census:
    if not len(partition):
        return Census({}, 0, {})
    try:
        labels = as_labels(partition[target])
        types = {
            name: PANDAS.type_of(column, name)
            for name, column in partition.items()
            if column.dtype != object or column.notna().any()
        }
        return Census(labels.counts(), _checksum(labels), types)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def common_types(features: pd.DataFrame, censuses: Sequence[Census]) -> dict[Hashable, ColumnType]:
    """The types that the partitions would have as one frame. Dask's `meta` is only a guess."""
    types: dict[Hashable, ColumnType] = {}
    for name, column in features.items():
        found = {census.types[name] for census in censuses if name in census.types}
        found = found or {PANDAS.type_of(column, name)}
        kinds = [kind for kind in found if isinstance(kind, Kind)]
        dtypes = [dtype for dtype in found if isinstance(dtype, np.dtype)]
        types[name] = max(kinds) if kinds else np.result_type(*dtypes)
    return types


@dataclass(frozen=True)
class Layout:
    """What all tasks know of the frame."""

    target: Hashable
    position: int
    types: dict[Hashable, ColumnType]
    schema: Schema
    n_jobs: int

    @classmethod
    def settle(
        cls, meta: pd.DataFrame, target: Hashable, censuses: Sequence[Census], n_jobs: int
    ) -> "Layout":
        features = meta.drop(columns=[target])
        types = common_types(features, censuses)
        schema = make_schema(list(features), [types[name] for name in features], named=True)
        return cls(target, list(meta).index(target), types, schema, n_jobs)

    def step(self, wanted: Pass, partition: pd.DataFrame, first_row: int, checksum: int) -> Any:
        """Run a pass on one partition."""
        labels = as_labels(partition[self.target])
        if _checksum(labels) != checksum:
            raise ValueError(
                "A partition's rows changed between two readings, as they may after a shuffle or "
                "an unseeded sample. Call frame.persist() first, or save it and read it back."
            )
        features = partition.drop(columns=[self.target])
        wider = {
            name: common
            for name, dtype in features.dtypes.items()
            if isinstance(common := self.types[name], np.dtype)
            and isinstance(dtype, np.dtype)
            and dtype not in (common, object)
        }
        table = as_table(features.astype(wider) if wider else features, self.schema)
        with use_threads(self.n_jobs):
            return wanted.step(wanted.start, Chunk(table, labels, first_row))

    @staticmethod
    def relabel(partition: pd.DataFrame, first_row: int) -> pd.DataFrame:
        """A partition of real rows, with their positions as the index."""
        return partition.set_axis(pd.RangeIndex(first_row, first_row + len(partition)))

    def draw(self, fitted: Fitted, start: int, stop: int) -> pd.DataFrame:
        """One partition of synthetic rows."""
        with use_threads(self.n_jobs):
            rows, labels = fitted.sample(fitted.origin(None, start, stop))
        rows.insert(self.position, self.target, labels.array)
        return rows
