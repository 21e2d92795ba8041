"""Filling the cache of compiled kernels."""

from pathlib import Path

import numpy as np

import fastmcs
from fastmcs._engine.search import Neighbors
from fastmcs_kernels.runtime.cache import folders
from fastmcs_kernels.runtime.jit import compile_serial_twins
from fastmcs_kernels.survey.binning import snap
from fastmcs_kernels.survey.tally import TALLY_WIDTH, add_tallies


def warm_up() -> Path:
    """Compile every kernel, and return the folder that holds them."""
    X = np.random.default_rng(0).normal(size=(6_000, 12))
    y = X[:, 0] > 0.7
    for sampler in (fastmcs.MCSGMM(), fastmcs.PDFOS(), fastmcs.PDFOS(bandwidth="loo-likelihood")):
        sampler.fit_resample(X, y)
        sampler.provenance()
    fastmcs.MCSGMM().fit(np.tile(X, (2, 1)).round(), np.tile(y, 2))
    columns = np.arange(len(X)), np.exp(X[:, 1]), X[:, 2].clip(0)
    str(fastmcs.MCSGMM().fit(np.column_stack(columns), y).report_)
    add_tallies(np.zeros((1, TALLY_WIDTH)), np.zeros((1, TALLY_WIDTH)))
    for algorithm in ("brute", "ball_tree"):
        fastmcs.kneighbors(X, X, 3, algorithm=algorithm)
    for n_queries in (1, 9):
        fastmcs.kneighbors(X[:9], X[:n_queries], 1)
    fastmcs.kneighbors(np.tile(X, (2, 1)), X[:1], 2 * len(X))
    fastmcs.MCSGMM(variant="paper").fit(X[:200], y[:200])
    Neighbors.unfilled(1, 1).merge(Neighbors.unfilled(1, 1))
    X, y = X[:200], y[:200]
    for rows in (X, X.astype(np.float32)):
        fastmcs.ParzenDensity().fit(rows).score_samples(rows)
        fastmcs.GaussianMixture(2).fit(rows).predict_proba(rows)
    for name in ("PSOOFSClassifier", "LOOAUCClassifier", "KMeansWLSEClassifier"):
        getattr(fastmcs, name)().fit(X, y).predict_proba(X)
    snap(np.zeros(1), np.zeros(1))
    compile_serial_twins()
    for folder in folders():
        if any(folder.glob("*.nbc")):
            return folder
    raise OSError(
        f"Cannot write to {' or '.join(str(folder.parent) for folder in folders())}. "
        "Set NUMBA_CACHE_DIR to a folder that can be written."
    )
