"""Tables whose columns each have a type of their own, whatever their library."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmcs.tables.base import Kind, Output, Schema, Table, numeric_type
from fastmcs.tables.library import ColumnType, Library, readable
from fastmcs_kernels.cells import Cells, column_cells
from fastmcs_kernels.jit import Array

if TYPE_CHECKING:
    from fastmcs.flow.origin import Origin

#: Distinct values become Python objects, so only this many rows are coded at a time.
_ROWS_CODED = 2**19


@lru_cache(typed=True)
def _facts(found: ColumnType) -> tuple[float, ...]:
    """The kind and the limits of a type of column."""
    return tuple(map(float, (found, 0, 0) if isinstance(found, Kind) else numeric_type(found)))


def make_schema(names: Sequence[Hashable], types: Sequence[ColumnType], named: bool) -> Schema:
    """The schema of columns with these names and types."""
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"X has {count} columns called {name!r}. Names must be unique.")
    table = np.array(list(map(_facts, types))).reshape(-1, 3)
    kinds = table[:, 0].astype(np.int64)
    return Schema(names, kinds, table[kinds <= Kind.BOOLEAN.value, 1:].T, named)


class Rows:
    """Rows of a library's frame or column."""

    #: What a subclass caches. It holds views and addresses, which are not worth pickling.
    _derived: tuple[str, ...] = ()

    def __init__(self, library: Library, data: Any) -> None:
        self.library, self.data = library, data

    def __len__(self) -> int:
        return len(self.data)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in self._derived}

    def _with(self, data: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), data=data)
        return other

    def take(self, rows: Array | slice) -> Self:
        return self._with(self.library.take(self.data, rows))

    def concat(self, others: Sequence[Self]) -> Self:
        # The dtypes of an empty part are often only a guess.
        filled = [part.data for part in (self, *others) if len(part)] or [self.data]
        return self._with(self.library.concat(filled))


class FrameTable(Rows, Table):
    """A frame. A chunk of a larger input is given that input's `schema`."""

    _derived: tuple[str, ...] = ("types", "columns", "numbers", "_cells")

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
    def columns(self) -> list[Any]:
        return self.library.columns(self.data)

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

        Integers with gaps are read as floats, but need no NaN here: their gaps are inherited.
        """
        dtypes, numeric = [values.dtype for values in self.numbers], self.schema.numeric
        for at in (self.schema.kinds[numeric] != Kind.FLOAT.value).nonzero()[0].tolist():
            if dtypes[at].kind == "f" and isinstance(own := self.types[numeric[at]], np.dtype):
                dtypes[at] = readable(own)
        return dtypes

    def release(self) -> None:
        """Free any converted copies of columns. Earlier `cells` are no longer valid."""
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

    def head(self, column: int, n_rows: int) -> list[Any]:
        return self.library.as_list(self.library.take(self.columns[column], slice(n_rows)))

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

    def _column(self, at: int, kept: FrameTable, origin: "Origin", copied: Array | None) -> Any:
        """A column's synthetic rows: copies of the kept rows `copied`, or else as drawn."""
        library, like, drawn = kept.library, kept.columns[at], self._drawn.pop(at, None)
        if copied is not None:
            return library.take(like, copied)
        assert drawn is not None
        sources = origin.parent if library.has_gaps(like) else None
        return library.from_numbers(drawn, like, sources)

    def finish(self, kept: FrameTable, origin: "Origin") -> Any:
        table, copies = self._table, dict(origin.copies())
        table.release()
        positions = range(len(table.schema.names))
        columns = (self._column(at, kept, origin, copies.get(at)) for at in positions)
        return table.library.assemble(table.data, columns, self._with_real)
