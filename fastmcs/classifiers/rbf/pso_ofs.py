"""The tunable RBF classifier, built node by node by a particle swarm."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmcs._utils.parameters import check_choice, check_integer, check_number
from fastmcs._utils.progress import Advance
from fastmcs.classifiers.inputs import encode_classes
from fastmcs.classifiers.rbf.base import RBFClassifier, check_node_count
from fastmcs.classifiers.rbf.scaling import Scaling, round_nodes
from fastmcs.classifiers.rbf.selection import CALL_COST, Model, Selection, Task
from fastmcs_kernels.rbf.forward_selection import workspace
from fastmcs_kernels.rbf.nodes import STRIP
from fastmcs_kernels.rbf.swarm import SearchSpace, fly, swarm_at
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key, uniforms


def _space(
    scaling: Scaling, stretch: tuple[float, float], size: tuple[float, float], stiffness: float
) -> SearchSpace:
    """Centres in the data's box, with the given ranges of log widths."""
    varies = scaling.scales > 0
    low = np.concatenate([scaling.low, stretch[0] * varies, size[:1]])
    high = np.concatenate([scaling.high, stretch[1] * varies, size[1:]])
    return SearchSpace(low, high, stiffness)


def _paper_space(scaling: Scaling) -> SearchSpace:
    return _space(scaling, (np.log(0.04) / 2, np.log(8) / 2), (0.0, 0.0), 0.0)


def _robust_space(scaling: Scaling) -> SearchSpace:
    """Free widths fit the noise, so a node is round unless a stretch earns its cost.

    Shrinking may take its volume down by e³, so the more columns, the less each can shrink.
    """
    n_columns = max(1, int(np.count_nonzero(scaling.scales)))
    return _space(scaling, (-1.0, 1.0), (-3 / n_columns, 0.0), 5.0)


def _uniform_start(selection: Selection, space: SearchSpace, n_particles: int, key: int) -> Array:
    draws = uniforms(key, n_particles * len(space.low)).reshape(n_particles, -1)
    return np.asarray(space.low + draws * (space.high - space.low))


def _guided_start(selection: Selection, space: SearchSpace, n_particles: int, key: int) -> Array:
    """Round nodes at rows with poor margins, and two along the errors' linear trend.

    With many columns a node at any one row says little about the others, and the swarm would
    not find that trend by itself.
    """
    task, strips = selection.task, selection.problem.strips
    shortfall = task.weights * np.maximum(1 - selection.margins, 0)
    odds = np.cumsum(shortfall + 1e-3 * task.weights)
    picks, sizes = uniforms(key, 2 * n_particles).reshape(2, -1)
    centres = task.scaling.apply(task.rows[np.searchsorted(odds, picks * odds[-1])])

    errors = np.zeros(len(strips) * STRIP, np.float32)
    signed = shortfall * task.labels
    errors[: len(signed)] = signed - signed.mean() * task.weights
    trend = np.einsum("scr,sr->c", strips, errors.reshape(-1, STRIP)).astype(np.float64)
    if n_particles > 2 and trend.any():
        centres[:2] = np.outer([1, -1], trend / np.sqrt(np.square(trend).sum()))

    nodes = round_nodes(centres, 1.0)
    nodes[:, -1] = sizes * space.low[-1]
    return nodes


@dataclass(repr=False, eq=False, kw_only=True)
class PSOOFSClassifier(RBFClassifier):
    """A small RBF network in which each node has its own centre and its own width per column.

    Nodes are added one at a time by orthogonal forward selection. A particle swarm searches for
    each, judging candidates by their exact leave-one-out margins, and growth stops when those no
    longer improve. Several classes are fitted one against the rest.

    Parameters
    ----------
    variant : {"robust", "paper"}, default="robust"
        "paper" starts the swarm anywhere, has no intercept, counts leave-one-out
        misclassifications, and stops at the first node that does not lower them. "robust" starts
        at poorly classified rows, has an intercept, minimises the leave-one-out squared hinge
        (a smooth bound on that count), charges for stretching a node, and stops after three
        nodes that do not pay.
    swarm_size : int, default=10
        Particles in the search for each node.
    n_iterations : int, default=None
        Moves of the swarm for each node. None is 40, or 20 for "paper".
    max_nodes : int, default=60
        The most nodes per class, up to 1,000.
    regularization : float, default=None
        A ridge on the nodes' weights, 2 if None. For "paper" it is on the weights of the
        orthogonalised nodes, and 1e-6 if None.
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives the classes equal totals.
    random_state : int, RandomState or Generator, default=None
        With an int, the fit has the same bits for any number of threads.
    n_jobs : int, default=None
        Threads. None takes what Numba currently allows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_nodes_ : int
        The nodes of all classes together. The arrays below list them class by class, in the
        order in which they were added.
    centers_ : ndarray of shape (n_nodes_, n_features)
        Each node's centre, in the input's units.
    widths_ : ndarray of shape (n_nodes_, n_features)
        Each node's standard deviation along each column, in the input's units: its value at `x`
        is ``exp(-sum(((x - center) / width) ** 2) / 2)``. It is infinite for a constant column.
    weights_ : ndarray of shape (n_nodes_,)
        A positive weight speaks for the node's class, and a negative one against.
    node_classes_ : ndarray of shape (n_nodes_,)
        The class to whose score each node adds. Of two classes it is always `classes_[1]`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The score far from every node.
    loo_errors_ : ndarray of shape (n_nodes_,)
        The weighted leave-one-out misclassification of the node's class against the rest, once
        that node was added. It is not a test score: the nodes were chosen with these rows, and
        synthetic rows stay in when their parents are left out.
    bounds_ : ndarray of shape (2, n_features)
        Where each column is clipped first. They are infinite but beside a code such as -999, which
        moves to a quarter of the other values' range beyond them.
    slope_ : float
        What `predict_proba` multiplies the scores by, fitted on the leave-one-out scores.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only after fitting a frame whose column names are strings.

    References
    ----------
    Gao, Hong, Chen, Harris and Khalaf (2014). PDFOS: PDF estimation based over-sampling for
    imbalanced two-class problems. Neurocomputing 138, 248-259.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from fastmcs import PSOOFSClassifier
    >>> X, y = make_circles((400, 40), noise=0.08, factor=0.3, random_state=0)
    >>> model = PSOOFSClassifier(class_weight="balanced", random_state=0).fit(X, y)
    >>> model.predict([[0, 0], [1, 0]])
    array([1, 0])
    >>> model.n_nodes_ < 15
    True
    """

    variant: str = "robust"
    swarm_size: int = 10
    n_iterations: int | None = None
    max_nodes: int = 60
    regularization: float | None = None
    class_weight: Mapping[Any, float] | str | None = None

    def _most_nodes(self) -> int:
        return check_node_count("max_nodes", self.max_nodes)

    def _weigh_classes(self, labels: Array, weights: Array) -> Array:
        if self.class_weight is None:
            return weights
        classes, codes = encode_classes(labels)
        if not isinstance(self.class_weight, Mapping):
            check_choice(
                "class_weight, unless it is a dict,", self.class_weight, ("balanced", None)
            )
            totals = np.bincount(codes, weights)
            return np.asarray(weights / np.where(totals > 0, totals, 1)[codes])
        known = classes.tolist()
        unknown = [label for label in self.class_weight if label not in known]
        # A fold may lack a class; but a stray key beside a class with none is a slip.
        if unknown and any(label not in self.class_weight for label in known):
            raise ValueError(f"class_weight names {unknown}, but the classes are {known}.")
        factors = [
            check_number(f"class_weight[{label!r}]", self.class_weight.get(label, 1.0))
            for label in known
        ]
        return np.asarray(weights * np.array(factors)[codes])

    def _fit_model(self, task: Task, advance: Advance) -> Model:
        check_choice("variant", self.variant, ("robust", "paper"))
        robust = self.variant == "robust"
        n_particles = check_integer("swarm_size", self.swarm_size)
        n_iterations, penalty = (40, 2.0) if robust else (20, 1e-6)
        if self.n_iterations is not None:
            n_iterations = check_integer("n_iterations", self.n_iterations)
        if self.regularization is not None:
            penalty = check_number("regularization", self.regularization)

        selection = Selection(
            task, self._most_nodes(), penalty, ridge=robust, intercept=robust, smooth=robust
        )
        space = (_robust_space if robust else _paper_space)(task.scaling)
        start = _guided_start if robust else _uniform_start
        work = workspace(selection.problem, n_particles)

        def search() -> Array | None:
            start_key, key = (
                make_key(task.key, use, selection.n_nodes) for use in ("start", "fly")
            )
            swarm = swarm_at(start(selection, space, n_particles, start_key))
            step = max(1, CALL_COST // selection.scoring_cost(n_particles))
            with selection.threads(n_particles):
                for first in range(0, n_iterations, step):
                    last = min(first + step, n_iterations)
                    fly(selection.problem, space, key, first, last, n_iterations, swarm, work)
            leader = swarm.leader[0]
            return swarm.bests[leader] if swarm.costs[leader] < np.inf else None

        if robust:
            # A node must be worth one row on the boundary, and a thousandth of what is left.
            return selection.grow(search, advance, patience=3, price=lambda cost: 1 + cost / 1000)
        return selection.grow(search, advance, patience=1)
