"""Exact linear identities among columns: finding them, and holding a new row to them."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs_kernels.draw.rules import nearest_possible
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, serial_kernel
from fastmcs_kernels.runtime.simd import LANES64, fma, load, padded, splat, store, total

#: The fields of `Identities.terms`: the number of columns, how many of the first may be computed
#: from the others, the number of the group, and where the columns start.
SIZE, SOLVABLE, GROUP, COLUMNS = range(4)
#: The fields of `Identities.weights`: the sum, its relative precision, and where the weights start.
SUM, PRECISION, WEIGHTS = range(3)


class Identities(NamedTuple):
    """Weighted sums of columns that are constant, one in each row of the arrays.

    Those that share a drawn column form a group, and follow each other.
    """

    terms: Array
    weights: Array


@inline
def _dot(work: Array, a: int, b: int, length: int) -> float:
    width, sums = work.shape[1], splat(0.0)
    for i in range(0, length, LANES64):
        sums = fma(load(work, a * width + i), load(work, b * width + i), sums)
    return float(total(sums))


@inline
def _load_column(rows: Array, picked: Array, column: int, out: Array) -> tuple[float, float]:
    """Write some rows' cells, centred, in units of the largest. Return that, and their length."""
    unit, mean, squares = 1e-300, 0.0, 0.0
    for i in range(len(picked)):
        out[i] = cell = rows[picked[i], column]
        unit = max(unit, abs(cell))
    for i in range(len(picked)):
        out[i] = cell = out[i] / unit
        mean, squares = mean + cell / len(picked), squares + cell * cell
    for i in range(len(picked)):
        out[i] -= mean
    return unit, math.sqrt(squares)


@serial_kernel
def _find_sums(
    rows: Array, picked: Array, columns: Array, precision: Array, work: Out, sizes: Out, out: Out
) -> None:
    # Modified Gram-Schmidt. After its cells, each row of `work` has its weights on the columns.
    width, length = work.shape[1], padded(len(picked))
    units, rounding, spread = sizes[0], sizes[1], sizes[2]
    for j in range(len(columns)):
        units[j], rounding[j] = _load_column(rows, picked, columns[j], work[j])
        rounding[j] *= precision[columns[j]]
        spread[j], work[j, length + j] = math.sqrt(_dot(work, j, j, length)), 1.0
        for k in range(j):
            along = -_dot(work, j, k, length)
            for i in range(0, length + k + 1, LANES64):
                moved = fma(load(work, k * width + i), along, load(work, j * width + i))
                store(work, j * width + i, moved)
        left, allowed = math.sqrt(_dot(work, j, j, length)), 0.0
        for k in range(j + 1):
            allowed += abs(work[j, length + k]) * rounding[k]
        for k in range(j + 1 if left <= allowed < spread[j] else 0):
            weight = work[j, length + k]
            out[j, k] = weight * (units[j] / units[k]) if abs(weight) * spread[k] > allowed else 0.0
        factor = 1.0 / left if left > allowed else 0.0
        for i in range(width):
            work[j, i] *= factor


def constant_sums(rows: Array, picked: Array, columns: Array, precision: Array) -> Array:
    """(c, c) weights on `columns`, by which the `picked` rows all have one sum but for rounding.

    Row j ends in a 1 at column j, if that varies and follows from those before it. Otherwise it
    is zero. `precision` is the relative rounding of each column of `rows`.
    """
    size = len(columns)
    work, out = np.zeros((size, padded(len(picked)) + padded(size))), np.zeros((size, size))
    _find_sums(rows, picked, columns, precision, work, np.empty((3, size)), out)
    return out


@inline
def _balance(terms: Array, weights: Array, row: Array, skipped: int) -> tuple[float, float]:
    """What the terms but one leave of the sum, and how much of that may be rounding."""
    left, size = weights[SUM], abs(weights[SUM])
    for at in range(terms[SIZE]):
        term = weights[WEIGHTS + at] * row[terms[COLUMNS + at]]
        left -= term if at != skipped else 0.0
        size += abs(term)
    return left, size * weights[PRECISION]


@hot
def _mend(
    terms: Array, weights: Array, rules: Array, free: Array, parent: Array, row: Array
) -> bool:
    """Make one identity hold by computing a cell, and say whether that was possible."""
    moved = False
    for at in range(COLUMNS, COLUMNS + terms[SIZE]):
        moved |= row[terms[at]] != parent[terms[at]]
    if not moved:
        return True
    left, allowed = _balance(terms, weights, parent, -1)
    if not abs(left) <= allowed:  # It has a missing cell, or a sentinel.
        return True
    for at in range(terms[SOLVABLE]):
        j, weight = terms[COLUMNS + at], weights[WEIGHTS + at]
        if free[j] == free[j]:
            left, allowed = _balance(terms, weights, row, at)
            cell = nearest_possible(rules, j, left / weight + 0.0)
            if abs(cell * weight - left) <= allowed:
                row[j] = cell
                return True
    left, allowed = _balance(terms, weights, row, -1)
    return bool(abs(left) <= allowed)


@hot
def hold_identities(
    identities: Identities, rules: Array, free: Array, parent: Array, row: Array
) -> None:
    """Mend `row`. Where one identity cannot hold, its group's columns take the `parent`'s cells.

    `free` is the parent with NaN for the cells that must be kept.
    """
    terms, start, holds = identities.terms, 0, True
    for e in range(len(terms)):
        holds = holds and _mend(terms[e], identities.weights[e], rules, free, parent, row)
        if e + 1 == len(terms) or terms[e + 1, GROUP] != terms[e, GROUP]:
            for broken in range(start, start if holds else e + 1):
                for at in range(terms[broken, SIZE]):
                    row[terms[broken, COLUMNS + at]] = parent[terms[broken, COLUMNS + at]]
            start, holds = e + 1, True
