"""Turns a branch-free Python formula into LLVM instructions, for scalars and vectors alike."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

F = TypeVar("F", bound=Callable[..., Any])


class Vector(types.Type):
    """The Numba type of `lanes` floats, or booleans, held in a register."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}x{lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def suffix(kind: Any) -> str:
    """How LLVM's intrinsics spell a type."""
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{suffix(kind.element)}"
    return str(kind.intrinsic_name)


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Call one of LLVM's portable intrinsics."""
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    """`scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), lanes)(None))


def _arithmetic(on_floats: str, on_integers: str, swap: bool = False) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        emit = getattr(self.builder, on_floats if self.is_float else on_integers)
        operands = (self.code, self.like(other).code)
        return Value(self.builder, emit(*(operands[::-1] if swap else operands)))

    return method


def _comparison(symbol: str) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        emit = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return Value(self.builder, emit(symbol, self.code, self.like(other).code))

    return method


class Value:
    """A scalar or vector in a formula that is being traced. Its operators emit instructions."""

    def __init__(self, builder: Any, code: Any) -> None:
        self.builder, self.code = builder, code
        self.lanes = code.type.count if isinstance(code.type, ir.VectorType) else 0
        self.element = code.type.element if self.lanes else code.type
        self.is_float = not isinstance(self.element, ir.IntType)
        self.is_double = isinstance(self.element, ir.DoubleType)

    def like(self, other: Any) -> "Value":
        """`other`, with a Python number turned into a constant of this value's type."""
        if isinstance(other, Value):
            return other
        constant = self.element(float(other) if self.is_float else other)
        if self.lanes:
            constant = self.code.type([constant] * self.lanes)
        return Value(self.builder, constant)

    def convert(self, instruction: str, element: Any) -> "Value":
        """Apply a cast instruction lane by lane."""
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return Value(self.builder, getattr(self.builder, instruction)(self.code, kind))

    def apply(self, name: str, *others: Any) -> "Value":
        """Apply the LLVM intrinsic `name` lane by lane."""
        args = [self.code, *(self.like(other).code for other in others)]
        name = f"llvm.{name}.{suffix(self.code.type)}"
        return Value(self.builder, call_llvm(self.builder, name, self.code.type, *args))

    def __neg__(self) -> "Value":
        return Value(self.builder, self.builder.fneg(self.code))

    def __abs__(self) -> "Value":
        return self.apply("fabs")

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swap=True)
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))


def _is_mask(kind: Any) -> bool:
    return bool(getattr(kind, "dtype", kind) == types.boolean)


def _common_type(args: Any) -> Any:
    """The first float vector's type, else the first float's; for masks alone, theirs."""
    numbers = [arg for arg in args if not _is_mask(arg)]
    if not numbers:
        return args[0]
    lanes = next((arg.lanes for arg in args if isinstance(arg, Vector)), 0)
    vectors = [arg for arg in numbers if isinstance(arg, Vector)]
    if vectors:
        return vectors[0] if len(set(vectors)) == 1 else None
    dtype = next((arg for arg in numbers if isinstance(arg, types.Float)), types.float64)
    return Vector(dtype, lanes) if lanes else dtype


def _register(key: Any, formula: Any, compares: bool = False, scalars: bool = True) -> None:
    def generic(_: Any, args: Any, kws: Any) -> Any:
        if not all(isinstance(arg, Vector | types.Number | types.Boolean) for arg in args):
            return None
        if not scalars and not any(isinstance(arg, Vector) for arg in args):
            return None
        args = [types.unliteral(arg) for arg in args]
        common = _common_type(args)
        if common is None:
            return None
        return signature(Vector(types.boolean, common.lanes) if compares else common, *args)

    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        common, values = _common_type(sig.args), []
        for kind, code in zip(sig.args, args, strict=True):
            if not isinstance(kind, Vector) and not _is_mask(kind):
                code = context.cast(builder, code, kind, getattr(common, "dtype", common))
                if isinstance(common, Vector):
                    code = broadcast(builder, code, common.lanes)
            values.append(Value(builder, code))
        return formula(*values).code

    template = type("Traced", (AbstractTemplate,), {"key": staticmethod(key), "generic": generic})
    infer_global(key, types.Function(template))
    if scalars:
        lower_builtin(key, types.VarArg(types.Any))(lower)
    elif key in (operator.neg, abs):
        lower_builtin(key, Vector)(lower)
    else:
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(key, *pair)(lower)


def traced(formula: F) -> F:
    """Make `formula` callable in kernels, on floats and vectors; scalars are broadcast."""
    _register(formula, formula)
    return formula


for _name in ("add", "sub", "mul", "truediv"):
    _register(getattr(operator, _name), getattr(operator, _name), scalars=False)
    _register(getattr(operator, f"i{_name}"), getattr(operator, _name), scalars=False)
for _operation in (operator.neg, abs, operator.and_, operator.or_):
    _register(_operation, _operation, scalars=False)
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    _register(getattr(operator, _name), getattr(operator, _name), compares=True, scalars=False)
