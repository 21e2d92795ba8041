"""The decorators that every kernel goes through, and the thread count.

No fast-math flag is ever set: the compiler may not reorder or fuse arithmetic, so a result does
not depend on how a loop was vectorised or split. Write `simd.fma` for a fused multiply-add and
explicit vectors for a sum.
"""

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import config, types
from numpy.typing import NDArray

from fastmcs_kernels.runtime.cache import KernelCache
from fastmcs_kernels.runtime.linking import HelperCompiler, KernelCompiler

P = ParamSpec("P")
R = TypeVar("R")

Array: TypeAlias = NDArray[Any]
#: Annotates a kernel's parameter (an array, or a namedtuple of arrays) that the kernel writes.
Out: TypeAlias = Annotated[Any, "written in place"]

prange: Callable[..., range] = numba.prange
#: A `prange` index may be unsigned, and then turns sums with signed integers into floats.
signed: Callable[[int], int] = np.int64  # type: ignore[assignment]

_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
#: Every imported kernel by name, as a function from `parallel` to Numba's dispatcher.
KERNELS: dict[str, Callable[[bool], Any]] = {}


class _Process:
    """What this process knows about Numba's threads."""

    workqueue_lock = threading.Lock()
    # An exception raised in a parallel region is lost, so bounds are checked on one thread.
    serial = bool(config.BOUNDSCHECK)


def _layer() -> str | None:
    try:
        return str(numba.threading_layer())
    except ValueError:
        return None


def _after_fork() -> None:
    _Process.workqueue_lock = threading.Lock()
    # GNU OpenMP kills a child at its first parallel region once the parent has started it.
    _Process.serial = _Process.serial or _layer() == "omp"


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def thread_count() -> int:
    """The number of threads that a kernel called from this thread will use."""
    return 1 if _Process.serial else int(numba.get_num_threads())


@contextlib.contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Run this thread's kernels on `n_jobs` threads; -1 is all, `None` changes nothing."""
    if n_jobs is None or _Process.serial:
        yield
        return
    most = config.NUMBA_NUM_THREADS
    before = numba.get_num_threads()
    numba.set_num_threads(max(1, min(most, n_jobs if n_jobs > 0 else most + 1 + n_jobs)))
    try:
        yield
    finally:
        numba.set_num_threads(before)


def read_only(value: Any) -> Any:
    """`value` with its arrays C-contiguous, aligned and read-only: one signature for all."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        if not (flags.c_contiguous and flags.aligned):
            value = np.array(value, order="C")
        elif not flags.writeable and type(value) is np.ndarray:
            return value
        value = value.view(np.ndarray)
        value.setflags(False)
    elif isinstance(value, tuple):
        return tuple.__new__(type(value), map(read_only, value))
    return value


def _compiled(function: Any, parallel: bool) -> Any:
    # Compiled symbols are named after the function, so the serial twin needs its own name.
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = function.__qualname__ + ("" if parallel else "_serial")
    dispatcher = numba.njit(
        parallel=parallel, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS
    )(twin)
    dispatcher._cache = KernelCache(f"{function.__module__}.{twin.__qualname__}")
    return dispatcher


def _entry(function: Callable[P, R], parallel: bool) -> Callable[P, R]:
    parameters = inspect.signature(function).parameters.values()
    read = [at for at, p in enumerate(parameters) if p.annotation not in (Out, int, float, bool)]
    compiled = functools.cache(functools.partial(_compiled, function))
    KERNELS[f"{function.__module__}.{function.__qualname__}"] = compiled

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        ready = list(args)
        for at in read:
            ready[at] = read_only(ready[at])
        if not parallel or _Process.serial:
            return compiled(False)(*ready)
        # The workqueue layer aborts the process when two threads enter it at once.
        if _layer() in (None, "workqueue"):
            with _Process.workqueue_lock:
                return compiled(True)(*ready)
        return compiled(True)(*ready)

    return cast(Callable[P, R], call)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A cached `@njit(parallel=True)` function, called from Python with positional arguments.

    Keep the body to a `prange` over fixed blocks that calls a `helper`. Arrays arrive
    C-contiguous and read-only, except in parameters annotated `Out`.
    """
    return _entry(function, parallel=True)


def serial_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Like `kernel`, for work that is sequential by nature."""
    return _entry(function, parallel=False)


def compile_serial_twins() -> None:
    """Compile, for forked children, the serial form of every parallel kernel used so far."""
    for compiled in KERNELS.values():
        for signature in compiled(True).signatures:
            compiled(False).compile(signature)


def _internal(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    dispatcher = numba.njit(
        no_cpython_wrapper=True, pipeline_class=HelperCompiler, **_OPTIONS, **options
    )(function)
    resolve = dispatcher.get_call_template

    def resolve_without_literals(args: Any, kws: Any) -> Any:
        # Otherwise each integer constant that is passed in costs a compile of its own.
        return resolve(tuple(map(types.unliteral, args)), kws)

    def refuse(*args: Any) -> None:
        raise TypeError(f"{function.__name__} can only be called from a kernel.")

    dispatcher.get_call_template = resolve_without_literals
    dispatcher._compile_for_args = refuse
    return cast(Callable[P, R], dispatcher)


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A serial function called from kernels. It may allocate."""
    return _internal(function, _nrt=True)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A small `helper` that is always inlined. It counts no references and cannot allocate."""
    return _internal(function, forceinline=True, _nrt=False)


def hot(function: Callable[P, R]) -> Callable[P, R]:
    """A `helper` that counts no references, so slices are free. It cannot allocate."""
    return _internal(function, _nrt=False)
