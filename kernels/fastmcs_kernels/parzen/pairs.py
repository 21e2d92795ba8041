"""A fine histogram of the distances between all rows, so that a bandwidth costs only its bins.

A squared distance's bin is the leading bits of its float32 form. Bins are thus of nearly equal
width in logarithms, and a bin's middle is within 0.2% of all that it holds.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from fastmcs_kernels.parzen.sums import PANEL, TILE_CENTRES, TILE_QUERIES, fill_tile
from fastmcs_kernels.runtime.elementary import exp
from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    helper,
    inline,
    kernel,
    prange,
    serial_kernel,
    signed,
)
from fastmcs_kernels.runtime.simd import (
    LANES32,
    LANES64,
    fma,
    load,
    load_doubles,
    maximum,
    minimum,
    splat,
    store,
    total,
)
from fastmcs_kernels.runtime.tracing import traced

_DROPPED_BITS = 15
_FIRST_BIN = int(np.float32(2.0**-14).view(np.int32)) >> _DROPPED_BITS
_END_BIN = int(np.float32(2.0**18).view(np.int32)) >> _DROPPED_BITS
#: The squared distance that each bin stands for. Smaller and larger ones go to the outer bins.
BIN_MIDDLES = (
    ((2 * np.arange(_FIRST_BIN, _END_BIN, dtype=np.int32) + 1) << (_DROPPED_BITS - 1))
    .view(np.float32)
    .astype(np.float64)
)
_LOWEST, _HIGHEST = BIN_MIDDLES[[0, -1]].tolist()


@traced
def _bin(distance: Any) -> Any:
    """The bin's number, in the bits of a float32."""
    clamped = minimum(maximum(distance, _LOWEST), _HIGHEST)
    number = (clamped.convert("bitcast", ir.IntType(32)) >> _DROPPED_BITS) - _FIRST_BIN
    return number.convert("bitcast", distance.element)


@inline
def _count_row(tile: Out, bins: Array, row: int, start: int, stop: int, counts: Out) -> None:
    at = row * TILE_CENTRES
    for column in range(0, stop, LANES32):
        store(tile, at + column, _bin(load(tile, at + column)))
    for number in bins[row][start:stop]:
        counts[number] += 1


@helper
def _count_share(rows: Array, panels: Array, start: int, stop: int, step: int, counts: Out) -> None:
    tile = np.empty((TILE_QUERIES, TILE_CENTRES), np.float32)
    bins = tile.view(np.uint32)
    for first in range(start, stop, step):
        queries = rows[first : min(first + TILE_QUERIES, stop)]
        for first_centre in range(first // PANEL * PANEL, len(rows), TILE_CENTRES):
            width = min(fill_tile(queries, panels, first_centre, tile), len(rows) - first_centre)
            for row in range(len(queries)):
                _count_row(tile, bins, row, max(first + row + 1 - first_centre, 0), width, counts)


@kernel
def count_pairs(rows: Array, panels: Array, start: int, stop: int, counts: Out) -> None:
    """Count the pairs i < j with `start <= i < stop` into the bins of their squared distances.

    `rows` (m, r) is float32 and `panels` its packed form. `counts` (shares, bins) is int64. Its
    sum over the shares, which run in parallel, does not depend on their number.
    """
    for share in prange(len(counts)):
        first = start + signed(share) * TILE_QUERIES
        _count_share(rows, panels, first, stop, len(counts) * TILE_QUERIES, counts[share])


@serial_kernel
def log_binned_sums(distances: Array, counts: Array, rates: Array, out: Out) -> None:
    """`out[0, k]` is log sum(counts * exp(-rates[k] * distances)), `out[1, k]` at twice the rate.

    All are float64, and the least distance comes first.
    """
    for index in range(len(rates)):
        single = double = splat(0.0)
        for at in range(0, len(distances), LANES64):
            left = len(distances) - at
            gaps = minimum(distances[0] - load_doubles(distances, at, left), 0.0)
            # The floor keeps squares clear of denormal numbers, which are slow.
            terms = exp(maximum(gaps * rates[index], -300.0))
            weighted = terms * load_doubles(counts, at, left)
            single, double = single + weighted, fma(weighted, terms, double)
        out[0, index] = math.log(total(single)) - rates[index] * distances[0]
        out[1, index] = math.log(total(double)) - 2 * rates[index] * distances[0]
