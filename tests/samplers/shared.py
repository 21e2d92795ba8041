"""The samplers and data that the tests share."""

from functools import partial

import numpy as np
import pytest

from fastmcs import ADASYN, MCSGMM, PDFOS, SMOTE, BorderlineSMOTE, LoRAS, SafeLevelSMOTE

_SAMPLERS = {
    "mcsgmm": MCSGMM,
    "mcsgmm-paper": partial(MCSGMM, variant="paper"),
    "pdfos": PDFOS,
    "smote": SMOTE,
    "borderline-1": BorderlineSMOTE,
    "borderline-2": partial(BorderlineSMOTE, kind="borderline-2"),
    "adasyn": ADASYN,
    "safe-level": SafeLevelSMOTE,
    "loras": LoRAS,
}
SAMPLERS = {name: partial(make, random_state=0) for name, make in _SAMPLERS.items()}
every_sampler = pytest.mark.parametrize("make", SAMPLERS.values(), ids=SAMPLERS)

#: Turns off what changes a method's distribution on purpose.
PLAIN = {"bounds": None, "categorical_features": None}


def blobs(counts=(300, 40), n_columns=4, gap=1.0, seed=0):
    """Shuffled normal rows, with class c centred on c * gap."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(y), n_columns)) + gap * y[:, None], y


def nearest(X, rows, among, k):
    """For each of `rows`, its k nearest other rows of `among`, ties going to the lower."""
    found = []
    for row in rows:
        others = among[among != row]
        found.append(others[np.argsort(((X[others] - X[row]) ** 2).sum(axis=1), kind="stable")[:k]])
    return np.array(found)
