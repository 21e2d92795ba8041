"""The on-disk cache of compiled kernels.

Numba's own cache misses a change to a helper in another file, cannot read a folder that it
cannot write, and keeps an index that processes race on. This one stores one file per compiled
signature, named by everything that the machine code depends on.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import AppDirs

_PACKAGE = Path(__file__).parents[1]


@functools.cache
def folders() -> tuple[Path, ...]:
    """Where compiled code is looked for, in order. The first writable folder takes new code."""
    digest = hashlib.sha256(
        f"{sys.implementation.cache_tag} {numba.__version__} {np.__version__}".encode()
    )
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    if config.CACHE_DIR:
        roots = [Path(config.CACHE_DIR)]
    else:
        roots = [_PACKAGE / "__pycache__", Path(AppDirs("numba", False).user_cache_dir)]
    return tuple(root / f"fastmcs-{digest.hexdigest()[:16]}" for root in roots)


class KernelCache(NullCache):
    """Numba's cache interface, for the kernel called `name`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        key = repr((signature, codegen.magic_tuple(), config.BOUNDSCHECK, str(config.OPT)))
        file = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"
        return [folder / file for folder in folders()]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            # A file cut short by a crash is compiled again and replaced.
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads(path.read_bytes())
                return CompileResult._rebuild(target_context, *payload)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            raise RuntimeError(f"{self._name} refers to an address in this process.")
        payload = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(payload)
                os.replace(draft, path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()
