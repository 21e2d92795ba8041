"""Pickles that say when another version made them."""

import warnings
from typing import Any

import fastmcs


def _blank(kind: type, version: str) -> Any:
    if version != fastmcs.__version__:
        warnings.warn(
            f"This {kind.__name__} was saved by fastmcs {version}, and is being loaded by "
            f"{fastmcs.__version__}. It may fail or give wrong results: fit it again, or install "
            "that version.",
            UserWarning,
            stacklevel=2,
        )
    return object.__new__(kind)


class Versioned:
    """Warns before the state is loaded, since that may be what fails."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self), fastmcs.__version__), self.__getstate__()
