"""The fitted state of one growing class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs.flow.design import Design
from fastmcs.flow.growing import GrowingClass
from fastmcs.flow.roles import Role
from fastmcs_kernels import draws
from fastmcs_kernels.choice import CREDITED, PARENT, choices
from fastmcs_kernels.jit import Array
from fastmcs_kernels.simd import aligned_zeros

_TREATMENTS = np.full(len(Role), draws.FROM_PARENT)
_TREATMENTS[[Role.CONTINUOUS, Role.INTEGER]] = draws.DRAWN, draws.ROUNDED
_TREATMENTS[[Role.FLAG, Role.CATEGORY]] = draws.FROM_DONOR


class Provenance(NamedTuple):
    """Where synthetic rows come from.

    Attributes
    ----------
    parent, partner : ndarray of int64
        Positions in the input. The partner is -1 where there is none.
    step : ndarray of float64
        How far the row lies from its parent toward its partner; 0 without one.
    """

    parent: Array
    partner: Array
    step: Array

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else tuple.__getitem__(self, key)


@dataclass(frozen=True)
class Plan:
    """Immutable and picklable, with no reference to the input."""

    label: Any
    recipe: draws.Recipe
    #: The class's rows, as positions among the kept rows.
    members: Array
    #: The row number of each row of the recipe, then -1 for whatever is not a real row.
    row_numbers: Array
    #: The positions of the drawn columns among the numeric ones.
    drawn: Array
    fallbacks: tuple[str, ...]
    findings: dict[str, Any]
    column_findings: dict[str, Array]

    @classmethod
    def build(cls, growing: GrowingClass, design: Design) -> "Plan":
        settled, rows = growing.columns, growing.cells
        roles = settled.roles[settled.schema.numeric]
        used = slice(len(roles))
        if len(growing.foreign_cells):
            rows = np.concatenate([rows, np.zeros((len(growing.foreign_cells), rows.shape[1]))])
            rows[growing.size :, used] = growing.foreign_cells
        columns = aligned_zeros((4, rows.shape[1]))
        columns[draws.TREATMENT] = draws.DRAWN
        columns[draws.LOW : draws.HIGH + 1, used] = settled.bounds
        columns[draws.KEPT, used] = growing.dominant if settled.by_value else np.nan
        columns[draws.TREATMENT, used] = _TREATMENTS[roles]
        return cls(
            growing.label,
            design.recipe(growing.key, rows, growing.size, columns, growing.drawn),
            growing.members,
            np.concatenate([growing.row_numbers, growing.foreign_numbers, [-1]]),
            growing.drawn,
            tuple(growing.fallbacks),
            design.findings,
            design.column_findings,
        )

    def provenance(self, start: int, stop: int) -> Provenance:
        """That of the class's synthetic rows `start` to `stop`."""
        rows, steps = choices(self.recipe.choice, start, stop)
        partners = self.row_numbers[rows[CREDITED]]
        return Provenance(self.row_numbers[rows[PARENT]], partners, steps * (partners >= 0))
