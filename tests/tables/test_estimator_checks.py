"""All of imbalanced-learn's checks."""

import pytest
from imblearn.utils import estimator_checks

import fastmcs

NAMES = ("MCSGMM", "PDFOS", "SMOTE", "BorderlineSMOTE", "ADASYN", "SafeLevelSMOTE", "LoRAS")
NAMES += ("RandomOverSampler", "RandomUnderSampler")
SAMPLERS = [*(getattr(fastmcs, name)(random_state=0) for name in NAMES), fastmcs.TomekLinks()]


@estimator_checks.parametrize_with_checks(SAMPLERS)
def test_the_checks_that_the_tags_select(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda sampler: type(sampler).__name__)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_samplers_pandas_sparse,
        estimator_checks.check_samplers_string,
        estimator_checks.check_samplers_nan,
        estimator_checks.check_dataframe_column_names_consistency,
    ],
)
def test_the_other_checks(sampler, check):
    check(type(sampler).__name__, sampler)
