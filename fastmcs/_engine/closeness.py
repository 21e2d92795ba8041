"""How close a class's synthetic cells are to its real ones."""

import numpy as np

from fastmcs._engine.drawing import Plans
from fastmcs._engine.plan import Plan
from fastmcs_kernels.draw.rows import draw
from fastmcs_kernels.runtime.cells import matrix_cells
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey.closeness import compare_columns
from fastmcs_kernels.survey.scan import gather

#: The figures come from the first new rows, up to either limit. 20,000 give a distance to 0.01.
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_FIGURES = "real_mean", "real_std", "synthetic_mean", "synthetic_std", "ks"


def real_and_new(plans: Plans, plan: Plan) -> tuple[Array, Array, int]:
    """For each drawn column, a class's real cells and its first new ones, both in ascending order.

    The number is that of the new cells that left their bounds.
    """
    n_numeric = len(plans.columns.tallies)
    n_rows = min(plans.added[plan.label], _MOST_ROWS, _MOST_CELLS // max(n_numeric, 1))
    new = np.empty((n_numeric, n_rows))
    outside = draw(plan.arrays, plans.tickets(plan, range(n_rows)), matrix_cells(new.T))
    new = new if len(plan.drawn) == n_numeric else new[plan.drawn]
    real = gather(plans.held.table.cells().select(plan.drawn), plan.members).T.copy()
    real.sort()
    new.sort()
    return real, new, outside


def closeness(real: Array, new: Array) -> list[dict[str, float]]:
    """Each column's means, deviations and Kolmogorov-Smirnov distance, without missing cells."""
    compare_columns(real, new, figures := np.full((len(real), len(_FIGURES)), np.nan))
    return [dict(zip(_FIGURES, row, strict=True)) for row in figures.tolist()]
