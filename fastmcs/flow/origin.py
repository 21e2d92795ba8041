"""A run of synthetic rows, and the real rows that it copies from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastmcs.flow.plan import Plan, Provenance
from fastmcs.flow.roles import Columns
from fastmcs_kernels.choice import PARENT, choices
from fastmcs_kernels.jit import Array


class Span(NamedTuple):
    """Synthetic rows of one class: their numbers, or under a constraint their tickets."""

    plan: Plan
    numbers: range | Array


class Origin:
    """Synthetic rows, as spans. Parents are worked out only if asked for."""

    def __init__(self, spans: Sequence[Span], columns: Columns, first_row: int) -> None:
        self.spans, self.columns = spans, columns
        #: The first one's position among the real rows and all synthetic ones.
        self.first_row = first_row

    def __len__(self) -> int:
        return sum(len(numbers) for _, numbers in self.spans)

    def runs(self) -> list[tuple[int, int]]:
        """For each class in turn, one of its kept rows and the number of its synthetic rows."""
        return [(int(plan.members[0]), len(numbers)) for plan, numbers in self.spans]

    @cached_property
    def parent(self) -> Array:
        """Each row's parent, as a position among the kept rows."""
        parents, at = np.empty(len(self), np.int64), 0
        for plan, numbers in self.spans:
            for first in range(0, len(numbers), 2**16):
                chosen = choices(plan.recipe.choice, numbers[first : first + 2**16])[0][PARENT]
                parents[at : at + len(chosen)] = plan.members[chosen]
                at += len(chosen)
        return parents

    def copies(self) -> Iterator[tuple[int, Array]]:
        """The columns that float64 cannot carry, each with the kept rows to copy it from."""
        return ((column, self.parent) for column in self.columns.inexact)

    def provenance(self) -> Provenance:
        """The rows' parents, partners and steps."""
        nothing = Provenance(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        parts = [plan.provenance(numbers) for plan, numbers in self.spans]
        return Provenance(*map(np.concatenate, zip(nothing, *parts, strict=True)))
