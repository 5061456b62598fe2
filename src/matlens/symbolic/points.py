"""Rows as an equation sees them: shares of the members of each source, and numeric columns."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


class Shares(NamedTuple):
    """Atom fractions of elements, or a share of one for a category's level."""

    members: np.ndarray  # int (rows, width)
    amounts: np.ndarray  # (rows, width); each row sums to one

    def dense(self, size: int) -> np.ndarray:
        """The share of each member, (rows, size)."""
        flat = (np.arange(len(self.members))[:, None] * size + self.members).ravel()
        return np.bincount(flat, self.amounts.ravel(), len(self.members) * size).reshape(-1, size)


@dataclass(frozen=True)
class Points:
    """The inputs and targets of some rows."""

    sources: tuple[Shares, ...]
    columns: dict[str, np.ndarray]
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> Self:
        """The given rows."""
        return type(self)(
            tuple(Shares(members[rows], amounts[rows]) for members, amounts in self.sources),
            {name: values[rows] for name, values in self.columns.items()},
            self.targets[rows],
        )


def summarise(shares: Shares, weights: np.ndarray, softness: float) -> np.ndarray:
    """Each row's weighted mean of a table or, where ``softness`` is positive, its spread."""
    # Adding column by column keeps a row's value independent of how far it is padded.
    values = weights.take(shares.members.T)
    mean = sum(amount * value for amount, value in zip(shares.amounts.T, values, strict=True))
    if not softness:
        return np.asarray(mean)
    squares = (values - mean) ** 2
    variance = sum(amount * value for amount, value in zip(shares.amounts.T, squares, strict=True))
    return np.asarray(np.sqrt(variance + softness))
