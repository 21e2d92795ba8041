"""How many rows each class gets."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastmcs._parameters import check_choice, check_integer
from fastmcs.tables.labels import check_class_count

_WORDS = ("auto", "minority", "not minority", "not majority", "all")


def sorted_counts(counts: Mapping[Any, int]) -> dict[Any, int]:
    """The classes' counts in the classes' order, if there is something to resample."""
    if not counts:
        raise ValueError("X has no rows.")
    if len(counts) == 1:
        raise ValueError(f"y has only one class, {next(iter(counts))!r}; at least two are needed.")
    check_class_count(len(counts))
    try:
        return {label: counts[label] for label in sorted(counts)}
    except TypeError:
        types = " and ".join(sorted({type(label).__name__ for label in counts}))
        raise TypeError(f"y mixes labels of the types {types}, which cannot be ordered.") from None


def _from_totals(totals: Mapping[Any, Any], counts: Mapping[Any, int]) -> dict[Any, int]:
    for label, total in totals.items():
        if label not in counts:
            raise ValueError(
                f"sampling_strategy names the class {label!r}, but y holds {list(counts)}."
            )
        if check_integer(f"sampling_strategy[{label!r}]", total, least=0) < counts[label]:
            raise ValueError(
                f"sampling_strategy asks for {total} rows of the class {label!r}, which already "
                f"has {counts[label]}. It gives totals, and oversampling removes no rows."
            )
    return {label: int(totals[label]) - count for label, count in counts.items() if label in totals}


def rows_to_add(strategy: Any, counts: Mapping[Any, int]) -> dict[Any, int]:
    """The synthetic rows of each class that `sampling_strategy` names."""
    if callable(strategy):
        # Rebuilt from the counts, since a file or a cluster never holds y in one piece.
        strategy = strategy(np.repeat(np.array(list(counts)), list(counts.values())))
        if not isinstance(strategy, Mapping):
            raise TypeError(f"A callable sampling_strategy must return a dict, got {strategy!r}.")
    if isinstance(strategy, Mapping):
        return _from_totals(strategy, counts)
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    target = counts[largest]
    growing = [label for label in counts if label != largest]
    if isinstance(strategy, str):
        check_choice("sampling_strategy", strategy, _WORDS)
        if strategy == "minority":
            growing = [smallest]
        elif strategy in ("not minority", "all"):
            growing = [label for label in counts if strategy == "all" or label != smallest]
    elif isinstance(strategy, Real) and not isinstance(strategy, bool):
        if not 0 < float(strategy) <= 1:
            hint = " For row counts, pass a dict." if isinstance(strategy, Integral) else ""
            raise ValueError(f"sampling_strategy must be a ratio in (0, 1], got {strategy}.{hint}")
        # 0.29 * 100 is 28.999... in floating point.
        target = math.floor(target * float(strategy) * (1 + 1e-14))
    else:
        raise TypeError(
            f"sampling_strategy must be a string, a float, a dict or a callable, got {strategy!r}."
        )
    return {label: max(target - counts[label], 0) for label in growing}
