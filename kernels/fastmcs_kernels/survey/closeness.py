"""Comparing two samples of each column."""

import math

import numpy as np

from fastmcs_kernels.runtime.jit import Array, Out, hot, kernel, prange
from fastmcs_kernels.runtime.simd import LANES64, fma, load_doubles, splat, total


@hot
def _mean_and_deviation(cells: Array) -> tuple[float, float]:
    # Taken about the middle cell, the two sums lose nothing to a large offset.
    middle, sums, squares = cells[len(cells) // 2], splat(0.0), splat(0.0)
    whole = len(cells) - len(cells) % LANES64
    for i in range(0, whole, LANES64):
        offsets = load_doubles(cells, i, LANES64) - middle
        sums, squares = sums + offsets, fma(offsets, offsets, squares)
    first, second = total(sums), total(squares)
    for i in range(whole, len(cells)):
        first, second = first + (cells[i] - middle), second + (cells[i] - middle) ** 2
    shift = first / len(cells)
    return middle + shift, math.sqrt(max(second / len(cells) - shift * shift, 0.0))


@hot
def _ks_distance(first: Array, second: Array) -> float:
    # Between the values of one sample its curve is flat, so the widest gap is at one of them.
    widest, at = 0.0, 0
    for i in range(len(first)):
        if i == 0 or first[i] > first[i - 1]:
            while at < len(second) and second[at] < first[i]:
                at += 1
            widest = max(widest, abs(i / len(first) - at / len(second)))
        if i + 1 == len(first) or first[i + 1] > first[i]:
            while at < len(second) and second[at] <= first[i]:
                at += 1
            widest = max(widest, abs((i + 1) / len(first) - at / len(second)))
    return widest


@hot
def _compare_column(real: Array, new: Array, figures: Array) -> None:
    n_real, n_new = len(real), len(new)
    while n_real and np.isnan(real[n_real - 1]):
        n_real -= 1
    while n_new and np.isnan(new[n_new - 1]):
        n_new -= 1
    if n_real:
        figures[0], figures[1] = _mean_and_deviation(real[:n_real])
    if n_new:
        figures[2], figures[3] = _mean_and_deviation(new[:n_new])
    if n_real and n_new:
        figures[4] = _ks_distance(real[:n_real], new[:n_new])


@kernel
def compare_columns(real: Array, new: Array, figures: Out) -> None:
    """For each row of `real` and `new`, which ascend and end in any NaN, fill five `figures`.

    They are each side's mean and deviation, and the Kolmogorov-Smirnov distance. One that has no
    cells to go by is left as it is.
    """
    for j in prange(len(figures)):
        _compare_column(real[j], new[j], figures[j])
