"""Parents' weights that keep a class's make-up."""

import numpy as np

from fastmcs._engine.growing import GrowingClass
from fastmcs._tables.roles import Role
from fastmcs_kernels.draw.raking import RUN, rake_once
from fastmcs_kernels.draw.rules import LEAST, LEVELS, MASSES, MOST
from fastmcs_kernels.runtime.jit import Array

_MOST_FROM_MEDIAN = 2.0
#: Bounded weights cannot move a smaller share by much.
_COMMON = 0.01
_ROUNDS, _TOLERANCE = 30, 0.002


def _groups(growing: GrowingClass) -> Array:
    """(groups, m): the rows with each flag, point mass, sentinel, missing cell or category."""
    values, roles = growing.values, growing.columns.numeric_roles
    columns = (values.altered & (roles <= Role.FLAG.value)).nonzero()[0]
    cells, rules = values.cells.T[columns], values.rules[:, columns]
    slots, at = np.isfinite(rules[MASSES:LEVELS]).nonzero()
    groups = [
        cells[at] == rules[MASSES + slots, at, None],
        cells != cells,
        cells < rules[LEAST, :, None],
        cells > rules[MOST, :, None],
    ]
    for codes in growing.codes.T:
        common = (np.bincount(codes) >= _COMMON * growing.size).nonzero()[0]
        groups.append(codes == common[:, None])
    return np.concatenate([part[part.any(axis=1)] for part in groups])


def keep_makeup(growing: GrowingClass, weights: Array) -> Array:
    """`weights`, bounded and then raked to the class's shares of all that new rows inherit.

    Rows that agree in all of that keep the ratios of their weights.
    """
    median = np.median(weights)
    weights = weights.clip(median / _MOST_FROM_MEDIAN, median * _MOST_FROM_MEDIAN)
    if growing.columns.by_value and (growing.codes.size or growing.values.altered.any()):
        groups = _groups(growing)
        shares = np.count_nonzero(groups, axis=1) / growing.size
        common = abs(shares - 0.5) <= 0.5 - _COMMON
        groups, shares, sums = groups[common].view(np.uint8), shares[common], np.empty(RUN)
        weights /= weights.sum()
        for _ in range(_ROUNDS):
            if rake_once(groups, shares, sums, weights) < _TOLERANCE:
                break
    return weights
