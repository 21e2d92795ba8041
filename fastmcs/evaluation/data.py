"""A data set under comparison, and its folds."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length

from fastmcs._backends.memory import find_columns
from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables import as_labels
from fastmcs._tables.roles import Columns, Declarations, Role
from fastmcs._utils.parameters import check_integer, check_weights
from fastmcs.classifiers.columns import AsMatrix, replaced
from fastmcs.classifiers.folds import Fold, check_groups, stratified_folds
from fastmcs.classifiers.training import TrainingRows
from fastmcs.evaluation.duplicates import find_copies, on_one_side
from fastmcs_kernels.runtime.jit import Array


def label_codes(y: Any) -> tuple[list[Any], Array]:
    """The classes in order, and each row's position among them."""
    labels = as_labels(y)
    classes = list(sorted_counts(labels.counts()))
    return classes, labels.codes(classes)


@dataclass(frozen=True)
class Data:
    """Checked features and labels."""

    #: Their `groups` are the caller's, or else the sets of copies.
    rows: TrainingRows
    classes: Array
    #: Each row's position in `classes`.
    codes: Array
    #: As the caller gave them.
    groups: Array | None
    #: As `find_copies` gives them.
    copies: Array | None
    #: The columns of all rows, which a fold's own values may not show, and what the caller declared
    #: of them. `None` if `X` is no table, such as a list of texts.
    columns: Columns | None
    declared: Declarations | None

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        weights: Any,
        categorical: Any,
        passthrough: Any,
        encoded: bool,
    ) -> "Data":
        """`X` must be a table if it is to be `encoded`, or if any of its columns is declared."""
        classes, codes = label_codes(y)
        columns = declared = copies = None
        try:
            columns = find_columns(X, y, categorical, passthrough)
        except (TypeError, ValueError):
            if encoded or passthrough is not None or not isinstance(categorical, str | None):
                raise
        check_consistent_length(X, codes)
        if columns:
            if encoded and (columns.roles > Role.CATEGORY).all():
                raise ValueError(
                    f"There is no column that a classifier can use: {columns.role_names}."
                )
            declared = Declarations.parse(columns.schema, categorical, passthrough, None)
            if (columns.roles <= Role.CATEGORY).any():
                matrix = AsMatrix(columns.schema, columns.roles).fit_transform(X)
                copies = find_copies(np.asarray(matrix))
        together = copies if groups is None else check_groups(groups, len(codes))
        weights = None if weights is None else check_weights(weights, len(codes))
        rows = TrainingRows(X, np.array(classes)[codes], weights, together)
        groups = None if groups is None else np.asarray(groups)
        return cls(rows, np.array(classes), codes, groups, copies, columns, declared)

    def hidden(self, X: Any) -> Any:
        """Some rows, with nothing left of the IDs and the passthrough columns."""
        roles = self.columns.roles if self.columns else ()
        hidden = np.flatnonzero(np.isin(roles, (Role.ID, Role.PASSTHROUGH))).tolist()
        return replaced(X, {at: np.zeros(len(X)) for at in hidden})

    @property
    def counts(self) -> dict[Any, int]:
        """The rows of each class."""
        return dict(zip(self.classes.tolist(), np.bincount(self.codes).tolist(), strict=True))

    @property
    def rarest(self) -> int:
        """The code of the smallest class; the later one of two that are equal."""
        return len(self.classes) - 1 - int(np.bincount(self.codes)[::-1].argmin())

    @property
    def scored(self) -> Array:
        """The codes that measures are averaged over: the rarer of two classes, or all."""
        return np.array([self.rarest]) if len(self.classes) == 2 else np.arange(len(self.classes))

    def folds(self, cv: Any, seed: int) -> list[Fold]:
        """The training and test rows of each fold, each side with every class."""
        if isinstance(cv, Integral):
            self._check_enough(check_integer("cv", cv, least=2))
            folds = stratified_folds(self.codes, int(cv), self.rows.groups, seed)
        elif cv is None:
            raise TypeError("cv must be a number of folds, a splitter or a list of splits.")
        else:
            splitter = check_cv(cv)
            folds = list(splitter.split(self.rows.X, self.rows.y, self.groups))
        if not folds:
            raise ValueError("cv yields no folds.")
        rows = np.arange(len(self.codes))
        folds = [(rows[train], rows[test]) for train, test in folds]
        for number, fold in enumerate(folds, start=1):
            name = f"Fold {number} of {len(folds)}"
            self._check_apart(fold, name)
            if self.copies is not None:
                folds[number - 1] = on_one_side(fold, self.copies)
            self._check_classes(folds[number - 1], name)
        return folds

    def _check_enough(self, n_folds: int) -> None:
        for code, (label, count) in enumerate(self.counts.items()):
            unit = "row"
            if self.rows.groups is not None:
                count = len(np.unique(self.rows.groups[self.codes == code]))
                unit = "distinct row" if self.groups is None else "group"
            if count < n_folds:
                raise ValueError(
                    f"The class {label!r} has {count} {unit}{'s' * (count != 1)}, too few for "
                    f"{n_folds} folds: each fold needs one. "
                    + (f"Use at most {count} folds." if count > 1 else "It cannot be tested.")
                )

    def _check_classes(self, fold: Fold, name: str) -> None:
        for side, rows in zip(("training", "test"), fold, strict=True):
            found = np.bincount(self.codes[rows], minlength=len(self.classes))
            if not found.all():
                label, count = list(self.counts.items())[found.argmin()]
                raise ValueError(
                    f"{name} has no {side} row of the class {label!r}, which has {count} rows. "
                    "Use fewer folds, or a stratified splitter."
                )

    def _check_apart(self, fold: Fold, name: str) -> None:
        unit, members = ("row", np.arange(len(self.codes)))
        if self.groups is not None:
            unit, members = "group", self.groups
        shared = np.intersect1d(members[fold[0]], members[fold[1]])
        if len(shared):
            raise ValueError(
                f"{name} has the {unit} {shared.tolist()[0]!r} on both sides, which leaks. "
                "Give cv as a number, or a splitter that keeps them apart."
            )
