from . import dask as dask
from . import metrics as metrics
from . import plot as plot
from .classifiers.ensemble import ResampledEnsemble as ResampledEnsemble
from .classifiers.prior import correct_prior as correct_prior
from .classifiers.rbf.kmeans_wlse import KMeansWLSEClassifier as KMeansWLSEClassifier
from .classifiers.rbf.loo_auc import LOOAUCClassifier as LOOAUCClassifier
from .classifiers.rbf.pso_ofs import PSOOFSClassifier as PSOOFSClassifier
from .classifiers.resampled import ResampledClassifier as ResampledClassifier
from .density.mixture import GaussianMixture as GaussianMixture
from .density.parzen import ParzenDensity as ParzenDensity
from .evaluation.comparison import compare as compare
from .files import resample_file as resample_file
from .neighbors import kneighbors as kneighbors
from .samplers.combine import Chain as Chain
from .samplers.over.adasyn import ADASYN as ADASYN
from .samplers.over.borderline import BorderlineSMOTE as BorderlineSMOTE
from .samplers.over.loras import LoRAS as LoRAS
from .samplers.over.mcsgmm.sampler import MCSGMM as MCSGMM
from .samplers.over.pdfos import PDFOS as PDFOS
from .samplers.over.random import RandomOverSampler as RandomOverSampler
from .samplers.over.safe_level import SafeLevelSMOTE as SafeLevelSMOTE
from .samplers.over.smote import SMOTE as SMOTE
from .samplers.under.random import RandomUnderSampler as RandomUnderSampler
from .samplers.under.tomek import TomekLinks as TomekLinks

__version__: str
