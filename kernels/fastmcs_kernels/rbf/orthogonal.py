"""Gram-Schmidt against an orthonormal basis, a block of rows at a time.

`basis` is (capacity, padded rows) and `columns` is (columns, padded rows), both float32 or both
float64. The capacity is a multiple of four, since projections are taken four at a time.
"""

from fastmcs_kernels.rbf.nodes import STRIP, lanes_of, load_four
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.simd import (
    LANES64,
    fma,
    load,
    load_doubles,
    splat,
    store,
    store_doubles,
    total,
)

#: Rows in a block. Sums run over blocks in order, whichever thread took each.
BLOCK = 8 * STRIP


@inline
def block_rows(block: int, n_padded: int) -> tuple[int, int]:
    """Where a block starts and stops."""
    start = block * BLOCK
    return start, min(start + BLOCK, n_padded)


@hot
def project(basis: Array, size: int, columns: Array, block: int, out: Array) -> None:
    """Write the block's share of each column's product with each basis vector to `out`."""
    stride = basis.shape[1]
    start, stop = block_rows(block, stride)
    for first in range(0, size, 4):
        for column in range(len(columns)):
            a = b = c = d = splat(basis.dtype.type(0))
            for row in range(start, stop, lanes_of(basis)):
                value, at = load(columns, column * stride + row), first * stride + row
                a = fma(value, load(basis, at), a)
                b = fma(value, load(basis, at + stride), b)
                c = fma(value, load(basis, at + 2 * stride), c)
                d = fma(value, load(basis, at + 3 * stride), d)
            out[first, column], out[first + 1, column] = total(a), total(b)
            out[first + 2, column], out[first + 3, column] = total(c), total(d)


@hot
def subtract(basis: Array, size: int, projections: Array, block: int, columns: Array) -> None:
    """Take `projections` (capacity, columns) times the basis from the block of `columns`."""
    stride, lanes = basis.shape[1], lanes_of(basis)
    start, stop = block_rows(block, stride)
    for row in range(start, stop, 4 * lanes):
        for column in range(len(columns)):
            at = column * stride + row
            a, b, c, d = load_four(columns, at)
            for vector in range(size):
                share = -splat(projections[vector, column])
                w, x, y, z = load_four(basis, vector * stride + row)
                a, b, c, d = fma(share, w, a), fma(share, x, b), fma(share, y, c), fma(share, z, d)
            store(columns, at, a)
            store(columns, at + lanes, b)
            store(columns, at + 2 * lanes, c)
            store(columns, at + 3 * lanes, d)


@hot
def add_blocks(shares: Array, size: int, out: Array) -> None:
    """Sum the first `size` rows of `shares` (blocks, capacity, columns) over blocks, in float64.

    In this layout they fill few cache lines, each of which must come from another core.
    """
    count, stride = size * shares.shape[2], shares.shape[1] * shares.shape[2]
    for entry in range(0, count, LANES64):
        sums = splat(0.0)
        for block in range(len(shares)):
            sums += load_doubles(shares, block * stride + entry, count - entry)
        store_doubles(out, entry, sums, count - entry)


@kernel
def orthogonalise(basis: Array, size: int, column: Out, shares: Out, projections: Out) -> None:
    """Make the float64 `column` (1, padded rows) orthogonal to the first `size` of `basis`.

    One round leaves a nearly dependent column far from orthogonal, so there are two.
    `projections` (2, capacity, 1) gets what each took; `shares` is (blocks, capacity, 1).
    """
    for sweep in range(3):
        for block in prange(len(shares)):
            if sweep > 0:
                subtract(basis, size, projections[sweep - 1], signed(block), column)
            if sweep < 2:
                project(basis, size, column, signed(block), shares[block])
        if sweep < 2:
            add_blocks(shares, size, projections[sweep])
