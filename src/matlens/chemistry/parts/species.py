"""What a part is made of: elements, and molecular ions that count as one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable, element_table
from matlens.chemistry.formulas.parsing import parse_formula
from matlens.chemistry.oxidation import oxidation_states
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import FormulaError
from matlens.storage.records import record

Definitions = Mapping[str, str] | None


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

    def read(self, values: Iterable[Any], define: Definitions) -> Terms:
        """From formulas. A cell that is not one, or is not text, has no terms."""
        texts = [value if isinstance(value, str) else "" for value in values]
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        rows: list[list[tuple[str, float]]] = [[] for _ in places]
        for text in filter(None, places):
            with suppress(FormulaError):
                written = list(parse_formula(text).items())
                rows[places[text]] = written * all(name in self.codes for name, _ in written)
        return self.terms(rows).take(np.array([places[text] for text in texts], np.intp))

    def charges(self, members: Compositions) -> np.ndarray:
        """Oxidation states that balance each row, but none beneath its element's lowest."""
        ladders, electronegativity = self.table.ladders, self.table.column("electronegativity")
        states = oxidation_states(members, ladders, electronegativity)[0]
        return np.where(states > 0, np.maximum(states, ladders.states[members.elements, 0]), states)


@cache
def known_species() -> Species:
    """The elements."""
    return Species(SYMBOLS, element_table())
