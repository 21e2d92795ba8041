"""Opening a source of either format."""

import pyarrow as pa

from fastmcs._backends.files.delimited import CsvReader, Declared
from fastmcs._backends.files.options import CsvOptions
from fastmcs._backends.files.parquet import ParquetReader
from fastmcs._backends.files.reader import Files, Reader
from fastmcs._backends.files.writing import PARQUET_SUFFIXES
from fastmcs._utils.messages import option


def _is_parquet(files: Files) -> bool:
    if files.folders or files.path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    with files.path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def open_reader(
    files: Files,
    options: CsvOptions,
    target: str,
    groups: str | None,
    declared: Declared,
    verbose: bool,
) -> Reader:
    """The table in `files`."""
    reader: Reader
    if _is_parquet(files):
        if given := list(options.given()):
            raise ValueError(f"{option(given[0])} is for CSV, but the source is Parquet.")
        reader = ParquetReader(files)
    else:
        reader = CsvReader(files, options, target, groups, declared, verbose)
    for field in reader.schema:
        if field.name in (target, groups) and pa.types.is_nested(field.type):
            raise ValueError(
                f"The column {field.name!r} must hold one value per row, but holds {field.type}."
            )
    return reader
