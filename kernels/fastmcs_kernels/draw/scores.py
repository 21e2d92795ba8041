"""Normal scores: finding skewed columns, their tables of quantiles, and the map each way.

A table holds a column's values at equal steps of the score, and both maps are linear in between
and beyond. The values rise strictly, so each map undoes the other.
"""

import math

import numpy as np

from fastmcs_kernels.runtime.elementary import tail_quantile
from fastmcs_kernels.runtime.jit import Array, Out, helper, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.random import uniform
from fastmcs_kernels.runtime.simd import (
    LANES64,
    floor,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from fastmcs_kernels.survey.lanes import extremes

#: The fields of a table: its column, its first score, the step, and where its values start.
COLUMN, FIRST, STEP, QUANTILES = range(4)
N_STEPS = 64
TABLE_WIDTH = QUANTILES + N_STEPS + 1
#: The rows of `moments`. SKEWED is 1 for a skewed or heavy-tailed column.
COUNT, RANGE, SKEWNESS, KURTOSIS, SKEWED = range(5)
_MOST_SKEWNESS, _MOST_KURTOSIS = 0.75, 3.0
_BLOCK_ROWS = 256


@hot
def _vector_moments(rows: Array, j: int, out: Array) -> None:
    n_rows, width = rows.shape
    low, high, count, _ = extremes(rows, j, n_rows)
    # In units of the range, no fourth power overflows.
    unit, mean = 1.0 / where(high - low > 1e-300, high - low, 1.0), splat(0.0)
    for i in range(n_rows):
        cell = (load(rows, i * width + j) - low) * unit
        mean = where(cell == cell, mean + cell, mean)
    mean = mean / count
    second = third = fourth = splat(0.0)
    for i in range(n_rows):
        cell = (load(rows, i * width + j) - low) * unit - mean
        cell = where(cell == cell, cell, 0.0)
        square = cell * cell
        second, third, fourth = (
            second + square,
            fma(square, cell, third),
            fma(square, square, fourth),
        )
    variance = second / count
    store(out, COUNT * width + j, count)
    store(out, RANGE * width + j, where(high > low, high - low, 0.0))
    skewness, kurtosis = third / (second * sqrt(variance)), fourth / (second * variance) - 3.0
    store(out, SKEWNESS * width + j, skewness)
    store(out, KURTOSIS * width + j, kurtosis)
    # It must also be more so than a normal sample of that size would seem.
    error = sqrt(6.0 / count)
    skewed = abs(skewness) > maximum(error * 3.0, _MOST_SKEWNESS)
    heavy = kurtosis > maximum(error * 10.0, _MOST_KURTOSIS)
    store(out, SKEWED * width + j, where(skewed | heavy, splat(1.0), 0.0))


@kernel
def _moments(rows: Array, out: Out) -> None:
    for block in prange(rows.shape[1] // LANES64):
        _vector_moments(rows, signed(block) * LANES64, out)


def moments(rows: Array) -> Array:
    """(5, width): the shape of each column of padded rows, without NaN. The kurtosis is excess."""
    out = np.empty((5, rows.shape[1]))
    _moments(rows, out)
    return out


@inline
def _score(below: float) -> float:
    size = tail_quantile(min(below, 1.0 - below))
    return float(size if below > 0.5 else -size)


@helper
def _fill_table(cells: Array, table: Array) -> None:
    count = len(cells)
    while cells[count - 1] != cells[count - 1]:
        count -= 1
    # Each distinct value, with its mid-rank as a share.
    values, ranks, size, first = np.empty(count), np.empty(count), 0, 0
    for at in range(1, count + 1):
        if at == count or cells[at] != cells[first]:
            values[size], ranks[size] = cells[first], (first + at) / (2 * count)
            size, first = size + 1, at
    table[FIRST] = _score(ranks[0])
    table[STEP] = (_score(ranks[size - 1]) - table[FIRST]) / N_STEPS
    at = 0
    for step in range(N_STEPS + 1):
        rank = 0.5 * math.erfc(-(table[FIRST] + step * table[STEP]) * math.sqrt(0.5))
        while at < size - 2 and ranks[at + 1] < rank:
            at += 1
        share = min(max((rank - ranks[at]) / (ranks[at + 1] - ranks[at]), 0.0), 1.0)
        table[QUANTILES + step] = values[at] + share * (values[at + 1] - values[at])


@kernel
def fill_tables(ascending: Array, tables: Out) -> None:
    """Fill a table for each row of `ascending`, which has two values or more, and then any NaN."""
    for j in prange(len(tables)):
        _fill_table(ascending[j], tables[j])


@hot
def _to_scores(tables: Array, rows: Array) -> None:
    for table in tables:
        j, values = int(table[COLUMN]), table[QUANTILES:]
        for i in range(len(rows)):
            cell, at, half = rows[i, j], 0, N_STEPS // 2
            while half:
                at += half * (values[at + half] <= cell)
                half //= 2
            steps = at + (cell - values[at]) / max(values[at + 1] - values[at], 1e-300)
            # A row that the table was not made from lies at most just past its end.
            steps = min(max(steps, -2.0), N_STEPS + 2.0)
            rows[i, j] = table[FIRST] + steps * table[STEP] if cell == cell else cell


@kernel
def to_scores(tables: Array, rows: Out) -> None:
    """Replace the cells of the tables' columns by their scores. NaN stays."""
    for block in prange(-(-len(rows) // _BLOCK_ROWS)):
        start = signed(block) * _BLOCK_ROWS
        _to_scores(tables, rows[start : start + _BLOCK_ROWS])


@hot
def from_scores(tables: Array, n_rows: int, tile: Array) -> None:
    """Replace the scores in the tables' columns by their values. NaN stays."""
    for table in tables:
        j, first, rate = np.uint32(table[COLUMN]), table[FIRST], 1.0 / table[STEP]
        lows, highs = table[QUANTILES:], table[QUANTILES + 1 :]
        for i in range(n_rows):
            steps = (tile[i, j] - first) * rate
            whole = floor(minimum(maximum(steps, 0.0), N_STEPS - 1.0))
            at = np.uint32(np.int32(whole))  # Unsigned, it needs no test for a negative.
            tile[i, j] = lows[at] + (steps - whole) * (highs[at] - lows[at])


@helper
def _impute_column(rows: Array, j: int, key: int) -> None:
    present, count = np.empty(len(rows)), 0
    for i in range(len(rows)):
        present[count] = cell = rows[i, j]
        count += cell == cell
    for i in range(len(rows) if count else 0):
        drawn = present[int(uniform(key, i * rows.shape[1] + j) * count)]
        rows[i, j] = rows[i, j] if rows[i, j] == rows[i, j] else drawn


@kernel
def impute(rows: Out, columns: Array, key: int) -> None:
    """Replace each NaN in some columns by a random one of the column's values, if it has any."""
    for at in prange(len(columns)):
        _impute_column(rows, columns[at], key)
