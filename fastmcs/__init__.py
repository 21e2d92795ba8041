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
    pass


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"fastmcs.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastmcs' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"fastmcs.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
