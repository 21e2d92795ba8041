"""What a sampler decides for a class, and the draw kernel's form of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastmcs._engine.space import NO_QUANTILES, Space
from fastmcs_kernels.draw.blend import Blend
from fastmcs_kernels.draw.choice import Choice, alias_table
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


@dataclass
class Design:
    """How to make rows from the m rows and d drawn columns of a class. By default: copies.

    A row is a parent, moved by a step toward a partner, plus noise; the overlap rule then
    redraws some cells. The columns' roles and bounds apply afterwards, whatever the sampler.
    """

    #: Where `pull`, `factors`, `overlap` and `blend` are measured; by default the input's units.
    space: Space | None = None
    #: (m,): each row's weight as a parent.
    weights: Array | None = None
    #: (m, k): each parent's partners, numbered as in `GrowingClass.nearest`; -1 for none.
    partners: Array | None = None
    #: (m,): how many of them may be drawn.
    n_partners: Array | None = None
    #: (m, k, 2): the range of each pair's step, in place of 0 to 1.
    steps: Array | None = None
    #: In place of partners: a point (d,), and the fixed step that every row takes toward it.
    pull: tuple[Array, float] | None = None
    #: (components, rank, d): the noise is `normals @ factors[component[parent]]`.
    factors: Array | None = None
    #: (m,): 0 for all by default.
    component: Array | None = None
    #: MCS-GMM's rule, with Gaussians over the drawn columns, and each parent's border partner.
    overlap: Overlap | None = None
    border: Array | None = None
    #: LoRAS's combinations, over the drawn columns, in place of partners.
    blend: Blend | None = None
    #: For the report: anything that JSON can hold, or arrays.
    findings: dict[str, Any] = field(default_factory=dict)
    #: The same for each drawn column, as arrays whose last axis is d long.
    column_findings: dict[str, Array] = field(default_factory=dict)

    @property
    def has_noise(self) -> bool:
        """Whether a row can leave the line from its parent to its partner."""
        return any(part is not None for part in (self.factors, self.overlap, self.blend))

    def arrays(
        self,
        key: int,
        drawn: Array,
        rows: Array,
        parents: Array,
        rules: Array,
        identities: Identities,
    ) -> PlanArrays:
        """The draw kernel's form of this design. `drawn` gives the positions of its d columns."""
        size, width = parents.shape

        def widen(array: Array) -> Array:
            wide = aligned_zeros((*array.shape[:-1], width))
            wide[..., slice(len(drawn)) if (drawn < len(drawn)).all() else drawn] = array
            return wide

        def or_empty(array: Array | None) -> Array:
            return _NO_ROWS if array is None else array.astype(np.int64, copy=False)

        partners, steps = self.partners, self.steps
        if self.pull is not None:
            partners, steps = np.full((size, 1), len(rows)), np.full((size, 1, 2), self.pull[1])
            rows = np.vstack([rows, widen(self.pull[0])])
        threshold, alias = _NO_ALIAS if self.weights is None else alias_table(self.weights)
        choice = Choice(
            key,
            threshold,
            alias,
            np.ascontiguousarray(
                np.full((size, 1), -1) if partners is None else partners, np.int32
            ),
            or_empty(self.n_partners),
            _NO_STEPS if steps is None else steps,
            or_empty(self.border),
        )
        noise, overlap, blend = _NO_NOISE, _NO_OVERLAP, _NO_BLEND
        if self.factors is not None and self.factors.size:
            component = np.zeros(size, np.int64) if self.component is None else self.component
            noise = make_noise(widen(self.factors), component)
        if self.overlap is not None:
            overlap = self.overlap._replace(gaussians=widen(self.overlap.gaussians))
        if self.blend is not None:
            blend = self.blend._replace(deviations=widen(self.blend.deviations))
        quantiles = NO_QUANTILES if self.space is None else self.space.quantiles
        cells = rows, parents, rules, quantiles, identities
        return PlanArrays(*cells, choice, noise, overlap, blend)
