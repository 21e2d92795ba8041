"""A pass over the rows, and running passes on rows in memory."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from fastmcs._progress import progress
from fastmcs.tables.base import Table
from fastmcs.tables.labels import Labels

T = TypeVar("T")


class Chunk(NamedTuple):
    """Consecutive rows of the input."""

    table: Table
    labels: Labels
    first_row: int


class Pass(NamedTuple):
    """One reading of all rows. Picklable, and its states are never changed in place.

    A loop calls `step(state, chunk)` from `start` on, in the rows' order. A cluster steps each
    chunk from `start` and calls `merge(earlier, later)` on neighbours. Both give the same result.
    """

    name: str
    start: Any
    step: Callable[[Any, Chunk], Any]
    merge: Callable[[Any, Any], Any]


def run(passes: Generator[Pass, Any, T], fold: Callable[[Pass], Any]) -> T:
    """Answer each pass with the state that `fold` ends on, and return the passes' result."""
    state = None
    while True:
        try:
            wanted = passes.send(state)
        except StopIteration as stop:
            result: T = stop.value
            return result
        state = fold(wanted)
        del wanted  # Frees its search before the plans are built.


def fold_in_memory(table: Table, labels: Labels, verbose: bool, wanted: Pass) -> Any:
    """Run a pass on one chunk, or on enough of them to move a progress bar."""
    if not verbose:
        return wanted.step(wanted.start, Chunk(table, labels, 0))
    state, size = wanted.start, max(len(table) // 20, 10_000)
    with progress(True, wanted.name, len(table), "rows") as advance:
        for start in range(0, len(table), size):
            rows = slice(start, start + size)
            chunk = Chunk(table.take(rows), labels.take(rows), start)
            state = wanted.step(state, chunk)
            advance(len(chunk.table))
    return state
