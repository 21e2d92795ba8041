"""The result of the passes, which draws synthetic rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastmcs._memory import allocating
from fastmcs._parameters import check_integer
from fastmcs._progress import progress
from fastmcs.flow.origin import Origin, Span
from fastmcs.flow.plan import Plan
from fastmcs.flow.roles import Columns
from fastmcs.tables.base import Output, Table
from fastmcs.tables.labels import Labels
from fastmcs_kernels.draws import draw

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

    @property
    def n_rows(self) -> int:
        """The number of real rows."""
        return sum(self.counts.values())

    def _wanted(self, n: Counts) -> Mapping[Any, int]:
        if n is None:
            return self.added
        growing = [plan.label for plan in self.plans]
        if not isinstance(n, Mapping):
            if check_integer("n", n, least=0) and not growing:
                raise ValueError("No class grows under this sampling_strategy, so none has a plan.")
            return dict.fromkeys(growing, int(n))
        for label, count in n.items():
            if check_integer(f"n[{label!r}]", count, least=0) and label not in growing:
                raise ValueError(f"n names the class {label!r}, but only {growing} grow.")
        return {label: int(count) for label, count in n.items()}

    def origin(self, n: Counts = None, start: int = 0, stop: int | None = None) -> Origin:
        """Rows `start` to `stop` of the synthetic rows that `n` asks for, class after class."""
        wanted, spans, before = self._wanted(n), [], 0
        for plan in self.plans:
            count = wanted.get(plan.label, 0)
            first = max(start - before, 0)
            last = count if stop is None else min(stop - before, count)
            if first < last:
                spans.append(Span(plan, first, last))
            before += count
        return Origin(spans, self.columns, self.n_rows + start)

    def fill(self, output: Output, origin: Origin, verbose: bool = False) -> Any:
        """Draw the rows of `origin` into `output`, and return its result."""
        cells, done = output.cells(), 0
        step = max(len(origin) // 20, 10_000) if verbose else max(len(origin), 1)
        with progress(verbose, "draw", len(origin), "rows") as advance:
            for plan, start, stop in origin.spans:
                for first in range(start, stop, step):
                    count = min(step, stop - first)
                    draw(plan.recipe, first, first + count, cells.skip(done))
                    advance(count)
                    done += count
        return output.finish(self.table, origin)

    def sample(self, origin: Origin, verbose: bool = False) -> tuple[Any, Any]:
        """The features and labels of the rows of `origin`, in the caller's containers."""
        output = allocate(self.table, len(origin), with_real=False)
        return self.fill(output, origin, verbose), self.labels.result(None, origin)
