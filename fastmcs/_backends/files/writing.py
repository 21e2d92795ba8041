"""Writing batches as Parquet or CSV, on a thread of their own."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def check_format(path: Path) -> None:
    """Refuse a name that does not say what to write."""
    if path.suffix.lower() not in (*PARQUET_SUFFIXES, *_DELIMITERS):
        raise ValueError(f"The destination {str(path)!r} must end in .parquet, .csv or .tsv.")


def _for_csv(batch: pa.Table) -> pa.Table:
    """`batch`, with text for each column that the writer might refuse halfway."""
    for at, field in enumerate(batch.schema):
        if not pa.types.is_primitive(field.type) and not pa.types.is_decimal(field.type):
            try:
                batch = batch.set_column(at, field.name, batch[at].cast(pa.large_string()))
            except pa.ArrowException:
                raise ValueError(
                    f"CSV cannot hold the column {field.name!r} ({field.type}). Write Parquet."
                ) from None
    return batch


def check_columns(path: Path, schema: pa.Schema) -> None:
    """Refuse the types that the destination's format cannot hold."""
    if path.suffix.lower() in _DELIMITERS:
        _for_csv(pa.table([pa.nulls(1, field.type) for field in schema], schema.names))


def _repeats(column: pa.ChunkedArray) -> bool:
    """Whether a dictionary may pay. Trying one on measurements takes most of a write's time."""
    if not (pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())):
        return True
    return bool(len(pc.unique(head := column[:4096])) < 0.9 * len(head))


def _formula_columns(batch: pa.Table) -> Iterator[str]:
    for field, column in zip(batch.schema, batch.columns, strict=True):
        is_text = field.type == pa.large_string()
        if field.name.startswith("=") or (is_text and pc.any(pc.starts_with(column, "=")).as_py()):
            yield field.name


def _open_writer(file: BinaryIO, delimiter: str | None, first: pa.Table) -> Any:
    if delimiter:
        options = pyarrow.csv.WriteOptions(delimiter=delimiter)
        return pyarrow.csv.CSVWriter(file, first.schema, write_options=options)
    names = [name for name in first.schema.names if _repeats(first[name])]
    return pq.ParquetWriter(file, first.schema, use_dictionary=names)


@contextlib.contextmanager
def writing(file: BinaryIO, path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends a batch to `file`, in the format that `path` names."""
    delimiter = _DELIMITERS.get(path.suffix.lower())
    writer: Any = None
    pending: Future[None] | None = None
    formulas: set[str] = set()

    def write(batch: pa.Table) -> None:
        nonlocal writer, pending
        if writer and not len(batch):
            return
        if delimiter:
            formulas.update(_formula_columns(batch := _for_csv(batch)))
        writer = writer or _open_writer(file, delimiter, batch)
        if pending:
            pending.result()
        pending = thread.submit(writer.write_table, batch)

    try:
        with ThreadPoolExecutor(1) as thread:
            yield write
            if writer is None:
                write(schema.empty_table())
            if pending:
                pending.result()
    except BaseException:
        with contextlib.suppress(OSError, pa.ArrowException):
            if writer:
                writer.close()
        raise
    writer.close()
    if formulas:
        warnings.warn(
            f"Text that starts with '=' is written unchanged, in {sorted(formulas)}. A spreadsheet "
            "would run it as a formula: import those columns as text.",
            UserWarning,
            stacklevel=2,
        )
