"""A law's symbols and units, as a paper would set them."""

import re
from typing import Any

from matlens.symbolic.export import Measure, Written, to_latex, to_text
from matlens.symbolic.expressions import Tree, map_leaves
from matlens.wording import LOWERED, RAISED

_UNIT_COMMANDS = {"Å": r"\text{Å}", "°": r"{}^{\circ}", "·": r"\,", "%": r"\%", " ": r"\,"}
_UNIT_COMMANDS |= {"µ": r"{\mu}", "μ": r"{\mu}", "Ω": r"{\Omega}"}
_SIGNS: dict[str, Any] = {
    r"\*\*2(?![\d.])": "²",
    r"\*\*3(?![\d.])": "³",
    r"\*\*": "^",
    r"\*": "·",
    r"\blog\(": "ln(",
}
_SIGNS |= {r"\bsqrt\((\w+)\)": r"√\1", r"\bsqrt\(": "√(", r"\babs\(([^()]*)\)": r"|\1|"}
_SIGNS |= {
    r"(?<=\d)e\+?(-?)(?<=[+-])0*(\d+)\b": lambda found: (
        "×10" + (found[1] + found[2]).translate(RAISED)
    )
}
_SIGNS |= {r"(?<![^\s(^])-": "−"}


def _symbol_latex(symbol: str) -> str:
    """LaTeX for a symbol, in which what follows the first underscore is a subscript."""
    head, *tails = symbol.split("_")
    if len(head) > 4 or len(tails) > 2:
        return Written(to_latex(symbol))
    # A Δ leaves the letter after it in italics.
    main = to_latex("Δ") + to_latex(head[1:]) if head[:-1] == "Δ" else to_latex(head)
    upright = [rf"\mathrm{{{tail}}}" if tail.isascii() else to_latex(tail) for tail in tails]
    return Written(f"{{{main}}}_{{{','.join(upright)}}}" if tails else main)


def with_unit(number: float, unit: str, latex: bool) -> Written:
    """A number and its unit, as a leaf of a tree."""
    if not unit:
        return Written(to_latex(number) if latex else to_text(number))
    if latex:
        return Measure(rf"{to_latex(number)}\,\mathrm{{{_unit_latex(unit)}}}")
    return Measure(f"{to_text(number)} {unit}")


def printed(tree: Tree, latex: bool) -> str:
    """A tree for a reader, not for a program."""
    if latex:
        text = to_latex(map_leaves(tree, lambda s: _symbol_latex(s) if type(s) is str else s))
        return text.replace(r"\log\left", r"\ln\left")
    text = to_text(tree)
    for pattern, sign in _SIGNS.items():
        text = re.sub(pattern, sign, text)
    return text


def _unit_latex(unit: str) -> str:
    """A header's text can be anything, so only known signs become commands."""

    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if found["power"]:
            return f"{{}}^{{{text.translate(LOWERED).lstrip('^')}}}"
        return _UNIT_COMMANDS.get(text) or (rf"\text{{{text}}}" if text.isalpha() else "")

    return re.sub(r"(?P<power>[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+|\^-?[\d.]+)|[^A-Za-z0-9/().+-]", piece, unit)
