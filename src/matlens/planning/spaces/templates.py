"""The formulas that a template stands for."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from matlens.errors import MatlensError, quoted
from matlens.parallel import row_blocks
from matlens.planning.spaces.enumeration import (
    DECIMALS,
    MAX_CANDIDATES,
    Mixtures,
    Points,
    check_size,
    rounded,
)
from matlens.planning.spaces.substances import ELEMENTS, Substances
from matlens.planning.spaces.sweeps import sweep_numbers
from matlens.planning.spaces.template_text import Site, evaluate, free_amounts, read_template
from matlens.spelling import option

# The grid is searched for the points at which no amount is negative, and those are kept.
MAX_GRID = 30_000_000
_BLOCK_POINTS = 2**16


class Template:
    """Every choice of elements at every point of a grid of the free amounts.

    A free amount runs from 0 to 1 unless ``settings`` gives its values. Formulas are numbered by
    their choices, then by their point; each choice has ``grid_size`` points.
    """

    def __init__(
        self,
        text: str,
        step: Fraction,
        settings: Mapping[str, object],
        substances: Substances = ELEMENTS,
    ) -> None:
        self.text = text
        self.sites, self.substances = read_template(text, substances)
        self.names = free_amounts(self.sites)
        self._axes = [sweep_numbers(n, settings.get(n, "0:1"), float(step)) for n in self.names]
        self.lowest, self.highest = (np.array([f(a) for a in self._axes]) for f in (np.min, np.max))
        gaps = [max(len(axis) - 1, 1) for axis in self._axes]
        self.steps = (self.highest - self.lowest) / gaps
        self._tables = [_option_table(site, self.substances.names) for site in self.sites]
        tables = [elements for elements, _ in self._tables]
        self.members = _distinct(tables)
        self.elements = self.substances.elements(self.members)
        self.alternatives = self.substances.elements(_distinct([t for t in tables if len(t) > 1]))
        self._grid = self._possible_points()
        self.grid_size = len(self._grid)
        self.size = math.prod(len(site.options) for site in self.sites) * self.grid_size
        remedy = f"Give fewer choices or a larger {option('step')}."
        check_size(self.size, "candidates", MAX_CANDIDATES, remedy)
        self._overlaps = _overlaps(tables)

    def locate(self, numbers: np.ndarray) -> Points:
        choice, point = np.divmod(numbers, self.grid_size)
        choices = _digits(choice, [len(site.options) for site in self.sites])
        return Points(choices, self._free(self._grid[point]))

    def mix(self, points: Points) -> Mixtures:
        """The formulas at any points. Impossible ones are empty; no element comes twice."""
        factors = self._factors(points.free)
        factors[~_is_possible(factors)] = 0.0
        sites = list(zip(self._tables, points.choices.T, factors.T, strict=True))
        elements = np.hstack([table[0][choice] for table, choice, _ in sites])
        amounts = np.hstack([table[1][choice] * by[:, None] for table, choice, by in sites])
        for first, later in self._overlaps:
            moved = amounts[:, later] * (elements[:, first] == elements[:, later])
            amounts[:, first] += moved
            amounts[:, later] -= moved
        return Mixtures(elements, amounts.round(DECIMALS), self.substances)

    def tidy(self, free: np.ndarray) -> np.ndarray:
        """Rounded free amounts, within their ranges."""
        return np.asarray(np.clip(rounded(free, self.steps), self.lowest, self.highest))

    def chosen(self, choices: np.ndarray) -> list[str]:
        """One point's choices, as typed."""
        sites = zip(self.sites, choices.tolist(), strict=True)
        return [list(site.options)[choice] for site, choice in sites if len(site.options) > 1]

    def _free(self, points: np.ndarray) -> np.ndarray:
        places = _digits(points, [len(axis) for axis in self._axes])
        free = np.empty(places.shape)
        for column, axis in enumerate(self._axes):
            free[:, column] = axis[places[:, column]]
        return free

    def _factors(self, free: np.ndarray) -> np.ndarray:
        """How much of each site there is, (rows, sites); NaN where a factor is negative."""
        values = dict(zip(self.names, free.T, strict=True))
        factors = np.ones((len(self.sites), len(free)))
        for row, site in zip(factors, self.sites, strict=True):
            for factor in site.factors:
                amounts = evaluate(factor, values)
                usable = (amounts > -(10.0**-DECIMALS)) & np.isfinite(amounts)
                row *= np.where(usable, np.maximum(amounts, 0.0), np.nan)
        return factors.T

    def _possible_points(self) -> np.ndarray:
        size = math.prod(len(axis) for axis in self._axes)
        remedy = (
            f"Use a larger {option('step')}, or narrow an amount, as in "
            f"{option('set', {'x': '0:0.3'})}."
        )
        check_size(size, "combinations of the free amounts", MAX_GRID, remedy)
        blocks = (
            np.arange(r.start, r.stop, dtype=np.int32) for r in row_blocks(size, _BLOCK_POINTS)
        )
        grid = np.concatenate([b[_is_possible(self._factors(self._free(b)))] for b in blocks])
        if not len(grid):
            raise MatlensError(
                f"{option('template')} {quoted(self.text)} always has a negative amount, or no "
                "atoms. Mend it, or give its free amounts other values, as in "
                f"{option('set', {'x': '1:3:0.1'})}."
            )
        return grid


def _is_possible(factors: np.ndarray) -> np.ndarray:
    totals = factors.sum(axis=1)
    return np.asarray((totals > 10.0 ** (2 - DECIMALS)) & (totals < 10.0**DECIMALS))


def _digits(numbers: np.ndarray, bases: list[int]) -> np.ndarray:
    """Numbers in a mixed base, (rows, bases), with the last digit changing fastest."""
    digits = np.zeros((len(bases), len(numbers)), np.intp)
    for place in reversed(range(len(bases))):
        if bases[place] > 1:
            numbers, digits[place] = np.divmod(numbers, bases[place])
    return digits.T


def _option_table(site: Site, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    shape = len(site.options), max(map(len, site.options.values()))
    elements, amounts = np.zeros(shape, np.uint8), np.zeros(shape)
    for row, choice in enumerate(site.options.values()):
        elements[row, : len(choice)] = [names.index(name) for name in choice]
        amounts[row, : len(choice)] = list(choice.values())
    return elements, amounts


def _distinct(tables: list[np.ndarray]) -> np.ndarray:
    return np.array(sorted({z for table in tables for z in table.flat} - {0}), np.uint8)


def _overlaps(tables: list[np.ndarray]) -> list[tuple[int, int]]:
    """The pairs of terms that can hold the same element."""
    terms = [set(column) - {0} for table in tables for column in table.T.tolist()]
    pairs = ((first, later) for later in range(len(terms)) for first in range(later))
    return [(first, later) for first, later in pairs if terms[first] & terms[later]]
