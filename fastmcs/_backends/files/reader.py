"""Rows on disk that can be read again and again, in batches."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

BATCH_BYTES = 2**24
MOST_BATCH_ROWS = 2**18
#: A source that is no larger than this once decoded is kept for the later passes.
KEPT_BYTES = 2**27


def rows_per_batch(row_bytes: float) -> int:
    """How many rows of this size make a batch."""
    return int(min(max(BATCH_BYTES // max(row_bytes, 1), 1), MOST_BATCH_ROWS))


def _in_natural_order(path: Path) -> list[str | int]:
    """Puts part.2 before part.10, as the programs that write such folders mean it."""
    pieces = re.split("([0-9]+)", path.as_posix())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]


class Files:
    """A file or a folder of files, as it was when first seen."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise FileNotFoundError(f"The source {str(path)!r} does not exist.")
        if not (path.is_file() or path.is_dir()):
            raise ValueError(f"The source {str(path)!r} is read several times, so must be a file.")
        self.folders, self.files = self._list()
        self._stamps = self._stamp(self.files)

    def _list(self) -> tuple[list[Path], list[Path]]:
        if not self.path.is_dir():
            return [], [self.path]
        root, folders, files = self.path.absolute(), [self.path], list[Path]()
        for entry in fs.LocalFileSystem().get_file_info(fs.FileSelector(str(root), recursive=True)):
            below, is_folder = (
                Path(entry.path).relative_to(root),
                entry.type == fs.FileType.Directory,
            )
            # Such as _SUCCESS, _temporary/ and checksums; but _site=a/ is a partition.
            if not re.search(r"(^|/)[._]([^/=]*/|[^/]*$)", below.as_posix() + "/" * is_folder):
                (folders if is_folder else files).append(self.path / below)
        return folders, sorted(sorted(files), key=_in_natural_order)

    @staticmethod
    def _stamp(files: list[Path]) -> dict[Path, tuple[int, ...]]:
        stats = {file: file.stat() for file in files}
        return {f: (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in stats.items()}

    def _check_unchanged(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if self._stamp(self._list()[1]) == self._stamps:
                return
        raise OSError(f"The source {str(self.path)!r} changed while it was being read.")

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Report a change to the files, also in place of any error that it may have caused."""
        self._check_unchanged()
        try:
            yield
        except Exception:
            self._check_unchanged()
            raise
        self._check_unchanged()


class Reader(ABC):
    """A table on disk."""

    files: Files
    schema: pa.Schema
    #: Columns that only look like features: dates spelled as text, and a frame's saved index.
    copied: Sequence[str] = ()
    #: Whether text such as NA may stand for a missing cell.
    spells_missing = False
    _kept: list[pa.Table] | None = None
    _fits = True

    @abstractmethod
    def _read(self, columns: Sequence[str]) -> Iterable[pa.Table]:
        """These columns, in order, in pieces of at most about a batch."""

    def batches(
        self, columns: Sequence[str] | None = None, n_rows: int | None = None
    ) -> Iterator[pa.Table]:
        """These columns, or else all, `rebatched`."""
        with self.files.watched():
            yield from rebatched(self._read(columns) if columns else self._read_all(), n_rows)

    def _read_all(self) -> Iterator[pa.Table]:
        if self._kept is not None:
            yield from self._kept
            return
        pieces, size = [], 0
        for piece in self._read(self.schema.names):
            pieces.append(piece)
            size += piece.nbytes
            self._fits = self._fits and size <= KEPT_BYTES
            if not self._fits:
                pieces.clear()
            yield piece
        self._kept = pieces if self._fits else None


def rebatched(pieces: Iterable[pa.Table], n_rows: int | None) -> Iterator[pa.Table]:
    """The same rows in batches of `n_rows`, or else of a size that suits, none of them empty."""
    waiting, count = [], 0
    for piece in filter(len, pieces):
        waiting.append(piece)
        count += len(piece)
        if n_rows is None and count >= rows_per_batch(piece.nbytes / len(piece)) // 2:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, count = [], 0
        while n_rows is not None and count >= n_rows:
            table = pa.concat_tables(waiting)
            yield table[:n_rows].combine_chunks()
            waiting, count = [table[n_rows:]], count - n_rows
    if count:
        yield pa.concat_tables(waiting).combine_chunks()
