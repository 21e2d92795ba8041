"""A sampler's passes and draws, as loops over the batches of a source."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fastmcs._parameters import resolve_seed
from fastmcs._progress import progress
from fastmcs.etl import classes
from fastmcs.etl.groups import MAX_GROUPS, Group, split, with_two_classes
from fastmcs.etl.source import Source, rows_per_batch
from fastmcs.flow.job import Job
from fastmcs.flow.report import Report, plain
from fastmcs.flow.roles import Role
from fastmcs.flow.strategy import sorted_counts
from fastmcs.samplers.base import Sampler
from fastmcs.tables import as_labels, as_table
from fastmcs.tables.labels import check_class_count
from fastmcs_kernels.jit import Array

PROVENANCE = pa.field("synthetic", pa.bool_()), pa.field("parent_row", pa.int64())
Write = Callable[[pa.Table], None]


def _with_provenance(rows: pa.Table, synthetic: bool, parents: Array) -> pa.Table:
    flagged = rows.append_column(PROVENANCE[0], pa.repeat(synthetic, len(rows)))
    return flagged.append_column(PROVENANCE[1], pa.array(parents, pa.int64()))


def _on_pandas(constraint: Callable[[Any], Any], rows: pa.Table) -> Any:
    """So that one constraint serves a frame in memory, a file and Dask."""
    return constraint(rows.to_pandas(ignore_metadata=True))


class Stream:
    """One sampler at work on one source. Call `count`, `fit`, `draw` and `report` in turn."""

    def __init__(
        self,
        sampler: Sampler,
        source: Source,
        target: str,
        within: str | None,
        batch_rows: int | None,
        provenance: bool,
    ) -> None:
        self._source, self._target, self._within = source, target, within
        self._batch_rows, self._verbose = batch_rows, bool(sampler.verbose)
        # All groups share one seed, which is then enough to repeat the run.
        self._sampler = copy.copy(sampler)
        self._sampler.random_state = resolve_seed(sampler.random_state)
        self._schema = as_table(source.schema.empty_table().drop_columns(target)).schema
        self.groups: dict[Any, Group] = {}
        self._counts: Counter[Any] = Counter()
        self._provenance = provenance
        self.output_schema = source.schema
        if provenance:
            if taken := [field.name for field in PROVENANCE if field.name in source.schema.names]:
                raise ValueError(f"Provenance adds a column {taken[0]!r}, but the source has one.")
            self.output_schema = pa.schema([*source.schema, *PROVENANCE], source.schema.metadata)

    def _batches(
        self, name: str, columns: list[str] | None = None
    ) -> Iterator[tuple[pa.Table, int]]:
        first_row = 0
        with progress(self._verbose, name, self._counts.total() or None, "rows") as advance:
            for batch in self._source.batches(columns, self._batch_rows):
                yield batch, first_row
                first_row += len(batch)
                advance(len(batch))

    def count(self, similar_labels: str) -> None:
        """Find the groups and their classes."""
        target, within = self._target, self._within
        columns = [target] if within is None else [target, within]
        for batch, first_row in self._batches("classes", columns):
            for name in columns:
                classes.check_present(name, batch[name], first_row)
            for value, rows, _ in split(batch, within, first_row):
                if value not in self.groups:
                    self.groups[value] = Group(None if within is None else f"{within} = {value!r}")
                self.groups[value].counts.update(counts := as_labels(rows[target]).counts())
                self._counts.update(counts)
                check_class_count(len(self._counts))
                if len(self.groups) > MAX_GROUPS:
                    raise ValueError(f"{within!r} has more than {MAX_GROUPS:,} values, the limit.")
        self._merged = classes.merged_spellings(self._source, target, self._counts, similar_labels)
        for counts in (self._counts, *(group.counts for group in self.groups.values())):
            for other in self._merged.keys() & counts.keys():
                counts[self._merged[other]] += counts.pop(other)
        labels = list(sorted_counts(self._counts))
        self._sampler.sampling_strategy = classes.totals_by_label(
            self._sampler.sampling_strategy, labels
        )

    def _job(self, counts: Mapping[Any, int]) -> Job:
        job = self._sampler._begin(self._schema, counts)
        copied = [name in (*self._source.copied, self._within) for name in self._schema.names]
        roles = np.where(copied, Role.PASSTHROUGH.value, job.declarations.roles)
        declarations = replace(
            job.declarations, roles=roles, declared=job.declarations.declared | copied
        )
        constraint = job.constraint and partial(_on_pandas, job.constraint)
        return replace(job, declarations=declarations, constraint=constraint)

    def fit(self, write_real: Write | None) -> None:
        """Answer all groups' passes with one read for each, the first of which also copies."""
        self._resampled = with_two_classes(self.groups)
        for group in self._resampled.values():
            group.begin(self._job)
        while waiting := {v: group for v, group in self._resampled.items() if group.wanted}:
            name = next(group.wanted.name for group in waiting.values() if group.wanted)
            for batch, first_row in self._batches(name):
                if not first_row:
                    self._row_bytes = batch.nbytes / len(batch)
                if write_real and self._provenance:
                    write_real(_with_provenance(batch, False, np.arange(len(batch)) + first_row))
                elif write_real:
                    write_real(batch)
                for value, rows, numbers in split(batch, self._within, first_row):
                    if value in waiting:
                        table = as_table(rows.drop_columns(self._target), self._schema)
                        labels = as_labels(classes.respelled(rows[self._target], self._merged))
                        waiting[value].step(table, labels, numbers)
            write_real = None
            for group in waiting.values():
                group.advance()

    def draw(self, write: Write) -> None:
        """Write the synthetic rows, group after group."""
        schema, at = self._source.schema, self._source.schema.get_field_index(self._target)
        step = self._batch_rows or rows_per_batch(self._row_bytes)
        sizes = {group: sum(group.fitted.added.values()) for group in self._resampled.values()}
        with progress(self._verbose, "draw", sum(sizes.values()), "rows") as advance:
            for group, total in sizes.items():
                fitted = group.fitted
                for start in range(0, total, step):
                    origin = fitted.origin(None, start, start + step)
                    features, labels = fitted.sample(origin)
                    columns = features.columns
                    columns.insert(at, labels)
                    rows = pa.Table.from_arrays(columns, schema=schema)
                    if self._provenance:
                        rows = _with_provenance(rows, True, group.row_numbers[origin.parent])
                    write(rows)
                    advance(len(rows))

    def report(self) -> dict[str, Any]:
        """The sampler's report, or with groups the total counts and a report for each."""
        method = type(self._sampler).__name__
        reports = {v: Report(method, g.fitted).to_dict() for v, g in self._resampled.items()}
        parameters = self._sampler.get_params()
        about = plain({"target": self._target, "within": self._within, "parameters": parameters})
        if self._within is None:
            return reports[None] | about
        before, after = sorted_counts(self._counts), Counter(self._counts)
        for group in self._resampled.values():
            after.update(group.fitted.added)
        unchanged = {
            value: {"counts_before": dict(group.counts), "counts_after": dict(group.counts)}
            for value, group in self.groups.items()
        }
        totals = {
            "sampler": method,
            "seed": self._sampler.random_state,
            "counts_before": before,
            "counts_after": sorted_counts(after),
            "groups": unchanged | reports,
        }
        return dict(plain(totals) | about)
