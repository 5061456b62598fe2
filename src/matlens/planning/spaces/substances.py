"""What candidates are made of, in the table's own terms: elements, oxides or molecular ions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import element_table
from matlens.chemistry.formulas.parsing import molecular_ions, parse_formula
from matlens.chemistry.symbols import ATOMIC_NUMBERS, ELEMENT_SLOTS, SYMBOLS
from matlens.tables.inputs.element_columns import ElementColumns
from matlens.tables.inputs.samples import Layout
from matlens.tables.inputs.site_columns import SiteColumns


@dataclass(frozen=True, eq=False)
class Substances:
    """Names by code: the elements by their atomic numbers, then the ``others``.

    The amounts of a blend are shares of the whole, and only they can be ``by_weight``. Other
    amounts are those of a formula.
    """

    others: tuple[str, ...] = ()
    is_blend: bool = False
    by_weight: bool = False
    define: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, layouts: Sequence[Layout]) -> "Substances":
        """With the models' short names, and the basis of the first that has element columns."""
        define = {name: f for layout in layouts for name, f in layout.roles.define.items()}
        alloy = element_columns(layouts)
        return cls(by_weight=alloy is not None and alloy.masses is not None, define=define)

    def including(self, names: Iterable[str], is_blend: bool) -> "Substances":
        """With codes for these too. Elements in atom fractions are simply a formula."""
        others = tuple(name for name in dict.fromkeys(names) if name not in ATOMIC_NUMBERS)
        by_weight = is_blend and self.by_weight
        return Substances(others, by_weight or (is_blend and bool(others)), by_weight, self.define)

    def codes(self, names: Iterable[str]) -> np.ndarray:
        return np.array([self.names.index(name) for name in names], np.uint8)

    @property
    def names(self) -> tuple[str, ...]:
        return (*SYMBOLS, *self.others)

    @cached_property
    def atoms(self) -> np.ndarray:
        """The atoms in one of each, (codes, ELEMENT_SLOTS)."""
        atoms, ions = np.eye(len(self.names), ELEMENT_SLOTS), molecular_ions(self.define)
        atoms[0, 0] = 0
        for row, name in zip(atoms[ELEMENT_SLOTS:], self.others, strict=True):
            amounts = ions[name].amounts if name in ions else parse_formula(name, self.define)
            row[[ATOMIC_NUMBERS[symbol] for symbol in amounts]] = [*amounts.values()]
        return atoms

    def elements(self, codes: np.ndarray) -> np.ndarray:
        """The atomic numbers that occur in these."""
        return np.flatnonzero(self.atoms[codes].any(axis=0)).astype(np.uint8)

    def compositions(self, codes: np.ndarray, amounts: np.ndarray) -> Compositions:
        """Of rows of codes and their amounts, (rows, terms)."""
        if self.by_weight:
            amounts = amounts / np.maximum(self._masses, 1)[codes]
        if not self.others:
            return Compositions.from_arrays(codes, amounts)
        width = np.count_nonzero(self.atoms, axis=1).max()
        elements = np.argsort(self.atoms == 0, axis=1, kind="stable")[:, :width]
        counts = np.take_along_axis(self.atoms, elements, axis=1)[codes] * amounts[..., None]
        shape = len(codes), codes.shape[1] * width
        return Compositions.from_arrays(elements[codes].reshape(shape), counts.reshape(shape))

    def shares(self, compositions: Compositions, codes: np.ndarray, by_weight: bool) -> np.ndarray:
        """How much of each of these makes up the compositions, (rows, codes)."""
        shares = compositions.weighted_means(np.linalg.pinv(self.atoms[codes])).round(12)
        shares *= self._masses[codes] if by_weight else 1
        return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300))

    def in_columns(
        self, compositions: Compositions, codes: np.ndarray, alloy: ElementColumns | None
    ) -> pd.DataFrame:
        """Compositions of these substances as the table would hold them; empty if it could not."""
        names = [self.names[code] for code in codes]
        if alloy is None or not {*names} <= {*alloy.symbols, alloy.balance}:
            return pd.DataFrame()
        shares = self.shares(compositions, codes, alloy.masses is not None)
        columns = pd.DataFrame(shares, columns=names).reindex(columns=alloy.symbols, fill_value=0.0)
        columns = (
            (columns.round(10) / [*alloy.scales])
            .round(8)
            .abs()
            .set_axis(alloy.amount_columns, axis=1)
        )
        named = {alloy.balance_column: alloy.balance or ""} if alloy.balance_column else {}
        return columns.assign(**named)

    def in_site_columns(
        self, codes: np.ndarray, amounts: np.ndarray, members: np.ndarray, sites: SiteColumns
    ) -> pd.DataFrame:
        """Formulas of these ``members`` as fractions of each site; empty if one has no column."""
        ions = [ion for site in sites.ions for ion in site]
        if self.is_blend or any(ions.count(self.names[code]) != 1 for code in members):
            return pd.DataFrame()
        names = np.array(self.names)[codes]
        columns = {
            header: (amounts * (names == ion)).sum(axis=1) * total / size
            for *site, total, size in zip(
                sites.headers, sites.ions, sites.totals, sites.pattern, strict=True
            )
            for header, ion in zip(*site, strict=True)
        }
        return pd.DataFrame(columns).round(8)

    @cached_property
    def _masses(self) -> np.ndarray:
        return np.asarray(self.atoms @ element_table().column("atomic mass"))


ELEMENTS = Substances()


def element_columns(layouts: Sequence[Layout]) -> ElementColumns | None:
    """How the first table that had a column for each element or oxide was read."""
    return next((layout.roles.alloy for layout in layouts if layout.roles.alloy), None)
