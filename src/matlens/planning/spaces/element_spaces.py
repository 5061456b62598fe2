"""Every mixture of a few elements or compounds out of many, on a grid of shares."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from matlens.errors import MatlensError
from matlens.planning.spaces.enumeration import (
    DECIMALS,
    MAX_CANDIDATES,
    Mixtures,
    Points,
    check_size,
    rounded,
)
from matlens.planning.spaces.substances import ELEMENTS, Substances
from matlens.spelling import option


class ElementSpace:
    """The formulas with ``fewest`` to ``most`` of ``members``, among them all of ``required``.

    They are numbered by their count of elements, then the elements, then the amounts. A point's
    choices are places in ``members``, which are codes of ``substances``, and its free amounts are
    their shares.
    """

    names: tuple[str, ...] = ()

    def __init__(
        self,
        members: Sequence[int],
        required: Sequence[int],
        fewest: int,
        most: int,
        step: Fraction,
        substances: Substances = ELEMENTS,
    ) -> None:
        if step.numerator != 1:
            raise MatlensError(
                f"{option('step')} {float(step):g} does not divide 1. Use one such as 0.1, 0.05 "
                "or 1/12."
            )
        self.members = np.array(list(dict.fromkeys([*members, *required])), np.uint8)
        self.substances, self.elements = substances, substances.elements(self.members)
        self.alternatives = self.elements[:0]
        is_required = np.isin(self.members, required)
        self._required, self._optional = is_required.nonzero()[0], (~is_required).nonzero()[0]
        self._parts, given = step.denominator, len(self._required)
        self._counts = range(max(fewest, given, 1), min(most, len(self.members), self._parts) + 1)
        if not self._counts:
            raise MatlensError(
                f"No formula has from {fewest} to {most} of these {len(self.members)} elements "
                f"({given} required) in steps of {step}. Change {option('min_elements')}, "
                f"{option('max_elements')} or {option('step')}."
            )
        sizes = [math.comb(len(self._optional), k - given) * self._ratios(k) for k in self._counts]
        self.size = sum(sizes)
        remedy = (
            f"Use fewer elements, a lower {option('max_elements')} or a larger {option('step')}."
        )
        check_size(self.size, "candidates", MAX_CANDIDATES, remedy)
        self._starts = np.cumsum([0, *sizes])
        width = self._counts[-1]
        self.lowest, self.highest = np.zeros(width), np.ones(width)
        self.steps = np.full(width, float(step))

    def locate(self, numbers: np.ndarray) -> Points:
        places = np.zeros((len(numbers), len(self.steps)), np.intp)
        parts = np.zeros(places.shape)
        sections = np.searchsorted(self._starts, numbers, side="right") - 1
        for section in np.flatnonzero(np.bincount(sections)):
            rows, count = (sections == section).nonzero()[0], self._counts[section]
            system, ratio = np.divmod(numbers[rows] - self._starts[section], self._ratios(count))
            chosen = _combinations(system, len(self._optional), count - len(self._required))
            members = [self._optional[chosen], np.tile(self._required, (len(rows), 1))]
            places[rows, :count] = np.sort(np.hstack(members), axis=1)
            cuts = _combinations(ratio, self._parts - 1, count - 1) + 1
            parts[rows, :count] = np.diff(cuts, axis=1, prepend=0, append=self._parts)
        return Points(places, parts / self._parts)

    def mix(self, points: Points) -> Mixtures:
        """Shares; whole numbers on a grid, such as twelfths, with no decimals."""
        amounts = points.free.round(DECIMALS)
        if 10**DECIMALS % self._parts:
            parts = points.free * self._parts
            on_grid = (abs(parts - parts.round()) < 1e-9).all(axis=1)
            atoms = parts[on_grid].round().astype(np.int64)
            amounts[on_grid] = atoms // np.maximum(np.gcd.reduce(atoms, axis=1, keepdims=True), 1)
        return Mixtures(self.members[points.choices], amounts, self.substances)

    def tidy(self, free: np.ndarray) -> np.ndarray:
        """Rounded shares, of which the largest makes the sum one."""
        fractions = rounded(free / free.sum(axis=1, keepdims=True), self.steps)
        fractions[np.arange(len(free)), free.argmax(axis=1)] += 1 - fractions.sum(axis=1)
        return fractions

    def _ratios(self, count: int) -> int:
        return math.comb(self._parts - 1, count - 1)


def _combinations(ranks: np.ndarray, items: int, count: int) -> np.ndarray:
    """The subsets of ``range(items)`` with these ranks in the combinatorial number system."""
    # Row k holds C(n, k) for each n. Floats are exact for every rank, and cannot overflow.
    binomials = np.ones((count + 1, items + 1))
    for k in range(1, count + 1):
        binomials[k] = binomials[k - 1].cumsum() - binomials[k - 1]
    members, left = np.empty((len(ranks), count), np.intp), ranks.astype(float)
    for k in range(count, 0, -1):
        members[:, k - 1] = np.searchsorted(binomials[k], left, side="right") - 1
        left -= binomials[k, members[:, k - 1]]
    return members
