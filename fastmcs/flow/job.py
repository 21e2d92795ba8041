"""One fit, as the passes that it needs. Memory, files and clusters differ only in running them."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from fastmcs.flow.advice import warn_of_copied_columns
from fastmcs.flow.design import Design
from fastmcs.flow.fitted import Fitted
from fastmcs.flow.growing import GrowingClass, Needs
from fastmcs.flow.identities import sample_size
from fastmcs.flow.ids import IdSearch
from fastmcs.flow.nearest import find_neighbors
from fastmcs.flow.passes import Pass
from fastmcs.flow.plan import Plan
from fastmcs.flow.roles import Declarations, Role
from fastmcs.flow.survey import Survey, Surveyor, sample_rows
from fastmcs_kernels.cells import Cells
from fastmcs_kernels.random import make_key


@dataclass(frozen=True)
class Job:
    """A sampler's checked parameters, for an input whose class counts are known."""

    design: Callable[[GrowingClass], Design]
    needs: Needs
    declarations: Declarations
    scale: bool
    constraint: Callable[[Any], Any] | None
    seed: int
    counts: dict[Any, int]
    added: dict[Any, int]

    def passes(self, mirror: Cells | None = None) -> Generator[Pass, Any, Fitted]:
        """Yield each pass, and be sent the state that it ends on."""
        n_rows, declared = sum(self.counts.values()), self.declarations
        keys = {
            label: make_key(self.seed, "class", number)
            for number, label in enumerate(self.counts)
            if self.added.get(label)
        }
        schema, size = declared.schema, self.needs.sample
        if keys and declared.by_value:
            size = max(
                size, sample_size(len(schema.numeric), min(map(self.counts.__getitem__, keys)))
            )
        sampled = sample_rows(n_rows, size, make_key(self.seed, "sample"))
        checked = declared.roles[schema.numeric] != Role.PASSTHROUGH.value
        ids = IdSearch(declared.may_be_ids(), n_rows)
        surveyor = Surveyor(tuple(keys), sampled, checked, mirror, ids)
        survey = yield Pass("survey", Survey(None, {}, ()), surveyor, surveyor.merge)
        kept, distinct = survey.kept(), ids.distinct_columns(survey.samples, survey.tallies)
        columns = declared.settle(survey.tallies, distinct, kept.table)
        del survey
        if len(schema.numeric) < len(schema.names):
            warn_of_copied_columns(
                kept.table, ~declared.declared & (columns.roles != Role.ID.value)
            )

        classes = [
            GrowingClass(label, key, kept, columns, n_rows, self.scale)
            for label, key in keys.items()
        ]
        varied = []
        for growing in classes:
            if growing.size == 1:
                growing.warn_of_copies("only one row")
                continue
            if not len(growing.drawn):
                growing.warn_of_copies("no column that can be drawn")
            elif growing.identical:
                growing.warn_of_copies("only identical rows")
                continue
            elif growing.all_kept:
                growing.warn_of_copies("only cells at point masses")
            varied.append(growing)
        yield from find_neighbors(varied, self.needs)

        plans = tuple(Plan.build(g, self.design(g) if g in varied else Design()) for g in classes)
        return Fitted(
            self.seed,
            self.counts,
            self.added,
            columns,
            plans,
            kept.table,
            kept.labels,
            self.constraint,
        )
