"""Holding new rows to the caller's `constraint`."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmcs._tables import library_of
from fastmcs_kernels.draw.choice import COPY, MOST_DRAWS, REDRAW
from fastmcs_kernels.runtime.jit import Array

#: About how many cells the function gets at a time.
BATCH_CELLS = 2**22


def _as_mask(answer: Any, n_rows: int) -> Array:
    """A null counts as invalid, as a comparison with NaN does."""
    library = library_of(answer, "The constraint's result")
    if library and len(columns := library.columns(answer)) == 1:
        dtype = library.type_of(columns[0], "mask")
        if isinstance(dtype, np.dtype) and dtype.kind == "b":
            answer = library.numbers(columns[0]) == 1
    mask = np.asarray(answer)
    if mask.dtype != bool:
        raise TypeError(f"constraint must return True or False for each row, got {mask.dtype}.")
    if mask.shape != (n_rows,):
        raise ValueError(
            f"constraint must return one value for each of the {n_rows:,} rows that it is given, "
            f"but its result has the shape {mask.shape}."
        )
    return mask


def valid_tickets(
    constraint: Callable[[Any], Any], draw: Callable[[Array], Any], numbers: range, label: Any
) -> Array:
    """The ticket of each row's first valid draw, or else of a copy of its parent."""
    tickets, pending = np.arange(numbers.start, numbers.stop), np.arange(len(numbers))
    for _ in range(MOST_DRAWS + 1):
        pending = pending[~_as_mask(constraint(draw(tickets[pending])), len(pending))]
        if not len(pending):
            return tickets
        tickets[pending] += REDRAW * (tickets[pending] < COPY)
    warnings.warn(
        f"Some new rows of the class {label!r} break the constraint: no valid row could be drawn, "
        "and the real rows that they copy break it too.",
        UserWarning,
        stacklevel=2,
    )
    return tickets


def count_redraws(tickets: Array) -> Array:
    """How many rows were drawn more than once, and how many of those ended as copies."""
    return np.array([np.count_nonzero(tickets >= REDRAW), np.count_nonzero(tickets >= COPY)])
