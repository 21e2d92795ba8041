"""Results with chosen scores."""

import numpy as np

from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.results import Comparison
from fastmcs.evaluation.scoring import METRICS


def made(*folds, sampler="SMOTE", classifier="tree"):
    """Every measure gets these folds' scores, for the three baselines and one sampler."""
    scores = dict.fromkeys(METRICS, np.array([folds], float))
    return Comparison((classifier,), (*BASELINES, sampler), scores, "g_mean", {0: 9, 1: 3}, 0.25, 0)
