"""The user's own short names."""

import re
from collections.abc import Callable, Mapping, Sequence

from matlens.chemistry.formulas.markup import plain_text
from matlens.chemistry.formulas.short_names import MOLECULAR_IONS, SHORT_NAMES, MolecularIon
from matlens.chemistry.formulas.syntax import Amounts
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError, MatlensError, quoted
from matlens.spelling import option

# Formulas by name, or texts such as "PZT=PbZr0.52Ti0.48O3".
Define = Mapping[str, str] | Sequence[str] | str | None

_CHARGE = re.compile(r"(?:[ ^]([1-4]))?([-+])$")
_ORGANIC = {"C", "H", "N", "O", "S", "F", "Cl", "Br", "I"}


def formulas_by_name(define: Define) -> dict[str, str]:
    """Any form of `Define` as a dictionary."""
    if isinstance(define, Mapping):
        pairs = [(str(name), str(formula)) for name, formula in define.items()]
    else:
        texts = [define] if isinstance(define, str) else define or []
        pairs = [str(text).partition("=")[::2] for text in texts]
    formulas: dict[str, str] = {}
    for name, formula in ((plain_text(name), formula.strip()) for name, formula in pairs):
        if not (formula and re.search(r"[^\W\d]", name)):
            example = option("define", {"PZT": "PbZr0.52Ti0.48O3"}, "PZT=PbZr0.52Ti0.48O3")
            raise MatlensError(f"{quoted(name)} needs a name and a formula, as in {example}.")
        if name in ATOMIC_NUMBERS or formulas.setdefault(name, formula) != formula:
            fault = "is an element" if name in ATOMIC_NUMBERS else "has two formulas"
            raise MatlensError(f"In {option('define')}, {quoted(name)} {fault}. Use another name.")
    return formulas


class Definitions:
    """Names with the amounts that ``read`` finds in their formulas.

    A formula that ends in a charge is a molecular ion, and so is an amine's without one: as +1.
    """

    def __init__(self, formulas: Mapping[str, str], read: Callable[[str], Amounts]) -> None:
        self.amounts: dict[str, Amounts] = {}
        self.ions: dict[str, MolecularIon] = {}
        for name, formula in formulas.items():
            try:
                self.amounts[name] = amounts = read(_CHARGE.sub("", formula))
            except FormulaError as error:
                raise MatlensError(f"In {option('define')}, {name} is {error}") from None
            if charge := _CHARGE.search(formula):
                self.ions[name] = MolecularIon(amounts, int(charge[2] + (charge[1] or "1")))
            elif {"H", "N"} <= amounts.keys() <= _ORGANIC:
                self.ions[name] = MolecularIon(amounts, 1)
        self.ions |= {name: ion for name, ion in MOLECULAR_IONS.items() if name not in formulas}
        # The longest word wins, so that a user's M is not found in Mg or MA.
        words = sorted({*formulas, *SHORT_NAMES, *ATOMIC_NUMBERS}, key=len, reverse=True)
        self._words = re.compile("|".join(map(_whole, words))) if formulas else None

    def written_out(self, text: str) -> str:
        """The text with a formula in place of each name."""
        return self._words.sub(self._formula, text) if self._words else text

    def _formula(self, found: re.Match[str]) -> str:
        if (amounts := self.amounts.get(found[0])) is None:
            return found[0]
        if [*amounts.values()] == [1]:
            return "".join(amounts)
        return f"({''.join(f'{symbol}{amount:.15g}' for symbol, amount in amounts.items())})"


def _whole(word: str) -> str:
    """A pattern for a word that is no part of a longer word or number. x, y or z may follow."""
    before = "" if word[0].isupper() else "(?<![A-Za-z0-9.])"
    return rf"{before}{re.escape(word)}(?![a-w{'0-9' * word[-1].isdigit()}])"
