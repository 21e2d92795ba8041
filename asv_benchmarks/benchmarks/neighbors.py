"""Exact neighbours of the minority's rows among all rows, building included."""

import numpy as np

import fastmcs
from fastmcs._engine.search import NeighborSearch

from . import workloads
from .race import Race, grid

K = 6


def load(workload, dtype):
    X, y = workloads.load(workload, dtype)
    return X, X[y == 1]


def scikit_learn(X, queries):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors(queries)


def kd_tree(X, queries):
    from scipy.spatial import cKDTree

    # Sliding-midpoint splits build twice as fast as the default, and query no slower here.
    return cKDTree(X, balanced_tree=False).query(queries, K, workers=-1)


def faiss_flat(X, queries):
    import faiss

    return faiss.knn(np.asarray(queries, np.float32), np.asarray(X, np.float32), K)


KNEIGHBORS = Race(
    "kneighbors",
    ours=lambda X, queries: fastmcs.kneighbors(X, queries, K),
    peers={"scikit-learn": scikit_learn, "cKDTree": kd_tree, "faiss flat": faiss_flat},
    target=(3, 2),
    load=load,
    skip={"cKDTree": ("fraud", "large", "wide"), "scikit-learn": ("large",)},
)


class KNeighbors(KNEIGHBORS.suite()):
    pass


class WithinClass:
    """The search that bounds SMOTE: the minority's rows among themselves."""

    params = grid(workloads.SHAPES, [0, 4])
    param_names = ("workload", "categorical columns")

    def setup(self, workload, categorical):
        self.rows = load(workload, "float64")[1]
        levels = [3, 5, 12, 50_000][:categorical]
        self.codes = np.random.default_rng(0).integers(0, levels, (len(self.rows), categorical))
        self.time_own(workload, categorical)

    def time_own(self, workload, categorical):
        NeighborSearch(self.rows, self.codes, 1.0).own(K - 1)
