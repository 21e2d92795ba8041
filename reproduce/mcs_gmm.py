"""Tables 4 to 6 of the MCS-GMM paper: as printed, with a leak, and without it."""

from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from fastmcs import ADASYN, MCSGMM, SMOTE, BorderlineSMOTE, LoRAS, SafeLevelSMOTE
from fastmcs.evaluation.scoring import METRICS
from reproduce.common import AS_PUBLISHED, SCORING, cross_validated, figures, markdown
from reproduce.datasets import load

FOLDS = 10
TREE = DecisionTreeClassifier(random_state=0)
SAMPLERS = {
    "MCS-GMM": MCSGMM(variant="paper", **AS_PUBLISHED),
    "SMOTE": SMOTE(**AS_PUBLISHED),
    "Borderline-1": BorderlineSMOTE(**AS_PUBLISHED),
    "Borderline-2": BorderlineSMOTE(kind="borderline-2", **AS_PUBLISHED),
    "Safe-Level": SafeLevelSMOTE(**AS_PUBLISHED),
    "ADASYN": ADASYN(**AS_PUBLISHED),
    "LoRAS": LoRAS(**AS_PUBLISHED),
    "Our default": MCSGMM(random_state=0),
}
METHODS = (*SAMPLERS, "Bagging")


def leaky_and_sound(method, X, y):
    """(2, measures): the scores with resampling before the split, and inside each fold."""
    if method == "Bagging":
        # It resamples within `fit`, so it has no leaky form.
        bagging = BalancedBaggingClassifier(TREE, n_estimators=10, random_state=0)
        return np.array([np.full(len(SCORING), np.nan), cross_validated(bagging, X, y, FOLDS)])
    sampler = SAMPLERS[method]
    # Never do this: the test folds then hold synthetic rows whose parents are trained on.
    leaky = cross_validated(TREE, *sampler.fit_resample(X, y), FOLDS)
    return np.array([leaky, cross_validated(make_pipeline(sampler, TREE), X, y, FOLDS)])


def _cell(values, digits):
    return figures(values, digits).replace("nan", "-")


def run():
    """The tables, by name."""
    printed = pd.read_csv(
        Path(__file__).with_name("mcs_gmm_2023.csv"), comment="#", index_col=[0, 1]
    )
    names = list(printed.loc["g_mean"].index)
    paper = np.stack([printed.loc[m].reindex(columns=METHODS) for m in SCORING], axis=-1)
    ours = [[leaky_and_sound(m, *load(name)) for m in METHODS] for name in tqdm(names, "MCS-GMM")]
    # (data sets, methods, protocols, measures)
    scores = np.concatenate([paper[:, :, None], ours], axis=2)

    means = zip(METHODS, scores.mean(axis=0), strict=True)
    tables = {
        "mcs-gmm means": markdown(
            ["Method", *map(METRICS.get, SCORING)],
            [[method, *(_cell(values, 3) for values in mean.T)] for method, mean in means],
        )
    }
    for at, measure in enumerate(SCORING):
        rows = zip(names, scores[..., at], strict=True)
        tables[f"mcs-gmm {measure}"] = markdown(
            ["Data set", *METHODS],
            [[name, *(_cell(cell, 2).replace(" ", "") for cell in row)] for name, row in rows],
        )

    X, y = load("yeast4")
    shuffled = np.random.default_rng(0).permutation(y)
    tables["mcs-gmm shuffled"] = markdown(
        ["Method", "ROC AUC, resampled before the split", "ROC AUC, inside each fold"],
        [
            [method, *map(figures, leaky_and_sound(method, X, shuffled)[:, -1])]
            for method in ("MCS-GMM", "SMOTE")
        ],
    )
    return tables
