"""What the plots share: axes, colours, legends, and the reading of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmcs._tables import as_table
from fastmcs._tables.schema import Schema, column_position
from fastmcs._utils.extras import require
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey.scan import gather

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#999999"
#: Users' names are text, whatever dollar signs they hold.
PLAIN = {"parse_math": False, "usetex": False}
_MOST_POINTS = 3_000

Entries = Sequence[tuple[Any, str]]


def colour(number: int) -> str:
    """The colour of series `number`."""
    return _COLOURS[number % len(_COLOURS)]


def new_axes(width: float, height: float, count: int = 1, share: bool = True) -> Any:
    """An array of `count` axes, which may `share` their scales, side by side in a new figure."""
    figure = require("matplotlib.pyplot", "plot").figure(
        None, (width, height), layout="constrained"
    )
    axes = figure.subplots(1, count, sharex=share, sharey=share, squeeze=False)[0]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def given_or_new(ax: Any, height: float = 3.8) -> Any:
    """`ax`, or new axes if it is `None`."""
    return new_axes(7.6, height)[0] if ax is None else ax


def legend(ax: Any, entries: Entries) -> None:
    """A legend of (artist, name) pairs, to the right of the axes."""
    # Names go in afterwards: matplotlib drops those that start with an underscore.
    box = ax.legend(
        [artist for artist, _ in entries],
        ["-"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize="small",
        frameon=False,
    )
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=name, **PLAIN)


def scatter(ax: Any, points: Array, **style: Any) -> Any:
    """The (n, 2) `points`, or a fixed random subset of as many as a picture can show."""
    if len(points) > _MOST_POINTS:
        points = np.random.default_rng(0).choice(points, _MOST_POINTS, replace=False)
    return ax.scatter(*points.T, **({"s": 12, "linewidths": 0} | style))


def scatter_classes(ax: Any, points: Array, classes: list[Any], codes: Array) -> list[Any]:
    """The largest class in grey and the others above it in colour, as legend entries."""
    largest, *others = np.argsort(-np.bincount(codes), kind="stable").tolist()
    styles = {largest: {"color": GREY, "alpha": 0.5}}
    for number, code in enumerate(others):
        styles[code] = {"color": colour(number), "s": 18, "zorder": 3}
    return [
        (scatter(ax, points[codes == code], **style), f"class {classes[code]}")
        for code, style in styles.items()
    ]


def numeric_positions(schema: Schema, columns: Any, count: int) -> list[int]:
    """The positions of `count` numeric columns: those named, or else the first."""
    if columns is None:
        if len(schema.numeric) < count:
            raise ValueError(
                f"The plot needs {count} numeric columns; X has {len(schema.numeric)}."
            )
        return list(schema.numeric[:count].tolist())
    if isinstance(columns, str) or np.shape(columns) != (count,):
        raise ValueError(f"columns must be {count} names or positions, got {columns!r}.")
    positions = [column_position("The plot", column, schema) for column in columns]
    for position in positions:
        if position not in schema.numeric:
            raise ValueError(f"The column {schema.names[position]!r} is not numeric.")
    return positions


def read_columns(X: Any, schema: Schema, positions: Sequence[int]) -> Array:
    """These numeric columns of `X`, as a float64 matrix."""
    table = as_table(X, schema)
    distinct, order = np.unique(schema.numeric.searchsorted(positions), return_inverse=True)
    return gather(table.cells().select(distinct), np.arange(len(table)))[:, order]


def column_title(schema: Schema, position: int) -> str:
    """A column's name, for an axis."""
    return str(schema.names[position]) if schema.named else f"column {position}"
