"""The threads of kernels and of linear algebra."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

from fastmcs._utils.parameters import check_integer
from fastmcs_kernels.runtime.jit import threads

# The limit is process-wide: without the lock, one thread would lift it under another.
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run NumPy's and SciPy's linear algebra on one thread, so that its bits repeat."""
    with _lock, _libraries().limit(limits=1):
        yield


def use_threads(n_jobs: int | None) -> contextlib.AbstractContextManager[None]:
    """A context in which kernels run on `n_jobs` threads; negative counts are as in joblib."""
    if n_jobs is not None and check_integer("n_jobs", n_jobs, least=-(2**31)) == 0:
        raise ValueError("n_jobs must be None, a positive count or -1 for all cores, got 0.")
    return threads(n_jobs)
