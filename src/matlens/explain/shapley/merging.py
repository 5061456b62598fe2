"""Merging rows that a calculation cannot tell apart, and handing its results back to them."""

import numpy as np

from matlens.compiling import compiled
from matlens.learners.simd import DOUBLE_WIDTH, add_doubles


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


@compiled()
def add_rows(target: np.ndarray, table: np.ndarray, picks: np.ndarray) -> None:
    """``target += table[picks]``, for rows of whole `DOUBLE_WIDTH` vectors."""
    width = target.shape[1]
    for row in range(len(target)):
        for cell in range(0, width, DOUBLE_WIDTH):
            at, start = row * width + cell, picks[row] * width + cell
            add_doubles(target, at, table, start)  # type: ignore[call-arg]
