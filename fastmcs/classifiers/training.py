"""Training rows with their weights, and resampling them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fastmcs._tables import take_rows
from fastmcs_kernels.runtime.jit import Array


class TrainingRows(NamedTuple):
    """Rows, with all that a caller gave for each."""

    X: Any
    y: Array
    weights: Array | None = None
    groups: Array | None = None
    #: Fit parameters with an entry for each row.
    per_row: dict[str, Any] = {}  # noqa: RUF012

    def take(self, rows: Array) -> "TrainingRows":
        """The rows at these positions."""
        return self.remade(take_rows(self.X, rows), self.y[rows], rows)

    def remade(self, X: Any, y: Array, parents: Array) -> "TrainingRows":
        """Other rows, each with the entries of its parent among these."""
        weights, groups = (None if part is None else part[parents] for part in self[2:4])
        per_row = {name: take_rows(values, parents) for name, values in self.per_row.items()}
        return TrainingRows(X, np.asarray(y), weights, groups, per_row)


def split_parameters(parameters: dict[str, Any], n_rows: int) -> list[dict[str, Any]]:
    """The fit parameters that have an entry for each training row, and the others."""
    parts: list[dict[str, Any]] = [{}, {}]
    for name, value in parameters.items():
        own = name.rpartition("__")[2]
        shape = getattr(value, "shape", (len(value),) if isinstance(value, list) else ())
        per_row = shape[:1] == (n_rows,) and not (own.startswith("eval_") or own.endswith("_val"))
        parts[not per_row][name] = value
    return parts


def resample_rows(sampler: Any, rows: TrainingRows) -> TrainingRows:
    """Fit `sampler`, and give its output. A synthetic row has its parent's weight."""
    if sampler is None:
        return rows
    X, y = sampler.fit_resample(rows.X, rows.y)
    if rows.weights is None and not rows.per_row:
        return TrainingRows(X, np.asarray(y))
    if hasattr(sampler, "carry"):
        return rows.remade(X, y, sampler.carry(np.arange(len(rows.y))))
    if hasattr(sampler, "sample_indices_"):
        return rows.remade(X, y, sampler.sample_indices_)
    raise TypeError(
        f"{next(iter(rows.per_row), 'sample_weight')} cannot be carried through "
        f"{type(sampler).__name__}, which does not say where its rows come from (it has neither "
        "carry nor sample_indices_). Use one of fastmcs's samplers."
    )


def balanced(y: Array, weights: Array | None) -> Array:
    """`weights`, rescaled to give each class the same total, and all rows a mean of 1."""
    codes = np.unique(y, return_inverse=True)[1]
    totals = np.bincount(codes, weights)
    shares = (1 if weights is None else weights) / np.where(totals > 0, totals, 1)[codes]
    return np.asarray(shares / shares.mean())


def seeded(estimator: Any, seed: int, every: bool = False) -> Any:
    """A clone, with `seed` wherever the caller left `random_state` open, or in `every` place."""
    estimator = clone(estimator)
    names = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (every or value is None)
    ]
    return estimator.set_params(**dict.fromkeys(names, seed))


def repeated(weights: Array, offset: float) -> Array:
    """Systematic resampling: each row's position, about as often as its weight says."""
    ends = np.floor(np.cumsum(weights) + offset).astype(np.int64)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))
