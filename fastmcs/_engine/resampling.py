"""What a method returns: the real rows to keep, and the plans to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.drawing import Plans
from fastmcs._engine.passes import Chunk
from fastmcs._tables import as_labels, as_table
from fastmcs._tables.roles import Columns
from fastmcs_kernels.runtime.jit import Array


class Keep(NamedTuple):
    """The rows that stay, in their order."""

    #: Ascending row numbers: of the rows that stay, where one may repeat, or of those that go.
    rows: Array
    #: How many rows of each class stay.
    counts: dict[Any, int]
    dropped: bool = False

    def before(self, row: int) -> int:
        """How many of the rows before this one stay."""
        listed = int(self.rows.searchsorted(row))
        return row - listed if self.dropped else listed

    def among(self, first_row: int, n_rows: int) -> Array:
        """The positions, in a run of rows, of those that stay."""
        start, stop = self.rows.searchsorted((first_row, first_row + n_rows))
        listed = self.rows[start:stop] - first_row
        return np.delete(np.arange(n_rows), listed) if self.dropped else listed


@dataclass(frozen=True)
class Resampling:
    """Its output is the rows that are kept, then the drawn ones. It holds no source."""

    #: Each class's rows before.
    counts: dict[Any, int]
    #: What `sampling_strategy` came to, by class.
    targets: dict[Any, int]
    #: `None` keeps all rows.
    keep: Keep | None = None
    plans: Plans | None = None
    #: For the report.
    seed: int | None = None
    columns: Columns | None = None

    @property
    def n_added(self) -> int:
        return sum(self.plans.added.values()) if self.plans else 0

    @property
    def n_kept(self) -> int:
        return sum((self.keep or self).counts.values())

    @property
    def counts_after(self) -> dict[Any, int]:
        added = self.plans.added if self.plans else {}
        return {label: n + added.get(label, 0) for label, n in (self.keep or self).counts.items()}

    def batches(self, n_rows: int | None, n_bytes: int = 2**24) -> list[tuple[int, int]]:
        """The synthetic rows' starts and stops, in batches of `n_rows`, or else of `n_bytes`."""
        row_bytes = self.plans.held.table.row_bytes() + 8 if self.plans else 1
        size, total = n_rows or max(n_bytes // row_bytes, 1), self.n_added
        return [(start, min(start + size, total)) for start in range(0, total, size)]

    def new_rows(self, start: int, stop: int, with_origins: bool) -> Chunk:
        """Some of the synthetic rows, as a chunk of the output."""
        assert self.plans is not None
        plans, first_row = self.plans, self.n_kept + start
        spans = plans.spans(plans.added, start, stop)
        X, y = plans.draw(spans, first_row)
        origins = plans.held.origins[plans.parents(spans)] if with_origins else None
        return Chunk(as_table(X, plans.columns.schema), as_labels(y), first_row, origins)

    def parent_rows(self) -> Array:
        """For each row of the output, the row that it is or that is its parent."""
        n_rows, plans = sum(self.counts.values()), self.plans
        kept = self.keep.among(0, n_rows) if self.keep else np.arange(n_rows)
        if not plans:
            return kept
        parents = plans.parents(plans.spans(plans.added))
        return np.concatenate([kept, plans.held.row_numbers[parents]])


def keeps_of(steps: Sequence[Resampling]) -> list[Keep]:
    """What those of `steps` keep that drop rows."""
    return [step.keep for step in steps if step.keep]


def position_after(keeps: Sequence[Keep], row: int) -> int:
    """How many of the rows before this one are left after each of `keeps` in turn."""
    return reduce(lambda row, keep: keep.before(row), keeps, row)


def survivors(keeps: Sequence[Keep], first_row: int, n_rows: int) -> Array:
    """The positions, in a run of rows, of those that are left after each of `keeps` in turn."""
    rows = np.arange(n_rows)
    for keep in keeps:
        rows, first_row = rows[keep.among(first_row, len(rows))], keep.before(first_row)
    return rows


def kept_chunk(keeps: Sequence[Keep], chunk: Chunk) -> Chunk:
    """What `keeps` leave of a chunk, numbered as in their output."""
    if not keeps:
        return chunk
    table, labels, _, origins = chunk.hold(survivors(keeps, chunk.first_row, len(chunk.labels)))
    return Chunk(table, labels, position_after(keeps, chunk.first_row), origins)
