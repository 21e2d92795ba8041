"""Rows that can be read again and again, and running methods on them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from fastmcs._engine.passes import Chunk, Pass, Passes
from fastmcs._engine.resampling import Keep, Resampling, keeps_of, kept_chunk
from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables.schema import Schema
from fastmcs._utils.messages import listed

#: Rows that are resampled on their own: those with a (column, value), or with `None` all rows.
Group: TypeAlias = tuple[Any, Any] | None
#: From the classes' counts to the passes that a sampler needs, and their result.
Method: TypeAlias = Callable[[dict[Any, int]], Passes[Resampling]]
#: For each group that is resampled, what each method in turn made of it.
Steps: TypeAlias = dict[Group, tuple[Resampling, ...]]


def call_for(group: Group, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function`, and say in its error which group that is about."""
    try:
        return function(*arguments)
    except ValueError as error:
        if group is None:
            raise
        raise ValueError(f"Among the rows with {group[0]} = {group[1]!r}: {error}") from None


class Source(ABC):
    """Memory, files or Dask. Each also has an `emit`, which gives a resampling its own form."""

    schema: Schema
    #: For each group, the rows of each class.
    counts: Mapping[Group, Mapping[Any, int]]

    @abstractmethod
    def fold(self, passes: dict[Group, Pass]) -> dict[Group, Any]:
        """Read the rows once, and give the state that each group's pass ends on."""

    def run(self, waiting: Mapping[Group, Passes[Any]]) -> dict[Group, Any]:
        """Answer the passes of all groups side by side, and give what each returns."""
        states, results = dict.fromkeys(waiting), {}
        while states:
            passes = {}
            for group in list(states):
                try:
                    passes[group] = call_for(group, waiting[group].send, states.pop(group))
                except StopIteration as stop:
                    results[group] = stop.value
            states = self.fold(passes) if passes else {}
        return {group: results[group] for group in waiting}


def _step_kept(keeps: list[Keep], step: Callable[..., Any], state: Any, chunk: Chunk) -> Any:
    chunk = kept_chunk(keeps, chunk)
    return step(state, chunk) if len(chunk.labels) else state


class Resampled(Source):
    """A source's rows after a method. They are picked and drawn anew for each pass."""

    def __init__(self, source: Source, results: dict[Group, Resampling]) -> None:
        self.schema, self._source, self._results = source.schema, source, results
        self.counts = {
            group: {label: n for label, n in result.counts_after.items() if n}
            for group, result in results.items()
        }

    def fold(self, passes: dict[Group, Pass]) -> dict[Group, Any]:
        filtered = {}
        for group, wanted in passes.items():
            step = partial(_step_kept, keeps_of([self._results[group]]), wanted.step)
            filtered[group] = wanted._replace(step=step, n_added=None)
        states = self._source.fold(filtered)
        for group, wanted in passes.items():
            for batch in (result := self._results[group]).batches(None):
                states[group] = wanted.step(states[group], result.new_rows(*batch, True))
        return states


def _mixed_groups(counts: Mapping[Group, Mapping[Any, int]]) -> list[Group]:
    """The groups that can be resampled. A site with no minority row is no reason to stop."""
    single = {
        group: f"{group[0]} = {group[1]!r}" for group in counts if group and len(counts[group]) < 2
    }
    if len(single) == len(counts):
        raise ValueError("No group has rows of two classes, so there is nothing to resample.")
    if single:
        message = f"These have one class, and stay as they are: {listed(single.values(), str)}."
        warnings.warn(message, UserWarning, stacklevel=2)
    return [group for group in counts if group not in single]


def resample(source: Source, methods: Sequence[Method]) -> Steps:
    """Run each method on the output of the one before."""
    steps: Steps = {}
    results: dict[Group, Resampling] = {}
    for method in methods:
        source = Resampled(source, results) if results else source
        groups = _mixed_groups(source.counts)
        results = source.run({g: method(sorted_counts(source.counts[g])) for g in groups})
        for group, result in results.items():
            steps[group] = (*steps.get(group, ()), result)
            if result.keep and (emptied := [c for c, n in result.counts_after.items() if not n]):
                message = f"No row is left of the class {listed(emptied)}."
                warnings.warn(message, UserWarning, stacklevel=2)
    return steps
