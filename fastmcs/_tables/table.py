"""What the engine needs of a container of rows, whatever its library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from fastmcs._tables.library import Library
from fastmcs._tables.schema import Schema
from fastmcs_kernels.runtime.cells import Cells
from fastmcs_kernels.runtime.jit import Array

_STATE = {"library", "data", "schema"}


class Rows:
    """Rows in one of a library's containers. Picklable."""

    def __init__(self, library: Library, data: Any) -> None:
        self.library, self.data = library, data

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def columns(self) -> list[Any]:
        """The library's own columns, without a copy."""
        return self.library.columns(self.data)

    def __getstate__(self) -> dict[str, Any]:
        # All else is cached, and holds views and addresses.
        return {key: vars(self)[key] for key in vars(self).keys() & _STATE}

    def _with(self, data: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), data=data)
        return other

    def take(self, rows: Array | slice) -> Self:
        """Some of the rows. Taken by an array, they hold no reference to the others."""
        return self._with(self.library.take(self.data, rows))

    def concat(self, others: Sequence[Self]) -> Self:
        """These rows, then the others'."""
        # The dtypes of an empty part are often only a guess.
        filled = [part.data for part in (self, *others) if len(part)] or [self.data]
        return self._with(self.library.concat(filled))

    def result(self, rows: Array, first_row: int | None = None) -> Any:
        """Some of the rows, for the caller. `first_row` is as in `Library.result`."""
        return self.library.result(self.library.take(self.data, rows), self.data, first_row)


class Output(ABC):
    """A result under construction: optionally the real rows, then room for synthetic ones."""

    #: Where the survey should copy the real rows' numeric cells as it reads them, if anywhere.
    mirror: Cells | None = None

    @abstractmethod
    def cells(self) -> Cells:
        """Where the synthetic rows' numeric cells go. NaN stands for a missing cell."""

    @abstractmethod
    def finish(self, held: Any, copied: Sequence[int], parents: Any) -> Any:
        """The rows in the library's container, with the `copied` columns taken from `held`.

        `parents` are positions in that table, if it `marks_missing` or a column is copied.
        """


class Table(Rows, ABC):
    """Rows of features."""

    schema: Schema

    @abstractmethod
    def cells(self) -> Cells:
        """The numeric columns, NaN where missing."""

    @abstractmethod
    def levels(self, column: int) -> Any:
        """The distinct values of a column, in whatever form `codes` takes them."""

    @abstractmethod
    def codes(self, column: int, levels: Any) -> Array:
        """Each row's position among `levels`, by value, else -1. Missing is a level too."""

    def marks_missing(self) -> bool:
        """Whether a numeric column has missing cells that a drawn NaN may not stand for."""
        return False

    @abstractmethod
    def row_bytes(self) -> int:
        """About how much memory a row of output takes."""

    @abstractmethod
    def output(self, n_new: int, with_real: bool) -> Output:
        """An output like this table, for `n_new` synthetic rows, after its own if `with_real`."""
