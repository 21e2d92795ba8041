"""The scores of a comparison on one data set, and what they show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import stdtrit

from fastmcs._utils.parameters import check_choice
from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.scoring import LOWER_IS_BETTER, title_of
from fastmcs_kernels.runtime.jit import Array

_CONFIDENCE = 0.95


def text_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows' lines, in columns of even width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def records_frame(records: list[dict[str, Any]], backend: Any) -> Any:
    """The records as a frame of the library `backend`."""
    columns = {name: [record[name] for record in records] for name in records[0]}
    return nw.from_dict(columns, backend=backend).to_native()


class Predictions(NamedTuple):
    """What the classifiers said of one class, on the test rows of all folds."""

    label: Any
    #: (rows,): whether each is of that class.
    truth: Array
    #: (classifiers, methods, rows): its probability, or else its score. NaN where a method failed.
    risks: Array
    weights: Array | None


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What `compare` found on one data set. Print it, or call `to_frame`.

    Attributes
    ----------
    classifiers, methods : tuple of str
    scores : dict of arrays of shape (n_classifiers, n_methods, n_folds)
        By measure: "g_mean", "f1", "roc_auc", "average_precision", "brier" and "seconds"; and a
        scorer's name, or "score" if it was given as an object.
    metric : str
        The measure that ranks the methods.
    counts : dict
        The rows of each class.
    test_ratio : float
        A fold's test rows over its training rows.
    seed : int
        The `random_state` that repeats the run.
    left_out : dict
        The columns that the classifiers did not see, with their roles.
    failures : dict
        The first error of each (classifier, method) that failed on a fold. Its means are NaN.
    duplicates : int
        The rows that are copies of earlier ones, and were kept on their side of each split.
    calls : dict
        For each (classifier, method), what to write to use it.
    predictions : Predictions
        The rarest class's `label`, and the test rows' `truth`, `risks` and `weights`.
    """

    classifiers: tuple[str, ...]
    methods: tuple[str, ...]
    scores: dict[str, Array]
    metric: str
    counts: dict[Any, int]
    test_ratio: float
    seed: int
    left_out: dict[Any, str] = field(default_factory=dict)
    failures: dict[tuple[str, str], str] = field(default_factory=dict)
    duplicates: int = 0
    calls: dict[tuple[str, str], str] = field(default_factory=dict)
    predictions: Predictions | None = None

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self.scores[self.metric].shape[-1])

    def _folds(self, metric: str | None) -> Array:
        check_choice("metric", metric, (*self.scores, None))
        return self.scores[metric or self.metric]

    def mean(self, metric: str | None = None) -> Array:
        """(classifiers, methods): the mean over the folds."""
        return np.asarray(self._folds(metric).mean(axis=-1))

    def spread(self, metric: str | None = None) -> Array:
        """(classifiers, methods): the standard deviation over the folds."""
        return np.asarray(self._folds(metric).std(axis=-1, ddof=int(self.n_folds > 1)))

    def merit(self, metric: str | None = None) -> Array:
        """`mean`, signed so that higher is better, and minus infinity where there is no score."""
        sign = -1 if (metric or self.metric) in LOWER_IS_BETTER else 1
        return np.asarray(np.nan_to_num(sign * self.mean(metric), nan=-np.inf))

    def _noise(self, differences: Array) -> Array:
        """Half the confidence interval of the mean of paired differences between folds' scores."""
        if self.n_folds < 2:
            return np.full(differences.shape[:-1], np.inf)
        # Folds share training rows. Nadeau and Bengio (2003) widen the variance for that.
        variance = differences.var(axis=-1, ddof=1) * (1 / self.n_folds + self.test_ratio)
        return np.asarray(stdtrit(self.n_folds - 1, (1 + _CONFIDENCE) / 2) * np.sqrt(variance))

    def within_noise(self, metric: str | None = None) -> Array:
        """(classifiers, methods): whether a method is its classifier's best, or as good for all
        that the folds can tell."""
        folds, best = self._folds(metric), self.merit(metric).argmax(axis=1)
        differences = np.take_along_axis(folds, best[:, None, None], axis=1) - folds
        return np.asarray(abs(differences.mean(axis=-1)) <= self._noise(differences))

    def best(self, metric: str | None = None) -> tuple[str, str]:
        """The classifier and the method with the best mean."""
        merit = self.merit(metric)
        if np.isinf(merit).all():
            raise ValueError(f"No classifier has a {title_of(metric or self.metric)} score.")
        classifier, method = divmod(int(merit.argmax()), len(self.methods))
        return self.classifiers[classifier], self.methods[method]

    def _verdict(self, row: int) -> str:
        """The best sampler against the best of the methods that add no rows."""
        merit, title = self.merit()[row], title_of(self.metric)
        order = [int(at) for at in np.argsort(-merit, kind="stable") if np.isfinite(merit[at])]
        if len(order) < 2:
            return f"There are no {title} scores to compare."
        first = order[0]
        plain = [method in BASELINES for method in self.methods]
        opposite = [at for at in order if plain[at] != plain[first]]
        second = (opposite or order[1:])[0]
        folds = self.scores[self.metric][row]
        lead, noise = merit[first] - merit[second], self._noise(folds[first] - folds[second])
        advice = "Resampling brings no clear gain. " if opposite else ""
        if opposite and lead > noise:
            advice = "Do not resample. " if plain[first] else "Resample. "
        judged = f"{'beyond' if lead > noise else 'within'} the folds' noise (±{noise:.3f})"
        # Without a clear gain, the simpler method will do.
        advised = second if opposite and plain[second] and not lead > noise else first
        call = self.calls.get((self.classifiers[row], self.methods[advised]), self.methods[advised])
        return (
            f"{advice}The lead of {self.methods[first]} over {self.methods[second]} is {lead:.3f} "
            f"in {title},\n{judged if self.n_folds > 1 else 'which one fold cannot judge'}."
            f"\nUse {call}"
        )

    def to_records(self, folds: bool = False) -> list[dict[str, Any]]:
        """The rows of `to_frame`, as dicts."""
        columns, close = {}, self.within_noise()
        for metric in self.scores:
            columns[metric] = self.scores[metric] if folds else self.mean(metric)
            if not folds:
                columns[f"{metric}_std"] = self.spread(metric)
        return [
            {"classifier": self.classifiers[at[0]], "method": self.methods[at[1]]}
            | ({"fold": at[2]} if folds else {})
            | {name: float(values[at]) for name, values in columns.items()}
            | ({} if folds else {"within_noise": bool(close[at])})
            for at in np.ndindex(columns[self.metric].shape)
        ]

    def to_frame(self, backend: str = "pandas", *, folds: bool = False) -> Any:
        """A row for each classifier and method, with each measure's mean and standard deviation.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, default="pandas"
        folds : bool, default=False
            Whether to give each fold's scores instead.
        """
        return records_frame(self.to_records(folds), backend)

    def _cells(self, row: int, metric: str) -> list[str]:
        means, spreads = self.mean(metric)[row], self.spread(metric)[row]
        merit = self.merit(metric)[row]
        marks = np.where(
            merit == merit.max(), "*", np.where(self.within_noise(metric)[row], "~", "")
        )
        digits = 2 if metric == "seconds" else 3
        return [
            f"{mean:.{digits}f} ±{spread:.{digits}f}{mark * (metric != 'seconds')}"
            if np.isfinite(mean)
            else "-"
            for mean, spread, mark in zip(means, spreads, marks.tolist(), strict=True)
        ]

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} in class {label!r}" for label, count in self.counts.items())
        lines = [f"Rows: {counts}. Folds: {self.n_folds}. Seed: {self.seed}."]
        if self.left_out:
            columns = ", ".join(f"{name!r} ({role})" for name, role in self.left_out.items())
            lines.append(f"Not given to the classifiers: {columns}.")
        if self.duplicates:
            lines.append(
                f"Exact duplicates, each kept on its original's side: {self.duplicates:,}."
            )
        for row, classifier in enumerate(self.classifiers):
            cells = list(
                zip(self.methods, *(self._cells(row, m) for m in self.scores), strict=True)
            )
            ranked = [cells[at] for at in np.argsort(-self.merit()[row], kind="stable")]
            lines += ["", *text_table([(classifier, *map(title_of, self.scores)), *ranked])]
            lines += [
                f"{method} failed: {error}"
                for (failed, method), error in self.failures.items()
                if failed == classifier
            ]
            lines.append(self._verdict(row))
        legend = "Mean ±standard deviation over the folds. * best, ~ within the folds' noise of it."
        return "\n".join([*lines, "", legend])
