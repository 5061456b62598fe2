"""The short names that have one meaning: molecular ions such as MA, and compounds such as YAG."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from matlens.chemistry.formulas.brackets import Terms, shared_site_fault
from matlens.chemistry.formulas.syntax import Amounts, add_up, read_mixture
from matlens.chemistry.symbols import ATOMIC_NUMBERS


class MolecularIon(NamedTuple):
    """Atoms that take one site together."""

    amounts: Amounts
    charge: int


# Of two isomers, the first is what a spelled-out ion is taken for.
_CATIONS = {
    "MA": "CH6N",
    "FA": "CH5N2",
    "GA": "CH6N3",
    "EA": "C2H8N",
    "DMA": "C2H8N",
    "BA": "C4H12N",
    "PMA": "C7H10N",
    "PEA": "C8H12N",
}
_ION_NAMES = _CATIONS | dict.fromkeys(("GUA", "Gua"), _CATIONS["GA"]) | {"OAc": "C2H3O2"}
MOLECULAR_IONS = {
    name: MolecularIon(read_mixture(formula), charge)
    for charge, ions in ((1, _CATIONS | {"NH4": "NH4"}), (-1, {"OAc": "C2H3O2", "SCN": "SCN"}))
    for name, formula in ions.items()
}
_PEROVSKITES = {
    "PMN": "PbMg1/3Nb2/3O3",
    "PZN": "PbZn1/3Nb2/3O3",
    "PNN": "PbNi1/3Nb2/3O3",
    "PFN": "PbFe0.5Nb0.5O3",
    "KNN": "K0.5Na0.5NbO3",
    "YAP": "YAlO3",
    **dict.fromkeys(("BNT", "NBT"), "Bi0.5Na0.5TiO3"),
    **dict.fromkeys(("BKT", "KBT"), "Bi0.5K0.5TiO3"),
    **dict.fromkeys(("BTO", "BT"), "BaTiO3"),
    **dict.fromkeys(("STO", "ST"), "SrTiO3"),
    **dict.fromkeys(("BFO", "BF"), "BiFeO3"),
    **{"PT": "PbTiO3", "PZ": "PbZrO3", "BZ": "BaZrO3", "CT": "CaTiO3", "NN": "NaNbO3"},
    "PIN": "PbIn0.5Nb0.5O3",
}
# Alone, PT may be platinum, and ST or PIN anything.
_ONLY_IN_MIXTURES = {"PIN", *(name for name in _PEROVSKITES if len(name) == 2)}
_COMPOUNDS = _PEROVSKITES | {
    "YAG": "Y3Al5O12",
    "YIG": "Y3Fe5O12",
    "GGG": "Gd3Ga5O12",
    "LFP": "LiFePO4",
    "LLZO": "Li7La3Zr2O12",
    "CZTS": "Cu2ZnSnS4",
    **dict.fromkeys(("NMC111", "NCM111"), "LiNi1/3Mn1/3Co1/3O2"),
    **dict.fromkeys(("NMC532", "NCM523"), "LiNi0.5Mn0.3Co0.2O2"),
    **dict.fromkeys(("NMC622", "NCM622"), "LiNi0.6Mn0.2Co0.2O2"),
    **dict.fromkeys(("NMC811", "NCM811"), "LiNi0.8Mn0.1Co0.1O2"),
}
SHORT_NAMES = (*_ION_NAMES, *_COMPOUNDS)
_ANY_NAME = re.compile("|".join(SHORT_NAMES))
_CATION = "|".join(name for name in _ION_NAMES if name != "OAc")
# No capital may touch a name, unless it starts a symbol: FAU is a zeolite, and TMA another ion.
_ION = re.compile(
    rf"(?<![A-Z])(?:{_CATION})(?=[^A-Za-z]|$|[A-Z][a-z]|[xyz]|(?:I|SCN|BF4|PF6)(?![A-Z]))"
    r"|OAc(?![a-w])"
)
_SITE_WITHOUT_AMOUNTS = re.compile(rf"(?:{_CATION}|Cs|Rb){{2,}}(?=(?:Pb|Sn|Ge)[A-Z(])")
_METAL_HALIDE = re.compile(r"[^O]*(?:Pb|Sn|Ge|Bi|Sb|Ag|Cu|Mn|Cd)[^O]*(?:Cl|Br|I(?![a-w]))[^O]*")
_PEROVSKITE = rf"(?:{'|'.join(_PEROVSKITES)})(?![A-Za-z0-9])"
_COMPOUND = re.compile(
    rf"((?:^|[-+·/@(:% ])(?:[0-9.]*|x|\(1(?:00)?-x\)))({'|'.join(_COMPOUNDS)})(?![A-Za-z0-9])"
)
_REST_UNSTATED = re.compile(rf"{_PEROVSKITE}((?: ?- ?(?:[0-9]*\.?[0-9]+|x){_PEROVSKITE})+)")
_LONGEST_SPELLING = 20


def written_out(text: str) -> str:
    """The text with formulas for its short names. One that its context leaves in doubt stays."""
    if not _ANY_NAME.search(text):
        return text
    site = _SITE_WITHOUT_AMOUNTS.search(text)
    if site and re.search(_CATION, site[0]):
        raise shared_site_fault(site[0])
    # In capitals throughout, the B and I of MA0.5FA0.5PBI3 are not what they seem.
    is_shouted = text.isupper() and re.search(r"PB|SN|GE|BI|SB|CS", text)
    perovskites = re.findall(rf"(?<![A-Z]){_PEROVSKITE}|(?<![2O])O3", text)
    is_mixture = len(perovskites) > 1 and not re.search("wt|[A-Z]/", text)

    def ion(found: re.Match[str]) -> str:
        in_doubt = is_shouted or may_be_element(found[0], text)
        return found[0] if in_doubt else f"({_ION_NAMES[found[0]]})"

    def compound(found: re.Match[str]) -> str:
        in_doubt = found[2] in _ONLY_IN_MIXTURES and not is_mixture
        return found[0] if in_doubt else f"{found[1]}({_COMPOUNDS[found[2]]})"

    return _ION.sub(ion, _COMPOUND.sub(compound, _with_first_share(text)))


def may_be_element(ion: str, text: str) -> bool:
    """Whether an ion's name may be a symbol in capitals, as GA may outside a metal's halide."""
    return ion.capitalize() in ATOMIC_NUMBERS and not _METAL_HALIDE.fullmatch(text)


def _with_first_share(text: str) -> str:
    """PMN-0.3PT and PMN-30PT are how ferroelectrics' papers write 0.7PMN-0.3PT."""
    found = _REST_UNSTATED.match(text)
    if not found or text[found.end() :].lstrip()[:1] in ("-", "+"):
        return text
    if "x" in found[1]:
        return f"(1-x){text}"
    rest = sum(map(float, re.findall(r"[0-9]*\.?[0-9]+", found[1])))
    return f"{(1 if rest < 1 else 100) - rest:.12g}{text}"


def with_molecular_ions(terms: Terms, ions: Mapping[str, MolecularIon]) -> Terms:
    """One term for each run of terms that spells one of the ``ions``, as C, H3, N, H3 does."""
    joined, start = [], 0
    while start < len(terms):
        term, length = _leading_ion(terms[start : start + _LONGEST_SPELLING], ions)
        joined.append(term)
        start += length
    return joined


def _leading_ion(terms: Terms, ions: Mapping[str, MolecularIon]) -> tuple[tuple[str, float], int]:
    possible = [(name, ion.amounts) for name, ion in ions.items() if terms[0][0] in ion.amounts]
    for length in range(2, len(terms) + 1 if possible else 0):
        run = add_up(terms[:length])
        for name, amounts in possible:
            if run.keys() == amounts.keys():
                counts = [run[symbol] / amount for symbol, amount in amounts.items()]
                if max(counts) < (1 + 1e-9) * min(counts):
                    return (name, round(counts[0], 12)), length
    return terms[0], 1
