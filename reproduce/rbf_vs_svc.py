"""PSO-OFS beside scikit-learn's SVC, both trained on the same rows after PDFOS."""

import numpy as np
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from fastmcs import PDFOS, PSOOFSClassifier
from reproduce.datasets import NEW_TO_CLASSIFIERS, load

#: The defaults were tuned on these, on other yeast, glass and vehicle sets, and on synthetic data.
TUNED_ON = ("pima", "haberman", "glass2", "glass6", "yeast4", "yeast5", "vehicle0", "satimage")
FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)


def _judge(model, size, X, y):
    scores = model.decision_function(X)
    recalls = recall_score(y, scores > 0, average=None)
    return np.sqrt(recalls.prod()), roc_auc_score(y, scores), size


def compare(name):
    """G-mean, ROC AUC and size, as means over the folds: a row for PSO-OFS and one for SVC."""
    X, y = load(name)
    results = []
    for seed, (train, test) in enumerate(FOLDS.split(X, y)):
        resampled = PDFOS(random_state=seed).fit_resample(X[train], y[train])
        network = PSOOFSClassifier(random_state=seed).fit(*resampled)
        svc = make_pipeline(StandardScaler(), SVC()).fit(*resampled)
        sized = (network, network.n_nodes_), (svc, svc[-1].n_support_.sum())
        results.append([_judge(model, size, X[test], y[test]) for model, size in sized])
    return np.mean(results, axis=0)


def table(names):
    """A row for each data set, then the means, and the gap with its standard error over sets."""
    results = np.array([compare(name) for name in tqdm(names, leave=False)])
    lines = ["| PSO-OFS / SVC | G-mean | ROC AUC | Nodes / support vectors |", "|---|---|---|---|"]
    for name, pair in zip([*names, "**Mean**"], [*results, results.mean(axis=0)], strict=True):
        cells = "{:.3f} / {:.3f} | {:.3f} / {:.3f} | {:.0f} / {:.0f}".format(*pair.T.ravel())
        lines.append(f"| {name} | {cells} |")
    gaps = (results[:, 0] - results[:, 1]).T[:2]
    errors = [f"{gap.mean():+.3f} ± {gap.std(ddof=1) / np.sqrt(len(gap)):.3f}" for gap in gaps]
    return "\n".join([*lines, f"| **Gap** | {' | '.join(errors)} | |"])


if __name__ == "__main__":
    print(f"\n## Sets used in tuning\n\n{table(TUNED_ON)}", flush=True)
    print(f"\n## Other sets\n\n{table(NEW_TO_CLASSIFIERS)}")
