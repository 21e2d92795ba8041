"""Rows in files, as a loop over their batches."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from fastmcs._backends.files.labels import merged_spellings, respelled
from fastmcs._backends.files.reader import Reader, rebatched
from fastmcs._backends.frames import PROVENANCE, Layout, Starts, add_counts
from fastmcs._engine.passes import Pass
from fastmcs._engine.resampling import keeps_of
from fastmcs._engine.source import Group, Source, Steps
from fastmcs._tables import as_labels, as_table
from fastmcs._tables.arrow import ARROW
from fastmcs._tables.labels import Labels
from fastmcs._tables.table import Table
from fastmcs._utils.progress import progress

Write = Callable[[pa.Table], None]


@dataclass
class _ArrowLayout(Layout):
    schema: Any
    output_schema: pa.Schema
    #: The usual spelling of each label that has another.
    merged: dict[str, str] = field(default_factory=dict)

    def features(self, frame: pa.Table) -> Table:
        return as_table(frame.drop_columns(self.target), self.schema)

    def labels(self, frame: pa.Table) -> Labels:
        return as_labels(respelled(frame[self.target], self.merged))

    def insert(self, frame: pa.Table, position: int, name: str, values: Any) -> pa.Table:
        column = pa.chunked_array(
            getattr(values, "chunks", [values]), self.output_schema.field(name).type
        )
        return frame.add_column(position, self.output_schema.field(name), column)


class FileSource(Source):
    """Opening one reads the target and the groups, to count the rows."""

    def __init__(
        self,
        reader: Reader,
        target: str,
        within: str | None,
        provenance: bool,
        similar_labels: str,
        batch_rows: int | None,
        verbose: bool,
    ) -> None:
        self._reader, self._batch_rows, self._verbose = reader, batch_rows, verbose
        schema = as_table(reader.schema.empty_table().drop_columns(target)).schema
        copied = [at for at, name in enumerate(schema.names) if name in (*reader.copied, within)]
        self.schema = replace(schema, passthrough=tuple(copied))
        added = [*zip(PROVENANCE, (pa.bool_(), pa.int64()), strict=True)] * provenance
        self.output_schema = pa.schema([*reader.schema, *added], reader.schema.metadata)
        position = reader.schema.get_field_index(target)
        self._layout = layout = _ArrowLayout(
            ARROW, target, position, within, provenance, self.schema, self.output_schema
        )
        #: If it is set, a pass that keeps all rows writes them with it as it reads them.
        self.write_early: Write | None = None
        self._has_written, self.counts = False, {}
        self.counts = add_counts(layout.count(*each) for each in self._batches("classes", True))
        #: The rows of each class, in all groups.
        self.totals = sum(self.counts.values(), Counter())
        layout.merged = merged_spellings(reader, target, self.totals, similar_labels)
        for counts in (self.totals, *self.counts.values()):
            for other in layout.merged.keys() & counts.keys():
                counts[layout.merged[other]] += counts.pop(other)

    def _batches(self, name: str, labels_only: bool = False) -> Iterator[tuple[pa.Table, Starts]]:
        keys = [str(key) for key in (self._layout.target, self._layout.within) if key is not None]
        starts: Starts = Counter()
        n_rows = sum(sum(counts.values()) for counts in self.counts.values())
        with progress(self._verbose, name, n_rows or None, "rows") as advance:
            for batch in self._reader.batches(keys if labels_only else None, self._batch_rows):
                yield batch, starts
                advance(len(batch))

    def fold(self, passes: dict[Group, Pass]) -> dict[Group, Any]:
        states: dict[Group, Any] = {}
        write = self.write_early if all(p.n_added is not None for p in passes.values()) else None
        labels_only = all(wanted.labels_only for wanted in passes.values())
        for batch, starts in self._batches(next(iter(passes.values())).name, labels_only):
            if write:
                write(self._layout.real_rows({}, batch, starts.copy()))
            self._layout.step(passes, states, batch, starts)
        self._has_written |= bool(write)
        return states

    def emit(self, steps: Steps, write: Write, only_synthetic: bool) -> None:
        """Write the kept rows, then the synthetic ones, group after group."""
        if not (only_synthetic or self._has_written):
            keeps = {group: keeps_of(own) for group, own in steps.items()}
            kept = (self._layout.real_rows(keeps, *each) for each in self._batches("write"))
            for batch in rebatched(kept, self._batch_rows):
                write(batch)
        total = sum(step.n_added for own in steps.values() for step in own)
        with progress(self._verbose and total > 0, "draw", total, "rows") as advance:
            for own in steps.values():
                for at, step in enumerate(own):
                    for start, stop in step.batches(self._batch_rows):
                        write(self._layout.new_rows(step, keeps_of(own[at + 1 :]), start, stop))
                        advance(stop - start)
