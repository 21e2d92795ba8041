"""Warnings about columns that are copied, though the caller probably wants them drawn."""

import re
import warnings
from numbers import Real
from typing import Any

from fastmcs._tables.schema import Kind
from fastmcs._tables.table import Table
from fastmcs_kernels.runtime.jit import Array

# With a leading zero, or too many for a float, digits are a code.
_NUMBER = re.compile(r"[-+]?(?!0\d|\d{16})(\d+([.,]\d+)*\.?|\.\d+)([eE][-+]?\d+)?")
_CELLS_READ, _LEAST_NUMBERS, _NEARLY_ALL = 200, 5, 0.9


def _holds_numbers(cells: list[Any]) -> bool:
    texts = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()]
    numbers = {text for text in set(texts) if _NUMBER.fullmatch(text)}
    n_numbers = sum(text in numbers for text in texts) if numbers else 0
    return len(numbers) >= _LEAST_NUMBERS and n_numbers >= _NEARLY_ALL * len(texts)


def _holds_vectors(cells: list[Any]) -> bool:
    vectors = [
        cell for cell in cells if isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1
    ]
    return len({len(vector) for vector in vectors}) == 1 and (
        len(vectors[0]) > 1 and all(isinstance(item, Real) for item in vectors[0])
    )


def _head(table: Table, column: int, n_rows: int) -> list[Any]:
    library = table.library
    return library.as_list(library.take(table.columns[column], slice(n_rows)))


def warn_of_copied_columns(table: Table, undeclared: Array) -> None:
    """Look at the first rows of those `undeclared` columns that are not numeric."""
    schema = table.schema
    for column in (undeclared & (schema.kinds > Kind.BOOLEAN.value)).nonzero()[0].tolist():
        name = schema.names[column]
        if schema.kinds[column] == Kind.CATEGORY and _holds_numbers(
            _head(table, column, _CELLS_READ)
        ):
            message = (
                f"The column {name!r} is text, though nearly all of its cells are numbers, so new "
                "rows only copy it. Convert it to numbers, or declare it categorical."
            )
        elif schema.kinds[column] == Kind.OPAQUE and _holds_vectors(_head(table, column, 8)):
            message = (
                f"The column {name!r} holds vectors, which new rows only copy and distances leave "
                "out. Give each element a column of its own, or declare it passthrough."
            )
        else:
            continue
        warnings.warn(message, UserWarning, stacklevel=2)
