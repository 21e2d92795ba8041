"""One definition of each benchmark, for asv and for the ratios to peers."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from . import workloads


def grid(*axes):
    """asv's `params`. The quick profile only shows that a benchmark runs, so it takes one case."""
    first = 1 if os.environ.get("FASTMCS_BENCH") == "quick" else None
    return tuple(list(axis)[:first] for axis in axes)


@dataclass(frozen=True)
class Race:
    """Our call and its peers' on the same data.

    `load(workload, dtype)` makes the arguments of `ours` and of each peer, untimed. A peer
    imports its library when it is called, so asv needs none of them.
    """

    name: str
    ours: Callable
    peers: Mapping[str, Callable]
    #: The ratio to the fastest peer that we aim for: the geometric mean, and the worst case.
    target: tuple[float, float]
    load: Callable = workloads.load
    workloads: Sequence[str] = tuple(workloads.SHAPES)
    dtypes: Sequence[str] = ("float64", "float32")
    #: Workloads on which a peer is known to take minutes and to lose to another peer.
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def suite(self):
        """The base of an asv class that tracks our time and peak memory."""
        race = self

        class Suite:
            params = grid(race.workloads, race.dtypes)
            param_names = ("workload", "dtype")
            timeout = 600

            def setup(self, workload, dtype):
                self.arguments = race.load(workload, dtype)
                race.ours(*self.arguments)

            def time_call(self, workload, dtype):
                race.ours(*self.arguments)

            def peakmem_call(self, workload, dtype):
                race.ours(*self.arguments)

        Suite.race = race
        return Suite
