"""The Parzen density, its bandwidth search, and PDFOS."""

import functools
import logging

import fastmcs

from . import workloads
from .race import Race, grid

N_QUERIES = 2_000


def minority(workload, dtype):
    X, y = workloads.load(workload, dtype)
    return X[y == 1]


class Estimates:
    """One density in each library, fitted on first use, and queries from all classes."""

    def __init__(self, workload, dtype):
        self.rows = minority(workload, dtype)
        self.queries = workloads.load(workload, dtype)[0][:N_QUERIES]
        self.ours = fastmcs.ParzenDensity().fit(self.rows)

    @functools.cached_property
    def scipy(self):
        from scipy.stats import gaussian_kde

        return gaussian_kde(self.rows.T, self.ours.bandwidth_)

    @functools.cached_property
    def sklearn(self):
        """Its kernel is round, so it gets whitened rows."""
        from sklearn.decomposition import PCA
        from sklearn.neighbors import KernelDensity
        from sklearn.pipeline import make_pipeline

        density = KernelDensity(bandwidth=self.ours.bandwidth_)
        return make_pipeline(PCA(whiten=True, svd_solver="full"), density).fit(self.rows)


score_samples = Race(
    "ParzenDensity",
    ours=lambda fitted: fitted.ours.score_samples(fitted.queries),
    peers={
        # `pdf` is faster than `logpdf`, though it underflows far from the data.
        "SciPy gaussian_kde": lambda fitted: fitted.scipy.pdf(fitted.queries.T),
        "scikit-learn KernelDensity": lambda fitted: fitted.sklearn.score_samples(fitted.queries),
    },
    target=(10, 5),
    load=lambda workload, dtype: (Estimates(workload, dtype),),
)


class ScoreSamples(score_samples.suite()): ...


def smote_variants_pdfos(X, y):
    import smote_variants

    logging.getLogger("smote_variants").setLevel(logging.ERROR)
    return smote_variants.PDFOS(random_state=0).sample(X, y)


pdfos = Race(
    "PDFOS",
    ours=lambda X, y: fastmcs.PDFOS(random_state=0).fit_resample(X, y),
    peers={"smote-variants": smote_variants_pdfos},
    target=(25, 8),
)


class PDFOS(pdfos.suite()): ...


class BandwidthSearch:
    params = grid(workloads.SHAPES, ["lscv", "loo-likelihood"])
    param_names = ("workload", "bandwidth")
    timeout = 600

    def setup(self, workload, bandwidth):
        self.rows = minority(workload, "float64")
        self.density = fastmcs.ParzenDensity(bandwidth).fit(self.rows)

    def time_fit(self, workload, bandwidth):
        self.density.fit(self.rows)
