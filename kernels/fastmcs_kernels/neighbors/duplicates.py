"""Finding the rows that repeat earlier ones, in a hash table."""

import numpy as np

from fastmcs_kernels.neighbors.exact import Points
from fastmcs_kernels.neighbors.instructions import POSITION, get, put
from fastmcs_kernels.neighbors.probe import GOLDEN, sampled_row
from fastmcs_kernels.runtime.jit import Array, Out, inline, serial_kernel, signed
from fastmcs_kernels.runtime.simd import keep_rolled


@inline
def _bits(values: Array, offset: int) -> int:
    """A value as an integer, the same for both zeros."""
    return int(np.float64(get(values, offset) + 0.0).view(np.int64))


@inline
def _mixed(bits: int, column: int) -> int:
    product = ((bits ^ (bits >> 32)) + column * GOLDEN) * GOLDEN
    return product ^ (product >> 29)


@serial_kernel
def thin(points: Points, count: int, keep: int, kept: Out) -> int:
    """List in `kept` those of `count` evenly spread rows that are among their `keep` first copies.

    Returns how many were kept.
    """
    values, codes = points
    n, d, c, size, n_kept = len(values), values.shape[1], codes.shape[1], 2, 0
    while size < 2 * count:
        size *= 2
    table = np.empty(size, np.int64)  # The copies seen, above 32 bits of one copy's position.
    for slot in range(size):
        put(table, slot, 0)
    for index in range(count):
        row, code = index if count == n else sampled_row(index, count, n), 0
        for column in range(d):
            code += _mixed(_bits(values, row * d + column), column)
        for column in range(c):
            keep_rolled()
            code += _mixed(signed(get(codes, row * c + column)), ~column)
        slot = (code * GOLDEN >> 32) & (size - 1)
        while get(table, slot):
            copy, differs = get(table, slot) & POSITION, False
            for column in range(d):
                keep_rolled()
                differs |= _bits(values, row * d + column) != _bits(values, copy * d + column)
            for column in range(c):
                keep_rolled()
                differs |= get(codes, row * c + column) != get(codes, copy * c + column)
            if not differs:
                break
            slot = (slot + 1) & (size - 1)
        copies = (get(table, slot) >> 32) + 1
        put(table, slot, copies << 32 | row)
        put(kept, n_kept, row)
        n_kept += copies <= keep
    return n_kept


def distinct_rows(rows: Array) -> Array:
    """The positions of those rows of a float64 matrix that equal no earlier row."""
    found = np.empty(len(rows), np.int64)
    return found[: thin(Points(rows, np.empty((len(rows), 0), np.int32)), len(rows), 1, found)]
