"""A data set under comparison, and its folds."""

from dataclasses import dataclass
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import check_consistent_length

from fastmcs._backends.memory import find_columns
from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables import as_labels
from fastmcs._tables.roles import Columns, Role
from fastmcs._utils.parameters import check_integer
from fastmcs_kernels.runtime.jit import Array

Fold = tuple[Array, Array]


def label_codes(y: Any) -> tuple[list[Any], Array]:
    """The classes in order, and each row's position among them."""
    labels = as_labels(y)
    classes = list(sorted_counts(labels.counts()))
    return classes, labels.codes(classes)


def stratified_folds(codes: Array, count: int, groups: Array | None, seed: int) -> list[Fold]:
    """Shuffled folds with each class's share, and with no group on both sides."""
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    return list(splitter(count, shuffle=True, random_state=seed).split(codes, codes, groups))


@dataclass(frozen=True)
class Data:
    """Checked features and labels."""

    X: Any
    classes: Array
    #: Each row's position in `classes`.
    codes: Array
    groups: Array | None
    #: The columns of all rows, which a fold's own values may not show; `None` if none is encoded.
    columns: Columns | None

    @classmethod
    def read(cls, X: Any, y: Any, groups: Any, columns: dict[str, Any] | None) -> "Data":
        """`columns` is what the caller declared of the columns, or `None` if none is encoded."""
        classes, codes = label_codes(y)
        found = None if columns is None else find_columns(X, y, **columns)
        check_consistent_length(X, codes)
        if found and (found.roles > Role.CATEGORY).all():
            raise ValueError(f"There is no column that a classifier can use: {found.role_names}.")
        if groups is not None:
            groups = np.asarray(groups)
            if groups.shape != codes.shape:
                raise ValueError(
                    f"groups must have one entry for each of {len(codes):,} rows, "
                    f"but has the shape {groups.shape}."
                )
        return cls(X, np.array(classes), codes, groups, found)

    @property
    def counts(self) -> dict[Any, int]:
        """The rows of each class."""
        return dict(zip(self.classes.tolist(), np.bincount(self.codes).tolist(), strict=True))

    @property
    def left_out(self) -> dict[Any, str]:
        """The columns that the classifiers do not see, with their roles."""
        if self.columns is None:
            return {}
        return dict(compress(self.columns.role_names.items(), self.columns.roles > Role.CATEGORY))

    @property
    def scored(self) -> Array:
        """The codes that measures are averaged over: the rarer of two classes, or all."""
        sizes = np.bincount(self.codes)
        return np.array([int(sizes[1] <= sizes[0])]) if len(sizes) == 2 else np.arange(len(sizes))

    def folds(self, cv: Any, seed: int) -> list[Fold]:
        """The training and test rows of each fold, each side with every class."""
        if isinstance(cv, Integral):
            self._check_enough(check_integer("cv", cv, least=2))
            folds = stratified_folds(self.codes, int(cv), self.groups, seed)
        elif cv is None:
            raise TypeError("cv must be a number of folds, a splitter or a list of splits.")
        else:
            splitter = check_cv(cv)
            folds = list(splitter.split(self.X, self.classes[self.codes], self.groups))
        if not folds:
            raise ValueError("cv yields no folds.")
        rows = np.arange(len(self.codes))
        folds = [(rows[train], rows[test]) for train, test in folds]
        for number, fold in enumerate(folds, start=1):
            self._check_fold(fold, f"Fold {number} of {len(folds)}")
        return folds

    def _check_enough(self, n_folds: int) -> None:
        for code, (label, count) in enumerate(self.counts.items()):
            unit = "row"
            if self.groups is not None:
                count, unit = len(np.unique(self.groups[self.codes == code])), "group"
            if count < n_folds:
                raise ValueError(
                    f"The class {label!r} has {count} {unit}{'s' * (count != 1)}, too few for "
                    f"{n_folds} folds: each fold needs one. "
                    + (f"Use at most {count} folds." if count > 1 else "It cannot be tested.")
                )

    def _check_fold(self, fold: Fold, name: str) -> None:
        for side, rows in zip(("training", "test"), fold, strict=True):
            found = np.bincount(self.codes[rows], minlength=len(self.classes))
            if not found.all():
                label, count = list(self.counts.items())[found.argmin()]
                raise ValueError(
                    f"{name} has no {side} row of the class {label!r}, which has {count} rows. "
                    "Use fewer folds, or a stratified splitter."
                )
        unit, members = ("row", np.arange(len(self.codes)))
        if self.groups is not None:
            unit, members = "group", self.groups
        shared = np.intersect1d(members[fold[0]], members[fold[1]])
        if len(shared):
            raise ValueError(
                f"{name} has the {unit} {shared.tolist()[0]!r} on both sides, which leaks. "
                "Give cv as a number, or a splitter that keeps them apart."
            )
