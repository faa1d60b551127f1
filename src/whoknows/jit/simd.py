"""A short vector of float32 that Numba kernels keep in registers.

Numba does not vectorise loops of eight or so steps, and the engine is made of them. These few
operations compile to LLVM's portable vector instructions. Kernels learn the width from the length
of a tuple, which is part of its type, so each width is compiled and cached once.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Width = tuple[int, ...]

# An intrinsic is called without its first parameter, which a type checker cannot follow.
intrinsic: Any = extending.intrinsic

_INDEX = ir.IntType(32)
_FAST = ("contract", "reassoc", "nsz")


def width(size: int) -> Width:
    """Return the argument that tells a kernel the length of its vectors."""
    return (0,) * size


class FloatVector(types.Type):
    """Numba's type for such a vector."""

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"VectorType{size}")

    @property
    def llvm(self) -> Any:
        """The matching LLVM type."""
        return ir.VectorType(ir.FloatType(), self.size)


@register_model(FloatVector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: FloatVector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: FloatVector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    start = builder.gep(data, [builder.mul(row, row.type(kind.size))])
    return builder.bitcast(start, kind.llvm.as_pointer())


def _spread(context: Any, builder: Any, value: Any, source: Any, kind: FloatVector) -> Any:
    """Return a vector as it is, or a number copied into every element."""
    if isinstance(source, FloatVector):
        return value
    number = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(kind.llvm(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.size)(None))


def _is_table(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, row: Any, size: Any) -> Any:
    """Read one row of a contiguous float32 array whose rows have the given width."""
    kind = FloatVector(len(size))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind), align=4)

    return (kind(array, row, size), emit) if _is_table(array) else None


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write one row of such an array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=4)

    return (types.none(array, row, vector), emit) if _is_table(array) else None


@intrinsic
def zeros(typing: Any, size: Any) -> Any:
    """Return a vector of zeros."""
    kind = FloatVector(len(size))
    return kind(size), lambda *_: kind.llvm(None)


@intrinsic
def element(typing: Any, vector: Any, place: Any) -> Any:
    """Return one element."""
    return types.float32(vector, types.intp), lambda _, builder, __, v: builder.extract_element(*v)


@intrinsic
def with_element(typing: Any, vector: Any, place: Any, value: Any) -> Any:
    """Return the vector with one element replaced."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, types.float32), emit


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{arguments[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, shape, name)
    return builder.call(function, arguments, fastmath=_FAST)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the elements."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), [ir.FloatType()(0), *values])

    return types.float32(vector), emit


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    """Return the square root of each element."""
    return vector(vector), lambda _, builder, __, v: _call(builder, "sqrt", vector.llvm, list(v))


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let an operator join a vector on its left with a vector or a number on its right."""

    @type_callable(operation)
    def infer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, FloatVector) else None

    @lower_builtin(operation, FloatVector, FloatVector)
    @lower_builtin(operation, FloatVector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        other = _spread(context, builder, values[1], right, left)
        return getattr(builder, instruction)(values[0], other, flags=_FAST)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
