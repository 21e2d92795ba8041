"""Any table that the samplers take, as a matrix that any classifier takes."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastmcs.tables import as_table
from fastmcs.tables.base import Schema, Table
from fastmcs_kernels.jit import Array
from fastmcs_kernels.survey import gather

_NUMERIC_ROLES = ("continuous", "integer", "flag")
USED_ROLES = (*_NUMERIC_ROLES, "category")
#: A column's rarer levels share the last of this many indicators.
MAX_LEVELS = 32


class Encoder:
    """Medians for gaps, indicators for categories, and standard scores: all learnt from `X`."""

    def __init__(self, X: Any, schema: Schema | None, roles: list[str]) -> None:
        table = as_table(X, schema)
        self._schema = table.schema
        self._numeric = np.flatnonzero(np.isin(roles, _NUMERIC_ROLES))
        self._levels = {
            column: table.levels(column) for column, role in enumerate(roles) if role == "category"
        }
        if len(self._numeric):
            self._imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self._imputer.set_output(transform="default")
            self._scaler = StandardScaler().fit(self._imputer.fit_transform(self._numbers(table)))
        if self._levels:
            self._indicators = OneHotEncoder(
                max_categories=MAX_LEVELS, handle_unknown="infrequent_if_exist", sparse_output=False
            )
            self._indicators.set_output(transform="default").fit(self._codes(table))

    def _numbers(self, table: Table) -> Array:
        positions = table.schema.numeric.searchsorted(self._numeric)
        return gather(table.cells().select(positions), np.arange(len(table)))

    def _codes(self, table: Table) -> Array:
        return np.column_stack([table.codes(at, levels) for at, levels in self._levels.items()])

    def encode(self, X: Any) -> Array:
        """The numeric columns in their own units and without gaps, then the indicators."""
        table, parts = as_table(X, self._schema), []
        if len(self._numeric):
            parts.append(self._imputer.transform(self._numbers(table)))
        if self._levels:
            parts.append(self._indicators.transform(self._codes(table)))
        return np.hstack(parts)

    def standardise(self, encoded: Array) -> Array:
        """The result of `encode`, with its numeric columns in standard scores."""
        scores = np.array(encoded, np.float64)
        if count := len(self._numeric):
            scores[:, :count] = (scores[:, :count] - self._scaler.mean_) / self._scaler.scale_
        return scores
