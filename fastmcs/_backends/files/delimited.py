"""Reading CSV: DuckDB finds the delimiter, and Arrow splits the rows into text cells."""

import contextlib
import csv
import io
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastmcs._backends.files.cell_types import ColumnParser
from fastmcs._backends.files.labels import other_spellings
from fastmcs._backends.files.options import CsvOptions
from fastmcs._backends.files.reader import Files, Reader
from fastmcs._tables.roles import Declarations, Role
from fastmcs._tables.schema import check_column, make_schema
from fastmcs._utils.extras import require
from fastmcs._utils.messages import option, spelling
from fastmcs._utils.progress import progress

_HEAD_CHARACTERS = 2**18
_LINES_SEARCHED = 100
_BLOCK_BYTES = 2**21
#: Each sampler's `categorical_features` and `passthrough`.
Declared = Sequence[tuple[Any, Any]]


def _sniff_delimiter(lines: list[str], quote: str) -> str:
    # The lines may end inside a quoted cell, which the sniffer would hold against every dialect.
    lines = [line for line in lines if len(line) < _BLOCK_BYTES // 4] or lines[:1]
    n_quotes = "".join(lines).count(quote) if quote else 0
    while n_quotes % 2 and len(lines) > 1:
        n_quotes -= lines.pop().count(quote)
    duckdb = require("duckdb", "files")
    # A copy, since DuckDB would take the source's name for a pattern, and knows few encodings.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as engine:
        sample = Path(folder, "head.csv")
        sample.write_text("".join(lines), "utf-8")
        query = (
            "SELECT Delimiter FROM sniff_csv($path, quote = $quote, escape = $quote, comment = '', "
            "all_varchar = true, null_padding = true)"
        )
        try:
            return str(engine.execute(query, {"path": str(sample), "quote": quote}).fetchone()[0])
        except duckdb.Error:
            hint = option("delimiter", ";")
            raise ValueError(f"Cannot tell the delimiter. Name it, as in {hint}.") from None


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _without_blank_rows(cells: pa.Table) -> pa.Table:
    blank = pa.repeat(True, len(cells))
    for column in cells.columns:
        blank = pc.and_(blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(blank).as_py():
            return cells
    return cells.filter(pc.invert(blank))


def _one_ahead(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parse the next block on a thread, while this one is converted."""
    with ThreadPoolExecutor(1, initializer=spelling.set, initargs=(spelling.get(),)) as thread:
        coming = thread.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = thread.submit(next, tables, None)
            yield table


def _declared(names: list[str], target: str, declared: Declared) -> list[set[str]]:
    """The categorical and the passthrough columns, which are given by name, position or mask."""
    features = [name for at, name in enumerate(names) if name != target and (name or not at)]
    schema = make_schema(features, [np.dtype(float)] * len(features), named=True)
    roles = np.array([Declarations.parse(schema, *pair, None).roles for pair in declared])
    wanted = Role.CATEGORY, Role.PASSTHROUGH
    return [set(compress(features, (roles == role).any(axis=0))) for role in wanted]


def _warn_of_spellings(parser: ColumnParser) -> None:
    if parser.type == pa.string() and not parser.holds_dates:
        for other, usual in islice(other_spellings(sorted(parser.levels or ())).items(), 1):
            message = f"{usual!r} and {other!r} count as two categories of {parser.name!r}."
            warnings.warn(message, UserWarning, stacklevel=2)


class CsvReader(Reader):
    """The types come from all rows, so opening one reads it once."""

    spells_missing = True

    def __init__(
        self,
        files: Files,
        options: CsvOptions,
        target: str,
        groups: str | None,
        declared: Declared,
        verbose: bool,
    ) -> None:
        self.files, self._options, self._name = files, options, repr(str(files.path))
        with self._text() as text:
            head = text.readlines(_HEAD_CHARACTERS)
            head += [
                text.readline()
                for _ in range(_LINES_SEARCHED + (options.skip_rows or 0) - len(head))
            ]
        head = head[options.skip_rows :]
        if not "".join(head).strip():
            raise ValueError(
                f"{self._name} is empty{' below the skipped rows' * bool(options.skip_rows)}."
            )
        self._delimiter = options.delimiter or _sniff_delimiter(head, options.quote)
        header = self._find_header(head, target)
        # As in "a, b, c", where the space belongs to the delimiter.
        self._spaced = all(cell.startswith(" ") for cell in header[1:])
        names = list(map(self._bare, header))
        categorical, passthrough = _declared(names, target, declared)
        unused = {target, groups, *passthrough}
        for name in options.numeric:
            check_column("numeric column", name, names)
        self._width = len(names)
        parsers = [
            ColumnParser(name, options, name in categorical, name in unused) for name in names
        ]
        with files.watched():
            self._scan(parsers, verbose)
        self._parsers = self._named(parsers)
        self.schema = pa.schema((name, r.type) for name, (_, r) in self._parsers.items())
        for parser in parsers:
            if parser.name not in unused:
                _warn_of_spellings(parser)
        self.copied = [r.name for r in parsers if r.holds_dates and r.name not in categorical]

    @contextlib.contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        try:
            with io.TextIOWrapper(pa.input_stream(self.files.path), self._options.encoding) as text:
                yield text
        except UnicodeError:
            self._refuse_encoding()

    def _refuse_encoding(self) -> NoReturn:
        raise ValueError(
            f"{self._name} is neither Parquet nor {self._options.encoding} text. For CSV in "
            f"another encoding, name it, as in {option('encoding', 'cp1252')} or 'utf-16'."
        ) from None

    def _rows(self, lines: Any, strict: bool = False) -> Any:
        quote = self._options.quote or None
        return csv.reader(lines, delimiter=self._delimiter, quotechar=quote, strict=strict)

    def _bare(self, cell: str) -> str:
        """A name without its spaces, or the quotes that a leading space hid from the parser."""
        return cell.strip().strip(self._options.quote) if cell.startswith(" ") else cell.strip()

    def _unspaced(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if quote := re.escape(self._options.quote):
            cells = pc.replace_substring_regex(cells, f"^ +{quote}(.*){quote}$", r"\1")
        return pc.utf8_ltrim(cells, " ")

    def _find_header(self, head: list[str], target: str) -> list[str]:
        """The row that names the target. Rows above it are passed over if they are only titles."""
        line = skipped = self._options.skip_rows or 0
        rows = self._rows([head[0].removeprefix("\ufeff"), *head[1:]])
        fullest: list[str] = []
        with _long_cells():
            for row in islice(rows, _LINES_SEARCHED):
                names = list(filter(None, map(self._bare, row)))
                has_numbers = any(re.fullmatch(r"-?[\d.,]+", name) for name in names)
                if target in names and len(row) > 1:
                    sure = len(names) > len(fullest) and not has_numbers
                    if fullest and not (sure and self._options.skip_rows is None):
                        raise ValueError(
                            f"The target {target!r} is not in the first row of {self._name}, but "
                            f"in line {line + 1}. If that is the header, pass "
                            f"{option('skip_rows', line)}."
                        )
                    if not head[rows.line_num - 1].endswith("\n"):
                        raise ValueError(f"{self._name} has no rows below its header.")
                    self._lines_above_data = skipped + rows.line_num
                    return list(row)
                if len(names) > len(fullest) and not (has_numbers and len(fullest) > 1):
                    fullest = names
                line = skipped + rows.line_num
        unsplit = any(target in re.split("[,;|\t]", name) for name in fullest)
        if len(fullest) > 1 and not unsplit:
            check_column("target", target, fullest)
        raise ValueError(
            f"{self._name} has no column {target!r} when split at {self._delimiter!r}. Name the "
            f"delimiter, as in {option('delimiter', ';')}."
        )

    def _cells(self) -> Iterator[pa.Table]:
        """The rows below the header as text, without the blank ones."""
        options, names, ragged = self._options, list(map(str, range(self._width))), []

        def on_ragged_row(row: Any) -> str:
            if not row.text.replace(self._delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        try:
            with pa.input_stream(self.files.path) as stream:
                for batch in pyarrow.csv.open_csv(
                    stream,
                    pyarrow.csv.ReadOptions(
                        use_threads=False,
                        block_size=max(_BLOCK_BYTES, self._width * 2**10),
                        skip_rows=self._lines_above_data,
                        column_names=names,
                        encoding=options.encoding,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self._delimiter,
                        quote_char=options.quote or False,
                        newlines_in_values=True,
                        invalid_row_handler=on_ragged_row,
                    ),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                ):
                    cells = pa.table(batch)
                    if self._spaced:
                        cells = pa.table(list(map(self._unspaced, cells.columns)), names)
                    yield _without_blank_rows(cells)
        except (pa.ArrowInvalid, UnicodeError) as error:
            # This names the cause if it is the encoding or a quote, which Arrow's errors do not.
            self._check_quotes()
            if "straddl" in str(error):
                limit = f"{_BLOCK_BYTES // 2**20} MB"
                raise ValueError(f"{self._name} has a row of over {limit}, the limit.") from None
            if not ragged:
                raise ValueError(f"Cannot read the rows of {self._name}: {error}") from None
            raise ValueError(
                f"The header of {self._name} has {self._width} cells, but this row has "
                f"{ragged[0].actual_columns}: {ragged[0].text[:80]!r}. Mend or remove it. If the "
                f"cells are not split at {self._delimiter!r}, name the delimiter, as in "
                f"{option('delimiter', ';')}."
            ) from None

    def _check_quotes(self) -> None:
        """Arrow lets a quote that is never closed swallow the rows below it."""
        with self._text() as text, _long_cells():
            for _ in range(self._lines_above_data):
                text.readline()
            rows, closed = self._rows(text, strict=True), 0
            try:
                for _ in rows:
                    closed = rows.line_num
            except csv.Error:
                raise ValueError(
                    f"A quote in line {self._lines_above_data + closed + 1} of {self._name} is not "
                    f"closed at the end of its cell. If quotes are plain text, pass "
                    f"{option('quote', '')}."
                ) from None

    def _scan(self, parsers: list[ColumnParser], verbose: bool) -> None:
        n_rows = 0
        with progress(verbose, "types", None, "rows") as advance:
            for cells in _one_ahead(self._cells()):
                for parser, column in zip(parsers, cells.columns, strict=True):
                    parser.observe(column.combine_chunks(), n_rows)
                n_rows += len(cells)
                advance(len(cells))
        if any(parser.has_line_breaks for parser in parsers):
            self._check_quotes()
        for parser in parsers:
            if parser.ends_in_total(n_rows):
                raise ValueError(
                    f"The last row of {self._name} looks like totals. Remove it, or if it is data "
                    f"pass {option('categorical_features', [parser.name])}."
                )
        if doubtful := [parser for parser in parsers if parser.doubt]:
            others = ", ".join(repr(parser.name) for parser in doubtful[1:9])
            raise ValueError(f"{doubtful[0].doubt}{f' See also {others}.' * bool(others)}")

    def _named(self, parsers: list[ColumnParser]) -> dict[str, tuple[int, ColumnParser]]:
        named: dict[str, tuple[int, ColumnParser]] = {}
        for at, parser in enumerate(parsers):
            if not parser.name and parser.is_empty:
                continue
            if parser.name in named:
                problem = (
                    f"two columns called {parser.name!r}" if parser.name else "unnamed columns"
                )
                raise ValueError(
                    f"The header in line {self._lines_above_data} of {self._name} has {problem}. "
                    f"If the header is further down, pass "
                    f"{option('skip_rows', self._lines_above_data)} or more."
                )
            named[parser.name] = at, parser
        return named

    def _read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        parsers = [self._parsers[name] for name in columns]
        for cells in _one_ahead(self._cells()):
            arrays = [parser.convert(cells.column(at).combine_chunks()) for at, parser in parsers]
            yield pa.table(arrays, list(columns))
