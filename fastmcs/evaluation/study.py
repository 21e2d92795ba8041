"""Comparisons on several data sets."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

from fastmcs.evaluation.results import Comparison, records_frame, text_table
from fastmcs.evaluation.scoring import METRICS, title_of
from fastmcs_kernels.runtime.jit import Array


class Study(Mapping[str, Comparison]):
    """Each data set's `Comparison` by name, with win counts and mean ranks over them all.

    A contest is one classifier on one data set. A method that failed in it comes last.

    Parameters
    ----------
    comparisons : dict of Comparison
        They must have the same classifiers and methods.
    """

    def __init__(self, comparisons: Mapping[str, Comparison]) -> None:
        self._comparisons = dict(comparisons)
        layouts = {(c.classifiers, c.methods, c.metric) for c in self._comparisons.values()}
        if len(layouts) != 1:
            raise ValueError(
                "A study needs comparisons with the same classifiers, methods and metric."
            )
        self.classifiers, self.methods, self.metric = layouts.pop()

    def __getitem__(self, name: str) -> Comparison:
        return self._comparisons[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def _contests(self, metric: str | None, classifier: str | None) -> Array:
        """(contests, methods): the merits, where any method has a score."""
        if classifier is not None and classifier not in self.classifiers:
            raise ValueError(f"classifier must be one of {self.classifiers}, got {classifier!r}.")
        chosen = [classifier in (None, name) for name in self.classifiers]
        # Equal means can differ in their last bits, by the order of the folds.
        merits = np.vstack([result.merit(metric)[chosen] for result in self.values()]).round(12)
        return np.asarray(merits[np.isfinite(merits).any(axis=1)])

    def wins(self, metric: str | None = None, classifier: str | None = None) -> dict[str, float]:
        """The contests that each method won, of all classifiers or of one. Ties share the win."""
        merits = self._contests(metric, classifier)
        best = merits == merits.max(axis=1, keepdims=True)
        shares = best / best.sum(axis=1, keepdims=True)
        return dict(zip(self.methods, shares.sum(axis=0).tolist(), strict=True))

    def mean_ranks(
        self, metric: str | None = None, classifier: str | None = None
    ) -> dict[str, float]:
        """Each method's mean rank over the contests, where 1 is the best."""
        merits = self._contests(metric, classifier)
        if not len(merits):
            return dict.fromkeys(self.methods, np.nan)
        return dict(zip(self.methods, rankdata(-merits, axis=1).mean(axis=0).tolist(), strict=True))

    def to_frame(self, backend: str = "pandas", *, folds: bool = False) -> Any:
        """The rows of each `Comparison.to_frame`, with a column for the data set's name."""
        records = [
            {"data_set": name} | record
            for name, comparison in self.items()
            for record in comparison.to_records(folds)
        ]
        return records_frame(records, backend)

    def __repr__(self) -> str:
        lines = [f"Data sets: {len(self)}. Each cell: mean score, wins, mean rank."]
        shown = {key: title_of(key) for key in (*METRICS, self.metric) if key != "seconds"}
        for row, classifier in enumerate(self.classifiers):
            cells = {method: [method] for method in self.methods}
            for metric in shown:
                means = np.mean([result.mean(metric)[row] for result in self.values()], axis=0)
                wins, ranks = self.wins(metric, classifier), self.mean_ranks(metric, classifier)
                for method, mean in zip(self.methods, means, strict=True):
                    cell = f"{mean:5.3f} {wins[method]:4.1f} {ranks[method]:4.2f}"
                    cells[method].append(cell.replace("nan", "  -"))
            ranked = sorted(self.methods, key=self.mean_ranks(None, classifier).__getitem__)
            lines += [
                "",
                *text_table([[classifier, *shown.values()], *map(cells.__getitem__, ranked)]),
            ]
        for name, result in self.items():
            for method in dict.fromkeys(method for _, method in result.failures):
                lines.append(f"{method} failed on {name}, and comes last there.")
        return "\n".join(lines)
