"""Drawing the synthetic rows of all classes, in the caller's containers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmcs._engine.constraint import BATCH_CELLS, count_redraws, valid_tickets
from fastmcs._engine.passes import Held
from fastmcs._engine.plan import Plan
from fastmcs._tables.roles import Columns
from fastmcs._tables.table import Output, Table
from fastmcs._utils.memory import allocating
from fastmcs._utils.progress import progress
from fastmcs_kernels.draw.choice import PARENT, choices
from fastmcs_kernels.draw.rows import draw
from fastmcs_kernels.runtime.jit import Array

#: Synthetic rows, class by class: each plan with its rows' numbers, or else their tickets.
Spans = list[tuple[Plan, Any]]


def allocate(table: Table, n_new: int, with_real: bool) -> Output:
    """Room for the result, or a refusal before any is taken."""
    with allocating(n_new + len(table) * with_real, table.row_bytes() + 8):
        return table.output(n_new, with_real)


def size(spans: Spans) -> int:
    """The number of rows."""
    return sum(len(numbers) for _, numbers in spans)


@dataclass(frozen=True)
class Plans:
    """The plan of each class that grows, with the real rows that they copy cells from."""

    by_class: dict[Any, Plan]
    #: The synthetic rows that the strategy asks of each class.
    added: dict[Any, int]
    columns: Columns
    held: Held
    constraint: Callable[[Any], Any] | None
    #: By class: how many of its first rows the constraint has seen, and their `count_redraws`.
    #: That spares the report a second look at them.
    _checked: dict[Any, tuple[int, Any]] = field(default_factory=dict)

    def spans(self, wanted: Mapping[Any, int], start: int = 0, stop: int | None = None) -> Spans:
        """Rows `start` to `stop` of the synthetic rows that are `wanted` of each class."""
        spans, before = [], 0
        for label, plan in self.by_class.items():
            count = wanted.get(label, 0)
            last = count if stop is None else min(stop - before, count)
            if numbers := range(max(start - before, 0), last):
                spans.append((plan, numbers))
            before += count
        return spans

    def parents(self, spans: Spans) -> Array:
        """Each row's parent, as a position among the held rows."""
        parents, at = np.empty(size(spans), np.int64), 0
        for plan, numbers in spans:
            for first in range(0, len(numbers), 2**16):
                chosen = choices(plan.arrays.choice, numbers[first : first + 2**16])[0][PARENT]
                parents[at : at + len(chosen)] = plan.members[chosen]
                at += len(chosen)
        return parents

    def _constrained(self, plan: Plan, numbers: range) -> Iterator[Array]:
        """The tickets of a class's rows under the constraint, a batch at a time."""
        assert self.constraint is not None
        table = self.held.table

        def rows(tickets: Array) -> Any:
            output = allocate(table, len(tickets), with_real=False)
            return table.library.result(self._fill(output, [(plan, tickets)]), table.data, 0)

        step = max(BATCH_CELLS // len(self.columns.roles), 1)
        for first in range(0, len(numbers), step):
            batch = numbers[first : first + step]
            tickets = valid_tickets(self.constraint, rows, batch, plan.label)
            seen, counts = self._checked.get(plan.label, (0, 0))
            if seen == batch.start and batch.stop <= self.added[plan.label]:
                self._checked[plan.label] = batch.stop, counts + count_redraws(tickets)
            yield tickets

    def tickets(self, plan: Plan, numbers: range) -> range | Array:
        """What to draw for some of a class's rows. Without a constraint it is their numbers."""
        if self.constraint is None:
            return numbers
        return np.concatenate(list(self._constrained(plan, numbers)))

    def constraint_counts(self, plan: Plan) -> Any:
        """Of the rows added to a class, how many were drawn again, and how many are copies."""
        seen, counts = self._checked.get(plan.label, (0, 0))
        unseen = self._constrained(plan, range(seen, self.added[plan.label]))
        return counts + sum(map(count_redraws, unseen))

    def _fill(self, output: Output, spans: Spans, verbose: bool = False) -> Any:
        cells, done, total = output.cells(), 0, size(spans)
        step = max(total // 20, 10_000) if verbose else max(total, 1)
        with progress(verbose, "draw", total, "rows") as advance:
            for plan, tickets in spans:
                for first in range(0, len(tickets), step):
                    draw(plan.arrays, part := tickets[first : first + step], cells.skip(done))
                    advance(len(part))
                    done += len(part)
        del cells  # So that each drawn column can be freed once it is converted.
        table, copied = self.held.table, self.columns.inexact
        parents = self.parents(spans) if copied or table.marks_missing() else None
        return output.finish(table, copied, parents)

    def draw(
        self,
        spans: Spans,
        first_row: int,
        verbose: bool = False,
        real: tuple[Output, Any] | None = None,
    ) -> tuple[Any, Any]:
        """The rows' features and labels. `real` is an output and labels that they are to follow."""
        table, labels = self.held[:2]
        output, before = real or (allocate(table, size(spans), with_real=False), None)
        X = self._fill(output, [(plan, self.tickets(plan, n)) for plan, n in spans], verbose)
        runs = [(int(plan.members[0]), len(numbers)) for plan, numbers in spans]
        y = labels.library.repeat(labels.data, runs, before)
        return (
            table.library.result(X, table.data, first_row),
            labels.library.result(y, labels.data, first_row),
        )
