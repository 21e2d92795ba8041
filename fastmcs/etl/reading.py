"""Opening a source of either format."""

from typing import Any

import pyarrow as pa

from fastmcs.etl.delimited import CsvSource
from fastmcs.etl.options import CsvOptions
from fastmcs.etl.parquet import ParquetSource
from fastmcs.etl.source import Files, Source, check_column
from fastmcs.etl.writing import PARQUET_SUFFIXES


def _is_parquet(files: Files) -> bool:
    if files.folders or files.path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    with files.path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def open_source(
    files: Files,
    options: CsvOptions,
    target: str,
    *,
    groups: str | None,
    categorical: Any,
    passthrough: Any,
    verbose: bool,
) -> Source:
    """The table in `files`. `categorical` and `passthrough` are a sampler's parameters."""
    source: Source
    if _is_parquet(files):
        if given := list(options.given()):
            raise ValueError(f"The option {given[0]} is for CSV, but the source is Parquet.")
        source = ParquetSource(files)
    else:
        source = CsvSource(
            files,
            options,
            target,
            categorical=categorical,
            passthrough=passthrough,
            groups=groups,
            verbose=verbose,
        )
    check_column("target", target, source.schema.names)
    if groups is not None:
        check_column("group", groups, source.schema.names)
        if groups == target:
            raise ValueError(f"{target!r} is the target, so it cannot also give the groups.")
    for name in (target, groups):
        if name is not None and pa.types.is_nested(dtype := source.schema.field(name).type):
            raise ValueError(f"The column {name!r} must hold one value per row, but holds {dtype}.")
    return source
