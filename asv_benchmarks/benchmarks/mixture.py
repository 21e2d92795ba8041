"""Gaussian mixtures: EM from a given start, and k-means."""

import functools
import warnings

import numpy as np
from sklearn import cluster, mixture

from fastmcs import GaussianMixture
from fastmcs_kernels.mixture.kmeans import kmeans
from fastmcs_kernels.runtime.random import make_key

from . import workloads
from .race import Race

N_COMPONENTS, N_ITERATIONS, N_CLUSTERS = 3, 10, 100


def with_start(covariance_type, workload, dtype):
    """The rows, and parameters that fix the start and the number of iterations."""
    X, _ = workloads.load(workload, dtype)
    unit = np.eye(X.shape[1], dtype=dtype)
    precision = unit if covariance_type == "full" else unit.diagonal()
    return X, {
        "n_components": N_COMPONENTS,
        "covariance_type": covariance_type,
        "max_iter": N_ITERATIONS,
        "tol": 0,
        "weights_init": np.full(N_COMPONENTS, 1 / N_COMPONENTS),
        "means_init": X[:N_COMPONENTS],
        "precisions_init": np.array([precision] * N_COMPONENTS),
    }


def fit(estimator, X, parameters):
    with warnings.catch_warnings(action="ignore"):  # With tol=0 nothing converges.
        return estimator(**parameters).fit(X)


def em_race(covariance_type):
    return Race(
        f"GaussianMixture-{covariance_type}",
        functools.partial(fit, GaussianMixture),
        {"scikit-learn": functools.partial(fit, mixture.GaussianMixture)},
        target=(10, 3),
        load=functools.partial(with_start, covariance_type),
    )


class FullMixture(em_race("full").suite()): ...


class DiagonalMixture(em_race("diag").suite()): ...


kmeans_race = Race(
    "kmeans",
    lambda X, y: kmeans(X, N_CLUSTERS, make_key(0), max_iter=N_ITERATIONS, tol=0),
    {
        "scikit-learn": lambda X, y: cluster.KMeans(
            N_CLUSTERS, max_iter=N_ITERATIONS, tol=0, random_state=0
        ).fit(X)
    },
    target=(1, 1),
    workloads=("small", "medium", "narrow", "wide"),
)


class KMeans(kmeans_race.suite()): ...
