"""Shuffled folds that share out each class, and keep groups together."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fastmcs._tables import as_labels
from fastmcs._tables.labels import group_codes
from fastmcs_kernels.runtime.jit import Array

#: The positions of the training rows, and of the test rows.
Fold = tuple[Array, Array]


def check_groups(groups: Any, n_rows: int) -> Array | None:
    """Each row's group, as a number from 0."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups must have one entry for each of {n_rows:,} rows, "
            f"but has the shape {np.shape(groups)}."
        )
    values = as_labels(groups)
    return group_codes(values.library, values.data, "groups", 0)[0]


def fold_numbers(codes: Array, n_folds: int, groups: Array | None, seed: int) -> Array:
    """The fold of each row, whose class is its code. A small class may miss some folds.

    The groups are dealt out to and fro: first those with the rarest class, most such rows first.
    scikit-learn's StratifiedGroupKFold loops over the groups in Python, and stratifies badly
    when it shuffles.
    """
    groups = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    rarity = np.bincount(codes).argsort(kind="stable").argsort()[codes]
    rarest = np.full(groups.max() + 1, rarity.max())
    np.minimum.at(rarest, groups, rarity)
    sizes = np.bincount(groups, rarity == rarest[groups])
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.lexsort([-sizes[order], rarest[order]])]
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - rarest[order].searchsorted(rarest[order])
    lap, place = np.divmod(place, n_folds)
    # Each class starts at another fold, so that the first does not get the largest group of all.
    return np.asarray((np.where(lap % 2, n_folds - 1 - place, place) + rarest) % n_folds)[groups]


def stratified_folds(codes: Array, n_folds: int, groups: Array | None, seed: int) -> list[Fold]:
    """Shuffled folds with each class's share, and with no group on both sides."""
    if groups is None:
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed % 2**32)
        return list(splitter.split(codes, codes))
    numbers = fold_numbers(codes, n_folds, groups, seed)
    return [(np.flatnonzero(numbers != at), np.flatnonzero(numbers == at)) for at in range(n_folds)]
