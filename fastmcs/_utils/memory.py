"""Refusing an output that cannot fit, before the system kills the process for it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

# Below this, asking the system would cost more than the job.
_ALWAYS_FITS = 2**28


def _available() -> int:
    import psutil

    available = int(psutil.virtual_memory().available + psutil.swap_memory().free)
    # A container's limit, which is absent or "max" elsewhere.
    with contextlib.suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


@contextlib.contextmanager
def allocating(n_rows: int, row_bytes: int) -> Iterator[None]:
    """Guard the allocation of `n_rows` rows."""
    size = n_rows * row_bytes
    try:
        if size > _ALWAYS_FITS and size > _available():
            raise MemoryError
        yield
    except MemoryError:
        raise MemoryError(
            f"{n_rows:,} rows take {size / 2**30:,.1f} GiB, which does not fit in memory. "
            "Call fit, then iter_samples to draw them in batches."
        ) from None
