"""Raking: rescaling weights until groups of rows have the shares that they have unweighted."""

import numpy as np

from fastmcs_kernels.jit import Array, Out, hot, kernel, prange, serial_kernel
from fastmcs_kernels.rules import LEAST, MASSES, MOST, MOST_MASSES, N_MASSES

#: The groups of a numeric column's cells, after one for each point mass.
_MISSING, _BELOW, _ABOVE, _FREE = range(MOST_MASSES, MOST_MASSES + 4)
N_GROUPS = _FREE + 1


@hot
def _group_column(rows: Array, rules: Array, j: int, groups: Array) -> None:
    for i in range(len(rows)):
        cell = rows[i, j]
        group = _BELOW if cell < rules[LEAST, j] else _ABOVE if cell > rules[MOST, j] else _FREE
        groups[i] = group if cell == cell else _MISSING
    for at in range(int(rules[N_MASSES, j])):
        for i in range(len(rows)):
            groups[i] = at if rows[i, j] == rules[MASSES + at, j] else groups[i]


@kernel
def group_cells(rows: Array, rules: Array, columns: Array, groups: Out) -> None:
    """For each of `columns`, number the cells by their point mass, or why else they are kept."""
    for at in prange(len(columns)):
        _group_column(rows, rules, columns[at], groups[at])


@serial_kernel
def rake_once(groups: Array, least: float, sums: Out, weights: Out) -> float:
    """Rescale `weights`, whose mean is 1, for each row of `groups` (c, m) in turn.

    Groups of fewer than `least` rows count as one. `sums` is (2, groups) scratch. Returns the
    largest share by which a group was off.
    """
    worst = 0.0
    for column in groups:
        for group in range(sums.shape[1]):
            sums[0, group] = sums[1, group] = 0.0
        for i in range(len(weights)):
            sums[0, column[i]] += 1.0
            sums[1, column[i]] += weights[i]
        rare_count, rare_weight = 0.0, 0.0
        for group in range(sums.shape[1]):
            if sums[0, group] < least:
                rare_count, rare_weight = rare_count + sums[0, group], rare_weight + sums[1, group]
        for group in range(sums.shape[1]):
            count, weight = sums[0, group], sums[1, group]
            if count < least:
                count, weight = rare_count, rare_weight
            worst = max(worst, np.abs(count - weight))
            sums[1, group] = count / weight
        for i in range(len(weights)):
            weights[i] *= sums[1, column[i]]
    return worst / len(weights)
