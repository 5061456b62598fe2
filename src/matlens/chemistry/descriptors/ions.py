"""A composition seen as cations and anions."""

from functools import cached_property

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.oxidation import oxidation_states
from matlens.chemistry.symbols import SYMBOLS


def marked(symbols: str) -> np.ndarray:
    """By atomic number, whether an element is one of these."""
    return np.isin(SYMBOLS, symbols.split())


def share_of(kind: np.ndarray, compositions: Compositions) -> np.ndarray:
    """The atom fraction in each row of the elements that are `marked`."""
    return row_sums(compositions.fractions * kind.take(compositions.elements))


def row_sums(values: np.ndarray) -> np.ndarray:
    """Sums over each row's elements, added in order so that padding cannot change them."""
    total = np.zeros(len(values))
    for column in values.T:
        total += column
    return total


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Means over each row's elements; zero where no element has weight."""
    return row_sums(values * weights) / np.maximum(row_sums(weights), 1e-300)


def weighted_spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Standard deviations over each row's elements."""
    return np.sqrt(weighted_mean((values - weighted_mean(values, weights)[:, None]) ** 2, weights))


class Ions:
    """Arrays shaped like ``compositions.elements``.

    In a metal every element counts both as a cation and as an anion, with its atomic radius.
    """

    def __init__(self, compositions: Compositions, table: ElementTable) -> None:
        self.elements, self.fractions = compositions.elements, compositions.fractions
        self.table = table
        self._indices = self.elements.astype(np.intp)
        self.states, self.imbalance, self.strain = oxidation_states(
            compositions, table.ladders, table.column("electronegativity")
        )
        neutral = abs(self.states) < 1e-9
        metal = neutral.all(axis=1, keepdims=True)
        self.cations = self.fractions * (metal | (self.states > 0))
        self.anions = self.fractions * (metal | (self.states < 0))

    def of(self, name: str) -> np.ndarray:
        """An element property."""
        return np.asarray(self.table.column(name).take(self._indices))

    @cached_property
    def radii(self) -> np.ndarray:
        """Shannon radii at the assigned charges, in Å. Meaningful for the cations."""
        return self.table.ionic_radius(self.elements, self.states)

    @cached_property
    def small(self) -> np.ndarray:
        """Whether a cation is under 0.8 Å in radius."""
        return self.radii < 0.8

    def per_anion(self, shares: np.ndarray) -> np.ndarray:
        """The number of some atoms for each anion."""
        return np.asarray(row_sums(shares) / np.maximum(row_sums(self.anions), 1e-3))
