"""Orthogonal forward selection: a least-squares model that grows a node at a time."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fastmcs._utils.progress import Advance
from fastmcs._utils.threads import one_blas_thread
from fastmcs.classifiers.rbf.scaling import Scaling
from fastmcs_kernels.rbf.forward_selection import Problem, RowTerms, accept, measure
from fastmcs_kernels.rbf.nodes import STRIP, add_nodes
from fastmcs_kernels.rbf.orthogonal import BLOCK, orthogonalise
from fastmcs_kernels.runtime.jit import Array, threads
from fastmcs_kernels.runtime.simd import aligned_zeros

MAX_NODES = 1_000
#: The multiply-adds in one kernel call, so that Ctrl-C is noticed within a fraction of a second.
CALL_COST = 2**30
_PARALLEL_COST = 2**21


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
        n_rows, capacity = len(task.rows), (max_nodes + 4) // 4 * 4
        # An odd number of strips keeps the basis vectors from sharing cache sets.
        n_padded = (-(-(n_rows + capacity) // STRIP) | 1) * STRIP

        self._basis = aligned_zeros((capacity, n_padded), np.float64)
        self._triangle = np.zeros((capacity, capacity))
        self._shares = np.zeros((-(-n_padded // BLOCK), capacity, 1))
        self._gains: list[float] = []
        self._nodes: list[tuple[Array, Array, float]] = []
        #: Each row's label times its score from the model fitted without it.
        self.margins = np.zeros(n_rows)
        #: The leave-one-out cost of the model so far.
        self.cost = np.inf

        roots, stakes = np.sqrt(task.weights), task.weights if stakes is None else stakes
        self._per_row = aligned_zeros((len(RowTerms._fields), n_padded), np.float64)
        self._per_row[:4, :n_rows] = roots, task.labels * roots, task.labels / roots, stakes
        self._rows, self._total_stake = RowTerms(*self._per_row), stakes.sum()
        self._rows.slack[:] = 1
        #: The model so far, as the kernels that score candidates take it.
        self.problem = Problem(
            strips=task.scaling.strips(task.rows, n_padded),
            basis=aligned_zeros(self._basis.shape, np.float32),
            rows=aligned_zeros(self._per_row.shape, np.float32),
            size=0,
            penalty=penalty,
            smooth=smooth,
        )
        self.problem.rows[:] = self._per_row
        if intercept:
            self._basis[0] = 1
            self._append(0.0)

    @property
    def n_nodes(self) -> int:
        """The nodes so far."""
        return len(self._nodes)

    def scoring_cost(self, n_candidates: int) -> int:
        """Roughly the multiply-adds of scoring this many candidates."""
        n_rows, n_columns = self.task.rows.shape
        return int(2 * n_candidates * (n_rows + BLOCK) * (n_columns + self.n_nodes + 16))

    def threads(self, n_candidates: int) -> AbstractContextManager[None]:
        """One thread where scoring this many candidates is quicker than sharing out the work."""
        few = self.scoring_cost(n_candidates) < _PARALLEL_COST or len(self._shares) == 1
        return threads(1 if few else None)

    def add(self, node: Array) -> bool:
        """Add a node, as the kernels lay it out, unless it repeats what the model has."""
        centre, widths = self.task.scaling.restore(node)
        place = np.array([self.problem.size])
        add_nodes(self.task.rows, centre[None], 1 / widths[None], np.ones(1), place, self._basis)
        missed = self._append(self.problem.penalty)
        if missed is not None:
            self._nodes.append((centre, widths, missed / self._total_stake))
        return missed is not None

    def _append(self, penalty: float) -> float | None:
        """Take in the column that follows the basis, and give the misclassified stake.

        A column that adds nothing is wiped, and gives `None`.
        """
        size, n_rows = self.problem.size, len(self.margins)
        vector = self._basis[size]
        vector *= self._rows.roots
        sweeps = np.zeros((2, len(self._basis), 1))
        orthogonalise(self._basis, size, vector[None], self._shares, sweeps)
        projections = sweeps[0, :size, 0] + sweeps[1, :size, 0]
        left, agreement = measure(vector, self._rows)
        if left <= 1e-16 * np.square(projections).sum():
            vector[:] = 0
            return None

        inverse, margins = 1 / (left + penalty), np.empty(len(vector))
        missed, hinges = accept(vector, agreement * inverse, inverse, self._rows, margins)
        self.margins, self.cost = margins[:n_rows], hinges if self.problem.smooth else missed

        if self._ridge:
            vector[n_rows + size] = np.sqrt(penalty)
        length = np.sqrt(left + self._ridge * penalty)
        vector *= 1 / length
        self.problem.basis[size] = vector
        self._triangle[:size, size], self._triangle[size, size] = projections, length
        self._gains.append(agreement * inverse * length)
        self.problem.rows[-2:] = self._per_row[-2:]  # The leads and slacks.
        self.problem = self.problem._replace(size=size + 1)
        return missed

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
            cost = self.cost
            if cost < to_beat - each * (self.n_nodes - n_kept):
                n_kept, margins, to_beat, each = self.n_nodes, self.margins, cost, price(cost)
        advance(self.max_nodes - self.n_nodes)
        return self._model(n_kept, margins)
