"""A pass over the rows, and the chunks that it takes them in."""

import operator
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from fastmcs._tables.labels import Labels
from fastmcs._tables.table import Table
from fastmcs_kernels.runtime.cells import Cells
from fastmcs_kernels.runtime.jit import Array

T = TypeVar("T")


class Held(NamedTuple):
    """Some rows of a source that are held in memory."""

    table: Table
    labels: Labels
    row_numbers: Array
    #: As in `Chunk`.
    origins: Array

    @staticmethod
    def join(parts: Sequence["Held"]) -> "Held":
        """The parts as one."""
        if len(parts) == 1:
            return parts[0]
        (table, *tables), (labels, *more_labels), *arrays = zip(*parts, strict=True)
        return Held(table.concat(tables), labels.concat(more_labels), *map(np.concatenate, arrays))


class Chunk(NamedTuple):
    """Consecutive rows of a source. A pass that reads only the labels may get no table."""

    table: Any
    labels: Labels
    first_row: int
    #: Each row's position in the input, or that of the real row that it descends from. `None`
    #: where those are the row numbers.
    origins: Array | None = None
    #: Where a pass with `n_added` copies the numeric cells as it reads them.
    mirror: Cells | None = None

    def find(self, row_numbers: Array) -> Array:
        """The positions here of those of the ascending `row_numbers` that lie in this chunk."""
        start, stop = row_numbers.searchsorted((self.first_row, self.first_row + len(self.labels)))
        return row_numbers[start:stop] - self.first_row

    def hold(self, rows: Array) -> Held:
        """The rows at these positions."""
        numbers = rows + self.first_row
        origins = numbers if self.origins is None else self.origins[rows]
        return Held(self.table and self.table.take(rows), self.labels.take(rows), numbers, origins)


class Pass(NamedTuple):
    """One reading of all rows. Picklable, and its states are never changed in place.

    A loop calls `step(state, chunk)` from `start` on, in the rows' order. A cluster steps each
    chunk from `start` and calls `merge(earlier, later)` on neighbours. Both give the same result.
    No chunk is empty.
    """

    name: str
    start: Any
    step: Callable[[Any, Chunk], Any]
    merge: Callable[[Any, Any], Any]
    labels_only: bool = False
    #: Set if all real rows stay and this many follow, so that a source can start on its output.
    n_added: int | None = None


#: Yields each pass that it needs, is sent the state that the pass ends on, and returns a `T`.
Passes: TypeAlias = Generator[Pass, Any, T]


def _append(function: Callable[[Chunk], Any], parts: tuple[Any, ...], chunk: Chunk) -> Any:
    return (*parts, function(chunk))


def collect(name: str, function: Callable[[Chunk], Any], labels_only: bool = False) -> Pass:
    """The pass that ends on a tuple of what `function` gives for each chunk."""
    return Pass(name, (), partial(_append, function), operator.add, labels_only)


def _hold(row_numbers: Array, chunk: Chunk) -> Held:
    return chunk.hold(chunk.find(row_numbers))


def fetch(row_numbers: Array) -> Passes[Held]:
    """The rows with these ascending numbers."""
    return Held.join((yield collect("partners", partial(_hold, row_numbers))))
