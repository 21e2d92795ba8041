"""Fitting a classifier on what a sampler makes of some real rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone

from fastmcs.classifiers.boosting import fit_boosting, hold_out, is_boosting
from fastmcs.classifiers.routing import fit_with, takes_weights
from fastmcs.classifiers.training import TrainingRows


def train(
    estimator: Any,
    rows: TrainingRows,
    resample: Callable[[TrainingRows], TrainingRows] | None,
    parameters: dict[str, Any],
    seed: int,
) -> Any:
    """A clone of `estimator`, fitted on what `resample` makes of the real `rows`."""
    model, validation = clone(estimator), None
    from_caller = bool(parameters or rows.per_row or rows.weights is not None)
    boosting = is_boosting(model, parameters)
    if resample is not None:
        if boosting and (held := hold_out(model, rows, seed)) is not None:
            rows, validation = rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
        rows = resample(rows)
    if not takes_weights(model):
        rows = rows._replace(weights=None)
    parameters = parameters | rows.per_row
    if boosting and (validation or not from_caller or not get_config()["enable_metadata_routing"]):
        with config_context(enable_metadata_routing=False):
            fit_boosting(model, rows, validation, parameters)
        return model
    weights = {} if rows.weights is None else {"sample_weight": rows.weights}
    return fit_with(model, rows.X, rows.y, parameters | weights, from_caller)
