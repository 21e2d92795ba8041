"""One member of the resampled ensemble: its real rows, its synthetic ones, and their weights."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import softmax

from fastmcs._engine.resampling import keeps_of, position_after
from fastmcs.classifiers.boosting import boosting_threads, is_boosting
from fastmcs.classifiers.calibration import raw_scores
from fastmcs.classifiers.fitting import train
from fastmcs.classifiers.routing import takes_weights
from fastmcs.classifiers.training import TrainingRows, balanced, repeated, resample_rows
from fastmcs_kernels.runtime.jit import Array

#: The rows of the largest class for each of the second largest, for one member after another.
RATIOS = (4, 16)
_MOST_OF_LARGEST, _LEAST_OF_LARGEST = 0.7, 200
#: The least share of a class's weight that stays with its real rows.
_REAL_SHARE = 0.5


def pick_rows(codes: Array, outside: Array, ratio: int, rng: np.random.Generator) -> Array:
    """The positions of the rows not `outside`, with only a random subset of the largest class."""
    counts = np.bincount(codes[~outside])
    second, largest = counts.argsort(kind="stable")[-2:]
    size = min(max(ratio * counts[second], _LEAST_OF_LARGEST), _MOST_OF_LARGEST * counts[largest])
    candidates = np.flatnonzero(~outside & (codes == largest))
    chosen = rng.choice(candidates, max(int(size), counts[second]), replace=False, shuffle=False)
    return np.sort(np.concatenate([chosen, np.flatnonzero(~outside & (codes != largest))]))


def some_of_each(codes: Array, among: Array, most: int, rng: np.random.Generator) -> Array:
    """The positions of the rows `among`, cut at random to about `most` of each class."""
    rows = np.flatnonzero(among)
    return rows[rng.random(len(rows)) * np.bincount(codes[rows])[codes[rows]] < most]


def _weights(rows: TrainingRows, n_real: int) -> Array:
    """The same total for each class, of which its synthetic rows have at most their share."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights.copy()
    codes = np.unique(rows.y, return_inverse=True)[1]
    real = np.bincount(codes[:n_real], weights[:n_real], codes.max() + 1)
    synthetic = np.bincount(codes[n_real:], weights[n_real:], len(real))
    most = real * (1 / _REAL_SHARE - 1)
    weights[n_real:] *= (most / np.maximum(synthetic, most))[codes[n_real:]]
    return balanced(rows.y, weights)


def member_probabilities(model: Any, X: Any, stages: Sequence[int] = ()) -> Array:
    """(stages or 1, rows, classes): a member's probabilities, or else the softmax of its scores.

    `stages` are ascending numbers of boosting's iterations.
    """
    if not hasattr(model, "predict_proba"):
        return np.asarray(softmax(raw_scores(model, X), axis=1))[None]
    with boosting_threads(X) if is_boosting(model, {}) else nullcontext():
        if not stages:
            return np.asarray(model.predict_proba(X), np.float64)[None]
        staged = enumerate(islice(model.staged_predict_proba(X), stages[-1]), start=1)
        return np.array([probabilities for at, probabilities in staged if at in stages])


@dataclass(frozen=True)
class Member:
    """The work of one process."""

    estimator: Any
    sampler: Any
    #: From rows in the caller's container to the estimator's input.
    encode: Callable[[Any], Any]
    parameters: dict[str, Any]
    stages: Sequence[int]
    seed: int

    def _resample(self, rows: TrainingRows) -> TrainingRows:
        n_real = len(rows.y)
        with warnings.catch_warnings():
            # Copies only weigh a class up, which is wanted here anyway.
            warnings.filterwarnings("ignore", ".* its new rows are copies")
            rows = resample_rows(self.sampler, rows)
        if self.sampler is not None:
            n_real = position_after(keeps_of(self.sampler._fitted()), n_real)
        weights = _weights(rows, n_real)
        rows = rows._replace(X=self.encode(rows.X), weights=weights)
        if takes_weights(self.estimator):
            return rows
        return rows.take(repeated(weights, np.random.default_rng(self.seed).random()))

    def fit(self, rows: TrainingRows, X_outside: Any) -> tuple[Any, Array | None]:
        """The fitted estimator, and its probabilities for the rows that it left out, if any."""
        model = train(self.estimator, rows, self._resample, self.parameters, self.seed)
        if X_outside is None:
            return model, None
        return model, member_probabilities(model, self.encode(X_outside), self.stages)
