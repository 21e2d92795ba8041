"""Rows that are resampled on their own: those of one fold or site, or else all of a file."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fastmcs.flow.fitted import Fitted
from fastmcs.flow.job import Job
from fastmcs.flow.passes import Chunk, Pass
from fastmcs.tables.arrow import ARROW
from fastmcs_kernels.jit import Array

MAX_GROUPS = 10_000


def split(
    batch: pa.Table, within: str | None, first_row: int
) -> Iterator[tuple[Any, pa.Table, Array]]:
    """Each group's value, with its rows of the batch and their row numbers in the file."""
    if within is None:
        yield None, batch, np.arange(first_row, first_row + len(batch))
        return
    codes, values = ARROW.factorize(batch[within])
    order = np.argsort(codes, kind="stable")
    batch, start = ARROW.take(batch, order), 0
    for value, stop in zip(values, np.bincount(codes).cumsum().tolist(), strict=True):
        yield value, batch[start:stop], order[start:stop] + first_row
        start = stop


class Group:
    """One job, which is handed its rows as the file is read, and so can share each read."""

    fitted: Fitted

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.counts: Counter[Any] = Counter()
        #: The pass that it waits for, if any.
        self.wanted: Pass | None = None
        self._row_numbers: list[Array] = []

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if self.name is None:
                raise
            raise ValueError(f"Among the rows with {self.name}: {error}") from None

    def begin(self, make_job: Any) -> None:
        with self._named_errors():
            self._job: Job = make_job(self.counts)
        self._passes, self._state = self._job.passes(), None
        self.advance()

    def step(self, table: Any, labels: Any, row_numbers: Array) -> None:
        """Take the group's next rows."""
        assert self.wanted is not None
        with self._named_errors():
            self._state = self.wanted.step(self._state, Chunk(table, labels, self._n_seen))
        self._n_seen += len(table)
        if self.wanted.name == "survey":
            grows = np.zeros(len(table), bool)
            for label in filter(self._job.added.get, self._job.added):
                grows |= labels.matches(label)
            self._row_numbers.append(row_numbers[grows])

    def advance(self) -> None:
        """End a pass, and ask for the next."""
        try:
            with self._named_errors():
                self.wanted = self._passes.send(self._state)
            self._state, self._n_seen = self.wanted.start, 0
        except StopIteration as stop:
            self.fitted, self.wanted, self._state = stop.value, None, None
            #: Where each of the fit's kept rows is in the file.
            self.row_numbers = np.concatenate(self._row_numbers)


def with_two_classes(groups: dict[Any, Group]) -> dict[Any, Group]:
    """The groups that can be resampled. A site with no minority row is no reason to stop."""
    mixed = {value: group for value, group in groups.items() if len(group.counts) > 1}
    single = [group.name for group in groups.values() if len(group.counts) == 1]
    if not mixed:
        raise ValueError("No group has rows of two classes, so there is nothing to resample.")
    if single:
        more = f" and {len(single) - 5:,} more" * (len(single) > 5)
        message = (
            f"These have one class, and get no new rows: {', '.join(map(str, single[:5]))}{more}."
        )
        warnings.warn(message, UserWarning, stacklevel=2)
    return mixed
