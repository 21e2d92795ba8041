"""The leave-one-out cost of adding each of some candidate nodes to a least-squares model.

Every column is held times the root of its rows' weights, which makes weighted products plain
ones. Scoring only ranks candidates, so it runs in float32; the winner is added in float64.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from fastmcs_kernels.rbf.nodes import STRIP, lanes_of, load_four
from fastmcs_kernels.rbf.orthogonal import BLOCK, add_blocks, block_rows, project, subtract
from fastmcs_kernels.runtime.elementary import exp
from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    hot,
    inline,
    kernel,
    prange,
    serial_kernel,
    signed,
)
from fastmcs_kernels.runtime.simd import (
    LANES32,
    LANES64,
    aligned_zeros,
    fma,
    load,
    maximum,
    splat,
    store,
    total,
    where,
)
from fastmcs_kernels.runtime.tracing import traced

#: Activating, orthogonalising and leaving out each need sums over all rows from the stage before.
STAGES = 3
# The least share of its squared length that a candidate must keep once orthogonal.
_LEAST_NOVELTY = 1e-7
# Below this a row's `slack` is rounding error: the row alone decides its own fit.
_LEAST_SLACK = 1e-6
# A node counts as 0 after this many halvings, so that its square is not subnormal, which is slow.
_REACH = 43.0
# The minimax polynomial for 2 ** -x between -1/2 and 1/2, highest power first.
_HALVING = (0.0095701014, -0.0559178603, 0.2402474484, -0.6931218147, 0.9999992614)


class RowTerms(NamedTuple):
    """A number for each row. Rows are padded to whole strips with zeros."""

    roots: Array  #: the root of its weight
    targets: Array  #: its label, ±1, times that root
    pulls: Array  #: its label over that root
    stakes: Array  #: what its cost is multiplied by
    lead: Array  #: ψ: its leave-one-out margin times its slack
    slack: Array  #: η: one less its leverage


class Problem(NamedTuple):
    """The model so far, in float32."""

    strips: Array  #: (strips, columns, STRIP): the scaled rows
    basis: Array  #: (capacity, rows): the accepted columns, orthonormal
    rows: Array  #: (6, rows): the fields of `RowTerms`
    size: int  #: basis vectors in use
    penalty: float  #: λ
    smooth: bool  #: whether a row costs its squared hinge, not 1 if misclassified and else 0


class Workspace(NamedTuple):
    """Room to score a fixed number of candidates, in float32."""

    scales: Array  #: (candidates, columns): a node is 2 ** -|row * scales + shifts|²
    shifts: Array
    columns: Array  #: (candidates, rows)
    shares: Array  #: (blocks, capacity, candidates): each block's part of a stage's sums
    sums: Array  #: (STAGES, capacity, candidates)


def workspace(problem: Problem, n_candidates: int) -> Workspace:
    """Room to score `n_candidates` nodes at a time."""
    capacity, n_padded = problem.basis.shape
    nodes = (n_candidates, problem.strips.shape[1])
    shapes = (
        nodes,
        nodes,
        (n_candidates, n_padded),
        (-(-n_padded // BLOCK), capacity, n_candidates),
        (STAGES, capacity, n_candidates),
    )
    return Workspace(*(aligned_zeros(shape, np.float32) for shape in shapes))


@inline
def _rows(problem: Problem) -> RowTerms:
    # A parallel region cannot take a tuple within a tuple.
    rows = problem.rows
    return RowTerms(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5])


@hot
def set_candidates(nodes: Array, work: Workspace) -> None:
    """Take `nodes` (candidates, 2 * columns + 1).

    Each is a centre, a stretch per column and a size: a log width is the sum of the last two.
    """
    n_columns = work.scales.shape[1]
    for node in range(len(nodes)):
        centre, stretches, size = nodes[node], nodes[node, n_columns:], nodes[node, -1]
        scales, shifts = work.scales[node], work.shifts[node]
        for column in range(n_columns):
            scale = exp(-stretches[column] - size) * np.sqrt(0.5 / np.log(2))
            scales[column], shifts[column] = scale, -scale * centre[column]


@traced
def _halved(times: Any) -> Any:
    """2 ** -`times` in float32, to 3e-6: enough to rank by, in half the operations of `exp`."""
    # This rounds to a whole number, and leaves the result's biased exponent in the low bits.
    shift = 1.5 * 2.0**23 + 127
    shifted = shift - times
    rest = times + (shifted - shift)
    series = times.like(_HALVING[0])
    for coefficient in _HALVING[1:]:
        series = fma(series, rest, coefficient)
    power = shifted.convert("bitcast", ir.IntType(32)) << 23
    return where(times < _REACH, series * power.convert("bitcast", times.element), 0.0)


@inline
def _store_node(distance: Any, roots: Array, row: int, columns: Array, offset: int) -> None:
    store(columns, offset + row, _halved(distance) * load(roots, row))


@hot
def _activate(problem: Problem, block: int, work: Workspace) -> None:
    strips, roots, columns = problem.strips, _rows(problem).roots, work.columns
    n_columns = strips.shape[1]
    start, stop = block_rows(block, len(roots))
    for row in range(start, stop, 4 * LANES32):
        first = row // STRIP * n_columns * STRIP + row % STRIP
        for node in range(len(columns)):
            a = b = c = d = splat(np.float32(0))
            for column in range(n_columns):
                scale, shift = work.scales[node, column], work.shifts[node, column]
                w, x, y, z = load_four(strips, first + column * STRIP)
                w, x = fma(w, scale, shift), fma(x, scale, shift)
                y, z = fma(y, scale, shift), fma(z, scale, shift)
                a, b, c, d = fma(w, w, a), fma(x, x, b), fma(y, y, c), fma(z, z, d)
            offset = node * len(roots)
            _store_node(a, roots, row, columns, offset)
            _store_node(b, roots, row + LANES32, columns, offset)
            _store_node(c, roots, row + 2 * LANES32, columns, offset)
            _store_node(d, roots, row + 3 * LANES32, columns, offset)


@inline
def _products(columns: Array, offset: int, targets: Array, start: int, stop: int) -> Any:
    """A column's squared length and its product with the labels, over some rows."""
    lanes = lanes_of(columns)
    a = b = c = d = splat(columns.dtype.type(0))
    for row in range(start, stop, 2 * lanes):
        first, second = load(columns, offset + row), load(columns, offset + row + lanes)
        a, b = fma(first, first, a), fma(second, second, b)
        c, d = fma(first, load(targets, row), c), fma(second, load(targets, row + lanes), d)
    return total(a + b), total(c + d)


@inline
def _left_out(value: Any, gain: Any, inverse: Any, rows: RowTerms, row: int) -> Any:
    """The lead, slack and margin of a vector of rows, once an orthogonal column is added.

    `inverse` is 1 over the column's squared length plus the penalty, and `gain` is its weight.
    """
    scaled = value * inverse
    lead = fma(value, fma(load(rows.pulls, row), gain, -scaled), load(rows.lead, row))
    slack = fma(value, -scaled, load(rows.slack, row))
    return lead, slack, where(slack > _LEAST_SLACK, lead / slack, 0.0)


@inline
def _add_cost(margin: Any, stake: Any, smooth: bool, costs: Any) -> Any:
    if smooth:
        hinge = maximum(1.0 - margin, 0.0)
        return fma(hinge * stake, hinge, costs)
    return costs + where(margin > 0.0, 0.0, stake)


@hot
def _measure(problem: Problem, block: int, work: Workspace) -> None:
    stride, shares = work.columns.shape[1], work.shares[block]
    start, stop = block_rows(block, stride)
    for node in range(len(work.columns)):
        products = _products(work.columns, node * stride, _rows(problem).targets, start, stop)
        shares[0, node], shares[1, node] = products


@hot
def _leave_out(problem: Problem, block: int, work: Workspace) -> None:
    stride, rows = work.columns.shape[1], _rows(problem)
    start, stop = block_rows(block, stride)
    for node in range(len(work.columns)):
        inverse = np.float32(1 / (work.sums[1, 0, node] + problem.penalty))
        gain, costs = work.sums[1, 1, node] * inverse, splat(np.float32(0))
        for row in range(start, stop, LANES32):
            margin = _left_out(load(work.columns, node * stride + row), gain, inverse, rows, row)[2]
            costs = _add_cost(margin, load(rows.stakes, row), problem.smooth, costs)
        work.shares[block, 0, node] = total(costs)


@hot
def run_stage(stage: int, problem: Problem, block: int, work: Workspace) -> None:
    """One block's part of a stage. Follow all blocks with `finish_stage`."""
    if stage == 0:
        _activate(problem, block, work)
        project(problem.basis, problem.size, work.columns, block, work.shares[block])
    elif stage == 1:
        subtract(problem.basis, problem.size, work.sums[0], block, work.columns)
        _measure(problem, block, work)
    else:
        _leave_out(problem, block, work)


@hot
def finish_stage(stage: int, problem: Problem, work: Workspace) -> None:
    """Add up the blocks' shares."""
    add_blocks(work.shares, problem.size if stage == 0 else 2, work.sums[stage])


@hot
def cost(problem: Problem, work: Workspace, node: int) -> float:
    """A candidate's cost after the last stage; infinite if it adds nothing to the basis."""
    left = whole = np.float64(work.sums[1, 0, node])
    for vector in range(problem.size):
        whole += work.sums[0, vector, node] * work.sums[0, vector, node]
    result: float = np.float64(work.sums[2, 0, node])
    return result if left > _LEAST_NOVELTY * whole and result < np.inf else np.inf


@kernel
def score_candidates(problem: Problem, nodes: Array, work: Out, costs: Out) -> None:
    """Write the cost of adding each of `nodes` (see `set_candidates`) to `costs`."""
    set_candidates(nodes, work)
    for stage in range(STAGES):
        for block in prange(len(work.shares)):
            run_stage(stage, problem, signed(block), work)
        finish_stage(stage, problem, work)
    for node in range(len(nodes)):
        costs[node] = cost(problem, work, node)


@serial_kernel
def measure(column: Array, rows: RowTerms) -> tuple[float, float]:
    """A float64 column's squared length, and its product with the labels."""
    length, agreement = _products(column, 0, rows.targets, 0, len(column))
    return length, agreement


@serial_kernel
def accept(
    column: Array, gain: float, inverse: float, rows: Out, margins: Out
) -> tuple[float, float]:
    """Add an orthogonal float64 column to `rows`' leads and slacks, and write their margins.

    Returns the stake of the misclassified rows, and the staked sum of squared hinges.
    """
    missed = hinges = splat(0.0)
    for row in range(0, len(column), LANES64):
        lead, slack, margin = _left_out(load(column, row), gain, inverse, rows, row)
        store(rows.lead, row, lead)
        store(rows.slack, row, slack)
        store(margins, row, margin)
        missed = _add_cost(margin, load(rows.stakes, row), False, missed)
        hinges = _add_cost(margin, load(rows.stakes, row), True, hinges)
    return total(missed), total(hinges)
