"""The first pass: facts about the columns, the growing classes' rows, and a sample of the rest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs.flow.passes import Chunk
from fastmcs.tables.base import Table
from fastmcs.tables.labels import Labels
from fastmcs_kernels.cells import Cells
from fastmcs_kernels.jit import Array
from fastmcs_kernels.neighbors.exact import LARGEST
from fastmcs_kernels.random import uniforms
from fastmcs_kernels.survey import LOW, NEGATED_HIGH, RISE, column_facts, gather


class Part(NamedTuple):
    """What is kept of one chunk, or of all."""

    #: The rows of the growing classes, and their row numbers.
    table: Table
    labels: Labels
    row_numbers: Array
    #: The numeric cells of the sampled rows, and their row numbers.
    sample: Array
    sampled: Array


class Survey(NamedTuple):
    """The survey of some consecutive chunks."""

    #: As `column_facts` gives them; `None` before the first row.
    facts: Array | None = None
    parts: tuple[Part, ...] = ()

    def merge(self, later: "Survey") -> "Survey":
        if self.facts is None or later.facts is None:
            return later if self.facts is None else self
        facts = np.minimum(self.facts, later.facts)
        # A part that rises throughout starts at its lowest value and ends at its highest.
        facts[RISE] = np.minimum(facts[RISE], later.facts[LOW] + self.facts[NEGATED_HIGH])
        return Survey(facts, self.parts + later.parts)

    def kept(self) -> Part:
        """The parts as one."""
        if len(self.parts) == 1:
            return self.parts[0]
        tables, labels, *arrays = zip(*self.parts, strict=True)
        return Part(
            tables[0].concat(tables[1:]),
            labels[0].concat(labels[1:]),
            *map(np.concatenate, arrays),
        )


def sample_rows(n_rows: int, size: int, key: int) -> Array:
    """Ascending row numbers: one at random from each of `size` equal runs of rows."""
    if size >= n_rows or size == 0:
        return np.arange(min(size, n_rows))
    edges = np.arange(size + 1) * n_rows // size
    rows: Array = edges[:-1] + (uniforms(key, size) * np.diff(edges)).astype(np.int64)
    return rows


def rows_in(chunk: Chunk, row_numbers: Array) -> Array:
    """The positions in `chunk` of those of the ascending `row_numbers` that it holds."""
    start, stop = row_numbers.searchsorted((chunk.first_row, chunk.first_row + len(chunk.table)))
    return row_numbers[start:stop] - chunk.first_row


def _refuse_large_value(chunk: Chunk, column: int) -> None:
    table = chunk.table
    values = gather(table.cells().select(np.array([column])), np.arange(len(table)))[:, 0]
    row = int(np.argmax(abs(values) >= LARGEST))
    name = table.schema.names[table.schema.numeric[column]]
    found = "infinity" if np.isinf(values[row]) else f"{values[row]:g}"
    raise ValueError(
        f"X has {found} in column {name!r}, row {chunk.first_row + row}. Values must be finite and "
        f"below {LARGEST:g} in size; NaN marks a missing one."
    )


@dataclass(frozen=True)
class Surveyor:
    """The survey's step."""

    growing: tuple[Any, ...]
    #: The row numbers of the sample.
    sampled: Array
    #: Which numeric columns must be finite: all but those that are only copied.
    checked: Array
    #: Where to copy the numeric cells on the way.
    mirror: Cells | None

    def __call__(self, survey: Survey, chunk: Chunk) -> Survey:
        table, labels, first_row = chunk
        if not len(table):
            return survey
        cells = table.cells()
        facts = column_facts(cells, len(table), self.mirror and self.mirror.skip(first_row))
        large = (np.minimum(facts[LOW], facts[NEGATED_HIGH]) <= -LARGEST) & self.checked
        if large.any():
            _refuse_large_value(chunk, int(large.argmax()))
        grows = np.zeros(len(table), bool)
        for label in self.growing:
            grows |= labels.matches(label)
        rows = grows.nonzero()[0]
        sampled = rows_in(chunk, self.sampled)
        sample = gather(cells, sampled), sampled + first_row
        part = Part(table.take(rows), labels.take(rows), rows + first_row, *sample)
        return survey.merge(Survey(facts, (part,)))
