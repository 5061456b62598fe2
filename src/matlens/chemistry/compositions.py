"""Many compositions in two rectangular arrays."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from matlens.chemistry.symbols import ATOMIC_NUMBERS, ELEMENT_SLOTS, SYMBOLS
from matlens.storage.records import record


@record("compositions")
class Compositions:
    """Rows of atom fractions.

    Attributes
    ----------
    elements : uint8 array (rows, width)
        Atomic numbers, rising, then zeros. A row that could not be read is all zeros.
    fractions : float64 array (rows, width)
        Atom fractions, which sum to one; zero where ``elements`` is.
    """

    elements: np.ndarray
    fractions: np.ndarray

    @classmethod
    def from_arrays(cls, elements: np.ndarray, amounts: np.ndarray) -> Self:
        """From amounts at any scale and in any order; an element may repeat within a row."""
        absent = np.iinfo(np.uint8).max
        elements, amounts = _sort_rows(np.where(amounts > 0, elements, absent), amounts * 1.0)
        repeats = (elements[:, 1:] == elements[:, :-1]) & (elements[:, 1:] != absent)
        if repeats.any():
            for column in reversed(range(repeats.shape[1])):
                rows = repeats[:, column]
                amounts[rows, column] += amounts[rows, column + 1]
                elements[rows, column + 1] = absent
            elements, amounts = _sort_rows(elements, amounts)
        present = elements != absent
        width = max(1, int(present.any(axis=0).sum()))
        amounts = (amounts * present)[:, :width]
        # A running sum, unlike a pairwise one, does not depend on the padding.
        totals = amounts.cumsum(axis=1)[:, -1:]
        return cls(
            np.ascontiguousarray((elements * present)[:, :width], dtype=np.uint8),
            np.ascontiguousarray(amounts / np.where(totals > 0, totals, 1.0)),
        )

    @classmethod
    def from_amounts(cls, rows: Sequence[Mapping[str, float]]) -> Self:
        """From dictionaries such as ``{"Fe": 2, "O": 3}``."""
        sizes = np.array([len(row) for row in rows], dtype=int)
        filled = np.arange(sizes.max(initial=1)) < sizes[:, None]
        elements, amounts = np.zeros(filled.shape, np.uint8), np.zeros(filled.shape)
        elements[filled] = [ATOMIC_NUMBERS[symbol] for row in rows for symbol in row]
        amounts[filled] = [amount for row in rows for amount in row.values()]
        return cls.from_arrays(elements, amounts)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of several."""
        width = max(part.elements.shape[1] for part in parts)

        def stack(arrays: list[np.ndarray]) -> np.ndarray:
            return np.vstack([np.pad(a, ((0, 0), (0, width - a.shape[1]))) for a in arrays])

        return cls(stack([p.elements for p in parts]), stack([p.fractions for p in parts]))

    def __len__(self) -> int:
        return len(self.elements)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The given rows."""
        elements, fractions = self.elements[rows], self.fractions[rows]
        return type(self)(np.ascontiguousarray(elements), np.ascontiguousarray(fractions))

    def dense(self) -> np.ndarray:
        """Atom fractions by atomic number, of shape (rows, ELEMENT_SLOTS)."""
        table = np.zeros((len(self), ELEMENT_SLOTS))
        np.put_along_axis(table, self.elements.astype(np.intp), self.fractions, axis=1)
        return table

    def weighted_means(self, table: np.ndarray) -> np.ndarray:
        """Each row's mean over its atoms of a table, (ELEMENT_SLOTS, columns)."""
        means = np.zeros((len(self), table.shape[1]))
        for elements, fractions in zip(self.elements.T, self.fractions.T, strict=True):
            means += fractions[:, None] * table[elements]
        return means

    def element_counts(self) -> np.ndarray:
        """How many rows hold each element, by atomic number."""
        return np.bincount(self.elements[self.elements > 0], minlength=ELEMENT_SLOTS)

    def formulas(self) -> list[str]:
        """Each row as text, in atom fractions."""
        return [
            "".join(f"{SYMBOLS[z]}{share:.4g}" for z, share in zip(row, shares, strict=True) if z)
            for row, shares in zip(self.elements.tolist(), self.fractions.tolist(), strict=True)
        ]


def _sort_rows(elements: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(elements, axis=1, kind="stable")
    return np.take_along_axis(elements, order, 1), np.take_along_axis(amounts, order, 1)
