"""What a part is made of: elements, and molecular ions that count as one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable, element_table
from matlens.chemistry.formulas.definitions import Define, formulas_by_name
from matlens.chemistry.formulas.parsing import molecular_ions, written_terms
from matlens.chemistry.oxidation import Ladders, oxidation_states
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import FormulaError
from matlens.storage.records import record

# The effective radii, in Å, that are usual in tolerance factors.
_RADII = {"NH4": 1.46, "MA": 2.17, "FA": 2.53, "DMA": 2.72, "EA": 2.74, "GA": 2.78}
# Any other ion is given this volume, in Å³ over 4π/3, for each atom but
# hydrogen. That is methylammonium's, and comes within 2% of formamidinium and guanidinium.
_CUBED_RADIUS_PER_ATOM = 2.17**3 / 2


class Terms(NamedTuple):
    """Codes of `Species` and their amounts, (rows, terms), in the order in which they are written.

    A row without amounts has no text to go by.
    """

    codes: np.ndarray
    amounts: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Terms":
        """The given rows."""
        return Terms(self.codes[rows], self.amounts[rows])


@record("species")
class Species:
    """A code is a position in ``names``, and a row of ``table``: an element's is its number."""

    names: tuple[str, ...]
    table: ElementTable

    @cached_property
    def codes(self) -> dict[str, int]:
        """The code of each name."""
        return {name: code for code, name in enumerate(self.names)}

    def terms(self, rows: Sequence[Sequence[tuple[str, float]]]) -> Terms:
        """From each row's names and amounts."""
        sizes = np.array([len(row) for row in rows], dtype=int)
        filled = np.arange(sizes.max(initial=1)) < sizes[:, None]
        codes, amounts = np.zeros(filled.shape, np.uint8), np.zeros(filled.shape)
        codes[filled] = [self.codes[name] for row in rows for name, _ in row]
        amounts[filled] = [amount for row in rows for _, amount in row]
        return Terms(codes, amounts)

    def read(self, values: Iterable[Any], define: Define) -> Terms:
        """From formulas. A cell that is not one, or is not text, has no terms."""
        texts = [value if isinstance(value, str) else "" for value in values]
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        rows: list[list[tuple[str, float]]] = [[] for _ in places]
        for text in filter(None, places):
            with suppress(FormulaError):
                written = written_terms(text, define)
                rows[places[text]] = written * all(name in self.codes for name, _ in written)
        return self.terms(rows).take(np.array([places[text] for text in texts], np.intp))

    def charges(self, members: Compositions) -> np.ndarray:
        """Oxidation states that balance each row, but none beneath its element's lowest."""
        ladders, electronegativity = self.table.ladders, self.table.column("electronegativity")
        states = oxidation_states(members, ladders, electronegativity)[0]
        return np.where(states > 0, np.maximum(states, ladders.states[members.elements, 0]), states)


def known_species(define: Define = None) -> Species:
    """The elements, then the molecular ions, which have the mean properties of their atoms."""
    return _species(tuple(formulas_by_name(define).items()))


@lru_cache(maxsize=16)
def _species(definitions: tuple[tuple[str, str], ...]) -> Species:
    table, ions = element_table(), molecular_ions(dict(definitions))
    atoms = Compositions.from_amounts([ion.amounts for ion in ions.values()])
    sizes = np.array([sum(ion.amounts.values()) for ion in ions.values()])
    charges = np.array([ion.charge for ion in ions.values()], float)
    estimates = np.cbrt(_CUBED_RADIUS_PER_ATOM * np.maximum(sizes * (1 - atoms.dense()[:, 1]), 1))
    radii = np.array([*map(_RADII.get, ions, estimates)], float)
    values = atoms.weighted_means(table.values)
    values[:, table.names.index("atomic mass")] *= sizes
    values[:, table.names.index("atomic radius")] = radii

    def extended(rows: np.ndarray, added: np.ndarray) -> np.ndarray:
        return np.vstack([rows, added[:, None].repeat(rows.shape[1], axis=1)])

    ladders = Ladders(
        np.append(table.ladders.anion, np.minimum(charges, 0)),
        extended(table.ladders.states, charges),
        extended(table.ladders.costs, np.full(len(charges), np.inf)),
    )
    table = replace(
        table,
        values=np.vstack([table.values, values]),
        cation_radii=extended(table.cation_radii, radii),
        ladders=ladders,
    )
    return Species((*SYMBOLS, *ions), table)
