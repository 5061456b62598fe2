"""Merging rows that a calculation cannot tell apart, and handing its results back to them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from matlens.compiling import compiled

_VECTOR = 4


@compiled()
def merge_keys(
    keys: np.ndarray, mask: np.uint64, slots: np.ndarray, examples: np.ndarray, sets: np.ndarray
) -> int:
    """Number the distinct ``keys & mask`` in ``sets`` by hashing, and list an example of each.

    Sets are numbered as they first appear. ``slots`` is room for eight times as many as the keys.
    """
    bits = 2
    while 1 << bits < 4 * len(keys):
        bits += 1
    for slot in range(1 << bits):
        slots[slot] = -1
    count, shift, last = 0, np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    for item in range(len(keys)):
        key = keys[item] & mask
        slot = (key * np.uint64(0x9E3779B97F4A7C15)) >> shift
        while slots[slot] >= 0 and keys[examples[np.uint32(slots[slot])]] & mask != key:
            slot = (slot + np.uint64(1)) & last
        if slots[slot] < 0:
            slots[slot], examples[count] = count, item
            count += 1
        sets[item] = slots[slot]
    return count


@register_jitable
def padded(width: int) -> int:
    """The next width that `add_rows` accepts."""
    return -(-width // _VECTOR) * _VECTOR


@compiled()
def add_rows(target: np.ndarray, table: np.ndarray, picks: np.ndarray) -> None:
    """``target += table[picks]``, for rows of whole vectors."""
    width = target.shape[1]
    for row in range(len(target)):
        for cell in range(0, width, _VECTOR):
            at, start = row * width + cell, picks[row] * width + cell
            _add_vector(target, at, table, start)  # type: ignore[call-arg]


@intrinsic
def _add_vector(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """Add four flat items of ``source`` to ``target``: numba leaves so short a loop scalar."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def vector(side: int) -> Any:
            array = context.make_array(signature.args[side])(context, builder, arguments[side])
            address = builder.gep(array.data, [arguments[side + 1]])
            return builder.bitcast(address, ir.VectorType(ir.DoubleType(), _VECTOR).as_pointer())

        total = builder.fadd(builder.load(vector(0), align=8), builder.load(vector(2), align=8))
        builder.store(total, vector(0), align=8)

    return types.void(target, types.intp, source, types.intp), emit
