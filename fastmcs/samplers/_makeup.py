"""Parents' weights that keep a class's make-up."""

import numpy as np

from fastmcs.flow.growing import GrowingClass
from fastmcs.flow.roles import Role
from fastmcs_kernels.jit import Array
from fastmcs_kernels.raking import N_GROUPS, group_cells, rake_once

_MOST_FROM_MEDIAN = 2.0
#: Groups with a smaller share of the class are raked as one.
_COMMON = 0.01
_ROUNDS, _TOLERANCE = 20, 0.002


def keep_makeup(growing: GrowingClass, weights: Array) -> Array:
    """`weights`, bounded and then raked to the class's shares of all that new rows inherit.

    Those are its point masses, missing cells, flags and common categories. Rows that agree in
    them keep the ratios of their weights.
    """
    values, median = growing.values, np.median(weights)
    weights = weights.clip(median / _MOST_FROM_MEDIAN, median * _MOST_FROM_MEDIAN)
    weights /= weights.mean()
    columns = (values.altered & (growing.columns.numeric_roles <= Role.FLAG.value)).nonzero()[0]
    groups = np.empty((len(columns) + growing.codes.shape[1], growing.size), np.int32)
    if len(groups) and growing.columns.by_value:
        group_cells(values.cells, values.rules, columns, groups)
        groups[len(columns) :] = growing.codes.T
        groups = groups[groups.min(axis=1) < groups.max(axis=1)]
        sums = np.empty((2, growing.codes.max(initial=N_GROUPS) + 1))
        for _ in range(_ROUNDS):
            if rake_once(groups, _COMMON * growing.size, sums, weights) < _TOLERANCE:
                break
    return weights
