"""How many rows each class gets."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastmcs._tables.labels import check_class_count
from fastmcs._utils.messages import option
from fastmcs._utils.parameters import check_choice, check_integer

#: 0.29 * 100 is 28.999... in floating point.
_ROUNDING = 1 + 1e-14


def sorted_counts(counts: Mapping[Any, int]) -> dict[Any, int]:
    """The classes' counts in the classes' order, if there is something to resample."""
    if not counts:
        raise ValueError("The input has no rows.")
    if len(counts) == 1:
        raise ValueError(f"The target has only one class, {next(iter(counts))!r}; it needs two.")
    check_class_count(len(counts))
    try:
        return {label: counts[label] for label in sorted(counts)}
    except TypeError:
        types = " and ".join(sorted({type(label).__name__ for label in counts}))
        raise TypeError(f"y mixes labels of the types {types}, which cannot be ordered.") from None


def _called(strategy: Any, counts: Mapping[Any, int]) -> Any:
    """The dict that a callable strategy gives; any other strategy as it is."""
    if not callable(strategy):
        return strategy
    # Rebuilt from the counts, since a file or a cluster never holds y in one piece.
    strategy = strategy(np.repeat(np.array(list(counts)), list(counts.values())))
    if not isinstance(strategy, Mapping):
        raise TypeError(f"A callable sampling_strategy must return a dict, got {strategy!r}.")
    return strategy


def chosen_classes(strategy: Any, counts: Mapping[Any, int], grows: bool = False) -> list[Any]:
    """The classes that a word, a list or a dict names, for a method that `grows` them or not."""
    name, strategy = option("sampling_strategy"), _called(strategy, counts)
    if isinstance(strategy, Mapping | list | tuple):
        if unknown := [label for label in strategy if label not in counts]:
            raise ValueError(
                f"{name} names the class {unknown[0]!r}, but there are {list(counts)}."
            )
        return [label for label in counts if label in strategy]
    largest, smallest = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    words = {
        "not minority": [label for label in counts if label != smallest],
        "not majority": [label for label in counts if label != largest],
        "all": list(counts),
    }
    if grows:
        words = {"auto": words["not majority"], "minority": [smallest], **words}
    else:
        words = {"auto": words["not minority"], "majority": [largest], **words}
    check_choice(name, strategy, words)
    return words[strategy]


def class_totals(strategy: Any, counts: Mapping[Any, int], grows: bool) -> dict[Any, int]:
    """How many rows each class that the strategy names ends with, if it `grows` or shrinks."""
    name, strategy, ratio = option("sampling_strategy"), _called(strategy, counts), 1.0
    if isinstance(strategy, Mapping):
        totals = {
            label: check_integer(f"{name}[{label!r}]", strategy[label], least=0)
            for label in chosen_classes(strategy, counts)
        }
        for label, total in totals.items():
            if total != counts[label] and (total > counts[label]) != grows:
                cannot = "oversampling removes" if grows else "under-sampling adds"
                raise ValueError(
                    f"{name} asks for {total} rows of the class {label!r}, which has "
                    f"{counts[label]}. It gives totals, and {cannot} no rows."
                )
        return totals
    if isinstance(strategy, Real) and not isinstance(strategy, bool):
        if not 0 < (ratio := float(strategy)) <= 1:
            label = (min if grows else max)(counts, key=counts.__getitem__)
            example = option("sampling_strategy", {label: strategy})
            hint = f" For row counts, pass {example}." * isinstance(strategy, Integral)
            raise ValueError(f"{name} must be a ratio in (0, 1], got {strategy}.{hint}")
        strategy = "auto"
    if not isinstance(strategy, str):
        raise TypeError(
            f"{name} must be a string, a float, a dict or a callable, got {strategy!r}."
        )
    aim = max(counts.values()) * ratio if grows else min(counts.values()) / ratio
    limit = max if grows else min
    classes = chosen_classes(strategy, counts, grows)
    return {label: math.floor(limit(aim * _ROUNDING, counts[label])) for label in classes}
