"""Units as products of powers, so that each constant of a law can be given its own."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

from matlens.symbolic.expressions import Tree
from matlens.wording import LOWERED, RAISED

Dimension: TypeAlias = tuple[tuple[str, float], ...]
# A temperature in kelvin is (reading + offset) / degrees per kelvin.
TO_KELVIN = {"°C": (273.15, 1.0), "°F": (459.67, 1.8)}
_SPELLINGS = {"Ang": "Å", "Angstrom": "Å", "angstrom": "Å", "Å": "Å", "um": "µm", "μm": "µm"}
_SPELLINGS |= dict.fromkeys(("degC", "deg C", "℃", "ºC", "oC", "° C", "Celsius"), "°C")
_SPELLINGS |= dict.fromkeys(("-", "–", "1", "none", "dimensionless"), "")
_DIFFERENCE = re.compile(r"^dT|(?i:Δ|delta|difference|change|rise|cooling\b|superheat)")
_FACTOR = re.compile(r"([^\W\d]+)\^?(-?\d)?")


def standard_unit(unit: str, name: str) -> str:
    """One spelling for each unit that has several, for a quantity of this name."""
    unit = _SPELLINGS.get(unit.strip(), unit.strip())
    unit = "°C" if unit == "C" and re.match(r"T|(?i:.*temp)", name) else unit
    # A difference of temperatures has no offset.
    return "K" if unit == "°C" and _DIFFERENCE.search(name) else unit


def dimension(unit: str) -> Dimension:
    """A unit's factors. One that is not a plain product, such as "wt %", stays whole.

    >>> dimension("cm³/mol")
    (('cm', 3.0), ('mol', -1.0))
    """
    factors = []
    for place, part in enumerate(unit.translate(LOWERED).split("/")):
        for word in re.findall(r"[^\s·*()]+", part.removeprefix("1")):
            if not (found := _FACTOR.fullmatch(word)):
                return ((unit, 1.0),)
            factors.append((found[1], float(found[2] or 1) * (-1 if place else 1)))
    return times(tuple(factors), ())


def times(first: Dimension, second: Dimension, power: float = 1.0) -> Dimension:
    """``first`` × ``second`` ** ``power``."""
    powers: dict[str, Any] = Counter()
    for name, own in (*first, *((name, own * power) for name, own in second)):
        powers[name] += own
    return tuple(sorted((name, own) for name, own in powers.items() if abs(own) > 1e-9))


def unit_text(unit: Dimension) -> str:
    """Such as "eV/(K·Å²)"."""

    def side(sign: int) -> list[str]:
        powers = [(name, sign * power) for name, power in unit if sign * power > 0]
        return [
            (f"({name})" if " " in name and p != 1 else name) + _exponent(p) for name, p in powers
        ]

    above, below = "·".join(side(1)), "·".join(side(-1))
    if not above:
        return "·".join(name + _exponent(power) for name, power in unit)
    return above + (f"/({below})" if len(side(-1)) > 1 else f"/{below}" * bool(below))


def _exponent(power: float) -> str:
    if power == 1:
        return ""
    text = f"{power:.4g}"
    return f"^{text}" if "." in text else text.translate(RAISED)


def find_units(
    tree: Tree, known: Mapping[str, str], constants: Mapping[str, float]
) -> tuple[Dimension, dict[str, Dimension]]:
    """A tree's unit, and the one that each of ``constants`` needs, given its quantities'."""
    # A percentage enters as its number, so that no constant has a power of % in its unit.
    units = {name: () if unit.endswith("%") else dimension(unit) for name, unit in known.items()}

    def unit_of(node: Any) -> Dimension:
        if not isinstance(node, tuple):
            return units.get(node, ())
        operator, first, last = node[0], node[1], node[-1]
        right = unit_of(last)
        left = right if first is last else unit_of(first)
        match operator:
            case "*" | "/":
                return times(left, right, 1 if operator == "*" else -1)
            case "^" | "sqrt":
                return times((), right, 0.5 if operator == "sqrt" else constants.get(first, first))
            case "exp":
                units[last[1]] = times(units.get(last[1], ()), right, -1)
            case "+" | "-" if last in constants:
                units[last] = left
            case "+" if isinstance(last, float):
                return dimension("K")
        return () if operator in ("exp", "log") else left

    return unit_of(tree), units
