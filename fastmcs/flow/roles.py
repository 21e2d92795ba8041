"""What is done with each column: its role, and the bounds of its new cells."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastmcs._parameters import check_choice
from fastmcs.tables.base import EXACT_INTEGERS, Kind, Schema
from fastmcs_kernels.jit import Array
from fastmcs_kernels.survey import LOW, NEGATED_FRACTION, NEGATED_HIGH, NEGATED_MISSING, RISE


class Role(IntEnum):
    """The first two are drawn, the next two copied from the donor, the others from the parent."""

    CONTINUOUS = 0
    INTEGER = 1
    FLAG = 2
    CATEGORY = 3
    COPIED = 4
    PASSTHROUGH = 5
    LARGE_INTEGER = 6
    ROW_COUNTER = 7


_BY_KIND = np.array([Role.CONTINUOUS, Role.INTEGER, Role.FLAG, Role.CATEGORY, Role.COPIED])


def close_names(name: Any, names: Iterable[Any]) -> str:
    """A sentence with the names nearest to a mistyped one, or else the first few."""
    texts = {str(known).lower(): known for known in names}
    close = difflib.get_close_matches(str(name).lower(), texts)
    if close:
        return f"Did you mean {' or '.join(repr(texts[text]) for text in close)}?"
    shown = ", ".join(map(repr, list(texts.values())[:12]))
    return f"The columns are {shown}{' ...' if len(texts) > 12 else '.'}"


def column_position(parameter: str, column: Any, schema: Schema) -> int:
    """A name comes before a position, which matters for a frame whose names are integers."""
    n_columns = len(schema.names)
    if schema.named and column in schema.names:
        return schema.names.index(column)
    if isinstance(column, Integral):
        if -n_columns <= int(column) < n_columns:
            return int(column) % n_columns
        raise ValueError(f"{parameter} names column {column}, but X has {n_columns} columns.")
    hint = close_names(column, schema.names) if schema.named else "An array has only positions."
    raise ValueError(f"{parameter} names the column {column!r}, which X lacks. {hint}")


def _positions(parameter: str, columns: Any, schema: Schema) -> list[int]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise TypeError(f"{parameter} must be a list of names or positions, got {columns!r}.")
    columns = list(columns)
    if columns and all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != len(schema.names):
            raise ValueError(
                f"{parameter} is a mask of {len(columns)} columns, but X has {len(schema.names)}."
            )
        return [position for position, chosen in enumerate(columns) if chosen]
    return [column_position(parameter, column, schema) for column in columns]


def _interval(column: Any, pair: Any) -> tuple[float, float]:
    ends = list(pair) if isinstance(pair, Iterable) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise TypeError(f"bounds[{column!r}] must be (low, high), got {pair!r}.")
    low = -np.inf if ends[0] is None else float(ends[0])
    high = np.inf if ends[1] is None else float(ends[1])
    if not low <= high:
        raise ValueError(f"bounds[{column!r}] must have low <= high, got {pair!r}.")
    return low, high


class Columns(NamedTuple):
    """The columns, once the survey has settled them."""

    schema: Schema
    #: Each column's `Role`.
    roles: Array
    #: (2, numeric columns): the observed ranges, and the bounds of new cells.
    observed: Array
    bounds: Array
    #: Which numeric columns have a missing cell.
    gaps: Array
    #: Whether rules that look at values apply.
    by_value: bool


@dataclass(frozen=True)
class Declarations:
    """What the dtypes and the caller's parameters say of the columns, before a row is read."""

    schema: Schema
    roles: Array
    by_value: bool
    observed_bounds: bool
    overrides: dict[int, tuple[float, float]]

    @classmethod
    def parse(
        cls, schema: Schema, categorical_features: Any, passthrough: Any, bounds: Any
    ) -> "Declarations":
        roles = _BY_KIND[schema.kinds]
        if isinstance(categorical_features, str):
            if categorical_features != "auto":
                raise ValueError(
                    "categorical_features must be 'auto', None or a list of names or positions, "
                    f"got {categorical_features!r}."
                )
        elif categorical_features is not None:
            roles[_positions("categorical_features", categorical_features, schema)] = Role.CATEGORY
        if passthrough is not None:
            roles[_positions("passthrough", passthrough, schema)] = Role.PASSTHROUGH
        overrides = {}
        if isinstance(bounds, Mapping):
            for column, pair in bounds.items():
                position = column_position("bounds", column, schema)
                if roles[position] > Role.INTEGER:
                    raise ValueError(f"bounds names the column {column!r}, which is only copied.")
                overrides[position] = _interval(column, pair)
        else:
            check_choice("bounds", bounds, ("observed", None))
        return cls(schema, roles, categorical_features is not None, bounds is not None, overrides)

    def settle(self, facts: Array) -> Columns:
        """The roles and bounds, given the facts of all rows."""
        schema, roles = self.schema, self.roles.copy()
        observed = facts[LOW : NEGATED_HIGH + 1] * ((1.0,), (-1.0,))
        (low, high), gaps = observed, facts[NEGATED_MISSING] < 0
        found = roles[schema.numeric]
        whole = (found <= Role.INTEGER.value) & (facts[NEGATED_FRACTION] == 0)
        if whole.any():
            if self.by_value:
                found[whole] = Role.INTEGER
                if schema.named:
                    found[whole & (facts[RISE] > 0) & ~gaps] = Role.ROW_COUNTER
                found[whole & (low >= 0) & (high <= 1)] = Role.FLAG
            integers = whole & (schema.kinds[schema.numeric] == Kind.INTEGER.value)
            found[integers & (np.maximum(-low, high) >= EXACT_INTEGERS)] = Role.LARGE_INTEGER
            roles[schema.numeric] = found
        bounds = (observed if self.observed_bounds else schema.limits).copy()
        for position, ends in self.overrides.items():
            at = schema.numeric.searchsorted(position)
            least, most = schema.limits[:, at]
            least, most = max(least, ends[0]), min(most, ends[1])
            if roles[position] == Role.INTEGER:
                least, most = np.ceil(least), np.floor(most)
            if least > most:
                raise ValueError(
                    f"bounds[{schema.names[position]!r}] is {ends}, which holds no value that the "
                    "column can take."
                )
            bounds[:, at] = least, most
        return Columns(schema, roles, observed, bounds, gaps, self.by_value)
