"""The samplers' `fit_resample` on arrays."""

import importlib
import os

import fastmcs

from .race import Race


def ours(name, **parameters):
    return lambda X, y: getattr(fastmcs, name)(random_state=0, **parameters).fit_resample(X, y)


def imbalanced_learn(name, module="over_sampling", **parameters):
    def call(X, y):
        sampler = getattr(importlib.import_module(f"imblearn.{module}"), name)
        return sampler(**(parameters or {"random_state": 0})).fit_resample(X, y)

    return {f"imbalanced-learn {name}": call}


def smote_variants_safe_level(X, y):
    import logging

    import smote_variants

    logging.getLogger("smote_variants").setLevel(logging.ERROR)
    return smote_variants.Safe_Level_SMOTE(random_state=0, n_jobs=os.cpu_count()).sample(X, y)


def pyloras(X, y):
    """With our neighbourhoods: its default finds them in a t-SNE embedding, which is far slower."""
    from pyloras import LORAS
    from sklearn.preprocessing import FunctionTransformer

    sampler = LORAS(n_neighbors=6, manifold_learner=FunctionTransformer(), random_state=0)
    return sampler.fit_resample(X, y)


class MCSGMM(Race("MCSGMM", ours("MCSGMM"), imbalanced_learn("ADASYN"), (5, 2)).suite()):
    """There is no other implementation. ADASYN does the same search, and less other work."""


class SMOTE(Race("SMOTE", ours("SMOTE"), imbalanced_learn("SMOTE"), (8, 4)).suite()):
    pass


class ADASYN(Race("ADASYN", ours("ADASYN"), imbalanced_learn("ADASYN"), (10, 3)).suite()):
    pass


class BorderlineSMOTE(
    Race(
        "BorderlineSMOTE", ours("BorderlineSMOTE"), imbalanced_learn("BorderlineSMOTE"), (10, 3)
    ).suite()
):
    pass


class SafeLevelSMOTE(
    Race(
        "SafeLevelSMOTE",
        ours("SafeLevelSMOTE"),
        {"smote-variants": smote_variants_safe_level},
        (20, 5),
        workloads=("small", "medium", "wide"),
    ).suite()
):
    """The peer finds neighbours for all rows, which takes it too long on the other workloads."""


class LoRAS(Race("LoRAS", ours("LoRAS"), {"pyloras": pyloras}, (20, 5)).suite()):
    pass


def at_random(name, module):
    return Race(name, ours(name), imbalanced_learn(name, module), (3, 1)).suite()


class RandomOverSampler(at_random("RandomOverSampler", "over_sampling")):
    pass


class RandomUnderSampler(at_random("RandomUnderSampler", "under_sampling")):
    pass


class TomekLinks(
    Race(
        "TomekLinks",
        lambda X, y: fastmcs.TomekLinks().fit_resample(X, y),
        imbalanced_learn("TomekLinks", "under_sampling", n_jobs=-1),
        (60, 10),
        workloads=("small", "medium", "narrow", "wide"),
    ).suite()
):
    """The peer finds neighbours for all rows, which takes it minutes on the other workloads."""
