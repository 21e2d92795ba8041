"""Tables whose columns each have a type of their own, whatever their library."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from fastmcs._tables.library import Library, readable
from fastmcs._tables.schema import ColumnType, Kind, Schema, make_schema
from fastmcs._tables.table import Output, Table
from fastmcs_kernels.runtime.cells import Cells, column_cells
from fastmcs_kernels.runtime.jit import Array

#: Distinct values become Python objects, so only this many rows are coded at a time.
_ROWS_CODED = 2**19


class FrameTable(Table):
    """A frame. A chunk of a larger input is given that input's `schema`."""

    def __init__(self, library: Library, frame: Any, schema: Schema | None = None) -> None:
        super().__init__(library, frame)
        if schema is None:
            schema = make_schema(library.names(frame), self.types, library.named)
        self.schema = schema

    @cached_property
    def types(self) -> list[ColumnType]:
        """What the columns hold in these rows. The schema speaks for the whole input."""
        return list(map(self.library.type_of, self.columns, self.library.names(self.data)))

    @cached_property
    def numbers(self) -> Sequence[Array]:
        """The numeric columns, as kernels read them."""
        return [self.library.numbers(self.columns[at]) for at in self.schema.numeric.tolist()]

    @cached_property
    def _cells(self) -> Cells:
        return column_cells(self.numbers)

    def cells(self) -> Cells:
        return self._cells

    def drawn_types(self) -> list[np.dtype[Any]]:
        """The dtypes that the numeric columns are drawn in.

        Integers with missing cells are read as floats, but need no NaN here: those are inherited.
        """
        dtypes, numeric = [values.dtype for values in self.numbers], self.schema.numeric
        for at in (self.schema.kinds[numeric] != Kind.FLOAT.value).nonzero()[0].tolist():
            if dtypes[at].kind == "f" and isinstance(own := self.types[numeric[at]], np.dtype):
                dtypes[at] = readable(own)
        return dtypes

    def release(self) -> None:
        """Free any converted copies of columns."""
        for name in ("numbers", "_cells"):
            vars(self).pop(name, None)

    def _factorized(self, column: int) -> Iterator[tuple[Array, list[Any]]]:
        for start in range(0, len(self), _ROWS_CODED):
            part = self.library.take(self.columns[column], slice(start, start + _ROWS_CODED))
            codes, values = self.library.factorize(part)
            if self.schema.kinds[column] == Kind.FLOAT:
                values = [value if value == value else None for value in values]
            yield codes, values

    def levels(self, column: int) -> dict[Any, int]:
        found: dict[Any, None] = {}
        try:
            for _, values in self._factorized(column):
                found.update(dict.fromkeys(values))
        except (TypeError, NotImplementedError) as error:
            raise TypeError(
                f"The column {self.schema.names[column]!r} cannot be categorical, since its "
                f"values cannot be compared: {error}"
            ) from None
        return {value: code for code, value in enumerate(found)}

    def codes(self, column: int, levels: dict[Any, int]) -> Array:
        parts = [
            np.fromiter(map(levels.get, values, repeat(-1)), np.int32, len(values))[codes]
            for codes, values in self._factorized(column)
        ]
        return np.concatenate([np.empty(0, np.int32), *parts])

    def marks_missing(self) -> bool:
        return any(self.library.has_missing(self.columns[at]) for at in self.schema.numeric)

    def row_bytes(self) -> int:
        others = (self.schema.kinds > Kind.BOOLEAN.value).nonzero()[0]
        copied = sum(self.library.size(self.columns[at]) for at in others) // max(len(self), 1)
        return copied + sum(values.itemsize + self.library.boxing for values in self.numbers)

    def output(self, n_new: int, with_real: bool) -> Output:
        return FrameOutput(self, n_new, with_real)


class FrameOutput(Output):
    """Draws numeric columns into NumPy arrays, which the library then adopts."""

    def __init__(self, table: FrameTable, n_new: int, with_real: bool) -> None:
        self._table, self._with_real = table, with_real
        self._drawn = dict(zip(table.schema.numeric.tolist(), self._allocate(n_new), strict=True))

    def _allocate(self, n_new: int) -> list[Array]:
        # One allocation for each dtype is large enough to get huge pages.
        dtypes = self._table.drawn_types()
        blocks = {dtype: iter(np.empty((n, n_new), dtype)) for dtype, n in Counter(dtypes).items()}
        return [next(blocks[dtype]) for dtype in dtypes]

    def cells(self) -> Cells:
        return column_cells(list(self._drawn.values()))

    def _column(self, at: int, held: FrameTable, copied: bool, parents: Array) -> Any:
        """A column's synthetic rows: copies of their parents' cells, or else as drawn."""
        library, like, drawn = held.library, held.columns[at], self._drawn.pop(at, np.empty(0))
        if copied:
            return library.take(like, parents)
        return library.from_numbers(drawn, like, parents if library.has_missing(like) else None)

    def finish(self, held: FrameTable, copied: Sequence[int], parents: Array) -> Any:
        table, copies = self._table, set(copied)
        table.release()
        positions = range(len(table.schema.names))
        columns = (self._column(at, held, at in copies, parents) for at in positions)
        return table.library.assemble(table.data, columns, self._with_real)
