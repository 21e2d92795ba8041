"""Fast, dependable oversampling and classifiers for imbalanced data."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that `import fastmcs` and `fastmcs --help` are instant.
_HOMES = {
    "ADASYN": "samplers.adasyn",
    "BorderlineSMOTE": "samplers.borderline",
    "LoRAS": "samplers.loras",
    "MCSGMM": "samplers.mcsgmm",
    "PDFOS": "samplers.pdfos",
    "SMOTE": "samplers.smote",
    "SafeLevelSMOTE": "samplers.safe_level",
    "GaussianMixture": "mixture",
    "ParzenDensity": "density",
    "kneighbors": "neighbors",
    "KMeansWLSEClassifier": "classifiers.kmeans_wlse",
    "LOOAUCClassifier": "classifiers.loo_auc",
    "PSOOFSClassifier": "classifiers.pso_ofs",
    "ResampledClassifier": "classifiers.resampled",
    "correct_prior": "classifiers.prior",
    "compare": "evaluation.comparison",
    "resample_file": "etl.files",
}
_MODULES = ("dask", "metrics", "plot")

__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastmcs import dask as dask
    from fastmcs import metrics as metrics
    from fastmcs import plot as plot
    from fastmcs.classifiers.kmeans_wlse import KMeansWLSEClassifier as KMeansWLSEClassifier
    from fastmcs.classifiers.loo_auc import LOOAUCClassifier as LOOAUCClassifier
    from fastmcs.classifiers.prior import correct_prior as correct_prior
    from fastmcs.classifiers.pso_ofs import PSOOFSClassifier as PSOOFSClassifier
    from fastmcs.classifiers.resampled import ResampledClassifier as ResampledClassifier
    from fastmcs.density import ParzenDensity as ParzenDensity
    from fastmcs.etl.files import resample_file as resample_file
    from fastmcs.evaluation.comparison import compare as compare
    from fastmcs.mixture import GaussianMixture as GaussianMixture
    from fastmcs.neighbors import kneighbors as kneighbors
    from fastmcs.samplers.adasyn import ADASYN as ADASYN
    from fastmcs.samplers.borderline import BorderlineSMOTE as BorderlineSMOTE
    from fastmcs.samplers.loras import LoRAS as LoRAS
    from fastmcs.samplers.mcsgmm import MCSGMM as MCSGMM
    from fastmcs.samplers.pdfos import PDFOS as PDFOS
    from fastmcs.samplers.safe_level import SafeLevelSMOTE as SafeLevelSMOTE
    from fastmcs.samplers.smote import SMOTE as SMOTE


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"fastmcs.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastmcs' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"fastmcs.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
