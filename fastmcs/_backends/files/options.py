"""The options for reading CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from fastmcs._engine.report import plain
from fastmcs._utils.parameters import check_integer


@dataclass(frozen=True)
class CsvOptions:
    """As `resample_file` describes them."""

    delimiter: str | None = None
    quote: str = '"'
    skip_rows: int | None = None
    encoding: str = "utf-8"
    decimal: str = "."
    thousands: str | None = None
    na: Sequence[str] = ()
    numeric: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, none in (("delimiter", None), ("quote", ""), ("thousands", None)):
            mark = getattr(self, name)
            if mark != none and not (isinstance(mark, str) and len(mark) == 1 and mark.isascii()):
                raise ValueError(f"{name} must be one ASCII character, got {mark!r}.")
        if self.decimal not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}.")
        if self.thousands == self.decimal:
            raise ValueError(f"thousands and decimal must differ, but both are {self.decimal!r}.")
        if self.skip_rows is not None:
            check_integer("skip_rows", self.skip_rows, least=0)
        for name in ("na", "numeric"):
            if not isinstance(texts := getattr(self, name), list | tuple) or not all(
                isinstance(text, str) for text in texts
            ):
                raise TypeError(f"{name} must be a list of strings, got {texts!r}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"There is no encoding called {self.encoding!r}.") from None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        pairs = ((field, plain(getattr(self, field.name))) for field in fields(self))
        return {field.name: value for field, value in pairs if value != plain(field.default)}
