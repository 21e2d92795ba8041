"""Default MCS-GMM against SMOTE and against not resampling, on tuning and on held-out sets."""

from itertools import chain

import numpy as np
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from scipy.stats import ks_2samp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastmcs import MCSGMM, PDFOS, compare
from fastmcs.evaluation.scoring import METRICS
from reproduce import datasets, tables
from reproduce.common import figures, interval, markdown

MEASURES = ("g_mean", "f1", "roc_auc", "average_precision")
TITLES = [METRICS[measure] for measure in MEASURES]


class StandardisedSMOTE(SMOTE):
    """imbalanced-learn's SMOTE as it runs after a scaler, with its output in the input's units."""

    def fit_resample(self, X, y):
        scaler = StandardScaler()
        X, y = super().fit_resample(scaler.fit_transform(X), y)
        return scaler.inverse_transform(X), y


SAMPLERS = {
    "SMOTE": SMOTE(),
    "SMOTE, standardised": StandardisedSMOTE(),
    "MCS-GMM": MCSGMM(),
    "MCS-GMM, paper": MCSGMM(variant="paper"),
    "PDFOS": PDFOS(),
}
CLASSIFIERS = {
    "tree": DecisionTreeClassifier(),
    "5-NN": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=1_000),
    "LightGBM": LGBMClassifier(
        n_estimators=50, learning_rate=0.2, num_leaves=15, max_bin=63, n_jobs=1, verbose=-1
    ),
}


def load(name):
    """A set as the float matrix that every sampler here takes."""
    if "/" not in name:
        return datasets.load(name)
    X, y = tables.load(name)
    return tables.encoded(X), y


def worst_columns(sampler, X, y):
    """The largest KS distance of the new rows from the rare class, with dummies and without."""
    new = clone(sampler).set_params(random_state=0).fit_resample(X, y)[0][len(X) :]
    # Undoing a scaler leaves rounding errors, which are no new values.
    distances = ks_2samp(X[y == 1].round(9), new.round(9), method="asymp").statistic
    many = [len(np.unique(column)) > 2 for column in X.T]
    return distances.max(), distances[many].max(initial=0)


def _closeness(families):
    sets = [load(name) for name in chain(*families)]
    rows = [
        [name, *map(figures, np.mean([worst_columns(sampler, *data) for data in sets], axis=0))]
        for name, sampler in SAMPLERS.items()
    ]
    return markdown(["Method", "Worst column", "Worst with over two values"], rows)


def study(families):
    """The comparison on each set of these families."""
    return compare(
        {name: load(name) for name in chain(*families)},
        samplers=SAMPLERS,
        classifiers=CLASSIFIERS,
        cv=RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0),
        random_state=0,
    )


def _leads(scores, methods, families):
    rows = []
    for other in ("SMOTE", "SMOTE, standardised", "class weights", "no resampling"):
        leads = (scores[:, :, methods.index("MCS-GMM")] - scores[:, :, methods.index(other)]).mean(
            1
        )
        overall = leads.mean(axis=1)
        low, high = interval(overall, families)
        rows.append(
            [
                other,
                *(figures(lead, sign="+") for lead in leads.mean(axis=0)),
                f"{overall.mean():+.3f} ({low:+.3f} to {high:+.3f})",
                f"{(overall > 0).sum()} of {len(overall)}",
            ]
        )
    return markdown(["MCS-GMM's lead over", *TITLES, "All four (95% interval)", "Sets led"], rows)


def report(half, families):
    """The tables of one part of the study, by name."""
    result = study(families)
    methods = result.methods
    # (data sets, classifiers, methods, measures)
    scores = np.array(
        [np.dstack([c.mean(m) for m in (*MEASURES, "brier")]) for c in result.values()]
    )
    ranks = np.mean([list(result.mean_ranks(measure).values()) for measure in MEASURES], axis=0)
    means = np.column_stack([scores.mean(axis=(0, 1)), ranks])
    scores = scores[..., :-1]
    pair = [methods.index("MCS-GMM"), methods.index("SMOTE"), methods.index("no resampling")]
    return {
        f"{half} means": markdown(
            ["Method", *TITLES, "Brier", "Mean rank"],
            [
                [m, *map(figures, row[:-1]), figures(row[-1], 1)]
                for m, row in zip(methods, means, strict=True)
            ],
        ),
        f"{half} leads": _leads(scores, methods, families),
        f"{half} closeness": _closeness(families),
        f"{half} classifiers": markdown(
            ["Method", *result.classifiers],
            [
                [m, *(figures(cell, 2) for cell in scores[:, :, at].mean(axis=0))]
                for at, m in enumerate(methods)
            ],
        ),
        f"{half} sets": markdown(
            ["Data set", "Rows", "Rare", *TITLES],
            [
                [
                    name,
                    f"{sum(c.counts.values()):,}",
                    f"{c.counts[1]:,}",
                    *(figures(cell, 2) for cell in row[:, pair].mean(axis=0).T),
                ]
                for (name, c), row in zip(result.items(), scores, strict=True)
            ],
        ),
    }


def run_tuning():
    """The sets on which constants were chosen."""
    found = report("tuning", [*datasets.FAMILIES, *((name,) for name in tables.TUNING)])
    return {name: found[name] for name in ("tuning means", "tuning leads", "tuning closeness")}


def run_held_out():
    """The tables that nothing was tuned on."""
    return report("held-out", [(name,) for name in tables.HELD_OUT])
