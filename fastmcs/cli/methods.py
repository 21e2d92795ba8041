"""From the command's options to samplers, and from their parameters back to options."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

import click

import fastmcs

#: Each method's sampler.
METHODS = {
    "mcs-gmm": "MCSGMM",
    "pdfos": "PDFOS",
    "smote": "SMOTE",
    "borderline-smote": "BorderlineSMOTE",
    "adasyn": "ADASYN",
    "safe-level-smote": "SafeLevelSMOTE",
    "loras": "LoRAS",
    "random-over": "RandomOverSampler",
    "random-under": "RandomUnderSampler",
    "tomek-links": "TomekLinks",
}
#: The samplers' parameters that have options of their own.
_OPTIONS = {
    "sampling_strategy": "--ratio",
    "random_state": "--seed",
    "n_jobs": "--threads",
    "categorical_features": "--categorical",
    "passthrough": "--passthrough",
    "verbose": "--quiet",
}


def as_flag(name: str, value: Any = True) -> str:
    """A parameter of a sampler or of `resample_file`, as the command takes it."""
    flag = _OPTIONS.get(name, f"--{name.replace('_', '-')}")
    if isinstance(value, dict):
        value = ",".join(f"{label}={total}" for label, total in value.items())
    values = value if isinstance(value, list) else [value]
    return flag if value is True else " ".join(f"{flag} {each!r}" for each in values)


def _strategy(text: str) -> Any:
    with contextlib.suppress(ValueError):
        number = float(text)
        return int(number) if number.is_integer() and number > 1 else number
    if "=" not in text:
        return text
    try:
        return {label: int(n) for label, n in (pair.rsplit("=", 1) for pair in text.split(","))}
    except ValueError:
        raise click.UsageError(f"--ratio {text!r} is not of the form CLASS=TOTAL,...") from None


def _set_parameter(pair: str, methods: Sequence[str], samplers: Sequence[Any]) -> None:
    """Set `NAME=VALUE` on each sampler that has it, or `METHOD.NAME=VALUE` on that method's."""
    key, equals, text = pair.partition("=")
    method, _, name = key.rpartition(".")
    if not equals:
        raise click.UsageError(f"-p {pair!r} is not of the form NAME=VALUE.")
    if (name := name.replace("-", "_")) in _OPTIONS:
        raise click.UsageError(f"{name} is set with {_OPTIONS[name]}.")
    meant = [s for m, s in zip(methods, samplers, strict=True) if method.lower() in ("", m)]
    if not meant:
        raise click.UsageError(f"-p {pair!r} names a method that --method does not.")
    known = sorted({own for each in meant for own in each.get_params()} - {*_OPTIONS, "constraint"})
    if name not in known:
        raise click.UsageError(
            f"{method or ' or '.join(methods)} has no parameter {name!r}, only {', '.join(known)}."
        )
    try:
        value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        value = text
    for sampler in meant:
        if name in sampler.get_params():
            sampler.set_params(**{name: value})


def make_samplers(
    methods: Sequence[str],
    ratios: Sequence[str],
    pairs: Sequence[str],
    categorical: Sequence[str],
    passthrough: Sequence[str],
    **shared: Any,
) -> list[Any]:
    """A sampler for each method, with its ratio, and those of `shared` that it takes."""
    if ratios and len(ratios) != len(methods):
        raise click.UsageError(
            f"--ratio is given {len(ratios)} of {len(methods)} times. Give it once for each "
            "--method, in their order, with 'auto' for a method's default."
        )
    shared |= {
        "categorical_features": [*categorical] or "auto",
        "passthrough": [*passthrough] or None,
    }
    samplers = []
    for method, ratio in zip(methods, ratios or ["auto"] * len(methods), strict=True):
        sampler = getattr(fastmcs, METHODS[method])(sampling_strategy=_strategy(ratio))
        samplers.append(
            sampler.set_params(**{k: shared[k] for k in shared.keys() & sampler.get_params()})
        )
    for pair in pairs:
        _set_parameter(pair, methods, samplers)
    return samplers
