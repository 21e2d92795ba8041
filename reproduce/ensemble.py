"""The resampled ensemble against its peers, on tables that nothing was tuned on."""

import time

import numpy as np
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.parallel import Parallel, delayed

from fastmcs import ResampledEnsemble
from fastmcs.classifiers.training import seeded
from fastmcs.evaluation.scoring import METRICS, ask, measure
from reproduce import tables
from reproduce.common import figures, interval, markdown

BOOSTING, LIGHTGBM = HistGradientBoostingClassifier(), LGBMClassifier(n_jobs=1, verbose=-1)
MODELS = {
    "No resampling": BOOSTING,
    "SMOTE": make_pipeline(SMOTE(), BOOSTING),
    "Balanced bagging": BalancedBaggingClassifier(BOOSTING),
    "Balanced random forest": BalancedRandomForestClassifier(),
    "Ensemble, no synthetic rows": ResampledEnsemble(samplers=[None]),
    "Ensemble": ResampledEnsemble(),
    "LightGBM, no resampling": LIGHTGBM,
    "LightGBM, SMOTE": make_pipeline(SMOTE(), LIGHTGBM),
    "LightGBM, ensemble": ResampledEnsemble(LIGHTGBM),
}
LEADS = [
    *(("Ensemble", other) for other in list(MODELS)[:5]),
    ("LightGBM, ensemble", "LightGBM, SMOTE"),
    ("LightGBM, ensemble", "Balanced random forest"),
]


def scores(name):
    """(models, measures): the means over three folds of one table."""
    X, y = tables.load(name)
    X, found = tables.encoded(X), []
    ResampledEnsemble(n_estimators=3).fit(X[:500], np.arange(500) < 50)  # Loads the kernels.
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        for model in MODELS.values():
            start = time.perf_counter()
            model = seeded(model, 0).fit(X[train], y[train])
            seconds = time.perf_counter() - start
            answers = ask(model, X[test], np.arange(2))
            found.append([*measure(y[test], answers, np.array([1]), None), seconds])
    return np.reshape(found, (3, len(MODELS), -1)).mean(axis=0)


def run():
    """The means, and the ensemble's leads."""
    found = np.array(Parallel(-1)(delayed(scores)(name) for name in tables.FRESH))
    by_model = dict(zip(MODELS, found.swapaxes(0, 1), strict=True))
    titles, alone = list(METRICS.values()), [(name,) for name in tables.FRESH]
    means = [
        [name, *map(figures, own.mean(axis=0)[:-1]), figures(own[:, -1].mean(), 2)]
        for name, own in by_model.items()
    ]
    leads = []
    for ours, other in LEADS:
        lead = (by_model[ours] - by_model[other])[:, :4]
        low, high = interval(lead[:, 3], alone)
        cells = [figures(mean, sign="+") for mean in lead.mean(axis=0)]
        cells[-1] += f" ({low:+.3f} to {high:+.3f})"
        leads.append([f"{ours} over {other}", *cells, f"{(lead[:, 3] > 0).sum()} of {len(lead)}"])
    return {
        "ensemble means": markdown(["Method", *titles], means),
        "ensemble leads": markdown(["Lead", *titles[:3], f"{titles[3]} (95%)", "Sets led"], leads),
    }
