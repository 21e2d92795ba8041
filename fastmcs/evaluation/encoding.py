"""Any table that the samplers take, as a matrix that any classifier takes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastmcs._engine.neighbors import Geometry
from fastmcs._tables import as_table
from fastmcs._tables.roles import Columns, Role
from fastmcs_kernels.runtime.jit import Array

#: A column's rarer levels share the last of this many indicators.
MAX_LEVELS = 32


class _AsMatrix(TransformerMixin, BaseEstimator):
    """The numeric columns that count in distances, then the categorical ones' codes."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        table, roles = as_table(X, self.columns.schema), self.columns.roles
        levels = {at: table.levels(at) for at in np.flatnonzero(roles == Role.CATEGORY).tolist()}
        self.geometry_ = Geometry(
            np.flatnonzero(self.columns.numeric_roles <= Role.FLAG), None, levels
        )
        return self

    def transform(self, X: Any) -> Array:
        table, geometry = as_table(X, self.columns.schema), self.geometry_
        return np.hstack([geometry.points(table, np.arange(len(table))), geometry.codes(table)])


def make_encoder(columns: Columns) -> Pipeline:
    """Medians for missing values and indicators for categories; its last step standardises."""
    numeric = np.arange(np.count_nonzero(columns.roles <= Role.FLAG))
    indicators = OneHotEncoder(
        max_categories=MAX_LEVELS, handle_unknown="infrequent_if_exist", sparse_output=False
    )
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(
        _AsMatrix(columns),
        make_column_transformer((imputer, numeric), remainder=indicators),
        make_column_transformer((StandardScaler(), numeric), remainder="passthrough"),
    )
