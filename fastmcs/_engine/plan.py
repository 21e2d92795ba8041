"""All that decides the synthetic rows of one class."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmcs._engine.design import Design
from fastmcs._engine.growing import GrowingClass
from fastmcs._engine.identities import NO_IDENTITIES, find_identities
from fastmcs._engine.space import NO_QUANTILES
from fastmcs_kernels.draw.blend import Blend
from fastmcs_kernels.draw.choice import CREDITED, PARENT, Choice, alias_table, choices
from fastmcs_kernels.draw.identities import Identities
from fastmcs_kernels.draw.noise import Noise, make_noise
from fastmcs_kernels.draw.overlap import Overlap
from fastmcs_kernels.draw.rows import PlanArrays
from fastmcs_kernels.runtime.jit import Array, read_only
from fastmcs_kernels.runtime.simd import aligned_zeros

_NO_ROWS, _NO_STEPS = read_only((np.empty(0, np.int64), np.empty((0, 0, 2))))
_NO_ALIAS = read_only((np.empty(0), _NO_ROWS))
_NO_NOISE = read_only(Noise(np.empty((0, 0, 0)), _NO_ROWS, _NO_ROWS))
_NO_OVERLAP = read_only(Overlap(np.empty((0, 0)), np.empty((0, 0, 0)), _NO_ROWS))
_NO_BLEND = read_only(Blend(np.empty((0, 0), np.int64), np.empty(0), 0))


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


def plan_arrays(
    design: Design,
    key: int,
    drawn: Array,
    rows: Array,
    parents: Array,
    rules: Array,
    identities: Identities,
) -> PlanArrays:
    """The draw kernel's form of a design. `drawn` gives the positions of its d columns."""
    size, width = parents.shape

    def widen(array: Array) -> Array:
        wide = aligned_zeros((*array.shape[:-1], width))
        wide[..., slice(len(drawn)) if (drawn < len(drawn)).all() else drawn] = array
        return wide

    def or_empty(array: Array | None) -> Array:
        return _NO_ROWS if array is None else array.astype(np.int64, copy=False)

    partners, steps = design.partners, design.steps
    if design.pull is not None:
        partners, steps = np.full((size, 1), len(rows)), np.full((size, 1, 2), design.pull[1])
        rows = np.vstack([rows, widen(design.pull[0])])
    threshold, alias = _NO_ALIAS if design.weights is None else alias_table(design.weights)
    choice = Choice(
        key,
        threshold,
        alias,
        np.ascontiguousarray(np.full((size, 1), -1) if partners is None else partners, np.int32),
        or_empty(design.n_partners),
        _NO_STEPS if steps is None else steps,
        or_empty(design.border),
    )
    noise, overlap, blend = _NO_NOISE, _NO_OVERLAP, _NO_BLEND
    if design.factors is not None and design.factors.size:
        component = np.zeros(size, np.int64) if design.component is None else design.component
        noise = make_noise(widen(design.factors), component)
    if design.overlap is not None:
        overlap = design.overlap._replace(gaussians=widen(design.overlap.gaussians))
    if design.blend is not None:
        blend = design.blend._replace(deviations=widen(design.blend.deviations))
    quantiles = NO_QUANTILES if design.space is None else design.space.quantiles
    cells = rows, parents, rules, quantiles, identities
    return PlanArrays(*cells, choice, noise, overlap, blend)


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
            plan_arrays(
                design, growing.key, growing.drawn, rows, parents, values.rules, identities
            ),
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
