"""The result of the passes, which draws synthetic rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmcs._memory import allocating
from fastmcs._parameters import check_integer
from fastmcs._progress import progress
from fastmcs.flow.constraint import BATCH_CELLS, count_redraws, valid_tickets
from fastmcs.flow.origin import Origin, Span
from fastmcs.flow.plan import Plan
from fastmcs.flow.roles import Columns
from fastmcs.tables.base import Output, Table
from fastmcs.tables.labels import Labels
from fastmcs_kernels.draws import draw
from fastmcs_kernels.jit import Array

Counts = int | Mapping[Any, int] | None


def allocate(table: Table, n_new: int, with_real: bool) -> Output:
    """Room for the result, or a refusal before any is taken."""
    n_rows = n_new + len(table) * with_real
    with allocating(n_rows, table.row_bytes() + 8):
        return table.output(n_new, with_real)


@dataclass(frozen=True)
class Fitted:
    """Picklable, with no reference to the input."""

    seed: int
    #: Each class's real rows, and the synthetic rows that the strategy asks for.
    counts: dict[Any, int]
    added: dict[Any, int]
    columns: Columns
    plans: tuple[Plan, ...]
    #: The rows of the growing classes.
    table: Table
    labels: Labels
    constraint: Callable[[Any], Any] | None
    #: By class: how many of its first rows the constraint has seen, and their `count_redraws`.
    #: That spares the report a second look at them.
    _checked: dict[Any, tuple[int, Any]] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        """The number of real rows."""
        return sum(self.counts.values())

    def wanted(self, n: Counts) -> Mapping[Any, int]:
        """The synthetic rows that `n` asks for, by class."""
        if n is None:
            return self.added
        growing = [plan.label for plan in self.plans]
        if not isinstance(n, Mapping):
            if check_integer("n", n, least=0) and not growing:
                raise ValueError(
                    "There are no rows to draw: sampling_strategy asked for none in any class, so "
                    "fit learnt nothing. Fit again with one that makes a class larger."
                )
            return dict.fromkeys(growing, int(n))
        for label, count in n.items():
            if check_integer(f"n[{label!r}]", count, least=0) and label not in growing:
                raise ValueError(f"n names the class {label!r}, but only {growing} grow.")
        return {label: int(count) for label, count in n.items()}

    def _constrained(self, plan: Plan, numbers: range) -> Iterator[Array]:
        """The tickets of a class's rows under the constraint, a batch at a time."""
        assert self.constraint is not None

        def rows(tickets: Array) -> Any:
            origin = Origin([Span(plan, tickets)], self.columns, 0)
            return self.fill(allocate(self.table, len(origin), with_real=False), origin)

        size = max(BATCH_CELLS // len(self.columns.roles), 1)
        for first in range(0, len(numbers), size):
            batch = numbers[first : first + size]
            tickets = valid_tickets(self.constraint, rows, batch, plan.label)
            seen, counts = self._checked.get(plan.label, (0, 0))
            if seen == batch.start and batch.stop <= self.added[plan.label]:
                self._checked[plan.label] = batch.stop, counts + count_redraws(tickets)
            yield tickets

    def numbers(self, plan: Plan, numbers: range) -> range | Array:
        """What to draw for some of a class's rows: their numbers, or else their tickets."""
        if self.constraint is None:
            return numbers
        return np.concatenate(list(self._constrained(plan, numbers)))

    def constraint_counts(self, plan: Plan) -> Any:
        """Of the rows added to a class, how many were drawn again, and how many are copies."""
        seen, counts = self._checked.get(plan.label, (0, 0))
        unseen = self._constrained(plan, range(seen, self.added[plan.label]))
        return counts + sum(map(count_redraws, unseen))

    def origin(self, n: Counts = None, start: int = 0, stop: int | None = None) -> Origin:
        """Rows `start` to `stop` of the synthetic rows that `n` asks for, class after class."""
        wanted, spans, before = self.wanted(n), [], 0
        for plan in self.plans:
            count = wanted.get(plan.label, 0)
            first = max(start - before, 0)
            last = count if stop is None else min(stop - before, count)
            if first < last:
                spans.append(Span(plan, self.numbers(plan, range(first, last))))
            before += count
        return Origin(spans, self.columns, self.n_rows + start)

    def fill(self, output: Output, origin: Origin, verbose: bool = False) -> Any:
        """Draw the rows of `origin` into `output`, and return its result."""
        cells, done = output.cells(), 0
        step = max(len(origin) // 20, 10_000) if verbose else max(len(origin), 1)
        with progress(verbose, "draw", len(origin), "rows") as advance:
            for plan, numbers in origin.spans:
                for first in range(0, len(numbers), step):
                    draw(plan.recipe, part := numbers[first : first + step], cells.skip(done))
                    advance(len(part))
                    done += len(part)
        return output.finish(self.table, origin)

    def sample(self, origin: Origin, verbose: bool = False) -> tuple[Any, Any]:
        """The features and labels of the rows of `origin`, in the caller's containers."""
        output = allocate(self.table, len(origin), with_real=False)
        return self.fill(output, origin, verbose), self.labels.result(None, origin)
