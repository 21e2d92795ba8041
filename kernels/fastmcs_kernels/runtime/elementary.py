"""exp, log and the normal quantile as inlined polynomials, in float32 and float64.

Numba's own compile to scalar calls. These take scalars or vectors, and leave a loop over
scalars free to vectorise.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from fastmcs_kernels.runtime.simd import fma, maximum, minimum, sqrt, where
from fastmcs_kernels.runtime.tracing import traced

# ln 2 in two parts. The first has few bits, so its product with any exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.1219444005469058e-4

# Wichura (1988), algorithm AS 241: numerator and denominator, lowest power first.
# fmt: off
_CENTRE = (
    (3.387132872796366608, 133.14166789178437745, 1971.5909503065514427, 13731.693765509461125,
     45921.953931549871457, 67265.770927008700853, 33430.575583588128105, 2509.0809287301226727),
    (1.0, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077,
     21213.794301586595867, 39307.89580009271061, 28729.085735721942674, 5226.495278852854561),
)
_TAIL = (
    (1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055, 3.64784832476320460504,
     1.27045825245236838258, 0.24178072517745061177, 2.27238449892691845833e-2,
     7.7454501427834140764e-4),
    (1.0, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455,
     0.14810397642748007459, 1.51986665636164571966e-2, 5.475938084995344946e-4,
     1.05075007164441684324e-9),
)
_FAR_TAIL = (
    (6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358, 0.29656057182850489123,
     2.6532189526576123093e-2, 1.2426609473880784386e-3, 2.71155556874348757815e-5,
     2.01033439929228813265e-7),
    (1.0, 0.59983220655588793769, 0.13692988092273580531, 1.48753612908506148525e-2,
     7.868691311456132591e-4, 1.8463183175100546818e-5, 1.4215117583164458887e-7,
     2.04426310338993978564e-15),
)
# fmt: on


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    result = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = fma(result, x, coefficient)
    return result


def _format(x: Any) -> tuple[Any, Any]:
    """NumPy's facts about the float type of `x`, and the integer type of its size."""
    info: Any = np.finfo(np.float64 if x.is_double else np.float32)
    return info, ir.IntType(info.bits)


@traced
def exp(x: Any) -> Any:
    """e to the `x`, within 3 ulp. It is 0 below -708 and level above 709 (float32: -87, 88)."""
    info, integer = _format(x)
    lowest, highest = (-708.0, 709.0) if x.is_double else (-87.0, 88.0)
    clamped = minimum(x.like(highest), maximum(x.like(lowest), x))
    # Adding 1.5 * 2**mantissa rounds to a whole number and leaves it in the low bits.
    shift = 1.5 * 2.0**info.nmant + (info.maxexp - 1)
    shifted = fma(clamped, 1 / math.log(2), shift)
    exponent = shifted - shift
    rest = fma(exponent, -_LN2_LOW, fma(exponent, -_LN2_HIGH, clamped))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(13 if x.is_double else 7)])
    power = (shifted.convert("bitcast", integer) << info.nmant).convert("bitcast", x.element)
    return where(x < lowest, 0.0, series * power)


@traced
def log(x: Any) -> Any:
    """The natural logarithm of a positive, finite, normal `x`, within 3 ulp."""
    info, integer = _format(x)
    bits = x.convert("bitcast", integer)
    root_half = int(info.dtype.type(math.sqrt(0.5)).view(f"i{info.bits // 8}"))
    whole = (bits - root_half) >> info.nmant
    mantissa = (bits - (whole << info.nmant)).convert("bitcast", x.element)
    # Only AVX-512 converts 64-bit integers a vector at a time.
    exponent = whole.convert("trunc", ir.IntType(32)).convert("sitofp", x.element)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    series = _polynomial(ratio * ratio, [2 / (2 * n + 1) for n in range(10 if x.is_double else 5)])
    return fma(exponent, _LN2_HIGH, fma(ratio, series, exponent * _LN2_LOW))


@traced
def tail_quantile(tail: Any) -> Any:
    """The z >= 0 beyond which a standard normal has the mass `tail`, for `tail` in (0, 1/2].

    Taking the tail's mass, not its complement, keeps far quantiles accurate. In float32 `tail`
    must be above 1e-11.
    """
    offset = 0.5 - tail
    depth = sqrt(-log(tail))
    top, bottom = (_polynomial(depth - 1.6, part) for part in _TAIL)
    if tail.is_double:
        far_top, far_bottom = (_polynomial(depth - 5.0, part) for part in _FAR_TAIL)
        top, bottom = where(depth > 5.0, far_top, top), where(depth > 5.0, far_bottom, bottom)
    near_top, near_bottom = (_polynomial(fma(-offset, offset, 0.180625), part) for part in _CENTRE)
    central = offset <= 0.425
    return where(central, offset * near_top, top) / where(central, near_bottom, bottom)
