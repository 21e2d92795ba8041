"""Frames for the tests of files and clusters."""

import numpy as np
import pandas as pd

import fastmcs
from fastmcs.cli import METHODS

SAMPLERS = [getattr(fastmcs, name) for name in METHODS.values()]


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
