"""The pass that tallies the columns, holds the rows of some classes, and samples all rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.passes import Chunk, Held, Pass, Passes
from fastmcs._tables.ids import IdSearch, ValueSamples
from fastmcs._tables.roles import Columns, Declarations, Role
from fastmcs_kernels.neighbors.exact import LARGEST
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import uniforms
from fastmcs_kernels.survey.scan import gather, tally_columns
from fastmcs_kernels.survey.tally import COUNTS, VALUES, add_tallies

_NO_ROWS = np.empty(0, np.int64)


class Survey(NamedTuple):
    """What is known of a source after one pass."""

    columns: Columns
    held: Held
    #: The numeric cells of the sampled rows, and their row numbers.
    sample: Array
    sampled: Array


class _State(NamedTuple):
    """The survey of some consecutive chunks."""

    tallies: Array
    values: ValueSamples
    #: For each chunk, its held rows and its part of the sample.
    parts: tuple[tuple[Held, Array], ...]


def sample_rows(n_rows: int, size: int, key: int) -> Array:
    """Ascending row numbers: one at random from each of `size` equal runs of rows."""
    if size >= n_rows or size == 0:
        return np.arange(min(size, n_rows))
    edges = np.arange(size + 1) * n_rows // size
    rows: Array = edges[:-1] + (uniforms(key, size) * np.diff(edges)).astype(np.int64)
    return rows


def _refuse_large_value(chunk: Chunk, column: int) -> None:
    table = chunk.table
    values = gather(table.cells().select(np.array([column])), np.arange(len(table)))[:, 0]
    row = np.argmax(abs(values) >= LARGEST, keepdims=True)
    name = table.schema.names[table.schema.numeric[column]]
    found = "infinity" if np.isinf(values[row]) else f"{values[row][0]:g}"
    raise ValueError(
        f"The input has {found} in column {name!r}, row {chunk.hold(row).origins[0]}. Values must "
        f"be finite and below {LARGEST:g} in size; NaN marks a missing one."
    )


@dataclass(frozen=True)
class _Surveyor:
    """The survey's step and its merge."""

    classes: list[Any]
    sampled: Array
    #: Which numeric columns must be finite: all but those that are only copied.
    checked: Array
    ids: IdSearch

    def merge(self, earlier: _State | None, later: _State | None) -> _State | None:
        if earlier is None or later is None:
            return earlier or later
        add_tallies(tallies := earlier.tallies.copy(), later.tallies)
        values = self.ids.merge(earlier.values, later.values)
        return _State(tallies, values, earlier.parts + later.parts)

    def __call__(self, state: _State | None, chunk: Chunk) -> _State | None:
        cells, n_rows = chunk.table.cells(), len(chunk.table)
        tallies = tally_columns(cells, n_rows, chunk.mirror)
        large = abs(tallies[:, VALUES:COUNTS]) >= LARGEST
        if large.any() and (large := large.any(axis=1) & self.checked).any():
            _refuse_large_value(chunk, int(large.argmax()))
        held = chunk.hold(chunk.labels.matches(*self.classes).nonzero()[0])
        part = held, gather(cells, chunk.find(self.sampled) if len(self.sampled) else _NO_ROWS)
        return self.merge(state, _State(tallies, self.ids.sample(cells, n_rows, tallies), (part,)))


def survey(
    declared: Declarations,
    n_rows: int,
    classes: list[Any],
    sampled: Array = _NO_ROWS,
    n_added: int | None = None,
) -> Passes[Survey]:
    """Settle the columns, hold the rows of `classes`, and read the `sampled` row numbers."""
    checked = declared.roles[declared.schema.numeric] != Role.PASSTHROUGH.value
    ids = IdSearch(declared.may_be_ids(), n_rows)
    step = _Surveyor(classes, sampled, checked, ids)
    tallies, values, parts = yield Pass("survey", None, step, step.merge, n_added=n_added)
    held, samples = Held.join([part[0] for part in parts]), [part[1] for part in parts]
    columns = declared.settle(n_rows, tallies, ids.distinct_columns(values, tallies), held.table)
    return Survey(columns, held, np.concatenate(samples) if parts[1:] else samples[0], sampled)
