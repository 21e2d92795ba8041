"""All that decides the synthetic rows of one class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass
from fastmcs._engine.identities import NO_IDENTITIES, find_identities
from fastmcs_kernels.draw.choice import CREDITED, PARENT, choices
from fastmcs_kernels.draw.rows import PlanArrays
from fastmcs_kernels.runtime.jit import Array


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
    arrays: PlanArrays
    #: The class's rows, as positions among the held rows.
    members: Array
    #: The row number of each of `arrays.rows`, then -1 for whatever is not a real row.
    row_numbers: Array
    #: The positions of the drawn columns among the numeric ones.
    drawn: Array
    fallbacks: tuple[str, ...]
    findings: dict[str, Any]
    column_findings: dict[str, Array]

    @classmethod
    def build(cls, growing: GrowingClass, design: Design) -> "Plan":
        values, others = growing.values, growing.partner_cells
        rows = values.free if design.space is None else design.space.free
        if len(others):
            rows = np.concatenate([rows, values.blank(others)])
        # Interpolation within a class keeps every identity, unless a rule moves a cell.
        at_risk = (
            design.has_noise or len(others) or growing.columns.given_bounds or values.altered.any()
        )
        searched = at_risk and growing.columns.by_value
        identities = find_identities(growing) if searched else NO_IDENTITIES
        parents = values.as_parents()
        return cls(
            growing.label,
            design.arrays(growing.key, growing.drawn, rows, parents, values.rules, identities),
            growing.members,
            np.concatenate([growing.row_numbers, growing.partner_numbers, [-1]]),
            growing.drawn,
            tuple(growing.fallbacks),
            design.findings,
            design.column_findings,
        )

    def provenance(self, numbers: range | Array) -> Provenance:
        """The provenance of the class's synthetic rows with these numbers or tickets."""
        rows, steps = choices(self.arrays.choice, numbers)
        partners = self.row_numbers[rows[CREDITED]]
        return Provenance(self.row_numbers[rows[PARENT]], partners, steps * (partners >= 0))
