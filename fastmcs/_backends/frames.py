"""What files and Dask share: frames that hold the target and the groups among their columns."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fastmcs._engine.passes import Chunk, Pass
from fastmcs._engine.resampling import Keep, Resampling, kept_chunk, survivors
from fastmcs._engine.source import Group, call_for
from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables import as_labels
from fastmcs._tables.labels import Labels, check_class_count, group_codes
from fastmcs._tables.library import Library
from fastmcs._tables.schema import check_column
from fastmcs._tables.table import Table

MAX_GROUPS = 10_000
PROVENANCE = "synthetic", "parent_row"
Counts: TypeAlias = dict[Group, Counter[Any]]
#: How many rows of each group come before a frame. The calls that take it move it on past theirs.
Starts: TypeAlias = Counter[Group]


def add_counts(parts: Iterable[Mapping[Group, Mapping[Any, int]]]) -> Counts:
    """The counts of several frames together, if there is something to resample."""
    counts: Counts = defaultdict(Counter)
    total: Counter[Any] = Counter()
    for part in parts:
        for group, found in part.items():
            counts[group].update(found)
            total.update(found)
            check_class_count(len(total))
            if group and len(counts) > MAX_GROUPS:
                raise ValueError(f"{group[0]!r} has more than {MAX_GROUPS:,} values, the limit.")
    sorted_counts(total)
    return dict(counts)


def check_columns(names: list[Any], target: Any, groups: Any, provenance: bool = False) -> None:
    """Refuse a target or a column of groups that is not among `names`, and names that clash."""
    check_column("target", target, names)
    if groups is not None:
        check_column("group", groups, names)
    if groups == target:
        raise ValueError(f"{target!r} is the target, so it cannot also give the groups.")
    if provenance and (taken := [name for name in PROVENANCE if name in names]):
        raise ValueError(f"Provenance adds a column {taken[0]!r}, but the source has one.")


@dataclass
class Layout(ABC):
    """How a source's frames become chunks, and chunks its frames. Picklable."""

    library: Library
    target: Hashable
    #: The target's, among the columns.
    position: int
    within: Hashable | None
    provenance: bool

    @abstractmethod
    def features(self, frame: Any) -> Table:
        """The table of all columns but the target."""

    @abstractmethod
    def insert(self, frame: Any, position: int, name: Any, values: Any) -> Any:
        """`frame` with another column."""

    def labels(self, frame: Any) -> Labels:
        return as_labels(frame[self.target])

    def _split(self, frame: Any, starts: Starts) -> tuple[Any, list[tuple[Group, slice, int]]]:
        """The order that sorts the rows by group, and each group's rows in it and first row."""
        order, sizes = None, list[tuple[Group, int]]([(None, len(frame))])
        if self.within is not None:
            codes, values = group_codes(
                self.library, frame[self.within], self.within, starts.total()
            )
            groups: list[Any] = [(self.within, value) for value in values]
            order = np.argsort(codes, kind="stable")
            sizes = list(zip(groups, np.bincount(codes).tolist(), strict=True))
        parts, at = [], 0
        for group, size in sizes:
            parts.append((group, slice(at, at + size), starts[group]))
            starts[group] += size
            at += size
        return order, parts

    def _chunks(
        self, frame: Any, starts: Starts, labels_only: bool
    ) -> Iterator[tuple[Group, Chunk]]:
        first_row, (order, parts) = starts.total(), self._split(frame, starts)
        frame = frame if order is None else self.library.take(frame, order)
        for group, rows, start in parts:
            part = frame if order is None else self.library.take(frame, rows)
            origins = None if order is None else order[rows] + first_row
            table = None if labels_only else self.features(part)
            yield group, Chunk(table, self.labels(part), start, origins)

    def count(self, frame: Any, starts: Starts) -> dict[Group, dict[Any, int]]:
        """The rows of each class, in each group."""
        counts = self.labels(frame).counts(starts.total())
        return {
            group: chunk.labels.counts() if group else counts
            for group, chunk in self._chunks(frame, starts, labels_only=True)
        }

    def step(
        self, passes: dict[Group, Pass], states: dict[Group, Any], frame: Any, starts: Starts
    ) -> dict[Group, Any]:
        """Move on the `states` of the groups in a frame. One that has none is at its start."""
        labels_only = all(wanted.labels_only for wanted in passes.values())
        for group, chunk in self._chunks(frame, starts, labels_only):
            if wanted := passes.get(group):
                states[group] = call_for(group, wanted.step, states.get(group, wanted.start), chunk)
        return states

    def with_provenance(self, frame: Any, synthetic: bool, parents: Any) -> Any:
        """`frame`, with the columns of provenance if they were asked for."""
        if self.provenance:
            for name, values in zip(
                PROVENANCE, (np.full(len(frame), synthetic), parents), strict=True
            ):
                frame = self.insert(frame, frame.shape[1], name, values)
        return frame

    def real_rows(self, keeps: Mapping[Group, list[Keep]], frame: Any, starts: Starts) -> Any:
        """What `keeps` leave of a frame."""
        first_row, (order, parts) = starts.total(), self._split(frame, starts)
        rows = np.arange(len(frame))
        if any(keeps.get(group) for group, _, _ in parts):
            rows = np.concatenate(
                [
                    survivors(keeps.get(group, []), start, part.stop - part.start) + part.start
                    for group, part, start in parts
                ]
            )
            rows = rows if order is None else np.sort(order[rows])
            frame = self.library.take(frame, rows)
        return self.with_provenance(frame, False, rows + first_row)

    def new_rows(self, step: Resampling, later: list[Keep], start: int, stop: int) -> Any:
        """What the `later` steps leave of some of a step's synthetic rows."""
        table, labels, _, origins, _ = kept_chunk(
            later, step.new_rows(start, stop, self.provenance)
        )
        frame = self.insert(table.data, self.position, self.target, labels.columns[0])
        return self.with_provenance(frame, True, origins)
