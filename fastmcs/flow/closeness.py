"""How close a class's synthetic cells are to its real ones."""

from typing import Literal

import numpy as np

from fastmcs.flow.fitted import Fitted
from fastmcs.flow.plan import Plan
from fastmcs_kernels.cells import matrix_cells
from fastmcs_kernels.draws import draw
from fastmcs_kernels.jit import Array
from fastmcs_kernels.survey import gather

#: The figures come from the first new rows, up to either limit. 20,000 give a distance to 0.01.
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"


def real_and_new(fitted: Fitted, plan: Plan) -> tuple[Array, Array, int]:
    """A class's real rows and first new rows in its drawn columns, and the cells out of bounds."""
    n_numeric = len(fitted.columns.tallies)
    n_rows = min(fitted.added[plan.label], _MOST_ROWS, _MOST_CELLS // max(n_numeric, 1))
    new = np.empty((n_rows, n_numeric), order="F")
    outside = draw(plan.recipe, fitted.numbers(plan, range(n_rows)), matrix_cells(new))
    real = gather(fitted.table.cells().select(plan.drawn), plan.members)
    return real, new[:, plan.drawn], outside


def ks_distance(first: Array, second: Array) -> float:
    """The Kolmogorov-Smirnov distance of two ascending samples."""
    if len(first) > len(second):
        first, second = second, first
    # Between the values of one sample its curve is flat, so the widest gap is at one of them.
    gaps = [
        first.searchsorted(first, side) / len(first)
        - second.searchsorted(first, side) / len(second)
        for side in _SIDES
    ]
    return float(np.abs(gaps).max())


def _figures(real: Array, new: Array) -> dict[str, float]:
    figures, present = {}, []
    for side, ascending in ("real", real), ("synthetic", new):
        cells = ascending[: ascending.searchsorted(np.nan)]
        mean = cells.mean() if len(cells) else np.nan
        figures[f"{side}_mean"] = mean
        figures[f"{side}_std"] = np.sqrt(np.square(cells - mean).mean()) if len(cells) else np.nan
        present.append(cells)
    return figures | {"ks": ks_distance(*present) if all(map(len, present)) else np.nan}


def closeness(real: Array, new: Array) -> list[dict[str, float]]:
    """Each column's means, deviations and Kolmogorov-Smirnov distance, without missing cells."""
    return list(map(_figures, np.sort(real.T), np.sort(new.T)))
