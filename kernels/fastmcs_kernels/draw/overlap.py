"""MCS-GMM's overlap rule, its draws by the inverse CDF, and its distance ratios."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmcs_kernels.runtime.elementary import tail_quantile
from fastmcs_kernels.runtime.jit import Array, Out, hot, inline, kernel, prange, serial_kernel
from fastmcs_kernels.runtime.simd import LANES64, aligned_zeros, fma, load, mask_bits, store, where

#: The rules of cells that are interpolated, toward the partner or toward the border partner.
INTERPOLATE, BORDER = 0.0, 1.0
#: The rows of a pair of Gaussians: the class's mean, its deviation (negative where the rival
#: lies above it), the rival's boundary in those units, and the tail mass beyond the nearer end
#: of the interval that is drawn from.
MEAN, DEVIATION, BOUNDARY, NEAR_TAIL = range(4)
_LEAST_TAIL = 1e-300


class Overlap(NamedTuple):
    """The cells that are drawn from a Gaussian. Empty arrays for none.

    Every interval of the rule lies on one side of the mean, so a cell's rule is one number: the
    tail mass beyond the interval's far end, negative on the rival's side. INTERPOLATE and BORDER
    are the exceptions.
    """

    #: (m, width).
    rules: Array
    #: (pairs, 4, width).
    gaussians: Array
    #: (m,) int64: each parent's pair.
    pair: Array


@hot
def _row_rules(row: Array, gaussians: Array, crowded: Array, columns: Array, rules: Array) -> None:
    for j in range(row.size):
        score = (row[j] - gaussians[MEAN, j]) / gaussians[DEVIATION, j]
        boundary = gaussians[BOUNDARY, j]
        inside, at = score <= boundary, columns[j]
        if boundary <= -2.0:  # A
            rules[at] = INTERPOLATE
        elif boundary > 2.0 or (inside and (boundary > 0.0 or crowded[j])):  # D, C1, crowded B1
            rules[at] = BORDER
        else:
            tail = max(0.5 * math.erfc(abs(score) * math.sqrt(0.5)), _LEAST_TAIL)
            rules[at] = -tail if not inside and score <= 0.0 else tail  # B2; B1, B3 and C2


@serial_kernel
def _count_inside(rows: Array, gaussians: Array, pair: Array, n_rivals: int, inside: Out) -> None:
    for i in range(len(rows)):
        first = pair[i] - pair[i] % n_rivals
        for p in range(first, first + n_rivals):
            for j in range(rows.shape[1]):
                score = (rows[i, j] - gaussians[p, MEAN, j]) / gaussians[p, DEVIATION, j]
                inside[p, j] += score <= gaussians[p, BOUNDARY, j]


@kernel
def _rules(
    rows: Array, gaussians: Array, pair: Array, crowded: Array, columns: Array, rules: Out
) -> None:
    for i in prange(len(rows)):
        _row_rules(rows[i], gaussians[pair[i]], crowded[pair[i]], columns, rules[i])


def overlap_rules(
    rows: Array, gaussians: Array, pair: Array, n_rivals: int, columns: Array, width: int
) -> Array:
    """Each cell's rule, in these `columns` of `width`; the others are interpolated.

    A row's `pair` is its own component times `n_rivals`, plus its rival's.
    """
    inside = np.zeros((len(gaussians), rows.shape[1]), np.int64)
    _count_inside(rows, gaussians, pair, n_rivals, inside)
    sizes = np.bincount(pair // n_rivals, minlength=len(gaussians) // n_rivals).repeat(n_rivals)
    rules = aligned_zeros((len(rows), width))
    _rules(rows, gaussians, pair, 5 * inside > sizes[:, None], columns, rules)
    return rules


@inline
def is_drawn(rule: Any) -> Any:
    """Which of a vector of rules are intervals."""
    return (rule != INTERPOLATE) & (rule != BORDER)


@hot
def draw_overlap(overlap: Overlap, parents: Array, uniforms: Array, tile: Array) -> None:
    """Replace the tile's cells whose rule is an interval by a draw from it."""
    width = tile.shape[1]
    for i in range(parents.size):
        gaussians = overlap.gaussians[overlap.pair[parents[i]]]
        for j in range(0, width, LANES64):
            rule = load(overlap.rules, parents[i] * width + j)
            drawn = is_drawn(rule)
            if mask_bits(drawn):
                near, at = load(gaussians, NEAR_TAIL * width + j), i * width + j
                tail = where(drawn, fma(load(uniforms, at), abs(rule) - near, near), 0.5)
                deviation = load(gaussians, DEVIATION * width + j)
                deviation = where(rule < 0.0, -deviation, deviation)
                cell = fma(deviation, tail_quantile(tail), load(gaussians, MEAN * width + j))
                store(tile, at, where(drawn, cell, load(tile, at)))


@kernel
def distance_ratios(squared: Array, foreign: Array, out: Out) -> None:
    """Each row's mean distance to its own class over that to the rest (eq. 30), in [0.1, 10].

    `squared` and `foreign` are (m, k), nearest first. A side with no row takes the last distance.
    """
    k = squared.shape[1]
    for i in prange(len(out)):
        own, rest, n_rest = 0.0, 0.0, 0
        for slot in range(k):
            if foreign[i, slot]:
                rest += math.sqrt(squared[i, slot])
                n_rest += 1
            else:
                own += math.sqrt(squared[i, slot])
        last = math.sqrt(squared[i, k - 1])
        own = own / (k - n_rest) if n_rest < k else last
        rest = rest / n_rest if n_rest else last
        out[i] = 1.0 if own == rest else min(max(own / rest, 0.1), 10.0)
