"""Eight float32 values as one value inside compiled code, held in a vector register.

A tree's nodes are mostly too small for a vector loop over rows, and numba does not vectorise a
short loop over columns. These operations let a kernel score eight columns at once. LLVM turns them
into the vector instructions of any processor, with the same rounding everywhere.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
# Lanes exist only in compiled code, so Python has no class to name in annotations.
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):
    """The numba type of lanes."""


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors; a number is copied to every lane."""

    def widen(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))

    pairs = zip(values, signature.args, strict=True)
    return [value if kind == _LANES else widen(value, kind) for value, kind in pairs]


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: _LANES if a == _LANES else None

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, values))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """``number`` in every lane."""
    return _LANES(number), lambda *call: _vectors(*call)[0]


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then`` in the lanes where ``a < b``, else ``otherwise``. Each may be a number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high, chosen, other = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", low, high), chosen, other)

    return _LANES(a, b, then, otherwise), emit


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + WIDTH]`` of a contiguous float32 array; bounds unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())
        return builder.load(address, align=4, typ=_VECTOR)

    fits = array.dtype == types.float32 and array.layout == "C"
    return (_LANES(array, types.intp), emit) if fits else None


@intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """The value in one lane."""
    return (
        types.float32(_LANES, types.intp),
        lambda context, builder, signature, values: builder.extract_element(*values),
    )
