"""Chemistry that a candidate must have, whatever the models predict."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.oxidation import oxidation_states
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.tables.inputs.samples import Samples

Elements = str | Iterable[str] | None

# Charge per atom that rounded amounts may leave over.
_MOST_IMBALANCE = 1e-3
# LaNiO3, CrO3 and PbO2 are below this; AgO, BaFeO4 and MnO3 are above.
_MOST_STRAIN = 0.5
# With the elements, their codes must fit a byte.
_MOST_SUBSTANCES = 150
# The d and f blocks, from Sc to Cu, Y to Ag, La to Au and Ac to Lr.
_MIXED_VALENT = np.r_[21:30, 39:48, 57:80, 89:104]


@dataclass(frozen=True)
class Filters:
    """``required`` and ``banned`` are atomic numbers, and apply to dopants too."""

    required: tuple[int, ...] = ()
    banned: tuple[int, ...] = ()
    neutral: bool = False

    def passes(self, samples: Samples) -> np.ndarray:
        passed = np.ones(len(samples), bool)
        if samples.compositions is None or self == Filters():
            return passed
        elements = np.hstack([samples.compositions.elements, samples.dopant_elements])
        passed &= ~np.isin(elements, self.banned).any(axis=1)
        for element in self.required:
            passed &= (elements == element).any(axis=1)
        if self.neutral:
            passed &= is_neutral(samples.compositions, samples.layout.elements)
        return passed


def is_neutral(compositions: Compositions, table: ElementTable) -> np.ndarray:
    """Whether ordinary oxidation states balance. Elements and metals have no charges, and pass."""
    electronegativity = table.column("electronegativity")
    states, imbalance, strain = oxidation_states(compositions, table.ladders, electronegativity)
    # Otherwise any excess of an anion would pass, as the oxidation of part of a non-metal.
    mixed = (abs(states - states.round()) > 0.05) & ~np.isin(compositions.elements, _MIXED_VALENT)
    balanced = (abs(imbalance) <= _MOST_IMBALANCE) & (strain <= _MOST_STRAIN) & ~mixed.any(axis=1)
    return np.asarray(balanced | (compositions.fractions[:, 0] == 1))


def read_elements(given: Elements, name: str) -> tuple[int, ...]:
    """The atomic numbers in text such as "Ba,Ti,O", or in a list of symbols."""
    symbols = _names(given)
    for symbol in symbols:
        if symbol not in ATOMIC_NUMBERS:
            raise MatlensError(
                f"{option(name)} has {quoted(symbol)}, which is not an element. Give symbols from "
                f"H to Lr between commas, as in {option(name, 'Ba,Ti,O')}."
            )
    return tuple(ATOMIC_NUMBERS[symbol] for symbol in symbols)


def read_substances(given: Elements, define: Mapping[str, str]) -> list[str]:
    """The elements or compounds to mix, in text such as "SiO2,Na2O" or in a list."""
    names = _names(given)
    if len(names) > _MOST_SUBSTANCES:
        raise MatlensError(f"{option('elements')} has over {_MOST_SUBSTANCES} names. Give fewer.")
    for place, error in parse_many(names, define)[1].items():
        if names[place] not in ATOMIC_NUMBERS:
            raise MatlensError(
                f"{option('elements')} has {quoted(names[place])}, which is not an element or a "
                f"compound. Give them between commas, as in {option('elements', 'Ba,Ti,O')} or "
                f"{option('elements', 'SiO2,Na2O')}. {error}"
            )
    return names


def _names(given: Elements) -> list[str]:
    text = given if isinstance(given, str) else ",".join(map(str, [] if given is None else given))
    return list(dict.fromkeys(re.findall(r"[^\s,;-]+", text)))
