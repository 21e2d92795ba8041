"""The two-stage RBF classifier: k-means, then weighted least squares."""

from dataclasses import dataclass

import numpy as np

from fastmcs._utils.parameters import check_number
from fastmcs._utils.progress import Advance
from fastmcs.classifiers.rbf.base import RBFClassifier, check_node_count, favour_rare
from fastmcs.classifiers.rbf.scaling import round_nodes
from fastmcs.classifiers.rbf.selection import Model, Selection, Task
from fastmcs_kernels.mixture.kmeans import kmeans

_BATCH_CELLS = 2**16


@dataclass(repr=False, eq=False, kw_only=True)
class KMeansWLSEClassifier(RBFClassifier):
    """An RBF network with k-means centres and weighted least-squares weights (k-means+WLSE).

    It needs no resampling: both stages weigh the rare class up. Several classes are fitted one
    against the rest.

    Parameters
    ----------
    n_nodes : int, default=30
        Nodes per class, up to 1,000. There are fewer where the distinct rows are fewer.
    width : float, default=1.0
        The nodes' common width, as a multiple of each column's deviation times
        ``sqrt(n_features / 2)``. At 1 it is that of SVC's default kernel on standardised columns.
    rare_weight : float, default=None
        The weight of a row of the rare class beside one of the other. None is the imbalance ratio.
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
        As in `PSOOFSClassifier`, and so is `loo_errors_`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from fastmcs import KMeansWLSEClassifier
    >>> X, y = make_circles((400, 40), noise=0.08, factor=0.3, random_state=0)
    >>> model = KMeansWLSEClassifier(n_nodes=10, random_state=0).fit(X, y)
    >>> model.predict([[0, 0], [1, 0]])
    array([1, 0])
    >>> model.centers_.shape
    (10, 2)
    """

    n_nodes: int = 30
    width: float = 1.0
    rare_weight: float | None = None
    regularization: float = 1e-3

    def _most_nodes(self) -> int:
        return check_node_count("n_nodes", self.n_nodes)

    def _fit_model(self, task: Task, advance: Advance) -> Model:
        width = check_number("width", self.width, positive=True)
        penalty = check_number("regularization", self.regularization)
        task, scaling = favour_rare(task, self.rare_weight), task.scaling
        rows, step = np.empty_like(task.rows), 1 + _BATCH_CELLS // task.rows.shape[1]
        for batch in (slice(start, start + step) for start in range(0, len(rows), step)):
            # Clipped, or each far outlier would take a centre for itself.
            np.clip(scaling.apply(task.rows[batch]), scaling.low, scaling.high, out=rows[batch])
        n_clusters = min(self._most_nodes(), len(rows))
        centres, clusters = kmeans(rows, n_clusters, task.key, weights=task.weights)
        selection = Selection(task, self._most_nodes(), penalty, ridge=True, intercept=True)
        return selection.fit_all(round_nodes(centres[np.unique(clusters)], width), advance)
