"""The unit that a header states."""

import re

from matlens.chemistry.formulas.markup import GREEK
from matlens.wording import RAISED

_TEX = GREEK | {"circ": "°", "degree": "°", "mu": "µ", "AA": "Å", "Omega": "Ω", "Delta": "Δ"}
_TEX |= {"cdot": "·", "times": "×"}
# The units that are known without brackets round them, in a header or after a number.
UNIT = (
    r"(?:(?:wt|at|mol)\.? ?)?%|°[CF]?|K|[mk]?eV(?:/atom)?|[kMG]?Pa|ksi|HV|[nµμmc]m|Å|[nµμm]s|ppm"
    r"|g/cm[3³]|[km]?J/(?:mol|g|kg)|W/m ?K|S/c?m|[uµμ]V/K|mAh/g"
)
_BRACKETED = re.compile(r"(.+?)( ?)(?:\(((?:[^()]|\([^()]*\))+)\)|\[([^\[\]]+)\])")
_TRAILING = re.compile(rf"(.+?)(?: ?[/,] ?|_| in | (?!K))({UNIT})")
_NOTES = re.compile(
    r"(?i)(?:exp|expt|experiment(?:al)?|calc|calculated|measured|DFT|PBE|HSE\d*)\.?"
)


def unit_of(name: str) -> tuple[str, str]:
    r"""A header's bare name and its unit, both readable; the unit is "" if there is none.

    >>> unit_of(r"PROPERTY: Test temperature ($^\circ$C)")
    ('Test temperature', '°C')
    """
    text = re.sub(r"\$([^$]*[\\^_][^$]*)\$", _readable_tex, " ".join(str(name).split()))
    text = re.sub(r"^PROPERTY: ?(?=.)", "", text).replace("（", "(").replace("）", ")")
    if found := _BRACKETED.fullmatch(text):
        unit = (found[3] or found[4]).strip()
        # Without a space, brackets are more often part of the name: log(conductivity), σ(Z).
        if re.fullmatch(UNIT, unit) or ((found[2] or found[4]) and not _NOTES.fullmatch(unit)):
            return found[1].rstrip(" ,_/"), unit
    elif found := _TRAILING.fullmatch(text):
        return found[1], found[2]
    return text, ""


def _readable_tex(found: re.Match[str]) -> str:
    text = re.sub(r"\\(?:mathrm|text|rm)\b ?", "", found[1]).replace(r"\%", "%")
    text = re.sub(r"\\([A-Za-z]+) ?", lambda command: _TEX.get(command[1], command[1]), text)
    text = re.sub(r"\^\{?(-?\d+)\}?", lambda power: power[1].translate(RAISED), text)
    return re.sub(r"[{}^]", "", text)
