"""How messages name parameters and list names."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

_NAMES_SHOWN = 12


def _as_keyword(name: str, *value: Any) -> str:
    return "=".join([name, *map(repr, value)])


#: A parameter is named as Python takes it, unless the command sets its own spelling.
spelling: ContextVar[Callable[..., str]] = ContextVar("spelling", default=_as_keyword)


def option(name: str, *value: Any) -> str:
    """A parameter as the user would type it, with a value if one is given."""
    return spelling.get()(name, *value)


def listed(items: Iterable[Any], spell: Callable[[Any], str] = repr) -> str:
    """The first few items, and how many more there are."""
    items = list(items)
    more = f" and {len(items) - _NAMES_SHOWN:,} more" * (len(items) > _NAMES_SHOWN)
    return ", ".join(map(spell, items[:_NAMES_SHOWN])) + more
