"""A job that touches every kind of kernel, for the scripts that the tests run."""

import hashlib

import numpy as np

import fastmcs


def data(n_rows=6_000):
    X = np.random.default_rng(0).normal(size=(n_rows, 9))
    return X, X[:, 0] + X[:, 1] > 1.5


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def run(_=None):
    X, y = data()
    samplers = fastmcs.MCSGMM(random_state=0), fastmcs.PDFOS(random_state=0)
    classifier = fastmcs.PSOOFSClassifier(max_nodes=3, random_state=0).fit(X, y)
    return digest(
        *(sampler.fit_resample(X, y)[0] for sampler in samplers), classifier.decision_function(X)
    )
