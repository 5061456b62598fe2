"""Dataclasses whose every field is an array with one entry for each row."""

from collections.abc import Sequence
from typing import Self

import numpy as np


class RowArrays:
    """Keeps the arrays in step as rows are taken or joined."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))
