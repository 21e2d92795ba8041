"""Checks of the parameters that estimators share, with errors that name them."""

import math
import secrets
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from fastmcs_kernels.runtime.jit import Array

RandomStateLike: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def check_integer(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    """`value` as a finite float that is not negative, and with `positive` not zero."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        wanted = "above 0" if positive else "at least 0"
        raise ValueError(f"{name} must be finite and {wanted}, got {value!r}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    """`value` as a bool."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def resolve_seed(random_state: RandomStateLike) -> int:
    """The integer that, given as `random_state`, repeats the run. Global state is not touched."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    if isinstance(random_state, bool) or not isinstance(random_state, Integral):
        raise TypeError(
            f"random_state must be an int, RandomState, Generator or None, got {random_state!r}."
        )
    return check_integer("random_state", random_state, least=0)


def check_weights(sample_weight: Any, n_rows: int) -> Array:
    """`sample_weight` as one finite float per row, none negative and not all zero."""
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must hold one number for each of {n_rows:,} rows, "
            f"but has the shape {weights.shape}."
        )
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(wrong.argmax())
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weights[row]}."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one weight must be above.")
    return weights
