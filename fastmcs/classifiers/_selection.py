"""Orthogonal forward selection: a least-squares model that grows a node at a time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fastmcs._blas import one_blas_thread
from fastmcs._progress import Advance
from fastmcs.classifiers._scaling import Scaling
from fastmcs_kernels.forward_selection import LEAST_SLACK, Problem, aligned_zeros
from fastmcs_kernels.jit import Array
from fastmcs_kernels.orthogonal import BLOCK, orthogonalise
from fastmcs_kernels.rbf import STRIP, add_nodes

MAX_NODES = 1_000
#: The multiply-adds in one kernel call, so that Ctrl-C is noticed within a fraction of a second.
CALL_COST = 2**30


class Task(NamedTuple):
    """One class against the rest."""

    rows: Array
    labels: Array  #: ±1
    weights: Array  #: above 0, with a mean of 1
    scaling: Scaling
    key: int


class Model(NamedTuple):
    """A fitted sum of nodes."""

    centres: Array
    widths: Array
    weights: Array
    intercept: float
    loo_errors: Array  #: the leave-one-out error after each node
    loo_scores: Array  #: each row's score from the model fitted without it


class Selection:
    """A weighted least-squares fit of the labels that knows every row's leave-one-out margin.

    With `ridge`, `penalty` is on the nodes' weights; otherwise on the weights of the orthogonal
    columns, as in the papers. A ridge is one more row per node, with a label of 0, in which only
    that node is not 0. Those rows sit in the padding, so the kernels need not know of them.

    A model's cost is the sum of `stakes` (by default the weights) over the rows that are
    misclassified when left out, or with `smooth` the sum of stake * max(0, 1 - margin)².
    """

    def __init__(
        self,
        task: Task,
        max_nodes: int,
        penalty: float,
        *,
        ridge: bool,
        intercept: bool,
        smooth: bool = False,
        stakes: Array | None = None,
    ) -> None:
        self.task, self.max_nodes = task, max_nodes
        self._ridge, self._first_node = ridge, int(intercept)
        self._stakes = task.weights if stakes is None else stakes
        self._roots = np.sqrt(task.weights)
        self._targets, self._pulls = task.labels * self._roots, task.labels / self._roots
        n_rows, capacity = len(task.rows), (max_nodes + 4) // 4 * 4
        # An odd number of strips keeps the basis vectors from sharing cache sets.
        n_padded = (-(-(n_rows + capacity) // STRIP) | 1) * STRIP

        self._basis = aligned_zeros((capacity, n_padded), np.float64)
        self._triangle = np.zeros((capacity, capacity))
        self._shares = np.zeros((-(-n_padded // BLOCK), 1, capacity))
        self._gains: list[float] = []
        self._nodes: list[tuple[Array, Array, float]] = []
        self._lead, self._slack = np.zeros(n_rows), np.ones(n_rows)
        #: Each row's label times its score from the model fitted without it.
        self.margins = np.zeros(n_rows)

        per_row = aligned_zeros((6, n_padded), np.float32)
        per_row[:4, :n_rows] = self._roots, self._targets, self._pulls, self._stakes
        per_row[5] = 1
        strips = task.scaling.strips(task.rows, n_padded)
        basis = aligned_zeros((capacity, n_padded), np.float32)
        #: The model so far, as the kernels that score candidates take it.
        self.problem = Problem._make((strips, basis, *per_row, 0, penalty, smooth))
        if intercept:
            self._append(np.pad(np.ones(n_rows), (0, n_padded - n_rows))[None], 0.0)

    @property
    def n_nodes(self) -> int:
        """The nodes so far."""
        return len(self._nodes)

    @property
    def candidate_cost(self) -> int:
        """Roughly the multiply-adds of scoring one candidate."""
        n_rows, n_columns = self.task.rows.shape
        return int(2 * (n_rows + BLOCK) * (n_columns + self.n_nodes + 16))

    def cost(self) -> float:
        """The leave-one-out cost of the model so far."""
        if self.problem.smooth:
            return float((self._stakes * np.square(np.maximum(1 - self.margins, 0))).sum())
        return self._missed()

    def _missed(self) -> float:
        return float((self._stakes * (self.margins <= 0)).sum())

    def add(self, node: Array) -> bool:
        """Add a node, as the kernels lay it out, unless it repeats what the model has."""
        centre, widths = self.task.scaling.restore(node)
        column = aligned_zeros((1, self._basis.shape[1]), np.float64)
        only = np.zeros(1, np.int64)
        add_nodes(self.task.rows, centre[None], 1 / widths[None], np.ones(1), only, column)
        if not self._append(column, self.problem.penalty):
            return False
        self._nodes.append((centre, widths, self._missed() / self._stakes.sum()))
        return True

    def _append(self, column: Array, penalty: float) -> bool:
        size, n_rows = self.problem.size, len(self._roots)
        vector, at_rows = column[0], column[0, :n_rows]
        at_rows *= self._roots
        whole = np.square(at_rows).sum()
        projections = np.zeros((2, 1, len(self._basis)))
        orthogonalise(self._basis, size, column, self._shares, projections)
        squares = np.square(vector)
        left = squares.sum()
        if left <= 1e-16 * whole:
            return False

        gain = (at_rows * self._targets).sum() / (left + penalty)
        leverage = squares[:n_rows] / (left + penalty)
        self._lead += gain * at_rows * self._pulls - leverage
        self._slack -= leverage
        self.margins = self._lead / np.where(self._slack > LEAST_SLACK, self._slack, np.inf)

        if self._ridge:
            vector[n_rows + size] = np.sqrt(penalty)
        length = np.sqrt(left + self._ridge * penalty)
        self.problem.basis[size] = np.divide(vector, length, out=self._basis[size])
        self._triangle[:size, size] = projections[0, 0, :size] + projections[1, 0, :size]
        self._triangle[size, size] = length
        self._gains.append(gain * length)
        self.problem.lead[:n_rows], self.problem.slack[:n_rows] = self._lead, self._slack
        self.problem = self.problem._replace(size=size + 1)
        return True

    def _model(self, n_nodes: int, margins: Array) -> Model:
        """The model as it was with `n_nodes` nodes and these margins."""
        size, nodes = self._first_node + n_nodes, self._nodes[:n_nodes]
        with one_blas_thread():
            weights = solve_triangular(self._triangle[:size, :size], np.array(self._gains[:size]))
        shape = (n_nodes, self.task.rows.shape[1])
        return Model(
            centres=np.reshape([node[0] for node in nodes], shape),
            widths=np.reshape([node[1] for node in nodes], shape),
            weights=weights[self._first_node :],
            intercept=weights[0] if self._first_node else 0.0,
            loo_errors=np.array([node[2] for node in nodes]),
            loo_scores=margins * self.task.labels,
        )

    def fit_all(self, nodes: Iterable[Array], advance: Advance) -> Model:
        """The model of all of `nodes`."""
        for node in nodes:
            advance(int(self.add(node)))
        advance(self.max_nodes - self.n_nodes)
        return self._model(self.n_nodes, self.margins)

    def grow(
        self,
        propose: Callable[[], Array | None],
        advance: Advance,
        patience: int,
        price: Callable[[float], float] = lambda cost: 0.0,
    ) -> Model:
        """Add proposed nodes until `patience` in a row have not paid, and cut back to the best.

        Nodes pay if they lower the cost by more than `price(cost)` each. The first always stays.
        """
        n_kept, margins, to_beat, each = 0, self.margins, np.inf, 0.0
        while self.n_nodes < min(self.max_nodes, n_kept + patience):
            node = propose()
            if node is None or not self.add(node):
                break
            advance(1)
            cost = self.cost()
            if cost < to_beat - each * (self.n_nodes - n_kept):
                n_kept, margins, to_beat, each = self.n_nodes, self.margins, cost, price(cost)
        advance(self.max_nodes - self.n_nodes)
        return self._model(n_kept, margins)
