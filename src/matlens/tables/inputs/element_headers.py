"""Which headers name an element or an oxide, and which only look as if they did."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from statistics import multimode
from typing import Any, Literal, NamedTuple

from matlens.chemistry.formulas.percentages import ATOMIC_WORDS, WEIGHT_WORDS
from matlens.chemistry.symbols import ATOMIC_NUMBERS

Basis = Literal["atomic", "weight"]

BASES: tuple[Basis, ...] = ("atomic", "weight")
_UNIT = re.compile(
    rf"(?i)(?:content|in)?%?(?:(?P<weight>{WEIGHT_WORDS})|(?P<atomic>{ATOMIC_WORDS}|a(?=ppm)|x))?"
    r"(?:(?P<ppm>ppm)|(?P<percent>%|pct|percent)|(?P<fraction>frac|fraction))?"
)
# What glasses and slags are made of.
_COMPOUND = r"(?:[A-Z][a-z]|[BKPUVWY](?=[2-9]|(?:Cl|[OF][2-9])))[2-9]?(?:O|F|Cl|S)[2-9]?|SO3"
# In another letter case, gas, CAS, CoF and rho would pass for compounds too.
_MISCASED = rf"(?i:(?!rho|[a-z]{{2}}[fs](?![2-9]))(?:{_COMPOUND})|lif|naf)"
_SUBSTANCE = re.compile(
    rf"(?<![A-Za-z0-9])(?![Aa][Tt]\b)(?:{_COMPOUND}|{_MISCASED}|(?i:H2O|CO2)|[A-Za-z]{{1,2}})(?![A-Za-z0-9])"
)
# A row number, a roughness and a critical point: far commoner than these radioactive elements.
_NEVER_BARE = ("No", "Ra", "Tc")
# Numbers of fluid flow, melting and boiling points, total elongation and a carbon equivalent.
_OTHER_MEANINGS = (*_NEVER_BARE, "Re", "Pr", "Sc", "Tm", "Tb", "Te", "Ce")
# In the wrong letter case, these are as likely to be a slip as an abbreviation.
_COMMON_IN_ALLOYS = "C Al Co Cr Cu Fe Mg Mn Mo Nb Ni Si Sn Ti Zn Zr"


class Header(NamedTuple):
    """A header that can be read as an amount of an element or a compound."""

    column: str
    typed: str
    symbol: str
    basis: Basis | None
    unit: str  # ppm, percent, fraction, or empty

    @property
    def is_compound(self) -> bool:
        """Whether it names an oxide, a sulfide or a halide."""
        return self.symbol not in ATOMIC_NUMBERS

    @property
    def is_volatile(self) -> bool:
        """Whether it may as well be part of the gas around the material."""
        return self.symbol in ("H2O", "CO2")

    @property
    def is_stated(self) -> bool:
        """Whether its unit is one that only an amount has."""
        return bool(self.basis) or self.unit == "ppm"

    @property
    def is_unmistakable(self) -> bool:
        """Whether its symbol is no common name of another quantity, as V and Tc are."""
        return len(self.symbol) > 1 and self.symbol not in _OTHER_MEANINGS


def read_headers(names: Iterable[Any]) -> list[Header]:
    """Read "Fe", "Cr (wt%)", "Ni_at%", "wt% C", "x_Cu" or "sio2"; "V (mV)" is no element."""
    return [header for name in names if (header := _read_header(str(name)))]


def is_foreign(header: Header, others: Sequence[Header]) -> bool:
    """Whether a header is some other quantity, such as TE beside Cr or P beside oxides."""
    if header.is_stated or header.is_compound:
        return False
    if header.symbol in _NEVER_BARE:
        return True
    if any(other.is_compound for other in others):
        return not header.is_unmistakable and header.symbol not in ("F", "S")
    is_repeat = any(other.typed == header.symbol for other in others)
    is_common = header.symbol in _COMMON_IN_ALLOYS.split()
    return _differs_in_case(header, others) and (is_repeat or not is_common)


def is_doubtful(header: Header, others: Sequence[Header]) -> bool:
    """Whether a header may be an element or not: NI beside Cr, TE beside CR, V beside Cr (wt%)."""
    if header.is_stated or header.is_compound:
        return False
    if _differs_in_case(header, others):
        return True
    if header.is_unmistakable or header.symbol == "C":
        return False
    if header.symbol in _OTHER_MEANINGS and header.typed != header.symbol:
        return True
    units = multimode((other.basis, other.unit) for other in others if other.is_unmistakable)
    return bool(units) and (header.basis, header.unit) not in units


def _differs_in_case(header: Header, others: Sequence[Header]) -> bool:
    """Whether it is spelled neither as a symbol is nor as most of the plain elements are."""
    plain = [other.typed for other in others if other.is_unmistakable or other.is_stated]
    styles = (str.capitalize, str.upper, str.lower)
    usual = max(styles, key=lambda style: sum(style(text) == text for text in plain))
    return header.typed not in (header.symbol, usual(header.symbol))


def _read_header(column: str) -> Header | None:
    text = unicodedata.normalize("NFKC", column)
    for found in _SUBSTANCE.finditer(text):
        symbol = _proper_case(found[0])
        rest = re.sub(r"[\s_.,/()\[\]-]", "", text[: found.start()] + text[found.end() :])
        unit = _UNIT.fullmatch(rest)
        if unit and re.sub("(?<=.)[A-Z0-9].*", "", symbol) in ATOMIC_NUMBERS:
            basis = next((basis for basis in BASES if unit[basis]), None)
            scale = next((name for name in ("ppm", "percent", "fraction") if unit[name]), "")
            return Header(column, found[0], symbol, basis, "percent" if "%" in rest else scale)
    return None


def _proper_case(typed: str) -> str:
    """Such as Co for CO, and CoO for coo."""
    parts = re.fullmatch(r"(?i)(.+?)((?:cl|[ofs])\d?)", typed) if len(typed) > 2 else None
    return parts[1].capitalize() + parts[2].capitalize() if parts else typed.capitalize()
