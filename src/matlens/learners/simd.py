"""SIMD vectors: eight float32 numbers as one value inside numba kernels.

numba leaves short fixed loops and ``exp`` scalar. These types compile to vector instructions on any
processor that has them. Indices count items from the start of a contiguous array, whatever
its shape, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_jitable,
    register_model,
    type_callable,
)

WIDTH = 8  # numbers in a vector
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
DOUBLE_WIDTH = WIDTH // 2  # float64 numbers in as many bytes
_DOUBLES = ir.VectorType(ir.DoubleType(), DOUBLE_WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Float32x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_vector = _VectorType()


@register_jitable
def padded(count: int, width: int = WIDTH) -> int:
    """``count``, rounded up to fill whole vectors."""
    return -(-count // width) * width


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any = _FLOATS
) -> Any:
    """The address of item ``arguments[1]`` of the array ``arguments[0]``, as a ``pointee``."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments as vectors, with each plain number copied to every position."""
    vectors = []
    for value, kind in zip(arguments, signature.args, strict=True):
        if kind != _vector:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _INTEGERS(None))
        vectors.append(value)
    return vectors


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_vectors(context, builder, *call))


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, [vector])


def _overload_arithmetic(function: Callable[..., Any], instruction: str) -> None:
    """numba's own ``overload`` would compile a function for each pair of types in each kernel."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=("contract",))

    type_callable(function)(lambda _: lambda a, b: _vector if _vector in (a, b) else None)
    for kinds in ((_vector, _vector), (_vector, types.Number), (types.Number, _vector)):
        lower_builtin(function, *kinds)(_elementwise(emit))


_overload_arithmetic(operator.add, "fadd")
_overload_arithmetic(operator.sub, "fsub")
_overload_arithmetic(operator.mul, "fmul")
_overload_arithmetic(operator.truediv, "fdiv")


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """One item, without the test for a negative index that ``array[index]`` makes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_data_type(array.dtype)
        return builder.load(_address(context, builder, signature, arguments, kind))

    return array.dtype(array, types.intp), emit


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The eight items from ``index`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite the eight items from ``index`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def add_doubles(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """Add `DOUBLE_WIDTH` items of one float64 array to those of another of the same type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into = _address(context, builder, signature, arguments[:2], _DOUBLES)
        other = _address(context, builder, signature, arguments[2:], _DOUBLES)
        total = builder.fadd(builder.load(into, align=8), builder.load(other, align=8))
        builder.store(total, into, align=8)

    return types.void(target, types.intp, target, types.intp), emit


@intrinsic
def transpose(_: Any, source: Any, start: Any, step: Any, target: Any, at: Any, stride: Any) -> Any:
    """Copy an 8 × 8 tile whose rows are ``step`` apart to one whose rows are ``stride`` apart."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def row(side: int, number: int) -> Any:
            array, first, gap = arguments[side : side + 3]
            index = builder.add(first, builder.mul(gap, gap.type(number)))
            return _address(context, builder, signature, [array, index])

        rows = [builder.load(row(0, number), align=4) for number in range(WIDTH)]
        # Exchange ever larger off-diagonal sub-tiles.
        for bit in (1, 2, 4):
            low = [i - bit + WIDTH if i & bit else i for i in range(WIDTH)]
            high = [i + WIDTH if i & bit else i + bit for i in range(WIDTH)]
            rows = [
                builder.shuffle_vector(
                    rows[number & ~bit],
                    rows[number | bit],
                    _INTEGERS(high if number & bit else low),
                )
                for number in range(WIDTH)
            ]
        for number in range(WIDTH):
            builder.store(rows[number], row(3, number), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """One number in every position."""
    return _vector(number), _elementwise(lambda builder, vector: vector)


@intrinsic
def extract(_: Any, vector: Any, index: Any) -> Any:
    """The number at one position."""
    return types.float32(_vector, types.intp), lambda *call: call[1].extract_element(*call[3])


def _if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then if a > b else otherwise``, elementwise."""
    return _vector(a, b, then, otherwise), _elementwise(_if_greater)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    """Square roots."""
    return _vector(a), _elementwise(lambda builder, a: _call(builder, "sqrt", a))


@overload(np.sqrt)
def _numpy_sqrt(a):  # type: ignore[no-untyped-def]
    """Lets one function serve both arrays and vectors."""
    return (lambda a: sqrt(a)) if a == _vector else None  # type: ignore[call-arg]


@intrinsic
def _floor(_: Any, a: Any) -> Any:
    return _vector(a), _elementwise(lambda builder, a: _call(builder, "floor", a))


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    def emit(builder: Any, whole: Any) -> Any:
        biased = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(_EXPONENT_BIAS))
        return builder.bitcast(builder.shl(biased, _INTEGERS(_MANTISSA_BITS)), _FLOATS)

    return _vector(whole), _elementwise(emit)


@intrinsic
def _binary_exponent(_: Any, positive: Any) -> Any:
    def emit(builder: Any, positive: Any) -> Any:
        biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _INTEGERS(_EXPONENT_BIAS)), _FLOATS)

    return _vector(positive), _elementwise(emit)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The elementwise maximum; ``b`` where either is NaN."""
    return _vector(a, b), _elementwise(lambda builder, a, b: _if_greater(builder, a, b, a, b))


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The elementwise minimum; ``b`` where either is NaN."""
    return _vector(a, b), _elementwise(lambda builder, a, b: _if_greater(builder, b, a, a, b))


@njit
def exp(a: Any) -> Any:
    """The exponential of numbers between −80 and 80, to a few parts in ten million."""
    whole = _floor(a * (1 / np.log(2)) + 0.5)
    r = a - whole * np.log(2)
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(whole)


@njit
def log(a: Any) -> Any:
    """The logarithm of positive numbers, from the series of artanh."""
    whole = _binary_exponent(a * np.sqrt(2))
    mantissa = a * _power_of_two(0 - whole)
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    return whole * np.log(2) + s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
