"""Correlated Gaussian noise for a tile of synthetic rows."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.runtime.jit import Array, hot
from fastmcs_kernels.runtime.simd import LANES64, fma, load, splat, store

_GROUP = 8


class Noise(NamedTuple):
    """A row gets `normals @ factors[component[parent]]` added. Empty arrays for no noise."""

    #: (components, rank, width), the rank even.
    factors: Array
    #: (width,) int64: each column is zero from this row on, in every factor.
    depth: Array
    #: (m,) int64.
    component: Array


@hot
def _write_group(factor: Array, depth: Array, normals: Array, group: Array, tile: Array) -> None:
    """Eight rows at a time share each load of the factor, and hide the latency of their sums."""
    width = tile.shape[1]
    r0, r1, r2, r3, r4, r5, r6, r7 = group
    n0, n1, n2, n3 = normals[r0], normals[r1], normals[r2], normals[r3]
    n4, n5, n6, n7 = normals[r4], normals[r5], normals[r6], normals[r7]
    for j in range(0, width, LANES64):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
        for k in range(depth[j]):
            weights = load(factor, k * width + j)
            s0, s1 = fma(weights, n0[k], s0), fma(weights, n1[k], s1)
            s2, s3 = fma(weights, n2[k], s2), fma(weights, n3[k], s3)
            s4, s5 = fma(weights, n4[k], s4), fma(weights, n5[k], s5)
            s6, s7 = fma(weights, n6[k], s6), fma(weights, n7[k], s7)
        store(tile, r0 * width + j, s0)
        store(tile, r1 * width + j, s1)
        store(tile, r2 * width + j, s2)
        store(tile, r3 * width + j, s3)
        store(tile, r4 * width + j, s4)
        store(tile, r5 * width + j, s5)
        store(tile, r6 * width + j, s6)
        store(tile, r7 * width + j, s7)


@hot
def write_noise(noise: Noise, parents: Array, normals: Array, members: Array, tile: Array) -> None:
    """Write the noise of the rows of `parents`. The last row of `tile` and `normals` is spare.

    `members` is int64 scratch, eight longer than `parents`.
    """
    for component in range(len(noise.factors)):
        count = 0
        for i in range(parents.size):
            members[count] = i
            count += noise.component[parents[i]] == component
        for i in range(_GROUP):
            members[count + i] = len(tile) - 1
        for start in range(0, count, _GROUP):
            group = members[start : start + _GROUP]
            _write_group(noise.factors[component], noise.depth, normals, group, tile)


def make_noise(factors: Array, component: Array) -> Noise:
    """The `Noise` of (components, rank, width) factors; triangular ones take half the time."""
    if factors.shape[1] % 2:
        factors = np.concatenate([factors, np.zeros_like(factors[:, :1])], axis=1)
    used = factors.any(axis=0) * np.arange(1, factors.shape[1] + 1)[:, None]
    depth = used.max(axis=0, initial=0).reshape(-1, 8).max(axis=1).repeat(8)
    return Noise(factors, depth, component.astype(np.int64, copy=False))
