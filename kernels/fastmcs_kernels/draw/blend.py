"""LoRAS's rows: flat-Dirichlet combinations of noisy copies of a parent's neighbourhood."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.runtime.elementary import log
from fastmcs_kernels.runtime.jit import Array, hot
from fastmcs_kernels.runtime.random import uniform
from fastmcs_kernels.runtime.simd import LANES64, fma, load, splat, store, where


class Blend(NamedTuple):
    """Empty arrays and no copies for a plan that does not blend."""

    #: (m, k) int64: each parent's neighbourhood, itself included.
    neighborhoods: Array
    #: (width,): the deviation of the noise on each copy.
    deviations: Array
    n_copies: int


@hot
def blend_row(
    blend: Blend,
    rows: Array,
    parent: int,
    key: int,
    number: int,
    normals: Array,
    scratch: Array,
    out: Array,
) -> None:
    """Write row `number`'s offset from its parent. `scratch` holds 2 * n_copies + k floats."""
    n, k, width = blend.n_copies, blend.neighborhoods.shape[1], rows.shape[1]
    slots, masses, weights = scratch[:n], scratch[n : 2 * n], scratch[2 * n :]
    for i in range(n):
        # The whole part picks the copy. The fraction, independent of it, gives an exponential.
        position = uniform(key, number * n + i) * k
        slots[i] = min(np.floor(position), k - 1.0)
        masses[i] = -log(min(max(position - slots[i], 2.0**-53), 1.0 - 2.0**-53))
    for slot in range(k):
        weights[slot] = 0.0
    mass, squares = 0.0, 0.0
    for i in range(n):
        weights[int(slots[i])] += masses[i]
        mass += masses[i]
        squares = fma(masses[i], masses[i], squares)
    # The copies' independent noises add up to one.
    spread = math.sqrt(squares) / mass
    neighborhood = blend.neighborhoods[parent]
    for j in range(0, width, LANES64):
        base, move = load(rows, parent * width + j), splat(0.0)
        for slot in range(k):
            offset = load(rows, neighborhood[slot] * width + j) - base
            move = fma(where(offset == offset, offset, 0.0), weights[slot], move)
        noise = load(normals, j) * load(blend.deviations, j)
        store(out, j, fma(noise, spread, move * (1.0 / mass)))
