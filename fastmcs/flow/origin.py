"""A run of synthetic rows, and the real rows that it copies from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastmcs.flow.plan import Plan, Provenance
from fastmcs.flow.roles import Columns, Role
from fastmcs.tables.base import EXACT_INTEGERS, Kind
from fastmcs_kernels.choice import DONOR, PARENT, choices
from fastmcs_kernels.jit import Array


class Span(NamedTuple):
    """Synthetic rows `start` to `stop` of one class."""

    plan: Plan
    start: int
    stop: int


class Origin:
    """Synthetic rows, as spans. Parents and donors are worked out only if asked for."""

    def __init__(self, spans: Sequence[Span], columns: Columns, first_row: int) -> None:
        self.spans, self.columns = spans, columns
        #: The first one's position among the real rows and all synthetic ones.
        self.first_row = first_row

    def __len__(self) -> int:
        return sum(stop - start for _, start, stop in self.spans)

    def runs(self) -> list[tuple[int, int]]:
        """For each class in turn, one of its kept rows and the number of its synthetic rows."""
        return [(int(plan.members[0]), stop - start) for plan, start, stop in self.spans]

    @cached_property
    def _sources(self) -> Array:
        sources, at = np.empty((2, len(self)), np.int64), 0
        for plan, start, stop in self.spans:
            for first in range(start, stop, 2**16):
                rows = choices(plan.recipe.choice, first, min(first + 2**16, stop))[0]
                for source, chosen in zip(sources, (rows[PARENT], rows[DONOR]), strict=True):
                    source[at : at + len(chosen)] = plan.members[chosen]
                at += rows.shape[1]
        return sources

    @property
    def parent(self) -> Array:
        """Each row's parent, as a position among the kept rows."""
        return np.asarray(self._sources[0])

    def source(self, column: int) -> Array:
        """The kept rows that a column is copied from, or takes its missing cells from."""
        donated = self.columns.roles[column] in (Role.FLAG, Role.CATEGORY)
        return np.asarray(self._sources[int(donated)])

    def copies(self) -> Iterator[tuple[int, Array]]:
        """The columns that float64 cannot carry, each with the kept rows to copy it from."""
        schema = self.columns.schema
        inexact = schema.kinds > Kind.BOOLEAN.value
        large = abs(self.columns.observed).max(axis=0) >= EXACT_INTEGERS
        inexact[schema.numeric] = large & (schema.kinds[schema.numeric] == Kind.INTEGER.value)
        for column in inexact.nonzero()[0].tolist():
            yield column, self.source(column)

    def provenance(self) -> Provenance:
        """The rows' parents, partners and steps."""
        nothing = Provenance(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        parts = [plan.provenance(start, stop) for plan, start, stop in self.spans]
        return Provenance(*map(np.concatenate, zip(nothing, *parts, strict=True)))
