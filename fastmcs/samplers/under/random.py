"""Random under-sampling."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmcs._engine.passes import Chunk, Passes, collect
from fastmcs._engine.resampling import Keep, Resampling
from fastmcs._engine.strategy import class_totals
from fastmcs._tables.roles import Declarations
from fastmcs._tables.schema import Schema
from fastmcs._utils.parameters import RandomStateLike, check_flag
from fastmcs.samplers.base import Sampler
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key, uniforms


def _candidates(key: int, limits: dict[Any, float], chunk: Chunk) -> list[tuple[Array, Array]]:
    """For each class, the numbers and priorities of its rows whose priority is below its limit."""
    priorities, found = uniforms(key, len(chunk.labels), chunk.first_row), []
    for label, limit in limits.items():
        rows = (chunk.labels.matches(label) & (priorities < limit)).nonzero()[0]
        found.append((rows + chunk.first_row, priorities[rows]))
    return found


@dataclass(repr=False, eq=False, kw_only=True)
class RandomUnderSampler(Sampler):
    """Keep a random subset of each large class's rows, in their order.

    It reads only the labels, so `categorical_features` and `passthrough` matter only for CSV.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        Which classes shrink, as in imbalanced-learn: "auto" or "not minority", "majority",
        "not majority" or "all" cut them to the smallest class. A float is the least ratio of the
        smallest class to each. A dict, or a function of `y` that returns one, gives totals.
    random_state : int, RandomState, Generator or None, default=None
        The seed. `None` takes a fresh one, which the report shows.
    replacement : bool, default=False
        Whether a row can be drawn more than once.
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray of int64
        The positions of the kept rows, ascending.

    Examples
    --------
    >>> from fastmcs import RandomUnderSampler
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> RandomUnderSampler(random_state=0).fit_resample(X, y)[1]
    [1, 1, 0, 0]
    """

    random_state: RandomStateLike = None
    replacement: bool = False

    def _check(self, schema: Schema) -> Declarations:
        check_flag("replacement", self.replacement)
        return super()._check(schema)

    def _resample(
        self, declared: Declarations, seed: Any, counts: dict[Any, int]
    ) -> Passes[Resampling]:
        totals = class_totals(self.sampling_strategy, counts, grows=False)
        sizes, repeats = counts | totals, {}
        for label, total in totals.items() if self.replacement else ():
            # How many rows come up, and how often each. The priorities then say which they are.
            draws = uniforms(make_key(seed, "repeats", list(counts).index(label)), total)
            repeats[label] = np.unique((draws * counts[label]).astype(int), return_counts=True)[1]
            sizes[label] = len(repeats[label])
        # Each row gets a random priority, and a class keeps its lowest. Too few lie below these
        # limits with a chance of e**-50 (Chernoff's bound).
        limits = {c: (n + 10 * math.sqrt(n) + 100) / counts[c] for c, n in sizes.items()}
        pick = partial(_candidates, make_key(seed, "priorities"), limits)
        parts = yield collect("pick", pick, labels_only=True)
        kept = []
        for (label, size), *own in zip(sizes.items(), *parts, strict=True):
            rows, priorities = map(np.concatenate, zip(*own, strict=True))
            if size < len(rows):
                rows = np.delete(rows, priorities.argpartition(size)[size:])
            kept.append(rows.repeat(repeats[label]) if label in repeats else rows)
        keep = Keep(np.sort(np.concatenate(kept), kind="stable"), counts | totals)
        return Resampling(counts, totals, keep, seed=seed)
