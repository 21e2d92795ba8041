"""Forward selection of nodes among the training rows, by leave-one-out AUC."""

from dataclasses import dataclass

import numpy as np

from fastmcs._utils.parameters import check_integer, check_number
from fastmcs._utils.progress import Advance
from fastmcs.classifiers.rbf.base import RBFClassifier, check_node_count, favour_rare
from fastmcs.classifiers.rbf.scaling import round_nodes
from fastmcs.classifiers.rbf.selection import Model, Selection, Task
from fastmcs_kernels.rbf.forward_selection import score_candidates, workspace
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import uniforms

_BATCH = 16


@dataclass(repr=False, eq=False, kw_only=True)
class LOOAUCClassifier(RBFClassifier):
    """An RBF network whose centres are training rows, chosen for leave-one-out AUC (LOO-AUC+OFS).

    It needs no resampling: least squares weighs the rare class up, and each node is the candidate
    that most raises (1 + TPR - FPR) / 2 of the leave-one-out decisions. Growth stops after three
    nodes that do not raise it. Several classes are fitted one against the rest.

    Parameters
    ----------
    width : float, default=1.0
        The nodes' common width, as a multiple of each column's deviation times
        ``sqrt(n_features / 2)``. At 1 it is that of SVC's default kernel on standardised columns.
    rare_weight : float, default=None
        The weight of a row of the rare class beside one of the other. None is the imbalance ratio.
    n_candidates : int, default=500
        With more rows than this, the candidates are a subset, drawn in proportion to weight.
    max_nodes : int, default=60
        The most nodes per class, up to 1,000.
    regularization : float, default=1e-3
        A ridge on the nodes' weights.
    random_state : int, RandomState or Generator, default=None
        With an int, the fit has the same bits for any number of threads.
    n_jobs : int, default=None
        Threads. None takes what Numba currently allows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_, n_nodes_, centers_, widths_, weights_, node_classes_, intercept_, bounds_, slope_
        As in `PSOOFSClassifier`.
    loo_errors_ : ndarray of shape (n_nodes_,)
        One less the leave-one-out AUC, after each node. It is not a test score.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from fastmcs import LOOAUCClassifier
    >>> X, y = make_circles((400, 40), noise=0.08, factor=0.3, random_state=0)
    >>> LOOAUCClassifier(random_state=0).fit(X, y).predict([[0, 0], [1, 0]])
    array([1, 0])
    """

    width: float = 1.0
    rare_weight: float | None = None
    n_candidates: int = 500
    max_nodes: int = 60
    regularization: float = 1e-3

    def _most_nodes(self) -> int:
        return check_node_count("max_nodes", self.max_nodes)

    def _fit_model(self, task: Task, advance: Advance) -> Model:
        width = check_number("width", self.width, positive=True)
        n_candidates = check_integer("n_candidates", self.n_candidates)
        penalty = check_number("regularization", self.regularization)
        # With the two sides' totals equal, the weighted error is 1 - (1 + TPR - FPR) / 2.
        stakes = favour_rare(task, None).weights
        task = favour_rare(task, self.rare_weight)
        selection = Selection(
            task, self._most_nodes(), penalty, ridge=True, intercept=True, stakes=stakes
        )
        # The first arrivals of an exponential race are a weighted sample without replacement.
        arrivals = -np.log(uniforms(task.key, len(task.rows))) / task.weights
        picks = np.argsort(arrivals, kind="stable")[:n_candidates]
        candidates = round_nodes(task.scaling.apply(task.rows[picks]), width)
        batches = np.resize(np.arange(len(picks)), (-(-len(picks) // _BATCH), _BATCH))
        work = workspace(selection.problem, _BATCH)
        taken: list[int] = []

        def best_candidate() -> Array | None:
            costs = np.empty(batches.shape)
            with selection.threads(_BATCH):
                for batch, out in zip(batches, costs, strict=True):
                    score_candidates(selection.problem, candidates[batch], work, out)
            costs = costs.ravel()[: len(picks)]
            costs[taken] = np.inf
            taken.append(int(costs.argmin()))
            return candidates[taken[-1]] if costs.min() < np.inf else None

        return selection.grow(best_candidate, advance, patience=3)
