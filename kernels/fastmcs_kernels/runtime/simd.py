"""Explicit vectors for kernels, in LLVM's portable instructions, so correct on any CPU.

A vector holds `LANES32` float32 or `LANES64` float64 values. It takes `+ - * /`, `abs` and
comparisons, with another vector or a scalar. A comparison gives a mask, which takes `&` and `|`.
Offsets count elements from the start of a C-contiguous array of any shape.
"""

import functools
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic as _numba_intrinsic
from numba.extending import register_jitable
from numba.np.arrayobj import populate_array

from fastmcs_kernels.runtime.tracing import Value, Vector, broadcast, call_llvm, suffix, traced

intrinsic: Any = _numba_intrinsic

_chosen = config.CPU_FEATURES
#: The features of the CPU that Numba compiles for, such as "+avx2".
CPU_FEATURES = frozenset((get_host_cpu_features() if _chosen is None else _chosen).split(","))
LANES64 = 8 if "+avx512f" in CPU_FEATURES else 4
LANES32 = 2 * LANES64

_I32, _I64 = ir.IntType(32), ir.IntType(64)


@register_jitable
def padded(n_columns: int) -> int:
    """The width of a row that fills whole vectors on every CPU."""
    return -(-n_columns // 8) * 8


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, allocate: Any = np.empty) -> Any:
    """An array that starts on a cache line. A vector across two lines costs two loads."""
    raw = allocate(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


aligned_zeros = functools.partial(aligned, allocate=np.zeros)


def _native(dtype: Any) -> Vector:
    return Vector(dtype, LANES64 * 64 // dtype.bitwidth)


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def pointer_to(
    context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: Any, pointee: Any
) -> Any:
    """A pointer to `array.flat[offset]`, checked for `count` elements if Numba checks bounds."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed(">", count, _I64(0))):
            for index in (offset, builder.add(offset, builder.sub(count, _I64(1)))):
                cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [offset]), pointee.as_pointer())


def _pointer(context: Any, builder: Any, sig: Any, args: Any, count: Any, pointee: Any) -> Any:
    return pointer_to(context, builder, sig.args[0], args[0], args[1], count, pointee)


def _first_lanes(builder: Any, count: Any, lanes: int) -> tuple[Any, Any]:
    """`count` clamped to the lanes, and the mask of that many."""
    count = call_llvm(builder, "llvm.smin.i64", _I64, count, _I64(lanes))
    positions = ir.VectorType(_I32, lanes)(list(range(lanes)))
    limit = broadcast(builder, builder.trunc(count, _I32), lanes)
    return count, builder.icmp_signed("<", positions, limit)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector at `offset`."""
    vector = _native(array.dtype)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(
            _pointer(context, builder, sig, args, _I64(vector.lanes), kind), align=1
        )

    return (vector(array, types.intp), emit) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` at `offset`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        pointer = _pointer(context, builder, sig, args, _I64(vector.lanes), args[2].type)
        builder.store(args[2], pointer, align=1)

    fits = _is_flat(array) and array.mutable and vector == _native(array.dtype)
    return (types.none(array, types.intp, vector), emit) if fits else None


@intrinsic
def load_doubles(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Up to `count` float32 or float64 elements as a float64 vector, with zeros after them."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(array.dtype), LANES64)
        count, mask = _first_lanes(builder, args[2], LANES64)
        pointer = _pointer(context, builder, sig, args, count, kind)
        name = f"llvm.masked.load.{suffix(kind)}.p0"
        loaded = Value(builder, call_llvm(builder, name, kind, pointer, _I32(1), mask, kind(None)))
        return (loaded if loaded.is_double else loaded.convert("fpext", ir.DoubleType())).code

    sig = _native(types.float64)(array, types.intp, types.intp)
    return (sig, emit) if _is_flat(array) else None


@intrinsic
def store_doubles(_: Any, array: Any, offset: Any, vector: Any, count: Any) -> Any:
    """Write up to `count` lanes of a float64 vector to a float32 or float64 array."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        value = Value(builder, args[2])
        if array.dtype == types.float32:
            value = value.convert("fptrunc", ir.FloatType())
        count, mask = _first_lanes(builder, args[3], LANES64)
        pointer = _pointer(context, builder, sig, args, count, value.code.type)
        name = f"llvm.masked.store.{suffix(value.code.type)}.p0"
        call_llvm(builder, name, ir.VoidType(), value.code, pointer, _I32(1), mask)

    fits = _is_flat(array) and array.mutable and vector == _native(types.float64)
    return (types.none(array, types.intp, vector, types.intp), emit) if fits else None


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """A float32 or float64 `scalar` in every lane."""
    vector = _native(scalar)
    return vector(scalar), lambda _, builder, sig, args: broadcast(builder, args[0], vector.lanes)


@intrinsic
def splat_at(_: Any, array: Any, offset: Any) -> Any:
    """The element at `offset` in every lane. Unlike an index, it costs no test for a negative."""
    vector = _native(array.dtype)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        pointer = _pointer(
            context, builder, sig, args, _I64(1), context.get_value_type(array.dtype)
        )
        return broadcast(builder, builder.load(pointer), vector.lanes)

    return (vector(array, types.intp), emit) if _is_flat(array) else None


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), _I64)

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, sig, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by halving: always in the same order."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        code, lanes = args[0], vector.lanes
        while lanes > 1:
            lanes //= 2
            low, high = (
                builder.shuffle_vector(
                    code, code, ir.VectorType(_I32, lanes)(list(range(start, start + lanes)))
                )
                for start in (0, lanes)
            )
            code = builder.fadd(low, high)
        return builder.extract_element(code, _I32(0))

    return vector.dtype(vector), emit


@intrinsic
def transpose(_: Any, array: Any, offset: Any) -> Any:
    """Transpose in place the square of as many vectors as lanes that starts at `offset`."""
    lanes = _native(array.dtype).lanes

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        kind = context.get_value_type(_native(array.dtype))
        first = _pointer(context, builder, sig, args, _I64(lanes * lanes), kind)
        pointers = [builder.gep(first, [_I64(row)]) for row in range(lanes)]
        rows = [builder.load(pointer, align=1) for pointer in pointers]
        # Each round swaps one bit of the row's number with the same bit of the lane's.
        for bit in (1 << power for power in range(lanes.bit_length() - 1)):
            low = [lanes + lane - bit if lane & bit else lane for lane in range(lanes)]
            orders = [ir.VectorType(_I32, lanes)([i + step for i in low]) for step in (0, bit)]
            rows = [
                builder.shuffle_vector(rows[row & ~bit], rows[row | bit], orders[bool(row & bit)])
                for row in range(lanes)
            ]
        for row, pointer in zip(rows, pointers, strict=True):
            builder.store(row, pointer, align=1)

    return (types.none(array, types.intp), emit) if _is_flat(array) and array.mutable else None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching the cache line at `offset`, which may lie outside the array."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        pointer = _pointer(context, builder, sig, args, _I64(0), ir.IntType(8))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))

    return (types.none(array, types.intp), emit) if _is_flat(array) else None


def emit_keep_rolled(builder: Any) -> None:
    """`keep_rolled`, for a loop that is written in instructions."""
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(nothing, [], attrs=("convergent", "nounwind"))


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stop LLVM from unrolling or vectorising the loop that calls this.

    Where a loop is short, or its vectors are explicit, that only costs compile time.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        emit_keep_rolled(builder)

    return types.none(), emit


@intrinsic
def array_at(_: Any, address: Any, size: Any, dtype: Any) -> Any:
    """The `size` elements at `address`, as an array. The caller keeps their owner alive."""
    result = types.Array(dtype.instance_type, 1, "C", aligned=False)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        array = context.make_array(result)(context, builder)
        itemsize = _I64(result.dtype.bitwidth // 8)
        data = builder.inttoptr(args[0], array.data.type)
        populate_array(array, data, [args[1]], [itemsize], itemsize, None)
        return array._getvalue()

    return result(types.int64, types.int64, dtype), emit


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    """Copy `size` bytes between two addresses that do not overlap."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        pointers = [builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2]]
        cgutils.raw_memcpy(builder, pointers[0], pointers[1], args[2], 1)

    return types.none(types.int64, types.int64, types.int64), emit


@traced
def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the CPU can."""
    return a.apply("fmuladd", b, c)


@traced
def where(mask: Any, a: Any, b: Any) -> Any:
    """`a` where `mask` is set, else `b`."""
    model = a if isinstance(a, Value) else b
    code = mask.builder.select(mask.code, model.like(a).code, model.like(b).code)
    return Value(mask.builder, code)


@traced
def minimum(a: Any, b: Any) -> Any:
    """The smaller; `b` if either is NaN."""
    return where(a < b, a, b)


@traced
def maximum(a: Any, b: Any) -> Any:
    """The larger; `b` if either is NaN."""
    return where(a > b, a, b)


@traced
def sqrt(x: Any) -> Any:
    """The square root."""
    return x.apply("sqrt")


@traced
def floor(x: Any) -> Any:
    """The whole number at or below `x`, as a float."""
    return x.apply("floor")


@traced
def to_single(x: Any) -> Any:
    """The float32 nearest to a float64 `x`, as a float64."""
    return x.convert("fptrunc", ir.FloatType()).convert("fpext", ir.DoubleType())
