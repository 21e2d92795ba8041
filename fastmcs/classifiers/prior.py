"""Probabilities moved from the classes' shares after resampling back to those before."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmcs_kernels.runtime.jit import Array


def _shares(name: str, given: Any, n_classes: int) -> Array:
    if isinstance(given, Mapping):
        given = [given[label] for label in sorted(given)]
    shares = np.asarray(given, dtype=np.float64)
    if shares.ndim == 0:
        if not 0 < shares < 1:
            raise ValueError(f"{name}, as one number, must be a share in (0, 1), got {given!r}.")
        shares = np.array([1 - shares, shares])
    if shares.shape != (n_classes,):
        raise ValueError(f"{name} must hold one count for each of {n_classes} classes: {given!r}.")
    if not (np.isfinite(shares) & (shares > 0)).all():
        raise ValueError(f"{name} must be finite and above 0 for every class, got {given!r}.")
    return shares


def correct_prior(probabilities: Any, before: Any, after: Any) -> Array:
    """Undo the shift that resampling gives to a model's probabilities.

    Each class's probability is multiplied by its share before resampling over its share after,
    and each row is renormalised. This suits linear models. A flexible model, such as a forest,
    shifts less than the formula assumes, and comes out too low: calibrate it on real rows, as
    `ResampledClassifier` does.

    Parameters
    ----------
    probabilities : array-like of shape (n_samples, n_classes) or (n_samples,)
        From a model trained on the resampled rows. A vector is the second of two classes.
    before, after : array-like of shape (n_classes,), dict or float
        The classes' counts or shares before and after resampling, in the order of the columns.
        A dict or pandas Series is taken in the sorted order of its labels, as `classes_` is.
        One number is the share of the second of two classes.

    Returns
    -------
    ndarray of the shape of `probabilities`

    Examples
    --------
    >>> from fastmcs import correct_prior
    >>> correct_prior([0.5, 0.96], before=0.04, after=0.5).round(2)
    array([0.04, 0.5 ])
    >>> correct_prior([[0.5, 0.5]], before={0: 900, 1: 100}, after={0: 900, 1: 900})
    array([[0.9, 0.1]])
    """
    given = np.asarray(probabilities, dtype=np.float64)
    if given.ndim not in (1, 2):
        raise ValueError(f"probabilities must be 1-D or 2-D, but has the shape {given.shape}.")
    if not ((given >= 0) & (given <= 1)).all():
        raise ValueError("probabilities must lie between 0 and 1, with none missing.")
    table = np.column_stack([1 - given, given]) if given.ndim == 1 else given
    if (empty := ~table.any(axis=1)).any():
        raise ValueError(f"Row {empty.argmax()} of probabilities is 0 for every class.")
    # value_counts() lists the commonest class first, so a Series goes by its labels.
    before, after = (
        dict(side.items()) if hasattr(side, "items") else side for side in (before, after)
    )
    if isinstance(before, Mapping) and isinstance(after, Mapping) and set(before) != set(after):
        raise ValueError(f"before has the classes {list(before)}, but after has {list(after)}.")
    n_classes = table.shape[1]
    table = table * (_shares("before", before, n_classes) / _shares("after", after, n_classes))
    table /= table.sum(axis=1, keepdims=True)
    return table[:, 1] if given.ndim == 1 else table
