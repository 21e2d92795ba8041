"""Finding a class's rules: each column's point masses, and the values that its other cells take."""

import math
from typing import Any

import numpy as np

from fastmcs_kernels.draw.rules import (
    DRAWN,
    HIGH,
    LEAST,
    LEVELS,
    LOW,
    MASSES,
    MOST,
    MOST_MASSES,
    N_LEVELS,
    N_MASSES,
    RATE,
    SCALE,
    SINGLE,
    STEP,
)
from fastmcs_kernels.runtime.jit import Array, Out, helper, hot, inline, kernel, prange, signed
from fastmcs_kernels.runtime.random import uniform
from fastmcs_kernels.runtime.simd import LANES64, store, where
from fastmcs_kernels.survey import tally as facts
from fastmcs_kernels.survey.lanes import extremes
from fastmcs_kernels.survey.tally import COUNTS, ENDS, LEAST_CELLS, SIZE, TRUNCATED, VALUES

#: How a column is made, numbered like the first roles. Any higher number is a copied column.
CONTINUOUS, INTEGER, FLAG = range(3)
#: The rows of a class's profile: each column's ends, range and cells with a value. ALTERED is 1
#: where any cell is missing, or is kept or moved by a rule.
CLASS_LOW, CLASS_HIGH, CLASS_RANGE, CLASS_PRESENT, ALTERED = range(5)

# A point mass has at least _LEAST_COUNT cells, and one of these:
# - _COMMON of the cells with a value;
# - _FREQUENT of them, if it is zero or has _SPIKE times the mean count of a value;
# - _LEAST_SHARE of the class, and _SPIKE times the count of the next value on either side.
_LEAST_COUNT, _COMMON, _FREQUENT, _LEAST_SHARE, _SPIKE = 4, 0.3, 0.1, 0.03, 3
# This many rows miss a value with _LEAST_SHARE once in 10,000 times, and spare counting the rest.
_PROBES = 384
_MOST_DECIMALS, _LEAST_TELLING, _LEAST_FOR_STEP = 6, 5, 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


@hot
def _count(cells: Array, j: int, rows: Array, slots: Array, found: Array) -> tuple[int, int]:
    """Write the distinct values of some cells and their counts to `found` (2, rows).

    Returns how many there are, and how many cells have a value. `slots` is for a hash table.
    """
    mask, size, present = 63, 0, 0
    while mask < 4 * len(rows):
        mask += mask + 1
    for slot in range(mask + 1):
        slots[slot] = -1
    for i in range(len(rows)):
        value = cells[rows[i], j] + 0.0
        if value == value:
            bits: Any = np.float64(value).view(np.uint64)
            slot = signed(((bits ^ (bits >> np.uint64(32))) * _MIXER) >> np.uint64(33)) & mask
            while slots[slot] >= 0 and found[0, slots[slot]] != value:
                slot = (slot + 1) & mask
            if slots[slot] < 0:
                slots[slot], found[0, size], found[1, size] = size, value, 0.0
                size += 1
            found[1, slots[slot]] += 1.0
            present += 1
    return size, present


@inline
def _is_mass(rule: Array, value: float) -> bool:
    found = False
    for at in range(int(rule[N_MASSES])):
        found |= rule[MASSES + at] == value
    return found


@inline
def _add_mass(rule: Array, value: float) -> None:
    if rule[N_MASSES] < MOST_MASSES and not _is_mass(rule, value):
        rule[MASSES + int(rule[N_MASSES])] = value
        rule[N_MASSES] += 1.0


@inline
def _busier_neighbor(values: Array, counts: Array, value: float) -> float:
    """The larger count of the next value below and the next above."""
    below, above, n_below, n_above = -np.inf, np.inf, 0.0, 0.0
    for at in range(len(values)):
        if below < values[at] < value:
            below, n_below = values[at], counts[at]
        if value < values[at] < above:
            above, n_above = values[at], counts[at]
    return max(n_below, n_above)


@hot
def _keep_outliers(rule: Array, cells: Array, j: int, described: Array, n_present: float) -> None:
    """Treat far values that do not repeat as kept cells too, unless the class lives there."""
    low, high, n_far = described[facts.USUAL_LOW, j], described[facts.USUAL_HIGH, j], 0
    for i in range(len(cells) if low > rule[LEAST] or high < rule[MOST] else 0):
        n_far += (cells[i, j] < low) | (cells[i, j] > high)
    if 4 * n_far <= n_present:
        rule[LOW] = low if rule[LOW] == rule[LEAST] else rule[LOW]
        rule[HIGH] = high if rule[HIGH] == rule[MOST] else rule[HIGH]
        rule[LEAST], rule[MOST] = low, high


@hot
def _add_class_masses(rule: Array, values: Array, counts: Array, n_present: int, m: int) -> None:
    """Add the point masses among the class's distinct values, commonest first."""
    least = max(min(_LEAST_COUNT, n_present), 2, min(_LEAST_SHARE * m, _FREQUENT * n_present))
    before = -np.inf, -np.inf
    while True:
        best = 1.0 - least, np.inf
        for at in range(len(values)):
            if counts[at] >= least and before < (-counts[at], values[at]) < best:
                best = -counts[at], values[at]
        count, value = -best[0], best[1]
        if count < least:
            return
        beside = _busier_neighbor(values, counts, value)
        stands_out = count >= max(_SPIKE * (beside + 1), _LEAST_SHARE * m)
        marked = value == 0 or count * len(values) >= _SPIKE * n_present
        if stands_out or count >= (_FREQUENT if marked else _COMMON) * n_present:
            _add_mass(rule, value)
        before = best


@hot
def _add_end_masses(rule: Array, tally: Array) -> None:
    """Add the values at a long column's ends that all rows repeat far more than the next ones.

    So a code such as -1 is known even where the class has it only once.
    """
    for at in range(2 * ENDS if tally[TRUNCATED] else 0):
        inner = at + 1 if at < ENDS else at - 1
        value, count = tally[VALUES + at], tally[COUNTS + at]
        stands_out = count >= 2 * _SPIKE * (tally[COUNTS + inner] + 1)
        if stands_out and at // ENDS == inner // ENDS and rule[LEAST] <= value <= rule[MOST]:
            _add_mass(rule, value)


@hot
def _narrow_bounds(rule: Array, tally: Array) -> None:
    """Where a bound is a point mass, move it in to the next value."""
    size = int(tally[SIZE])
    for at in range(ENDS - 1 if tally[TRUNCATED] else size - 1):
        low, high = VALUES + at, VALUES + size - 1 - at
        if rule[LOW] == tally[low] and _is_mass(rule, tally[low]):
            rule[LOW] = tally[low + 1]
        if rule[HIGH] == tally[high] and _is_mass(rule, tally[high]):
            rule[HIGH] = tally[high - 1]


@inline
def _is_free(rule: Array, value: float) -> bool:
    return bool(rule[LEAST] <= value <= rule[MOST]) and not _is_mass(rule, value)


@hot
def _set_levels(rule: Array, tally: Array) -> None:
    """List the levels that a drawn cell may take."""
    size = 0
    for value in tally[VALUES : VALUES + int(tally[SIZE])]:
        if _is_free(rule, value) and rule[LOW] <= value <= rule[HIGH]:
            rule[LEVELS + size] = value
            size += 1
    if size:
        rule[N_LEVELS], rule[LOW], rule[HIGH] = size, rule[LEVELS], rule[LEVELS + size - 1]


@hot
def _set_grid(rule: Array, values: Array, tally: Array, precision: float) -> None:
    """Find the fewest decimals that the free values have, and then their common divisor."""
    size = int(tally[SIZE])
    for decimals in range(_MOST_DECIMALS + 1):
        scale, step, n_telling, fits = 10.0**decimals, 0, 0, True
        for at in range(size + len(values)):
            value = tally[VALUES + at] if at < size else values[at - size]
            if value != 0 and _is_free(rule, value):
                digits = abs(value) * scale
                fits = abs(digits - np.rint(digits)) <= precision * digits and digits < 2.0**53
                if not fits:
                    break
                # A value that is too large for its dtype to hold another decimal fits any grid.
                n_telling += precision * digits < 0.05
                if step != 1:
                    step = math.gcd(step, np.int64(np.rint(digits)))
        if fits:
            if n_telling >= _LEAST_TELLING:
                rule[SCALE], rule[STEP] = scale, step if n_telling >= _LEAST_FOR_STEP else 1
            return


@helper
def _profile_block(
    cells: Array, tallies: Array, described: Array, roles: Array, limits: Array, bounds: Array,
    by_value: bool, start: int, stop: int, rules: Array, profile: Array,
) -> None:  # fmt: skip
    m, width = cells.shape
    everyone, probes = np.empty(m, np.int64), np.empty(min(m, _PROBES), np.int64)
    for i in range(m):
        everyone[i] = i
    for i in range(len(probes)):
        first, last = i * m // len(probes), (i + 1) * m // len(probes)
        probes[i] = first + int(uniform(0, i) * (last - first))
    slots, found, rule = np.empty(8 * m + 64, np.int32), np.empty((2, m)), np.empty(len(rules))
    for j in range(start, stop, LANES64):
        low, high, present, _ = extremes(cells, j, m)
        store(profile, CLASS_LOW * width + j, low)
        store(profile, CLASS_HIGH * width + j, high)
        store(profile, CLASS_RANGE * width + j, where(high > low, high - low, 0.0))
        store(profile, CLASS_PRESENT * width + j, present)
    for j in range(start, min(stop, len(roles))):
        tally, role = tallies[j], roles[j]
        for at in range(len(rule)):
            rule[at] = np.nan if at >= MASSES else 0.0
        rule[LOW], rule[HIGH] = bounds[0, j], bounds[1, j]
        rule[LEAST] = described[facts.VALID_LOW, j] if role <= FLAG else np.inf
        rule[MOST] = described[facts.VALID_HIGH, j] if role <= FLAG else -np.inf
        rule[STEP], rule[SINGLE] = 1.0, limits[1, j] == _LARGEST_SINGLE
        rule[DRAWN] = role < FLAG
        if role == FLAG:
            _add_mass(rule, rule[LEAST])
            _add_mass(rule, rule[MOST])
        elif role < FLAG and by_value:
            _keep_outliers(rule, cells, j, described, profile[CLASS_PRESENT, j])
            size, n_present = _count(cells, j, probes, slots, found)
            if len(probes) < m and (size < n_present or 2 * n_present < len(probes)):
                size, n_present = _count(cells, j, everyone, slots, found)
            if size < n_present:
                _add_class_masses(rule, found[0][:size], found[1][:size], n_present, m)
            _add_end_masses(rule, tally)
            _narrow_bounds(rule, tally)
            if described[facts.N_LEVELS, j]:
                _set_levels(rule, tally)
            if not rule[N_LEVELS] and described[facts.N_VALID, j] >= LEAST_CELLS:
                precision = 1e-12 if limits[1, j] > _LARGEST_SINGLE else 1.2e-7
                _set_grid(rule, found[0][:size], tally, 0.0 if role == INTEGER else precision)
        if role == INTEGER and not rule[N_LEVELS]:
            rule[SCALE] = 1.0
        rule[RATE] = rule[SCALE] / rule[STEP]
        keeps = rule[LEAST] > profile[CLASS_LOW, j] or rule[MOST] < profile[CLASS_HIGH, j]
        keeps |= rule[N_MASSES] > 0 or profile[CLASS_PRESENT, j] < m
        profile[ALTERED, j] = keeps or rule[SCALE] + rule[N_LEVELS] > 0
        for at in range(len(rule)):
            rules[at, j] = rule[at]


@kernel
def profile_class(
    cells: Array, tallies: Array, described: Array, roles: Array, limits: Array, bounds: Array,
    by_value: bool, n_blocks: int, rules: Out, profile: Out,
) -> None:  # fmt: skip
    """Fill the zeroed `rules` and the (5, width) `profile` of a class.

    `cells` (m, width) has NaN for sentinels. The other arrays speak of all rows: `tallies`,
    what `describe` made of them, each column's role, its dtype's `limits` and its `bounds`.
    """
    size = -(-cells.shape[1] // (8 * n_blocks)) * 8
    for block in prange(n_blocks):
        start = signed(block) * size
        stop = min(start + size, cells.shape[1])
        _profile_block(
            cells, tallies, described, roles, limits, bounds, by_value, start, stop, rules, profile
        )
