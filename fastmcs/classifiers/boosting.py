"""Fitting scikit-learn's histogram boosting on resampled or weighted rows."""

import functools
import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline
from threadpoolctl import ThreadpoolController

from fastmcs._tables import as_table
from fastmcs.classifiers.columns import replaced
from fastmcs.classifiers.folds import fold_numbers
from fastmcs.classifiers.routing import last_step
from fastmcs.classifiers.training import TrainingRows, balanced, repeated
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey.binning import snap
from fastmcs_kernels.survey.scan import gather

#: Above this many rows it stops early by default.
_EARLY_STOPPING_ROWS = 10_000
_SMALL_CELLS = 2**17


def is_boosting(model: Any, parameters: dict[str, Any]) -> bool:
    """Whether a model ends in histogram boosting, and its caller gives no validation rows."""
    own_validation = any(name.endswith("X_val") for name in parameters)
    return isinstance(last_step(model)[1], HistGradientBoostingClassifier) and not own_validation


@functools.cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def boosting_threads(X: Any) -> AbstractContextManager[Any]:
    """One thread for a small table: more gain nothing, and on busy cores take 100 times as long."""
    n_cells = math.prod(getattr(X, "shape", (len(X),)))
    return _openmp().limit(limits=1) if n_cells < _SMALL_CELLS else nullcontext()


def hold_out(model: Any, rows: TrainingRows, seed: int) -> Array | None:
    """Which real rows `model` is to stop early on. Without any, it is set not to."""
    last = last_step(model)[1]
    if not last.early_stopping or last.validation_fraction is None:
        return None
    if last.early_stopping != "auto" or len(rows.y) > _EARLY_STOPPING_ROWS:
        share = last.validation_fraction / (len(rows.y) if last.validation_fraction >= 1 else 1)
        codes, n_folds = np.unique(rows.y, return_inverse=True)[1], max(round(1 / share), 2)
        held = fold_numbers(codes, n_folds, rows.groups, seed) == 0
        # A class that lies in this fold alone is needed for training.
        held &= np.isin(codes, codes[~held])
        if held.any():
            last.set_params(early_stopping=True)
            return np.asarray(held)
    last.set_params(early_stopping=False)
    return None


def _binned(X: Any, weights: Array, n_bins: int) -> Any:
    """`X` with each number moved to the nearest of `n_bins` weighted quantiles of its column.

    Boosting then cuts midway between those, about where it would have. Its own search for weighted
    quantiles sorts a column once for each bin, which takes ten times as long as the trees.
    """
    table, sample, columns = as_table(X), repeated(weights / weights.mean(), 0.5), {}
    for at, position in enumerate(table.schema.numeric.tolist()):
        values = gather(table.cells().select(np.array([at])), np.arange(len(table)))[:, 0]
        ascending = np.sort(values[sample])
        ascending = ascending[: ascending.searchsorted(np.nan)]
        if np.count_nonzero(ascending[1:] != ascending[:-1]) >= n_bins:
            levels = np.unique(
                ascending[(2 * np.arange(n_bins) + 1) * len(ascending) // (2 * n_bins)]
            )
            snap(levels, values)
            columns[position] = values
    return replaced(X, columns)


def fit_boosting(
    model: Any, rows: TrainingRows, validation: TrainingRows | None, parameters: dict[str, Any]
) -> None:
    """Fit `model` in place. A pipeline would transform `validation` only under metadata routing."""
    if isinstance(model, Pipeline):
        if len(head := model[:-1]):
            own = {k: v for k, v in parameters.items() if k.partition("__")[0] in head.named_steps}
            rows = rows._replace(X=head.fit_transform(rows.X, rows.y, **own))
            validation = validation and validation._replace(X=head.transform(validation.X))
            model.steps[:-1] = head.steps
            parameters = {k: v for k, v in parameters.items() if k not in own}
        parameters = {k.removeprefix(f"{model.steps[-1][0]}__"): v for k, v in parameters.items()}
        return fit_boosting(model[-1], rows, validation, parameters)
    parameters = {"sample_weight": rows.weights} | parameters
    if validation:
        # The classes count as they do in training, or the loss would rise from the first tree on.
        classes, codes = np.unique(rows.y, return_inverse=True)
        shares = np.bincount(codes, rows.weights)[classes.searchsorted(validation.y)]
        weights = balanced(validation.y, validation.weights) * shares
        parameters |= {"X_val": validation.X, "y_val": validation.y}
        parameters["sample_weight_val"] = weights / weights.mean()
    X = rows.X if rows.weights is None else _binned(rows.X, rows.weights, model.max_bins)
    with boosting_threads(X):
        model.fit(X, rows.y, **parameters)
