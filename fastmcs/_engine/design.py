"""What a sampler decides for a class."""

from dataclasses import dataclass, field
from typing import Any

from fastmcs._engine.space import Space
from fastmcs_kernels.draw.blend import Blend
from fastmcs_kernels.draw.overlap import Overlap
from fastmcs_kernels.runtime.jit import Array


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
