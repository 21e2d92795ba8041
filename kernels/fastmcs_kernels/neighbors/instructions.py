"""Single instructions that Numba has no word for. Offsets count elements, as in `simd`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastmcs_kernels.runtime.simd import LANES64, intrinsic, pointer_to
from fastmcs_kernels.runtime.tracing import call_llvm

#: The bits of an int64 that hold a position, under a key or a tag.
POSITION = 2**32 - 1

_I32, _I64 = ir.IntType(32), ir.IntType(64)


def address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int = 1) -> Any:
    """A pointer to `count` elements of a flat array, checked if Numba checks bounds."""
    element = context.get_data_type(kind.dtype)
    element = element if count == 1 else ir.VectorType(element, count)
    return pointer_to(context, builder, kind, array, offset, _I64(count), element)


@intrinsic
def get(_: Any, array: Any, offset: Any) -> Any:
    """The element at `offset`. Unlike an index, it costs no test for a negative."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args[0], args[1]))

    return array.dtype(array, types.int64), emit


@intrinsic
def put(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write the element at `offset`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, *args[:2]))

    return types.none(array, types.int64, array.dtype), emit


@intrinsic
def largest_lane(_: Any, vector: Any) -> Any:
    """The largest value in a float64 vector."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return call_llvm(builder, f"llvm.vector.reduce.fmax.v{LANES64}f64", ir.DoubleType(), *args)

    return types.float64(vector), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _, builder, sig, args: builder.ctpop(args[0])


@intrinsic
def take_ticket(_: Any, counter: Any) -> Any:
    """Add one to `counter[0]` atomically, and return what it was."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        data = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, _I64(1), "monotonic")

    return types.int64(counter), emit


@intrinsic
def shift_right(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Move the `count` 8-byte elements at `offset` one place up."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        target = builder.add(args[1], _I64(1))
        data = context.make_array(array)(context, builder, args[0]).data
        pointers = (builder.gep(data, [index]) for index in (target, args[1]))
        cgutils.raw_memmove(builder, *pointers, args[2], 8)

    return types.none(array, types.int64, types.int64), emit
