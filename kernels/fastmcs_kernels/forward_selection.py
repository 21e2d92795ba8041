"""The leave-one-out cost of adding each of some candidate nodes to a least-squares model.

Every column is held times the root of its rows' weights, which makes weighted products plain
ones. Scoring only ranks candidates, so it runs in float32; the winner is added in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmcs_kernels.elementary import exp
from fastmcs_kernels.jit import Array, Out, hot, inline, kernel, prange, signed
from fastmcs_kernels.orthogonal import BLOCK, add_blocks, block_rows, project, subtract
from fastmcs_kernels.rbf import STRIP, load_four
from fastmcs_kernels.simd import LANES32, fma, load, maximum, splat, store, total, where

#: Activating, orthogonalising and leaving out each need sums over all rows from the stage before.
STAGES = 3
#: The least share of its squared length that a candidate must keep once orthogonal.
LEAST_NOVELTY = 1e-7
#: Below this a row's `slack` is rounding error: the row alone decides its own fit.
LEAST_SLACK = 1e-6
# A node counts as 0 beyond this exponent, so that its square is not subnormal, which is slow.
_REACH = 30.0


class Problem(NamedTuple):
    """The model so far, in float32. Rows are padded to whole strips with zero weight and stake."""

    strips: Array  #: (strips, columns, STRIP): the scaled rows
    basis: Array  #: (capacity, rows): the accepted columns, orthonormal
    roots: Array  #: the root of each row's weight
    targets: Array  #: its label, ±1, times that root
    pulls: Array  #: its label over that root
    stakes: Array  #: what its cost is multiplied by
    lead: Array  #: ψ: its leave-one-out margin times its slack
    slack: Array  #: η: one less its leverage
    size: int  #: basis vectors in use
    penalty: float  #: λ
    smooth: bool  #: whether a row costs its squared hinge, not 1 if misclassified and else 0


class Workspace(NamedTuple):
    """Room to score a fixed number of candidates, in float32."""

    scales: Array  #: (candidates, columns): a node is exp(-|row * scales + shifts|²)
    shifts: Array
    columns: Array  #: (candidates, rows)
    shares: Array  #: (blocks, candidates, capacity): each block's part of a stage's sums
    sums: Array  #: (STAGES, candidates, capacity)


def workspace(problem: Problem, n_candidates: int) -> Workspace:
    """Room to score `n_candidates` nodes at a time."""
    capacity, n_padded = problem.basis.shape
    nodes = (n_candidates, problem.strips.shape[1])
    shapes = (
        nodes,
        nodes,
        (n_candidates, n_padded),
        (-(-n_padded // BLOCK), n_candidates, capacity),
        (STAGES, n_candidates, capacity),
    )
    return Workspace(*(aligned_zeros(shape, np.float32) for shape in shapes))


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line: a vector that straddles two loads at half the speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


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
            scale = exp(-stretches[column] - size) * np.sqrt(0.5)
            scales[column], shifts[column] = scale, -scale * centre[column]


@inline
def _store_node(distance: Any, roots: Array, row: int, columns: Array, offset: int) -> None:
    value = where(distance < _REACH, exp(-distance), 0.0)
    store(columns, offset + row, value * load(roots, row))


@hot
def _activate(problem: Problem, block: int, work: Workspace) -> None:
    strips, roots, columns = problem.strips, problem.roots, work.columns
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


@hot
def _measure(problem: Problem, block: int, work: Workspace) -> None:
    """The block's share of each column's squared length and of its product with the labels."""
    stride = len(problem.roots)
    start, stop = block_rows(block, stride)
    for node in range(len(work.columns)):
        length = agreement = splat(np.float32(0))
        for row in range(start, stop, LANES32):
            value = load(work.columns, node * stride + row)
            length = fma(value, value, length)
            agreement = fma(value, load(problem.targets, row), agreement)
        work.shares[block, node, 0], work.shares[block, node, 1] = total(length), total(agreement)


@hot
def _leave_out(problem: Problem, block: int, work: Workspace) -> None:
    """The block's share of each candidate's cost."""
    stride = len(problem.roots)
    start, stop = block_rows(block, stride)
    for node in range(len(work.columns)):
        inverse = np.float32(1 / (work.sums[1, node, 0] + problem.penalty))
        gain = work.sums[1, node, 1] * inverse
        result = splat(np.float32(0))
        for row in range(start, stop, LANES32):
            value, stake = load(work.columns, node * stride + row), load(problem.stakes, row)
            leverage = value * value * inverse
            lead = fma(value * gain, load(problem.pulls, row), load(problem.lead, row)) - leverage
            slack = load(problem.slack, row) - leverage
            margin = where(slack > LEAST_SLACK, lead / slack, 0.0)
            if problem.smooth:
                hinge = maximum(1.0 - margin, 0.0)
                result = fma(hinge * stake, hinge, result)
            else:
                result += where(margin > 0.0, 0.0, stake)
        work.shares[block, node, 0] = total(result)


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
    left = whole = np.float64(work.sums[1, node, 0])
    for vector in range(problem.size):
        whole += work.sums[0, node, vector] * work.sums[0, node, vector]
    result: float = np.float64(work.sums[2, node, 0])
    return result if left > LEAST_NOVELTY * whole and result < np.inf else np.inf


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
