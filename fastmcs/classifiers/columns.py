"""Which columns a classifier sees, and in what form."""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from fastmcs._engine.neighbors import Geometry
from fastmcs._tables import as_table
from fastmcs._tables.roles import Columns, Declarations, Role
from fastmcs._tables.schema import Schema
from fastmcs_kernels.runtime.jit import Array


class AsMatrix(TransformerMixin, BaseEstimator):
    """The numeric columns that count in distances, then the categorical ones' codes.

    A level has the code -1 unless it has `least_rows` rows and is among the `most_levels` largest.
    """

    def __init__(
        self, schema: Schema, roles: Array, least_rows: int = 1, most_levels: int | None = None
    ) -> None:
        self.schema, self.roles = schema, roles
        self.least_rows, self.most_levels = least_rows, most_levels

    def fit(self, X: Any, y: Any = None) -> Self:
        table, levels = as_table(X, self.schema), {}
        for column in np.flatnonzero(self.roles == Role.CATEGORY).tolist():
            codes = table.codes(column, table.levels(column))
            _, first, counts = np.unique(codes, return_index=True, return_counts=True)
            common = np.argsort(-counts, kind="stable")[: self.most_levels]
            if len(common := common[counts[common] >= self.least_rows]):
                levels[column] = table.take(np.sort(first[common])).levels(column)
        numeric = np.flatnonzero(self.roles[self.schema.numeric] <= Role.FLAG)
        self.geometry_ = Geometry(numeric, None, levels)
        return self

    def transform(self, X: Any) -> Array:
        table, geometry = as_table(X, self.schema), self.geometry_
        points = geometry.points(table, np.arange(len(table)))
        return np.hstack([points, geometry.codes(table)]) if geometry.levels else points


def left_out(columns: Columns) -> dict[Any, str]:
    """The columns that count in no distance, with their roles."""
    pairs = zip(columns.role_names.items(), columns.roles, strict=True)
    return dict(pair for pair, role in pairs if role > Role.CATEGORY)


def replaced(X: Any, columns: dict[int, Array]) -> Any:
    """`X` with other values in the columns at some positions. Names and positions stay."""
    if not columns:
        return X
    if isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        names, backend = frame.columns, frame.implementation
        new = (nw.new_series(names[at], values, backend=backend) for at, values in columns.items())
        return frame.with_columns(*new).to_native()
    copy = np.array(as_table(X).data, order="F")
    for at, values in columns.items():
        copy[:, at] = values
    return copy


def with_columns(sampler: Any, declared: Declarations) -> Any:
    """A clone of a sampler, chain or ensemble of ours that also takes the `declared` columns so."""
    sampler, changes = clone(sampler), {}
    found = sampler.get_params()
    names = {"categorical_features": Role.CATEGORY, "passthrough": Role.PASSTHROUGH}
    for prefix in (key.removesuffix("passthrough") for key in found if key.endswith("passthrough")):
        categorical, passthrough = (found[prefix + name] for name in names)
        own = Declarations.parse(declared.schema, categorical, passthrough, None)
        for name, role in names.items():
            if (given := declared.declared & (declared.roles == role)).any():
                changes[prefix + name] = (given | (own.declared & (own.roles == role))).tolist()
    return sampler.set_params(**changes)
