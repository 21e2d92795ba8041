"""The integer filter's inner loops, as LLVM instructions.

A *word* is an int32 that holds two 16-bit or four 8-bit coordinates. A packed row is its bias, its
words, then its codes. A *panel* holds `PANEL` packed points side by side, one to a lane.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastmcs_kernels.neighbors.instructions import address
from fastmcs_kernels.runtime.simd import CPU_FEATURES, LANES32, LANES64, emit_keep_rolled, intrinsic
from fastmcs_kernels.runtime.tracing import broadcast, call_llvm

#: The queries that are scored together.
GROUP = 4
#: The points that are scored together: as many as the registers hold for a group.
PANEL = LANES32 * (4 if LANES32 == 16 else 2)
#: The scores that one mask covers. Leaves are whole strips.
STRIP = 64
#: The most points in a leaf.
LONGEST_LEAF = 1024
#: The room for one query's scores on a leaf.
SCORE_ROW = LANES32 + LONGEST_LEAF
#: Whether the CPU multiplies and adds bytes in one instruction.
HAS_BYTE_PRODUCTS = ("+avx512vnni" if LANES32 == 16 else "+avxvnni") in CPU_FEATURES

_HAS_PAIR_PRODUCTS = ("+avx512bw" if LANES32 == 16 else "+avx2") in CPU_FEATURES
_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))
_WORDS = ir.VectorType(_I32, LANES32)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


def _add_byte_products(builder: Any, total: Any, query: Any, points: Any) -> Any:
    """Unsigned bytes of `query` times signed bytes of `points`."""
    name = f"llvm.x86.avx512.vpdpbusd.{32 * LANES32}"
    return call_llvm(builder, name, _WORDS, total, query, points)


def _add_pair_products(builder: Any, total: Any, query: Any, points: Any) -> Any:
    if HAS_BYTE_PRODUCTS:
        name = f"llvm.x86.avx512.vpdpwssd.{32 * LANES32}"
        return call_llvm(builder, name, _WORDS, total, query, points)
    if _HAS_PAIR_PRODUCTS:
        name = "llvm.x86.avx512.pmaddw.d.512" if LANES32 == 16 else "llvm.x86.avx2.pmadd.wd"
        pairs = (builder.bitcast(v, ir.VectorType(_I16, 2 * LANES32)) for v in (query, points))
        return builder.add(total, call_llvm(builder, name, _WORDS, *pairs))
    halves = ir.VectorType(_I16, LANES32)
    for shift in (0, 16):
        shifted = (builder.ashr(v, _WORDS([shift] * LANES32)) for v in (query, points))
        a, b = (builder.sext(builder.trunc(v, halves), _WORDS) for v in shifted)
        total = builder.add(total, builder.mul(a, b))
    return total


@intrinsic
def score_group(
    _: Any, panels: Any, span: Any, layout: Any, packed: Any, slots: Any, scores: Any
) -> Any:
    """Score the points in `span` = (start, stop) for the `GROUP` queries in `slots`.

    `layout` is (height, words, codes, weight, bytewise). A score is bias + dot product - weight *
    unequal codes. Row i of `scores` gets query i's maximum by lane, then its scores. Bit i of the
    result says that one of them reaches the query's floor, which it keeps in place of a bias.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        add, mul = builder.add, builder.mul

        def at(argument: int, offset: Any, count: int = LANES32) -> Any:
            return address(context, builder, sig.args[argument], args[argument], offset, count)

        start, stop = cgutils.unpack_tuple(builder, args[1])
        height, words, codes, weight, bytewise = cgutils.unpack_tuple(builder, args[2])
        weight = broadcast(builder, builder.trunc(weight, _I32), LANES32)
        queries = [mul(slot, height) for slot in cgutils.unpack_tuple(builder, args[4])]
        outputs = [_I64(i * SCORE_ROW) for i in range(GROUP)]
        lanes = [_I64(lane) for lane in range(0, PANEL, LANES32)]
        peaks = [cgutils.alloca_once_value(builder, _WORDS([-(2**31)] * LANES32)) for _ in queries]
        totals = [[cgutils.alloca_once(builder, _WORDS) for _ in lanes] for _ in queries]

        def of_query(offset: Any) -> Any:
            return broadcast(builder, builder.load(at(3, offset, 1)), LANES32)

        def of_points(first: Any, level: Any) -> list[Any]:
            offset = add(mul(first, height), mul(level, _I64(PANEL)))
            return [builder.load(at(0, add(offset, lane)), align=4) for lane in lanes]

        def accumulate(first: Any, after: Any, count: Any, step: Any) -> None:
            with cgutils.for_range(builder, count) as loop:
                emit_keep_rolled(builder)
                level = add(add(after, _I64(1)), loop.index)
                points = of_points(first, level)
                for query, row in zip(queries, totals, strict=True):
                    word = of_query(add(query, level))
                    for total, vector in zip(row, points, strict=True):
                        builder.store(step(builder, builder.load(total), word, vector), total)

        def charge(builder: Any, total: Any, query: Any, points: Any) -> Any:
            unequal = builder.icmp_signed("!=", query, points)
            return builder.select(unequal, builder.sub(total, weight), total)

        def sweep(products: Any, with_codes: bool) -> None:
            with cgutils.for_range_slice(builder, start, stop, _I64(PANEL)) as (first, _):
                biases = of_points(first, _I64(0))
                for row in totals:
                    for total, bias in zip(row, biases, strict=True):
                        builder.store(bias, total)
                accumulate(first, _I64(0), words, products)
                if with_codes:
                    accumulate(first, words, codes, charge)
                done = add(builder.sub(first, start), _I64(LANES32))
                for row, peak, output in zip(totals, peaks, outputs, strict=True):
                    for total, lane in zip(row, lanes, strict=True):
                        score = builder.load(total)
                        builder.store(score, at(5, add(add(output, done), lane)), align=4)
                        builder.store(_larger(builder, builder.load(peak), score), peak)

        if HAS_BYTE_PRODUCTS:
            with builder.if_else(builder.icmp_signed("!=", bytewise, _I64(0))) as (narrow, wide):
                with narrow:
                    sweep(_add_byte_products, False)
                with wide:
                    sweep(_add_pair_products, True)
        else:
            sweep(_add_pair_products, True)

        hits = _I64(0)
        for i, (query, peak, output) in enumerate(zip(queries, peaks, outputs, strict=True)):
            builder.store(builder.load(peak), at(5, output), align=4)
            reached = builder.icmp_signed(">=", builder.load(peak), of_query(query))
            bits = builder.bitcast(reached, ir.IntType(LANES32))
            hit = builder.icmp_unsigned("!=", bits, bits.type(0))
            hits = builder.or_(hits, builder.select(hit, _I64(1 << i), _I64(0)))
        return hits

    pair, five, group = (types.UniTuple(types.int64, count) for count in (2, 5, GROUP))
    return types.int64(panels, pair, five, packed, group, scores), emit


@intrinsic
def reaching(_: Any, scores: Any, offset: Any, floor: Any) -> Any:
    """One bit for each of the `STRIP` scores at `offset`, set if it is at least `floor`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        strip = builder.load(address(context, builder, scores, args[0], args[1], STRIP), align=4)
        floors = broadcast(builder, builder.trunc(args[2], _I32), STRIP)
        return builder.bitcast(builder.icmp_signed(">=", strip, floors), _I64)

    return types.int64(scores, types.int64, types.int64), emit


@intrinsic
def ranked(_: Any, scores: Any, offset: Any, rank: Any) -> Any:
    """The `rank`-th largest, from 1, of the `LANES32` scores at `offset`."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        vector = builder.load(address(context, builder, scores, args[0], args[1], LANES32), align=4)
        above = _WORDS(None)
        for lane in range(LANES32):
            other = builder.shuffle_vector(vector, vector, _WORDS([lane] * LANES32))
            larger = builder.icmp_signed(">", other, vector)
            above = builder.add(above, builder.zext(larger, _WORDS))
        ranks = broadcast(builder, builder.trunc(args[2], _I32), LANES32)
        leading = builder.icmp_signed("<", above, ranks)
        kept = builder.select(leading, vector, _WORDS([2**31 - 1] * LANES32))
        least = call_llvm(builder, f"llvm.vector.reduce.smin.v{LANES32}i32", _I32, kept)
        return builder.sext(least, _I64)

    return types.int64(scores, types.int64, types.int64), emit


@intrinsic
def store_words(_: Any, target: Any, offset: Any, stride: Any, whole: Any, bytewise: Any) -> Any:
    """Write a float64 vector of whole numbers as words, `stride` apart; the offset after them."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        integers = builder.fptosi(args[3], ir.VectorType(_I32, LANES64))
        after = cgutils.alloca_once_value(builder, args[1])
        with builder.if_else(args[4]) as branches:
            for branch, element in zip(branches, (_I8, _I16), strict=True):
                with branch:
                    count = LANES64 * element.width // 32
                    narrow = builder.trunc(integers, ir.VectorType(element, LANES64))
                    words = builder.bitcast(narrow, ir.VectorType(_I32, count))
                    for word in range(count):
                        pointer = address(context, builder, target, args[0], builder.load(after))
                        builder.store(builder.extract_element(words, _I32(word)), pointer)
                        builder.store(builder.add(builder.load(after), args[2]), after)
        return builder.load(after)

    return types.int64(target, types.int64, types.int64, whole, types.boolean), emit
