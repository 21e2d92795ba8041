"""Gaussian nodes with a width per column, evaluated on rows.

Rows are transposed into strips, (columns, STRIP), so that a vector spans rows and the work per
node is the same dense loop for 2 columns and for 2,000.
"""

from typing import Any

import numpy as np

from fastmcs_kernels.runtime.elementary import exp
from fastmcs_kernels.runtime.jit import Array, Out, helper, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import LANES64, fma, load, splat, store

#: Rows in a strip: a multiple of four vectors of either float type.
STRIP = 64
_BLOCK = 8 * STRIP
# Far enough for a node to be 0, and near enough for float32 to hold the square.
_FARTHEST = 1e12


@inline
def lanes_of(array: Array) -> int:
    """The lanes in a vector of `array`'s float type."""
    return LANES64 * 64 // np.finfo(array.dtype).bits


@inline
def load_four(array: Array, offset: int) -> tuple[Any, Any, Any, Any]:
    """Four vectors in a row: enough independent sums to hide an addition's latency."""
    lanes = lanes_of(array)
    return (
        load(array, offset),
        load(array, offset + lanes),
        load(array, offset + 2 * lanes),
        load(array, offset + 3 * lanes),
    )


@hot
def _transpose(rows: Array, start: int, strip: Array) -> None:
    for row in range(min(STRIP, len(rows) - start)):
        for column in range(rows.shape[1]):
            strip[column, row] = rows[start + row, column]


@hot
def _activate(strip: Array, centre: Array, sharpness: Array, out: Array) -> None:
    """Write the node's value at each of the strip's rows to `out` (STRIP,)."""
    for offset in range(0, STRIP, 4 * LANES64):
        a = b = c = d = splat(0.0)
        for column in range(len(centre)):
            middle, scale = centre[column], sharpness[column]
            w, x, y, z = load_four(strip, column * STRIP + offset)
            w, x = (w - middle) * scale, (x - middle) * scale
            y, z = (y - middle) * scale, (z - middle) * scale
            a, b, c, d = fma(w, w, a), fma(x, x, b), fma(y, y, c), fma(z, z, d)
        store(out, offset, exp(a * -0.5))
        store(out, offset + LANES64, exp(b * -0.5))
        store(out, offset + 2 * LANES64, exp(c * -0.5))
        store(out, offset + 3 * LANES64, exp(d * -0.5))


@helper
def _add_block(
    rows: Array,
    first: int,
    centres: Array,
    sharpness: Array,
    weights: Array,
    outputs: Array,
    out: Array,
) -> None:
    strip, values = np.zeros((rows.shape[1], STRIP)), np.empty(STRIP)
    for start in range(first, min(first + _BLOCK, len(rows)), STRIP):
        _transpose(rows, start, strip)
        for node in range(len(centres)):
            _activate(strip, centres[node], sharpness[node], values)
            weight, sums = weights[node], out[outputs[node], start : start + STRIP]
            for row in range(len(sums)):
                sums[row] = fma(weight, values[row], sums[row])


@kernel
def add_nodes(
    rows: Array, centres: Array, sharpness: Array, weights: Array, outputs: Array, out: Out
) -> None:
    """Add each node's `weight * exp(-|(row - centre) * sharpness|² / 2)` to its output.

    `rows` is (rows, columns), `centres` and `sharpness` are (nodes, columns), `weights` and
    `outputs` are (nodes,), and `out` is (outputs, at least rows). All floats are float64.
    """
    for block in prange(-(-len(rows) // _BLOCK)):
        _add_block(rows, signed(block) * _BLOCK, centres, sharpness, weights, outputs, out)


@hot
def _pack_strip(rows: Array, start: int, origin: Array, scales: Array, strip: Array) -> None:
    for row in range(min(STRIP, len(rows) - start)):
        for column in range(len(origin)):
            value = (rows[start + row, column] - origin[column]) * scales[column]
            strip[column, row] = min(max(value, -_FARTHEST), _FARTHEST)


@kernel
def pack_strips(rows: Array, origin: Array, scales: Array, out: Out) -> None:
    """Write `(rows - origin) * scales` to the float32 `out`, (strips, columns, STRIP)."""
    for strip in prange(-(-len(rows) // STRIP)):
        _pack_strip(rows, signed(strip) * STRIP, origin, scales, out[strip])
