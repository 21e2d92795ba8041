"""Finding the exact linear identities that a class's rows obey, such as total = a + b."""

from typing import NamedTuple

import numpy as np

from fastmcs._engine.growing import GrowingClass
from fastmcs._tables.roles import Role
from fastmcs_kernels.draw import identities as kernel
from fastmcs_kernels.draw.identities import Identities
from fastmcs_kernels.runtime.jit import Array, read_only

#: The search takes the cube of the columns.
MOST_COLUMNS = 256
NO_IDENTITIES: Identities = read_only(Identities(np.empty((0, 0), np.int64), np.empty((0, 0))))
#: Any d + 1 rows obey some identity in d columns. It takes this many more to be evidence.
_SPARE_ROWS = 8
_ATTEMPTS = 4
_SINGLE_PRECISION, _DOUBLE_PRECISION = 3e-7, 1e-12


class _Identity(NamedTuple):
    """`rows[:, columns] @ weights` is `total`. The last column has the weight 1."""

    columns: Array
    weights: Array
    total: float


def sample_size(n_numeric: int, smallest_class: int) -> int:
    """How many other rows to keep, for a class that is too small to show identities alone."""
    needed = n_numeric <= MOST_COLUMNS and smallest_class < 2 * (n_numeric + _SPARE_ROWS)
    return 4 * (n_numeric + _SPARE_ROWS) * needed


def _complete(rows: Array, columns: Array, incomplete: Array) -> tuple[Array, Array]:
    """As many of `columns` as leave enough rows with no missing cell, and those rows."""
    missing = np.isnan(rows.T[incomplete])
    complete, dropped = np.ones(len(rows), bool), []
    for at in missing.sum(axis=1).argsort(kind="stable").tolist():
        if np.count_nonzero(left := complete & ~missing[at]) > len(columns) + _SPARE_ROWS:
            complete = left
        else:
            dropped.append(incomplete[at])
    return rows[complete], columns[np.isin(columns, dropped, invert=True)] if dropped else columns


def _check(rows: Array, columns: Array, weights: Array, precision: Array) -> _Identity | int:
    """The identity, with round weights if those fit all rows, or else the row that fits worst."""
    cells, precision = rows[:, columns], precision[columns]
    for digits in (3, 6, 17):
        rounded = np.array([float(f"{weight:.{digits}g}") for weight in weights])
        terms = cells * rounded
        sums, allowed = terms.sum(axis=1), (abs(terms) * precision).sum(axis=1)
        # The smallest row's sum carries the least rounding.
        exact = int(allowed.argmin())
        total = float(f"{sums[exact]:.{digits}g}") if abs(sums[exact]) > allowed[exact] else 0.0
        excess = abs(sums - total) - allowed - abs(total) * precision.max()
        if excess.max() <= 0:
            return _Identity(columns, rounded, total)
    return int(abs(sums - np.median(sums)).argmax())


def _search(rows: Array, columns: Array, n_fixed: int, precision: Array) -> list[_Identity]:
    """Find identities on a few rows, check them on all, and add the rows that break them."""
    picked = np.arange(0, len(rows), max(len(rows) // (2 * (len(columns) + _SPARE_ROWS)), 1))
    if len(picked) < len(rows):
        # A column that is nearly all zeros shows nothing until its other rows are among them.
        sample = rows[picked].T[columns[n_fixed:]]
        for at in (sample == sample[:, :1]).all(axis=1).nonzero()[0].tolist():
            differs = rows[:, columns[n_fixed + at]] != sample[at, 0]
            picked = np.concatenate([picked, differs.nonzero()[0][:_SPARE_ROWS]])
    for _ in range(_ATTEMPTS):
        sums = kernel.constant_sums(rows, picked, columns, precision)
        # An identity among the first columns, which are only copied, holds by itself.
        sums = sums[n_fixed + sums.diagonal()[n_fixed:].nonzero()[0]]
        checked = [_check(rows, columns[w != 0], w[w != 0], precision) for w in sums]
        if not (broken := [row for row in checked if isinstance(row, int)]):
            break
        picked = np.concatenate([picked, broken])
    return [found for found in checked if isinstance(found, _Identity)]


def _has_evidence(rows: Array, columns: Array) -> bool:
    """Whether enough rows differ in these columns."""
    least, seen = len(columns) + _SPARE_ROWS, set[bytes]()
    for start in range(0, len(rows), 2 * least):
        seen.update(row.tobytes() for row in rows[start : start + 2 * least, columns])
        if len(seen) > least:
            return True
    return False


def _pack(found: list[_Identity], drawn: Array, spread: Array, precision: Array) -> Identities:
    """The kernel's form. `drawn`, `spread` and `precision` are by numeric column."""
    uses = np.bincount(np.concatenate([f.columns for f in found]), minlength=len(drawn))
    groups, owners = np.arange(len(found)), np.full(len(drawn), -1)
    for number, identity in enumerate(found):
        own = identity.columns[drawn[identity.columns]]
        for other in owners[own][owners[own] >= 0]:
            groups[groups == groups[other]] = groups[number]
        owners[own] = number
    most = max(len(identity.columns) for identity in found)
    terms = np.zeros((len(found), kernel.COLUMNS + most), np.int64)
    weights = np.zeros((len(found), kernel.WEIGHTS + most))
    for row, number in enumerate(groups.argsort(kind="stable")):
        columns, factors, total = found[number]
        # Computing a column that another identity has would break that one. Of the others, the
        # widest can best take up what its partners leave.
        solvable = drawn[columns] & (uses[columns] == 1)
        order = np.lexsort([-abs(factors) * spread[columns], ~solvable])
        head = len(columns), solvable.sum(), groups[number]
        terms[row, : kernel.COLUMNS + len(order)] = *head, *columns[order]
        tolerance = 2 * precision[columns].max()
        weights[row, : kernel.WEIGHTS + len(order)] = total, tolerance, *factors[order]
    return Identities(terms, weights)


def _candidates(growing: GrowingClass, drawn: Array, fixed: Array) -> Array:
    """The `fixed` columns if there is room for them, then the `drawn` ones."""
    columns, first = drawn.nonzero()[0], fixed.nonzero()[0]
    # A total varies more than its parts, so it comes after them, and is the one computed.
    columns = columns[growing.values.ranges[columns].argsort(kind="stable")]
    return (
        np.concatenate([first, columns]) if len(first) + len(columns) <= MOST_COLUMNS else columns
    )


def find_identities(growing: GrowingClass) -> Identities:
    """Those among the class's drawn columns, and its flags where there is room for them."""
    values, roles = growing.values, growing.columns.numeric_roles
    drawn = (roles <= Role.INTEGER.value) & values.varies
    if not 0 < np.count_nonzero(drawn) <= MOST_COLUMNS:
        return NO_IDENTITIES
    columns = _candidates(growing, drawn, (roles == Role.FLAG.value) & values.varies)
    rows, incomplete = values.valid, columns[values.n_valid[columns] < growing.size]
    if growing.size < (2 if len(incomplete) else 1) * (len(columns) + _SPARE_ROWS + 1):
        # In other rows, a column that is constant in the class takes part too.
        varies = (roles <= Role.FLAG.value) & (growing.columns.ranges > 0)
        columns = _candidates(growing, drawn, varies & ~drawn)
        rows = np.concatenate([rows, values.without_far_values(growing.others())])
        incomplete = columns[np.isnan(rows[:, columns]).any(axis=0)]
    if len(incomplete):
        rows, columns = _complete(rows, columns, incomplete)
    if len(columns) < 2 or len(rows) <= len(columns) + _SPARE_ROWS:
        return NO_IDENTITIES
    single = growing.columns.schema.limits[1] == np.finfo(np.float32).max
    precision = np.where(single, _SINGLE_PRECISION, _DOUBLE_PRECISION)
    found = _search(rows, columns, int(np.count_nonzero(~drawn[columns])), precision)
    if not (found and _has_evidence(rows, columns)):
        return NO_IDENTITIES
    return _pack(found, drawn, values.ranges, precision)
