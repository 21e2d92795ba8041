"""Names for the estimators in a table or a plot."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone

from fastmcs.classifiers.ensemble import ResampledEnsemble
from fastmcs.classifiers.routing import last_step, takes_weights
from fastmcs.evaluation.baselines import CLASS_WEIGHTS, TUNED_THRESHOLD
from fastmcs.evaluation.scoring import METRICS


def _one_line(estimator: Any) -> str:
    return " ".join(repr(estimator).split())


def _name(estimator: Any, among: Sequence[Any]) -> str:
    """The class's name, with the package or the parameters if that is needed to tell it apart."""
    kind = type(estimator)
    twins = [type(other) for other in among if type(other).__name__ == kind.__name__]
    package = f"{kind.__module__.partition('.')[0]}." if len(set(twins)) > 1 else ""
    return package + (_one_line(estimator) if twins.count(kind) > 1 else kind.__name__)


def by_name(
    estimators: Any, parameter: str, needs: tuple[str, ...], also: Any = ()
) -> dict[str, Any]:
    """One estimator, a list or a dict of them, each with one of the methods `needs`, or `also`."""
    if isinstance(estimators, Mapping):
        pairs = [(str(name), estimator) for name, estimator in estimators.items()]
    else:
        listed = estimators if isinstance(estimators, list | tuple) else [estimators]
        pairs = [(_name(estimator, listed), estimator) for estimator in listed]
    named: dict[str, Any] = {}
    for name, estimator in pairs:
        fits = isinstance(estimator, also) or any(hasattr(estimator, need) for need in needs)
        if isinstance(estimator, type) or not fits:
            raise TypeError(
                f"{parameter} must hold instances with {' or '.join(needs)}, got {estimator!r}."
            )
        named[f"{name} #{len(named) + 1}" if name in named else name] = estimator
    return named


def call_for(method: str, sampler: Any, classifier: Any, metric: str) -> str:
    """What to write to use a method with a classifier."""
    plain = _one_line(classifier)
    if isinstance(sampler, ResampledEnsemble):
        others = _one_line(sampler).partition("(")[2]
        return f"fastmcs.ResampledEnsemble({plain}{', ' * (others != ')')}{others}"
    if sampler is not None:
        package = "fastmcs." * type(sampler).__module__.startswith("fastmcs.")
        return f"fastmcs.ResampledClassifier({package}{_one_line(sampler)}, {plain})"
    if method == CLASS_WEIGHTS:
        prefix, last = last_step(classifier)
        if "class_weight" in last.get_params(deep=False):
            return _one_line(clone(classifier).set_params(**{f"{prefix}class_weight": "balanced"}))
        if takes_weights(last):
            return f"{plain}, with {prefix}sample_weight=compute_sample_weight('balanced', y)"
        return f"{plain}, with each probability divided by its class's size"
    if method == TUNED_THRESHOLD:
        scorings = dict.fromkeys(METRICS.keys() - {"f1"}, "fastmcs.metrics.g_mean_scorer")
        scoring = (scorings | {"score": "metric"}).get(metric, repr(metric))
        return f"TunedThresholdClassifierCV({plain}, scoring={scoring})"
    return plain
