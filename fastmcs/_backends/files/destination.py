"""Output files that appear whole or not at all, and never in place of the source."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from fastmcs._backends.files.reader import Files
from fastmcs._utils.messages import option


def _exists(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{str(path)!r} exists. To replace it, pass {option('overwrite', True)}."
    )


def check_outputs(paths: Sequence[Path], source: Files, overwrite: bool) -> None:
    """Refuse to write where anything would be lost."""
    for path in paths:
        name, real = repr(str(path)), Path(os.path.realpath(path))
        if not real.parent.is_dir():
            raise FileNotFoundError(f"The folder of {name} does not exist.")
        if real.exists() and any(map(real.samefile, source.files)):
            raise ValueError(f"{name} is the source, which is never replaced.")
        above = {*real.parents, path.parent.resolve(), *path.parent.resolve().parents}
        if any(folder.samefile(parent) for folder in source.folders for parent in above):
            raise ValueError(f"{name} lies inside the source folder, and would become part of it.")
        if real.exists() and not real.is_file():
            raise ValueError(f"{name} is a folder or a device. Name a file.")
        if real.exists() and not overwrite:
            raise _exists(path)
    if len({os.path.realpath(path).casefold() for path in paths}) < len(paths):
        raise ValueError(f"{str(paths[0])!r} is named for two outputs.")


def _publish(draft: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        # Unlike a rename, a link fails if another process has taken the name meanwhile.
        with contextlib.suppress(OSError):
            return os.link(draft, path)
        if path.exists():
            raise _exists(path)
    os.replace(draft, path)


@contextlib.contextmanager
def staged(paths: Sequence[Path], overwrite: bool) -> Iterator[list[BinaryIO]]:
    """Hidden files that take the names `paths`, in that order, once all are whole and on disk."""
    paths = [Path(os.path.realpath(path)) for path in paths]
    drafts = [path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial") for path in paths]
    with contextlib.ExitStack() as stack:
        files = []
        for draft, path in zip(drafts, paths, strict=True):
            try:
                files.append(file := draft.open("xb"))
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
            stack.callback(draft.unlink, missing_ok=True)
            stack.push(file)
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
        yield list(files)
        for file in files:
            file.flush()
            os.fsync(file.fileno())
            file.close()
        with contextlib.ExitStack() as undo:
            for draft, path in zip(drafts, paths, strict=True):
                is_new = not path.exists()
                _publish(draft, path, overwrite)
                if is_new:
                    undo.callback(path.unlink)
            undo.pop_all()
