"""The first pass: the columns' tallies, the growing classes' rows, and a sample of the rest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs.flow.ids import IdSearch, ValueSamples
from fastmcs.flow.passes import Chunk
from fastmcs.tables.base import Table
from fastmcs.tables.labels import Labels
from fastmcs_kernels.cells import Cells
from fastmcs_kernels.jit import Array
from fastmcs_kernels.neighbors.exact import LARGEST
from fastmcs_kernels.random import uniforms
from fastmcs_kernels.survey import gather, tally_columns
from fastmcs_kernels.tally import COUNTS, VALUES, add_tallies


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

    #: The numeric columns' tallies; `None` before the first row.
    tallies: Array | None
    samples: ValueSamples
    parts: tuple[Part, ...]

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
    """The survey's step and its merge."""

    growing: tuple[Any, ...]
    #: The row numbers of the sample.
    sampled: Array
    #: Which numeric columns must be finite: all but those that are only copied.
    checked: Array
    #: Where to copy the numeric cells on the way.
    mirror: Cells | None
    ids: IdSearch

    def merge(self, earlier: Survey, later: Survey) -> Survey:
        if earlier.tallies is None or later.tallies is None:
            return later if earlier.tallies is None else earlier
        add_tallies(tallies := earlier.tallies.copy(), later.tallies)
        samples = self.ids.merge(earlier.samples, later.samples)
        return Survey(tallies, samples, earlier.parts + later.parts)

    def __call__(self, survey: Survey, chunk: Chunk) -> Survey:
        table, labels, first_row = chunk
        if not len(table):
            return survey
        cells = table.cells()
        tallies = tally_columns(cells, len(table), self.mirror and self.mirror.skip(first_row))
        large = abs(tallies[:, VALUES:COUNTS]) >= LARGEST
        if large.any() and (large := large.any(axis=1) & self.checked).any():
            _refuse_large_value(chunk, int(large.argmax()))
        grows = np.zeros(len(table), bool)
        for label in self.growing:
            grows |= labels.matches(label)
        rows = grows.nonzero()[0]
        sampled = rows_in(chunk, self.sampled)
        sample = gather(cells, sampled), sampled + first_row
        part = Part(table.take(rows), labels.take(rows), rows + first_row, *sample)
        samples = self.ids.sample(cells, len(table), tallies)
        return self.merge(survey, Survey(tallies, samples, (part,)))
