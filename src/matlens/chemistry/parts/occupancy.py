"""Sharing out each formula's ions among the sites of a pattern such as ABX₃.

The anions take the last site. The cations are put in a line, by how they are written or by their
radii and charges, and the line is cut where the pattern says.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.ions import row_sums
from matlens.chemistry.parts.species import Species, Terms

Pattern = tuple[int, ...]
# How full a site may be, beside the fullest cation site: SrFeO2.5 is ABX₃, and La2Zr2O7 is not.
_EMPTIEST, _FULLEST = 0.8, 1.12
# A misfit that rounding explains.
ROUNDING = 0.02
_FIRST_ANION_GROUP = 13


class Occupancy(NamedTuple):
    """How much of each ion is on each site, (sites, rows, ions), in units of a full site.

    ``misfit`` is how far from full the worst site of each row is; infinite if it does not fit.
    """

    shares: np.ndarray
    misfit: np.ndarray

    @property
    def fits(self) -> np.ndarray:
        """Which rows fit the pattern."""
        return np.asarray(np.isfinite(self.misfit))

    def unless(self, rows: np.ndarray, other: "Occupancy") -> "Occupancy":
        """With the ``other`` in these rows."""
        shares = np.where(rows[:, None], other.shares, self.shares)
        return Occupancy(shares, np.where(rows, other.misfit, self.misfit))


class Formulas:
    """Rows as ions with charges. Where a row has ``written`` terms, those say what its ions are."""

    def __init__(self, atoms: Compositions, written: Terms | None, species: Species) -> None:
        self.members, self.written = atoms, written
        self.names, self.table = species.names, species.table
        if written is not None:
            unwritten = ~written.amounts.any(axis=1, keepdims=True)
            self.members = Compositions.from_arrays(
                np.hstack([written.codes, atoms.elements]),
                np.hstack([written.amounts, atoms.fractions * unwritten]),
            )
        self.codes = self.members.elements
        self.charges = species.charges(self.members)
        # With no other anion, a main-group metal takes the last site, as Al does in Co2MnAl.
        is_main_group = self.table.column("group")[self.codes] >= _FIRST_ANION_GROUP
        is_ionic = (self.charges < 0).any(axis=1, keepdims=True)
        self.is_anion = np.where(is_ionic, self.charges < 0, is_main_group)
        self.anions = self.members.fractions * self.is_anion
        self.cations = self.members.fractions - self.anions

    @cached_property
    def radii(self) -> np.ndarray:
        """Six-fold radii, by which cations are lined up."""
        return self.table.ionic_radius(self.codes, self.charges)

    @cached_property
    def places(self) -> np.ndarray:
        """Where each ion is first written; all zero in a row without text."""
        if self.written is None:
            return np.zeros(self.codes.shape)
        codes = np.where(self.written.amounts > 0, self.written.codes, 0)
        return np.asarray((self.codes[:, :, None] == codes[:, None, :]).argmax(axis=2))

    @cached_property
    def ends_in_anions(self) -> np.ndarray:
        """Which rows are written with every cation before every anion."""
        last_cation = np.where(self.cations > 0, self.places, -1).max(axis=1)
        return np.asarray(last_cation < np.where(self.is_anion, self.places, np.inf).min(axis=1))

    def by_writing(self, pattern: Pattern) -> Occupancy:
        """The cations take the sites in the order in which they are written."""
        shares, misfit = self._cut(self.places, pattern)
        return Occupancy(shares, np.where(self.ends_in_anions, misfit, np.inf))

    def by_chemistry(self, pattern: Pattern) -> Occupancy:
        """The largest cations come first, unless another line fills the sites better."""
        best, by_charge = self._cut(-self.radii, pattern), self.charges - 1e-3 * self.radii
        is_uneven = len(set(pattern[:-1])) > 1
        for keys in [by_charge, *[self.radii, -by_charge] * is_uneven]:
            if (best.misfit > ROUNDING).any():
                other = self._cut(keys, pattern)
                best = best.unless(other.misfit + ROUNDING < best.misfit, other)
        return best

    def by_splitting(self, pattern: Pattern) -> Occupancy:
        """A cation may lie on two sites, as iron does in Fe3O4, if the anions are just right."""
        shares, misfit = self._cut(self.charges - 1e-3 * self.radii, pattern, splits=True)
        return Occupancy(shares, np.where(misfit < ROUNDING, misfit, np.inf))

    def _cut(self, keys: np.ndarray, pattern: Pattern, splits: bool = False) -> Occupancy:
        order = np.argsort(keys, axis=1, kind="stable")
        ends = np.empty(keys.shape)
        np.put_along_axis(ends, order, np.take_along_axis(self.cations, order, 1).cumsum(axis=1), 1)
        edges = np.cumsum([0, *pattern[:-1]]) / sum(pattern[:-1])
        edges = edges[:, None, None] * row_sums(self.cations)[:, None]
        if splits:
            overlaps = np.minimum(ends, edges[1:]) - np.maximum(ends - self.cations, edges[:-1])
            shares = overlaps * (overlaps > 1e-9)
        else:
            middles = ends - self.cations / 2 - 1e-9
            shares = self.cations * ((edges[:-1] <= middles) & (middles < edges[1:]))
        shares = np.concatenate([shares, self.anions[None]]) / np.array(pattern)[:, None, None]
        totals = np.array([row_sums(site) for site in shares])
        fullest = np.maximum(totals[:-1].max(axis=0), 1e-9)
        totals /= fullest
        fits = ((totals > _EMPTIEST - 1e-9) & (totals < _FULLEST)).all(axis=0)
        misfit = np.where(fits, abs(totals - 1).max(axis=0), np.inf)
        return Occupancy(shares / fullest[:, None], misfit)
