"""Reading a Parquet file, or a folder of them."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fastmcs._backends.files.reader import Files, Reader, rows_per_batch
from fastmcs_kernels.runtime.jit import thread_count


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Unbuffered or buffered ahead, memory would grow with the row groups or the file. The
        # scanner of pyarrow.dataset takes three times as much, even with no reading ahead.
        with (
            pa.OSFile(str(path)) as stream,
            pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False) as file,
        ):
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Cannot read {str(path)!r} as Parquet: {error}") from None


def _partition(folder: Path, file: Path) -> dict[str, str | None]:
    """The values that folders such as `year=2024` give to all rows of a file."""
    below = file.relative_to(folder)
    if not (keys := [unquote(name.split("=")[0]) for name in below.parent.parts if "=" in name]):
        return {}
    from pyarrow import dataset

    # Read as text, since Arrow's own guess would turn the code 007 into the number 7.
    as_text = dataset.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    values = dataset.get_partition_keys(as_text.parse(below.as_posix()))
    return {key: values.get(key) for key in keys}


def _partition_type(values: set[str | None]) -> pa.DataType:
    whole = all(v is None or re.fullmatch("0|-?[1-9][0-9]{0,17}", v) for v in values)
    return pa.int64() if whole else pa.string()


def _with_wide_codes(schema: pa.Schema) -> pa.Schema:
    """Together, files may have more categories than the codes of any one can number."""
    fields = [
        field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))
        if pa.types.is_dictionary(field.type)
        else field
        for field in schema
    ]
    return pa.schema(fields, schema.metadata)


class ParquetReader(Reader):
    """Files may order their columns differently, and hold narrower types than each other."""

    def __init__(self, files: Files) -> None:
        if not files.files:
            raise ValueError(f"The folder {str(files.path)!r} holds no files.")
        self.files = files
        self._partitions = {file: _partition(files.path, file) for file in files.files}
        keys = dict.fromkeys(key for found in self._partitions.values() for key in found)
        types = {k: _partition_type({p.get(k) for p in self._partitions.values()}) for k in keys}
        schemas = {}
        for path, partition in self._partitions.items():
            with _opened(path) as file:
                schema = file.schema_arrow
            for key in partition:
                if key not in schema.names:
                    schema = schema.append(pa.field(key, types[key]))
            schemas[path] = _with_wide_codes(schema) if len(files.files) > 1 else schema
        self.schema = _common_schema(schemas)
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        self.copied = [name for name in index if name in self.schema.names]

    def _read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        wanted = pa.schema(map(self.schema.field, columns), self.schema.metadata)
        for path, partition in self._partitions.items():
            with _opened(path) as file:
                in_file = set(file.schema_arrow.names)
                stored = [name for name in columns if name in in_file]
                size = rows_per_batch(self._row_bytes(file, stored))
                for batch in file.iter_batches(
                    size, columns=stored, use_threads=thread_count() > 1
                ):
                    arrays = [
                        batch[name] if name in in_file else pa.repeat(partition[name], len(batch))
                        for name in columns
                    ]
                    yield pa.Table.from_arrays(arrays, schema=wanted)

    def _row_bytes(self, file: pq.ParquetFile, columns: list[str]) -> float:
        types = {name: self.schema.field(name).type for name in columns}
        widths = {
            name: t.bit_width / 8
            for name, t in types.items()
            if pa.types.is_primitive(t) and t != pa.null()
        }
        size = sum(widths.values())
        # The others are measured on decoded rows: a file's sizes say little about repeated text.
        if others := [name for name in columns if name not in widths]:
            first = next(file.iter_batches(256, columns=others, use_threads=False), None)
            size += first.nbytes / len(first) if first else 0
        return float(size)


def _common_schema(schemas: dict[Path, pa.Schema]) -> pa.Schema:
    first, common = next(iter(schemas.items()))
    for path, schema in schemas.items():
        if len(set(schema.names)) < len(schema):
            name = Counter(schema.names).most_common(1)[0][0]
            raise ValueError(f"{str(path)!r} has two columns called {name!r}.")
        if odd := sorted(set(schema.names) ^ set(common.names)):
            raise ValueError(
                f"Only one of {str(first)!r} and {str(path)!r} has the column {odd[0]!r}."
            )
        if schema != common:
            try:
                common = pa.unify_schemas([common, schema], promote_options="permissive")
            except pa.ArrowException as error:
                raise ValueError(f"{str(path)!r} does not match {str(first)!r}: {error}") from None
    return common
