"""The samplers and data that the tests share."""

import itertools
import pickle
from functools import partial, reduce

import numpy as np
import pytest

from fastmcs import ADASYN, MCSGMM, PDFOS, SMOTE, BorderlineSMOTE, LoRAS, SafeLevelSMOTE
from fastmcs._backends.memory import Memory
from fastmcs._engine.passes import Chunk
from fastmcs._engine.source import resample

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


class Chunks(Memory):
    """Rows cut at `edges`, and folded in a loop or as a cluster does."""

    def __init__(self, X, y, edges, as_tree):
        super().__init__(X, y)
        self.as_tree = as_tree
        self.chunks = [
            Chunk(self._table.take(slice(a, b)), self._labels.take(slice(a, b)), a)
            for a, b in itertools.pairwise([0, *edges, len(X)])
        ]

    def fold(self, passes):
        return {None: self.fold_some(passes[None], self.chunks)}

    def fold_some(self, wanted, chunks):
        wanted = pickle.loads(pickle.dumps(wanted))
        if self.as_tree and len(chunks) > 1:
            halves = chunks[: len(chunks) // 2], chunks[len(chunks) // 2 :]
            return wanted.merge(*(self.fold_some(wanted, half) for half in halves))
        return reduce(wanted.step, chunks, wanted.start)


def fit_in_chunks(sampler, X, y, edges, as_tree):
    source, samplers = Chunks(X, y, edges, as_tree), sampler._samplers()
    steps = resample(source, [each._method(source.schema) for each in samplers])
    sampler._adopt(samplers, source.schema, steps[None])
    return sampler
