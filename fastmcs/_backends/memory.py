"""Rows in the caller's arrays or frames."""

from collections.abc import Sequence
from typing import Any

from fastmcs._engine.drawing import allocate
from fastmcs._engine.passes import Chunk, Pass
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.source import Group, Source
from fastmcs._engine.strategy import chosen_classes, sorted_counts
from fastmcs._engine.survey import survey
from fastmcs._tables import as_labels, as_table
from fastmcs._tables.roles import Columns, Declarations
from fastmcs._tables.schema import Schema
from fastmcs._tables.table import Output
from fastmcs._utils.progress import progress


def first_label(steps: Sequence[Resampling]) -> int | None:
    """Where a pandas result's index counts from. With no new row it keeps its labels."""
    return 0 if any(step.n_added for step in steps) else None


class Memory(Source):
    """One chunk, or with `verbose` enough of them to move a progress bar.

    If it `emits`, a pass that keeps all rows copies them to the output as it reads them.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        verbose: bool = False,
        emits: bool = False,
        schema: Schema | None = None,
    ) -> None:
        self._table, self._labels = table, labels = as_table(X, schema), as_labels(y)
        if len(table) != len(labels):
            raise ValueError(
                f"X and y differ in length: X has {len(table):,} rows, and y has {len(labels):,}."
            )
        self.schema, self.counts = table.schema, {None: labels.counts()}
        self._verbose, self._emits = verbose, emits
        self._output: Output | None = None

    def fold(self, passes: dict[Group, Pass]) -> dict[Group, Any]:
        table, labels, wanted, mirror = self._table, self._labels, passes[None], None
        if self._emits and wanted.n_added:
            self._output = allocate(table, wanted.n_added, with_real=True)
            mirror, self._output.mirror = self._output.mirror, None
        if not self._verbose:
            return {None: wanted.step(wanted.start, Chunk(table, labels, 0, None, mirror))}
        state, size = wanted.start, max(len(table) // 20, 10_000)
        with progress(True, wanted.name, len(table), "rows") as advance:
            for start in range(0, len(table), size):
                rows, target = slice(start, start + size), mirror and mirror.skip(start)
                chunk = Chunk(table.take(rows), labels.take(rows), start, None, target)
                state = wanted.step(state, chunk)
                advance(len(chunk.labels))
        return {None: state}

    def emit(self, steps: Sequence[Resampling]) -> tuple[Any, Any]:
        """The output of the last of `steps`. These rows are that of the others."""
        resampling = steps[-1]
        table, labels, plans = self._table, self._labels, resampling.plans
        if not (plans and resampling.n_added):
            rows, first_row = resampling.parent_rows(), first_label(steps)
            return table.result(rows, first_row), labels.result(rows, first_row)
        if keep := resampling.keep:
            rows = keep.among(0, len(table))
            table, labels = table.take(rows), labels.take(rows)
        output = self._output or allocate(table, resampling.n_added, with_real=True)
        return plans.draw(plans.spans(plans.added), 0, self._verbose, (output, labels.data))


def find_columns(
    X: Any, y: Any, categorical_features: Any = "auto", passthrough: Any = None
) -> Columns:
    """The columns' roles, after every check that a sampler makes of its input."""
    source = Memory(X, y)
    declared = Declarations.parse(source.schema, categorical_features, passthrough, None)
    counts = sorted_counts(source.counts[None])
    # Text IDs are judged on the rows that an oversampler would hold.
    rare = chosen_classes("not majority", counts)
    found = source.run({None: survey(declared, sum(counts.values()), rare)})[None]
    columns: Columns = found.columns
    return columns
