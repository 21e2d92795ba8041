"""Frames for the tests of files and clusters."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import fastmcs
from fastmcs.cli import METHODS


def chain(*samplers):
    return lambda random_state: fastmcs.Chain(*samplers, random_state=random_state)


_UNDER, _TOMEK = fastmcs.RandomUnderSampler, fastmcs.TomekLinks
SAMPLERS = {name: getattr(fastmcs, sampler) for name, sampler in METHODS.items()} | {
    "borderline-2": partial(fastmcs.BorderlineSMOTE, kind="borderline-2"),
    "smoothed": partial(fastmcs.RandomOverSampler, shrinkage=1.0),
    "with replacement": partial(_UNDER, replacement=True),
    "tomek-links": lambda random_state: _TOMEK(sampling_strategy="all"),
    "under, over": chain(_UNDER(sampling_strategy=0.4), fastmcs.MCSGMM()),
    "over, clean": chain(fastmcs.SMOTE(), _TOMEK(sampling_strategy="all")),
    "four steps": chain(
        fastmcs.ADASYN(sampling_strategy=0.5),
        _UNDER(sampling_strategy=0.8, replacement=True),
        fastmcs.PDFOS(),
        _TOMEK(),
    ),
}
every_method = pytest.mark.parametrize("make", SAMPLERS.values(), ids=SAMPLERS)


def payments(n_rows=240):
    """Mixed columns, with the target in the middle and two rare classes."""
    rng = np.random.default_rng(0)
    label = rng.choice(["ok", "fraud", "error"], n_rows, p=[0.75, 0.15, 0.1])
    return pd.DataFrame(
        {
            "id": np.arange(n_rows) + 100,
            "amount": (rng.lognormal(6, 1, n_rows) + 200 * (label == "fraud")).round(2),
            "label": label,
            "score": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "age": rng.integers(18, 90, n_rows),
            "city": rng.choice(["Zürich", "New York", "NA"], n_rows),
            "code": rng.choice(["007", "012", "150"], n_rows),
            "member": rng.random(n_rows) < 0.5,
            "day": pd.to_datetime(rng.integers(19_000, 20_000, n_rows), unit="D").date,
        }
    )


def in_memory(sampler, frame, target="label"):
    """What `fit_resample` gives, with the target back in its place."""
    X, y = sampler.fit_resample(frame.drop(columns=target), frame[target])
    return X.assign(**{target: y.array})[frame.columns]
