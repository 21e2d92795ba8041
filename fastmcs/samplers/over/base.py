"""What the oversamplers share: their passes, and the calls that draw rows."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.drawing import Plans, size
from fastmcs._engine.growing import GrowingClass, Needs, find_neighbors
from fastmcs._engine.identities import sample_size
from fastmcs._engine.passes import Passes
from fastmcs._engine.plan import Plan, Provenance
from fastmcs._engine.resampling import Resampling
from fastmcs._engine.strategy import class_totals
from fastmcs._engine.survey import sample_rows, survey
from fastmcs._tables.advice import warn_of_copied_columns
from fastmcs._tables.roles import Declarations, Role
from fastmcs._tables.schema import Schema
from fastmcs._utils.memory import allocating
from fastmcs._utils.parameters import RandomStateLike, check_flag, check_integer
from fastmcs._utils.threads import use_threads
from fastmcs.samplers.base import Sampler
from fastmcs_kernels.runtime.random import make_key

Counts = int | Mapping[Any, int] | None


@dataclass(repr=False, eq=False, kw_only=True)
class Oversampler(Sampler):
    """A subclass adds its parameters, `_needs` and `_design`."""

    random_state: RandomStateLike = None
    scale: bool = False
    bounds: Any = "observed"
    constraint: Callable[[Any], Any] | None = None

    _sampling_type = "over-sampling"
    _shared = f"""\
sampling_strategy : str, float, dict or callable, default="auto"
    Which classes grow, as in imbalanced-learn: "auto" or "not majority", "minority",
    "not minority" or "all" grow them to the largest class. A float is the least ratio of each
    class to the largest. A dict, or a function of `y` that returns one, gives classes' totals.
random_state : int, RandomState, Generator or None, default=None
    The seed. `None` takes a fresh one, which the report shows.
scale : bool
    Whether distances are taken on columns divided by their range.
bounds : "observed", dict or None, default="observed"
    A new cell that would leave its column's observed range takes its parent's value.
    `{{column: (low, high)}}` sets other ranges for some columns, which hold for copied cells too.
    `None` has none.
constraint : callable or None, default=None
    A function from a batch of new rows, in the container of `X`, to a mask of the valid ones. An
    invalid row is drawn up to eight times, and then copies its parent.
{Sampler._shared}"""

    @abstractmethod
    def _needs(self, schema: Schema) -> Needs:
        """Check the method's own parameters, and say what it must know of each class."""

    @abstractmethod
    def _design(self, growing: GrowingClass) -> Design:
        """The method itself, for a class of at least two rows. It may have no drawn column."""

    def _check(self, schema: Schema) -> Declarations:
        if not (self.constraint is None or callable(self.constraint)):
            raise TypeError(
                "constraint must be a function from a batch of rows to a mask of the valid ones, "
                f"got {self.constraint!r}."
            )
        self._needs(schema)
        check_flag("scale", self.scale)
        return super()._check(schema)

    def _resample(
        self, declared: Declarations, seed: Any, counts: dict[Any, int]
    ) -> Passes[Resampling]:
        schema, needs, n_rows = declared.schema, self._needs(declared.schema), sum(counts.values())
        totals = class_totals(self.sampling_strategy, counts, grows=True)
        added = {label: total - counts[label] for label, total in totals.items()}
        keys = {c: make_key(seed, "class", at) for at, c in enumerate(counts) if added.get(c)}
        n_sampled = needs.sample
        if keys and declared.by_value:
            smallest = min(counts[label] for label in keys)
            n_sampled = max(n_sampled, sample_size(len(schema.numeric), smallest))
        sampled = sample_rows(n_rows, n_sampled, make_key(seed, "sample"))
        found = yield from survey(declared, n_rows, list(keys), sampled, sum(added.values()))
        columns, held = found[:2]

        classes = [GrowingClass(label, key, found, self.scale) for label, key in keys.items()]
        varied = []
        if not self._only_picks():
            if len(schema.numeric) < len(schema.names):
                undeclared = ~declared.declared & (columns.roles != Role.ID.value)
                warn_of_copied_columns(held.table, undeclared)
            varied = [growing for growing in classes if growing.check_varied()]
        yield from find_neighbors(varied, needs)

        by_class = {
            g.label: Plan.build(g, self._design(g) if g in varied else Design()) for g in classes
        }
        plans = Plans(by_class, added, columns, held, self.constraint)
        return Resampling(counts, added, plans=plans, seed=seed, columns=columns)

    def _plans(self) -> Plans:
        plans = self._fitted()[0].plans
        assert plans is not None
        return plans

    def _wanted(self, n: Counts) -> Mapping[Any, int]:
        """The synthetic rows that `n` asks for, by class."""
        if n is None:
            return self._plans().added
        growing = list(self._plans().by_class)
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

    def _draw(
        self, wanted: Mapping[Any, int], start: int, stop: int | None, verbose: bool
    ) -> tuple[Any, Any]:
        plans = self._plans()
        with use_threads(self.n_jobs):
            return plans.draw(
                plans.spans(wanted, start, stop), plans.columns.n_rows + start, verbose
            )

    def sample(self, n: Counts = None) -> tuple[Any, Any]:
        """Synthetic rows only, as `(X_new, y_new)`.

        Parameters
        ----------
        n : int, dict or None, default=None
            Rows for each growing class, or by class. By default, exactly the rows that
            `fit_resample` appends. A class's first rows are the same whatever `n` is.
        """
        return self._draw(self._wanted(n), 0, None, self.verbose)

    def iter_samples(self, batch_size: int, n: Counts = None) -> Iterator[tuple[Any, Any]]:
        """The rows of `sample(n)`, in batches of at most `batch_size`."""
        wanted, step = self._wanted(n), check_integer("batch_size", batch_size)
        # A copy, so that fitting again does not change the batches that are still to come.
        draw = copy.copy(self)._draw
        return (draw(wanted, at, at + step, False) for at in range(0, sum(wanted.values()), step))

    def provenance(self, n: Counts = None) -> Provenance:
        """For the rows of `sample(n)`, the arrays `parent`, `partner` and `step`.

        Parents and partners are positions in the input, with -1 for no partner.
        """
        plans = self._plans()
        spans = plans.spans(self._wanted(n))
        parts = [Provenance(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        with use_threads(self.n_jobs), allocating(size(spans), 80):
            parts += [plan.provenance(plans.tickets(plan, numbers)) for plan, numbers in spans]
            return Provenance(*map(np.concatenate, zip(*parts, strict=True)))
