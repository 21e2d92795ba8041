"""Names for the estimators in a table or a plot."""

from collections.abc import Mapping, Sequence
from typing import Any


def _name(estimator: Any, among: Sequence[Any]) -> str:
    """The class's name, with the package or the parameters if that is needed to tell it apart."""
    kind = type(estimator)
    twins = [type(other) for other in among if type(other).__name__ == kind.__name__]
    package = f"{kind.__module__.partition('.')[0]}." if len(set(twins)) > 1 else ""
    return package + (" ".join(repr(estimator).split()) if twins.count(kind) > 1 else kind.__name__)


def by_name(estimators: Any, parameter: str, needs: tuple[str, ...]) -> dict[str, Any]:
    """One estimator, a list or a dict of them, each with one of the methods `needs`."""
    if isinstance(estimators, Mapping):
        pairs = [(str(name), estimator) for name, estimator in estimators.items()]
    else:
        listed = estimators if isinstance(estimators, list | tuple) else [estimators]
        pairs = [(_name(estimator, listed), estimator) for estimator in listed]
    named: dict[str, Any] = {}
    for name, estimator in pairs:
        if isinstance(estimator, type) or not any(hasattr(estimator, need) for need in needs):
            raise TypeError(
                f"{parameter} must hold instances with {' or '.join(needs)}, got {estimator!r}."
            )
        named[f"{name} #{len(named) + 1}" if name in named else name] = estimator
    return named
