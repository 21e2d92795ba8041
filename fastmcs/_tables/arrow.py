"""Arrow tables, record batches and arrays."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastmcs._tables.library import Library, readable
from fastmcs._tables.schema import ColumnType, Kind
from fastmcs_kernels.runtime.jit import Array

_NUMERIC = {
    pa.from_numpy_dtype(np.dtype(code)): np.dtype(code)
    for code in ("f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?")
}
#: Arrow cannot take rows of the view types.
_UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_VIEWS = {kind.id for kind in _UNVIEWED}
_TEXT = {pa.null(), pa.string(), pa.binary(), *_UNVIEWED, *_UNVIEWED.values()}


@lru_cache(maxsize=256)
def _type_of(dtype: pa.DataType) -> ColumnType:
    if dtype in _NUMERIC:
        return _NUMERIC[dtype]
    return Kind.CATEGORY if dtype in _TEXT or pa.types.is_dictionary(dtype) else Kind.OPAQUE


def _chunks(column: Any) -> list[pa.Array]:
    return list(column.chunks) if isinstance(column, pa.ChunkedArray) else [column]


def _joined(parts: Iterable[Any], kind: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for part in parts for chunk in _chunks(part)], kind)


def _take(column: Any, rows: pa.Array) -> Any:
    """Some rows of a column, also where Arrow's own `take` gives up."""
    kind, chunks = column.type, getattr(column, "num_chunks", 1)
    # Arrow would first join the chunks, which costs more than this loop unless they are small.
    if chunks > 1 and column.nbytes > chunks * 2**17 and (np.diff(rows) > 0).all():
        starts = np.cumsum([0, *map(len, column.chunks[:-1])])
        parts = np.split(rows.to_numpy(), np.searchsorted(rows, starts[1:]))
        within = (pa.array(part - start) for part, start in zip(parts, starts, strict=True))
        return _joined(map(_take, column.chunks, within), kind)
    if kind.id in _VIEWS:
        return column.cast(_UNVIEWED[kind]).take(rows).cast(kind)
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:  # Run-end encoded values, or views nested in a list.
        cells = (column.slice(row, 1) for row in rows.to_pylist())
        return _joined(cells, kind).combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowCapacityError):
        if len(rows) < 2 and not isinstance(kind, pa.DictionaryType):
            raise
    # The rows hold more text than one chunk's offsets reach, or more levels than its indices do.
    if not isinstance(kind, pa.DictionaryType):
        half = len(rows) // 2
        return _joined([_take(column, rows[:half]), _take(column, rows[half:])], kind)
    values, size = column.cast(kind.value_type).take(rows), 2 ** (kind.index_type.bit_width - 1) - 1
    slices = (values[start : start + size] for start in range(0, len(values), size))
    return _joined((part.combine_chunks().cast(kind) for part in slices), kind)


class Arrow(Library):
    """Results share the real rows' buffers, which Arrow never changes."""

    def names(self, frame: Any) -> Sequence[Hashable]:
        return list(frame.schema.names)

    def columns(self, data: Any) -> list[Any]:
        return list(data.columns) if isinstance(data, pa.Table | pa.RecordBatch) else [data]

    def type_of(self, column: Any, name: Hashable) -> ColumnType:
        dtype = column.type
        return Kind.OPAQUE if isinstance(dtype, pa.BaseExtensionType) else _type_of(dtype)

    def numbers(self, column: Any) -> Array:
        if column.null_count == len(column) and column.type not in _NUMERIC:
            return np.full(len(column), np.nan)
        dtype = readable(_NUMERIC[column.type], column.null_count > 0)
        if column.null_count:
            column = column.cast(pa.from_numpy_dtype(dtype), safe=False)
        return np.asarray(column.to_numpy(zero_copy_only=False), dtype)

    def has_missing(self, column: Any) -> bool:
        return bool(column.null_count)

    def from_numbers(self, values: Array, like: Any, parents: Array | None) -> Any:
        if like.type not in _NUMERIC:
            return pa.nulls(len(values), like.type)
        nulls = None if parents is None else np.asarray(like.is_null())[parents]
        return pa.array(values.astype(_NUMERIC[like.type], copy=False), like.type, mask=nulls)

    def factorize(self, column: Any) -> tuple[Array, list[Any]]:
        if column.type == pa.float16():
            column = column.cast(pa.float32())
        parts = [np.empty(0, np.int32)]
        values: list[Any] = []
        for chunk in _chunks(column):
            coded = isinstance(chunk, pa.DictionaryArray)
            # Coding a dictionary's indices again leaves out the values that no row has.
            found = pc.dictionary_encode(chunk.indices if coded else chunk, "encode")
            parts.append(found.indices.fill_null(0).to_numpy() + len(values))
            used = self.take(chunk.dictionary, found.dictionary) if coded else found.dictionary
            values += used.to_pylist()
        return np.concatenate(parts), values

    def as_list(self, column: Any) -> list[Any]:
        kind = getattr(column.type, "storage_type", column.type)
        vectors = kind.num_fields == 1 and kind.field(0).type in _NUMERIC
        return list(column.to_pylist()) if vectors or kind in _TEXT else []

    def take(self, data: Any, rows: Array | slice) -> Any:
        if isinstance(rows, slice):
            return data[rows]
        positions = pa.array(rows)
        if isinstance(data, pa.Table | pa.RecordBatch):
            return self.assemble(data, (_take(part, positions) for part in data.columns), False)
        return _take(data, positions)

    def concat(self, parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], pa.Array):
            return pa.concat_arrays(parts)
        if isinstance(parts[0], pa.ChunkedArray):
            return _joined(parts, parts[0].type)
        table = pa.concat_tables(map(pa.table, parts), promote_options="permissive")
        if isinstance(parts[0], pa.Table):
            return table
        columns = [column.combine_chunks() for column in table.columns]
        return pa.RecordBatch.from_arrays(columns, schema=table.schema)

    def size(self, column: Any) -> int:
        if pa.types.is_dictionary(column.type):
            return int(len(column) * column.type.index_type.byte_width)
        return int(column.nbytes)

    def assemble(self, like: Any, columns: Iterable[Any], with_real: bool) -> Any:
        new = type(like).from_arrays(list(columns), schema=like.schema)
        return self.concat([like, new]) if with_real else new


ARROW = Arrow()
