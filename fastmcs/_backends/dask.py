"""Rows in a Dask frame: each pass is a map over its partitions, and a tree of merges."""

import operator
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fastmcs._backends.frames import Layout, Starts, add_counts
from fastmcs._engine.passes import Pass
from fastmcs._engine.resampling import keeps_of, position_after
from fastmcs._engine.source import Group, Source, Steps
from fastmcs._tables import as_table
from fastmcs._tables.pandas import PANDAS
from fastmcs._tables.schema import ColumnType, Kind, make_schema
from fastmcs._tables.table import Table
from fastmcs._utils.progress import progress
from fastmcs._utils.threads import use_threads

_PARTITION_BYTES = 2**26
_MERGED_AT_ONCE = 8


class _Census(NamedTuple):
    """What the first reading found in a partition."""

    counts: dict[Group, dict[Any, int]]
    checksum: int
    #: The type of each column whose dtype or values show one.
    types: dict[Hashable, ColumnType]


@dataclass
class _PandasLayout(Layout):
    """The tasks that workers run."""

    types: dict[Hashable, ColumnType] = field(default_factory=dict)
    schema: Any = None

    def features(self, frame: pd.DataFrame) -> Table:
        features = frame.drop(columns=[self.target])
        wider = {
            name: common
            for name, dtype in features.dtypes.items()
            if isinstance(common := self.types[name], np.dtype)
            and isinstance(dtype, np.dtype)
            and dtype not in (common, object)
        }
        return as_table(features.astype(wider) if wider else features, self.schema)

    def insert(self, frame: pd.DataFrame, position: int, name: Any, values: Any) -> pd.DataFrame:
        frame = frame.copy(deep=False)
        frame.insert(position, name, pd.Series(values, frame.index, values.dtype))
        return frame

    def _checksum(self, partition: pd.DataFrame) -> int:
        order = self._split(partition, Counter())[0]
        checksum = zlib.crc32(self.labels(partition).encoded[0].tobytes())
        return checksum if order is None else zlib.crc32(order, checksum)

    def census(self, partition: pd.DataFrame, number: int) -> _Census:
        if not len(partition):
            return _Census({}, 0, {})
        try:
            types = {
                name: PANDAS.type_of(column, name)
                for name, column in zip(partition, PANDAS.columns(partition), strict=True)
                if column.dtype != object or pd.notna(column).any()
            }
            return _Census(self.count(partition, Counter()), self._checksum(partition), types)
        except ValueError as error:
            raise ValueError(f"In partition {number}: {error}") from None

    def on_partition(
        self, task: Callable[..., Any], partition: pd.DataFrame, starts: Starts, checksum: int
    ) -> Any:
        if self._checksum(partition) != checksum:
            raise ValueError(
                "A partition's rows changed between two readings, as they may after a shuffle or "
                "an unseeded sample. Call frame.persist() first, or save it and read it back."
            )
        return task(partition, Counter(starts))

    def first_step(self, passes: dict[Group, Pass], partition: Any, starts: Starts) -> Any:
        return self.step(passes, {}, partition, starts)


def _common_type(found: set[ColumnType]) -> ColumnType:
    kinds = [kind for kind in found if isinstance(kind, Kind)]
    return max(kinds) if kinds else np.result_type(*found)  # type: ignore[arg-type]


def _merge(merges: dict[Group, Callable[[Any, Any], Any]], *parts: dict[Group, Any]) -> Any:
    states: dict[Group, Any] = {}
    for group, state in (pair for part in parts for pair in part.items()):
        states[group] = merges[group](states[group], state) if group in states else state
    return states


def _threaded(n_jobs: int, function: Callable[..., Any], *arguments: Any) -> Any:
    with use_threads(n_jobs):
        return function(*arguments)


def _numbered(frame: pd.DataFrame, first_row: int) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))


class DaskSource(Source):
    """Opening one computes the frame once, to count its rows. Each task takes `n_jobs` threads."""

    def __init__(
        self, frame: Any, target: Any, within: Any, provenance: bool, n_jobs: int, verbose: bool
    ) -> None:
        self._meta, self._n_jobs, self._verbose = frame._meta, n_jobs, verbose
        layout = _PandasLayout(PANDAS, target, list(self._meta).index(target), within, provenance)
        # Cut once: Dask would cut a selection of columns into other partitions.
        partitions = frame.to_delayed()
        censuses = dask.compute(
            *self._calls(layout.census, [(p, at) for at, p in enumerate(partitions)])
        )
        self.counts = add_counts(census.counts for census in censuses)
        starts: Starts = Counter()
        #: Each partition that has rows, with its `Starts` and its checksum.
        self._partitions = []
        for partition, census in zip(partitions, censuses, strict=True):
            if census.counts:
                self._partitions.append((partition, starts.copy(), census.checksum))
                starts.update({group: sum(own.values()) for group, own in census.counts.items()})
        self._sizes = starts
        # The types that the partitions would have as one frame: Dask's `meta` is only a guess.
        types = {
            name: _common_type(
                {census.types[name] for census in censuses if name in census.types}
                or {PANDAS.type_of(column, name)}
            )
            for name, column in self._meta.drop(columns=[target]).items()
        }
        copied = tuple(at for at, name in enumerate(types) if within is not None and name == within)
        schema = make_schema(list(types), list(types.values()), named=True)
        self.schema = replace(schema, passthrough=copied)
        self._layout = replace(layout, types=types, schema=self.schema)

    def _calls(self, function: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Any]:
        """Lazy calls of a large function, which the graph holds once."""
        function = partial(_threaded, self._n_jobs, function)
        shared = dask.delayed([function], traverse=False, pure=False)[0]
        return [dask.delayed(operator.call, pure=False)(shared, *each) for each in arguments]

    def _map(self, task: Callable[..., Any]) -> list[Any]:
        return self._calls(partial(self._layout.on_partition, task), self._partitions)

    def fold(self, passes: dict[Group, Pass]) -> dict[Group, Any]:
        merge = partial(_merge, {group: wanted.merge for group, wanted in passes.items()})
        states, size = self._map(partial(self._layout.first_step, passes)), _MERGED_AT_ONCE
        while len(states) > 1:
            states = self._calls(
                merge, [states[at : at + size] for at in range(0, len(states), size)]
            )
        name, total = next(iter(passes.values())).name, len(self._partitions)
        with progress(self._verbose, name, total, "partitions") as advance:
            state: dict[Group, Any] = states[0].compute()
            advance(total)
        return state

    def emit(self, steps: Steps, only_synthetic: bool, partition_rows: int | None) -> Any:
        """A lazy frame of the kept rows, then the synthetic ones, group after group."""
        layout, keeps = self._layout, {group: keeps_of(own) for group, own in steps.items()}
        parts = [] if only_synthetic else self._map(partial(layout.real_rows, keeps))
        # Where each partition starts in the result, and where the last one ends.
        edges = [
            sum(position_after(keeps.get(group, []), row) for group, row in starts.items())
            for starts in (*(each[1] for each in self._partitions), self._sizes)
        ][-len(parts) - 1 :]
        for own in steps.values():
            for at, step in enumerate(own):
                later, batches = (
                    keeps_of(own[at + 1 :]),
                    step.batches(partition_rows, _PARTITION_BYTES),
                )
                parts += self._calls(partial(layout.new_rows, step, later), batches)
                before = edges[-1] - position_after(later, step.n_kept)
                edges += [before + position_after(later, step.n_kept + stop) for _, stop in batches]
        meta = layout.with_provenance(self._meta, False, np.empty(0, np.int64))
        if edges[-1] > edges[0 if only_synthetic else len(self._partitions)]:
            parts, meta = (
                self._calls(_numbered, list(zip(parts, edges, strict=False))),
                _numbered(meta, 0),
            )
        elif only_synthetic:
            return dd.from_pandas(meta, npartitions=1)
        else:
            parts = parts[: len(self._partitions)]
        return dd.from_delayed(parts, meta=meta, verify_meta=False)
