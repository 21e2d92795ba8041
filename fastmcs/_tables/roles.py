"""What is done with each column: its role, and the bounds of its new cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fastmcs._tables.ids import named_like_id
from fastmcs._tables.schema import EXACT_INTEGERS, Kind, Schema, column_position
from fastmcs._tables.table import Table
from fastmcs._utils.messages import option
from fastmcs._utils.parameters import check_choice
from fastmcs_kernels.draw import profile
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey import tally
from fastmcs_kernels.survey.scan import FACTOR, FILL, LEAST, MOST


class Role(IntEnum):
    """The first two are drawn, and the others copied. The first four count in distances."""

    CONTINUOUS = profile.CONTINUOUS
    INTEGER = profile.INTEGER
    FLAG = profile.FLAG
    CATEGORY = 3
    COPIED = 4
    PASSTHROUGH = 5
    LARGE_INTEGER = 6
    ID = 7


_BY_KIND = np.array([Role.CONTINUOUS, Role.INTEGER, Role.FLAG, Role.CATEGORY, Role.COPIED])
#: A text column that is named like an ID is one if at least this many rows all differ.
_LEAST_DISTINCT_TEXTS = 30


def _positions(parameter: str, columns: Any, schema: Schema) -> list[int]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise TypeError(f"{parameter} must be a list of names or positions, got {columns!r}.")
    columns = list(columns)
    if columns and all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != len(schema.names):
            raise ValueError(
                f"{parameter} is a mask of {len(columns)} columns, not {len(schema.names)}."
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


@dataclass(frozen=True)
class Columns:
    """The columns, once the survey has settled them."""

    schema: Schema
    n_rows: int
    #: Each column's `Role`, and those of the numeric columns.
    roles: Array
    numeric_roles: Array
    #: The numeric columns' tallies over all rows, and what `tally.describe` says of them.
    tallies: Array
    described: Array
    #: (2, numeric columns): the bounds of drawn cells.
    bounds: Array
    #: By position among the numeric columns: the caller's bounds, which hold for kept cells too.
    given_bounds: dict[int, tuple[float, float]]
    #: The columns that float64 cannot carry.
    inexact: list[int]
    #: Whether rules that look at values apply.
    by_value: bool

    @property
    def role_names(self) -> dict[Any, str]:
        """Each column's role, in the report's words."""
        words = (Role(role).name.lower().replace("_", " ") for role in self.roles)
        return dict(zip(self.schema.names, words, strict=True))

    @cached_property
    def has_sentinels(self) -> bool:
        return bool((self.described[tally.N_VALID] < self.tallies[:, tally.PRESENT]).any())

    @property
    def ranges(self) -> Array:
        """Each numeric column's range, without far values."""
        low, high = self.described[tally.USUAL_LOW : tally.USUAL_HIGH + 1]
        return np.asarray(np.subtract(high, low, out=np.zeros(len(low)), where=high > low))

    def mapping(self) -> Array:
        """The `gather` mapping that turns sentinels into NaN, and changes nothing else."""
        mapping = np.zeros((5, len(self.tallies)))
        mapping[FILL], mapping[FACTOR] = np.nan, 1.0
        mapping[LEAST : MOST + 1] = self.described[tally.VALID_LOW : tally.VALID_HIGH + 1]
        return mapping

    def values(self, at: int) -> tuple[Array, Array]:
        """A numeric column's levels, if it has only a few, and its sentinels."""
        values = self.tallies[at, tally.VALUES :][: int(self.tallies[at, tally.SIZE])]
        low, high = self.described[tally.VALID_LOW : tally.VALID_HIGH + 1, at]
        valid = (values >= low) & (values <= high)
        return values[valid & (self.described[tally.N_LEVELS, at] > 0)], values[~valid]


@dataclass(frozen=True)
class Declarations:
    """What the dtypes and the caller's parameters say of the columns, before a row is read."""

    schema: Schema
    roles: Array
    #: Which columns the caller named as categorical or passthrough.
    declared: Array
    by_value: bool
    observed_bounds: bool
    overrides: dict[int, tuple[float, float]]

    @classmethod
    def parse(
        cls, schema: Schema, categorical_features: Any, passthrough: Any, bounds: Any
    ) -> "Declarations":
        roles, declared = _BY_KIND[schema.kinds], np.zeros(len(schema.kinds), bool)
        if isinstance(categorical_features, str):
            if categorical_features != "auto":
                raise ValueError(
                    "categorical_features must be 'auto', None or a list of names or positions, "
                    f"got {categorical_features!r}."
                )
        elif categorical_features is not None:
            positions = _positions(option("categorical_features"), categorical_features, schema)
            roles[positions], declared[positions] = Role.CATEGORY, True
        if passthrough is not None or schema.passthrough:
            named = () if passthrough is None else passthrough
            positions = [*_positions(option("passthrough"), named, schema), *schema.passthrough]
            roles[positions], declared[positions] = Role.PASSTHROUGH, True
        overrides = {}
        if isinstance(bounds, Mapping):
            for column, pair in bounds.items():
                position = column_position("bounds", column, schema)
                if roles[position] > Role.INTEGER:
                    raise ValueError(f"bounds names the column {column!r}, which is only copied.")
                overrides[position] = _interval(column, pair)
        else:
            check_choice("bounds", bounds, ("observed", None))
        by_value = categorical_features is not None
        return cls(schema, roles, declared, by_value, bounds is not None, overrides)

    def may_be_ids(self) -> Array:
        """Which numeric columns their values could show to be IDs. One with bounds is drawn."""
        eligible = self.roles <= (Role.INTEGER.value if self.by_value else -1)
        if self.overrides:
            eligible[list(self.overrides)] = False
        return np.asarray(eligible[self.schema.numeric])

    def _ids(self, distinct: dict[int, bool], held: Table) -> list[int]:
        """The positions of the IDs. Text is judged on the `held` rows, since it is not tallied."""
        schema = self.schema
        named = [at for at in distinct if named_like_id(schema.names[schema.numeric[at]])]
        unlikely = [at for at, beyond_chance in distinct.items() if beyond_chance]
        # Something in X must be a feature.
        ids = schema.numeric[named + unlikely * (len(unlikely) < len(schema.names))].tolist()
        if self.by_value and len(held) >= _LEAST_DISTINCT_TEXTS:
            texts = ((self.roles == Role.CATEGORY.value) & ~self.declared).nonzero()[0].tolist()
            ids += [
                column
                for column in texts
                if named_like_id(schema.names[column]) and len(held.levels(column)) == len(held)
            ]
        return list(ids)

    def settle(
        self, n_rows: int, tallies: Array, distinct: dict[int, bool], held: Table
    ) -> Columns:
        """The roles and bounds, given all rows' tallies and the columns of distinct values."""
        schema, roles = self.schema, self.roles.copy()
        described = np.empty((8, len(tallies)))
        tally.describe(tallies, self.by_value, described)
        found, inexact = roles[schema.numeric], schema.kinds > Kind.BOOLEAN.value
        whole = tallies[:, tally.FRACTIONAL] == 0
        if whole.any() or described[tally.N_LEVELS].any():
            low, high = described[tally.LOW : tally.HIGH + 1]
            drawn = found <= Role.INTEGER.value
            if self.by_value:
                found[drawn & whole] = Role.INTEGER
                zero_or_one = whole & (low >= 0) & (high <= 1)
                found[drawn & (zero_or_one | (described[tally.N_LEVELS] == 2))] = Role.FLAG
            large = np.maximum(-low, high) >= EXACT_INTEGERS
            large &= schema.kinds[schema.numeric] == Kind.INTEGER.value
            found[drawn & large], inexact[schema.numeric] = Role.LARGE_INTEGER, large
            roles[schema.numeric] = found
        if distinct or len(tallies) < len(roles):
            roles[[at for at in self._ids(distinct, held) if roles[at] <= Role.CATEGORY]] = Role.ID
        valid = described[tally.VALID_LOW : tally.VALID_HIGH + 1]
        columns = Columns(
            schema,
            n_rows,
            roles,
            roles[schema.numeric],
            tallies,
            described,
            (valid if self.observed_bounds else schema.limits).copy(),
            {},
            inexact.nonzero()[0].tolist(),
            self.by_value,
        )
        for position, ends in self.overrides.items():
            at = int(schema.numeric.searchsorted(position))
            columns.bounds[:, at] = columns.given_bounds[at] = _possible_ends(columns, at, ends)
        return columns


def _possible_ends(columns: Columns, at: int, ends: tuple[float, float]) -> tuple[float, float]:
    """The caller's bounds for a numeric column, moved in to values that it can take."""
    schema, role = columns.schema, columns.numeric_roles[at]
    name, (least, most) = schema.names[schema.numeric[at]], schema.limits[:, at]
    if role > Role.FLAG:
        raise ValueError(f"bounds names the column {name!r}, which is only copied.")
    least, most = max(least, ends[0]), min(most, ends[1])
    levels = columns.values(at)[0]
    if role == Role.FLAG and not len(levels):
        levels = np.array([0.0, 1.0])
    if len(levels := levels[(levels >= least) & (levels <= most)]) or role == Role.FLAG:
        least, most = levels.min(initial=np.inf), levels.max(initial=-np.inf)
    elif role == Role.INTEGER:
        least, most = np.ceil(least), np.floor(most)
    if least > most:
        raise ValueError(
            f"bounds[{name!r}] is {ends}, which holds no value that the column can take."
        )
    return float(least), float(most)
