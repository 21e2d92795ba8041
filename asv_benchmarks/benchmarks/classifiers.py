"""The RBF classifiers, and the resampled ensemble."""

import functools

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fastmcs

from . import numpy_swarm, workloads
from .race import Race

MOST_ROWS = 50_000


def balanced(workload, dtype, most_rows=MOST_ROWS):
    """The workload after PDFOS, shuffled, and cut to what SVC can fit."""
    X, y = fastmcs.PDFOS(random_state=0).fit_resample(*workloads.load(workload, dtype))
    X, _, y, _ = train_test_split(X, y, train_size=min(most_rows, len(y) - 1), random_state=0)
    return X, y


def network(**options):
    return fastmcs.PSOOFSClassifier(random_state=0, **options)


def svc():
    return make_pipeline(StandardScaler(), SVC())


def with_node_count(workload, dtype):
    """The rows, and as many nodes as our fit keeps, so that both sides run as many searches."""
    X, y = balanced(workload, dtype)
    return X, y, network(max_nodes=20).fit(X, y).n_nodes_


search = Race(
    "PSOOFSClassifier.fit",
    ours=lambda X, y, n_nodes: network(max_nodes=n_nodes).fit(X, y),
    peers={"the same search in NumPy": numpy_swarm.fit},
    target=(10, 5),
    load=with_node_count,
    workloads=("small", "medium", "fraud", "narrow", "wide"),
    dtypes=("float64",),
)


class Search(search.suite()): ...


fit = Race(
    "PSOOFSClassifier.fit-SVC",
    ours=lambda X, y: network().fit(X, y),
    peers={"scikit-learn SVC": lambda X, y: svc().fit(X, y)},
    target=(10, 10),
    load=balanced,
    workloads=("narrow", "fraud", "large"),
    dtypes=("float64",),
)


class Fit(fit.suite()): ...


class Fitted:
    """Both classifiers on the same rows, SVC fitted on first use."""

    def __init__(self, workload, dtype):
        self.X, self.y = balanced(workload, dtype, most_rows=10_000)
        self.queries = workloads.load(workload, dtype)[0][:10_000]
        self.ours = network().fit(self.X, self.y)

    @functools.cached_property
    def svc(self):
        return svc().fit(self.X, self.y)


predict = Race(
    "PSOOFSClassifier.predict",
    ours=lambda fitted: fitted.ours.predict(fitted.queries),
    peers={"scikit-learn SVC": lambda fitted: fitted.svc.predict(fitted.queries)},
    target=(30, 30),
    load=lambda workload, dtype: (Fitted(workload, dtype),),
    workloads=("small", "medium", "fraud", "narrow", "wide"),
)


class Predict(predict.suite()): ...


class Simpler:
    """The classifiers that need no resampling."""

    params = ("LOOAUCClassifier", "KMeansWLSEClassifier")
    param_names = ("classifier",)

    def setup(self, name):
        self.X, self.y = workloads.load("medium")
        self.model = getattr(fastmcs, name)(random_state=0).fit(self.X, self.y)

    def time_fit(self, name):
        self.model.fit(self.X, self.y)


class System:
    """PDFOS, then PSO-OFS, then calibration: its time, and its scores on held-out rows."""

    timeout = 300

    def setup(self):
        X, y = workloads.load("medium")
        self.X, self.X_test, self.y, self.y_test = train_test_split(
            X, y, train_size=5_000, stratify=y, random_state=0
        )
        sampler = fastmcs.PDFOS(random_state=0)
        self.model = fastmcs.ResampledClassifier(sampler, network()).fit(self.X, self.y)

    def time_fit(self):
        self.model.fit(self.X, self.y)

    def track_roc_auc(self):
        return roc_auc_score(self.y_test, self.model.decision_function(self.X_test))

    def track_balanced_accuracy(self):
        return balanced_accuracy_score(self.y_test, self.model.predict(self.X_test))


def boosting(name):
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(verbose=-1)
    return HistGradientBoostingClassifier()


def fit_ensemble(X, y, name):
    return fastmcs.ResampledEnsemble(boosting(name) if name == "lightgbm" else None).fit(X, y)


def smote_and_one_fit(X, y, name):
    from imblearn.over_sampling import SMOTE

    return boosting(name).fit(*SMOTE().fit_resample(X, y))


class Ensemble(
    Race(
        "ResampledEnsemble",
        fit_ensemble,
        {"imbalanced-learn SMOTE and one fit": smote_and_one_fit},
        (1 / 1.5, 1 / 1.5),
        load=lambda workload, name: (*workloads.load(workload), name),
        workloads=("fraud", "large"),
        dtypes=("default", "lightgbm"),
    ).suite()
):
    """The second axis is the estimator."""
