"""Getting weights and other fit parameters to an estimator, with or without metadata routing."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object


def steps_of(estimator: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each step of nested pipelines, or else the estimator, with the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        yield prefix, estimator
        return
    for name, step in estimator.steps:
        yield from steps_of(step, f"{prefix}{name}__")


def last_step(estimator: Any) -> tuple[str, Any]:
    """The last of `steps_of`."""
    return list(steps_of(estimator))[-1]


def requests_of(step: Any) -> dict[str, Any]:
    """What a step's `fit` asks for: True, False, an alias, or `None` where it has not said."""
    if not get_config()["enable_metadata_routing"]:
        return {}
    return dict(getattr(getattr(get_routing_for_object(step), "fit", None), "requests", {}))


def takes_weights(estimator: Any) -> bool:
    """Whether `sample_weight` would reach the last step."""
    last = last_step(estimator)[1]
    if "sample_weight" in (parameters := inspect.signature(last.fit).parameters):
        return requests_of(last).get("sample_weight") is not False
    inner = getattr(last, "estimator", None)
    passes_on = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return passes_on and (inner is None or takes_weights(inner))


def fit_with(model: Any, X: Any, y: Any, parameters: dict[str, Any], from_caller: bool) -> Any:
    """Fit a clone with `parameters`, of which the last step gets those that no step has declined.

    Unless some are `from_caller`, routing is off: nobody can have made requests for our weights.
    """
    if not parameters:
        return model.fit(X, y)
    prefix, last = last_step(model)
    if not (from_caller and get_config()["enable_metadata_routing"]):
        named = {name if "__" in name else prefix + name: v for name, v in parameters.items()}
        with config_context(enable_metadata_routing=False):
            return model.fit(X, y, **named)
    for _, step in steps_of(model):
        if unset := [
            k for k, asked in requests_of(step).items() if asked is None and k in parameters
        ]:
            step.set_fit_request(**dict.fromkeys(unset, step is last))
    router = MetadataRouter("fastmcs").add(
        model=model, method_mapping=MethodMapping().add(caller="fit", callee="fit")
    )
    routed = router.route_params(caller="fit", params=parameters)["model"]["fit"]
    known = {
        key for _, step in steps_of(model) for pair in requests_of(step).items() for key in pair
    }
    # A name that no step knows is left to the estimator, which takes it or names it in an error.
    return model.fit(X, y, **{k: v for k, v in parameters.items() if k not in known} | dict(routed))
