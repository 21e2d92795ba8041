"""Any table that the samplers take, as a matrix that any classifier takes."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastmcs._tables.roles import Columns, Role
from fastmcs.classifiers.columns import AsMatrix

#: A column's rarer levels share the last of this many indicators.
MAX_LEVELS = 32


def make_encoder(columns: Columns) -> Pipeline:
    """Medians for missing values and indicators for categories; its last step standardises."""
    numeric = np.arange(np.count_nonzero(columns.roles <= Role.FLAG))
    indicators = OneHotEncoder(
        max_categories=MAX_LEVELS, handle_unknown="infrequent_if_exist", sparse_output=False
    )
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(
        AsMatrix(columns.schema, columns.roles),
        make_column_transformer((imputer, numeric), remainder=indicators),
        make_column_transformer((StandardScaler(), numeric), remainder="passthrough"),
    )
