"""polars frames and series."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from fastmcs._tables.library import Library, readable
from fastmcs._tables.schema import ColumnType, Kind
from fastmcs_kernels.runtime.jit import Array

#: By the name of the dtype's class. Integers of 128 bits are drawn only while they are small.
_TYPES: dict[str, ColumnType] = {
    **{f"Float{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"Int{bits}": np.dtype(f"int{min(bits, 64)}") for bits in (8, 16, 32, 64, 128)},
    **{f"UInt{bits}": np.dtype(f"uint{min(bits, 64)}") for bits in (8, 16, 32, 64, 128)},
    "Boolean": np.dtype(bool),
    **dict.fromkeys(("String", "Binary", "Categorical", "Enum", "Null"), Kind.CATEGORY),
}
_NOT_READABLE = ("Float16", "Int128", "UInt128")


def _unnamed(column: pl.Series) -> pl.Series:
    # A series' own methods would take a name such as "^a.*$" for a pattern.
    return column.alias("")


class Polars(Library):
    """Results share the real rows' buffers, which polars copies before any write."""

    def names(self, frame: pl.DataFrame) -> Sequence[Hashable]:
        return frame.columns

    def columns(self, data: Any) -> list[pl.Series]:
        return [data] if isinstance(data, pl.Series) else data.get_columns()

    def type_of(self, column: pl.Series, name: Hashable) -> ColumnType:
        return _TYPES.get(type(column.dtype).__name__, Kind.OPAQUE)

    def numbers(self, column: pl.Series) -> Array:
        name = type(column.dtype).__name__
        dtype = _TYPES.get(name, Kind.OPAQUE)
        if isinstance(dtype, Kind) or name in _NOT_READABLE:
            column = column.cast(pl.Float64)
        elif column.null_count():
            column = column.cast(pl.Float32 if readable(dtype, True).itemsize == 4 else pl.Float64)
        return column.to_numpy()

    def has_missing(self, column: pl.Series) -> bool:
        return column.has_nulls()

    def from_numbers(self, values: Array, like: pl.Series, parents: Array | None) -> pl.Series:
        column = pl.Series(values)
        if parents is not None:
            present = pl.Series(_unnamed(like).is_not_null().to_numpy()[parents])
            column = pl.select(pl.when(present).then(column)).to_series()
        return column if column.dtype == like.dtype else column.cast(like.dtype)

    def factorize(self, column: pl.Series) -> tuple[Array, list[Any]]:
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise TypeError(f"they are of the type {column.dtype}")
        column = _unnamed(column)
        values = column.unique(maintain_order=True)
        if len(values) <= 1:
            return np.zeros(len(column), np.int32), values.to_list()
        numbers = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        codes = column.to_physical().replace_strict(values.to_physical(), numbers)
        return codes.to_numpy(), values.to_list()

    def as_list(self, column: pl.Series) -> list[Any]:
        dtype = column.dtype
        vectors = isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()
        return column.to_list() if vectors or dtype in (pl.String, pl.Object) else []

    def take(self, data: Any, rows: Array | slice) -> Any:
        return data[rows]

    def concat(self, parts: Sequence[Any]) -> Any:
        how: Any = "vertical" if isinstance(parts[0], pl.Series) else "vertical_relaxed"
        return pl.concat(parts, how=how, rechunk=False)

    def size(self, column: pl.Series) -> int:
        # Copies of a string share its text, which each points to with 16 bytes.
        return 16 * len(column) if column.dtype == pl.String else int(column.estimated_size())

    def assemble(self, like: pl.DataFrame, columns: Iterable[Any], with_real: bool) -> pl.DataFrame:
        new = pl.DataFrame(dict(zip(like.columns, columns, strict=True)))
        return like.vstack(new) if with_real else new


POLARS = Polars()
