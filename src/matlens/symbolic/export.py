"""A tree over named inputs as text, LaTeX or SymPy."""

import keyword
import operator
import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np

from matlens.symbolic.expressions import FUNCTIONS, Tree

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
# The names in the exported Python module, but for those that start with an underscore.
_RESERVED = {*FUNCTIONS, "composition", "TABLES"}
# The letters that LaTeX has commands for. Unicode spells lambda without its b.
_GREEK = {
    letter: (str.title if letter.isupper() else str.lower)(
        unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    )
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
}


class Written(str):
    """A leaf that is printed as it stands."""


class Measure(Written):
    """A number with its unit, which a product sets in brackets."""


def symbol_for(label: str, taken: Collection[str]) -> str:
    """A header as a Python name that is not among ``taken``. Letters of any script are kept."""
    # Python reads names in this normal form.
    letters = unicodedata.normalize("NFKC", label)
    spelled = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
    base = re.sub("_+", "_", spelled)[:30].strip("_") or "column"
    if not base.isidentifier() or keyword.iskeyword(base) or base in _RESERVED:
        base = f"column_{base}"
    name, number = base, 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    return name


def to_text(tree: Tree) -> str:
    """Text that is also a Python expression, given exp, log and sqrt."""
    return _write(tree, latex=False)[0]


def to_latex(tree: Tree) -> str:
    """LaTeX, in the subset that matplotlib can typeset too."""
    return _write(tree, latex=True)[0]


def to_sympy(tree: Tree) -> Any:
    """A SymPy expression whose symbols have the inputs' names."""
    import sympy

    functions = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": operator.truediv,
        # Comparing the arguments takes SymPy seconds, and finds nothing.
        "max": lambda *parts: sympy.Max(*parts, evaluate=False),
        "min": lambda *parts: sympy.Min(*parts, evaluate=False),
        "exp": lambda part: sympy.exp(part, evaluate=False),
        "^": lambda power, base: base**power,
        "log": sympy.log,
        "sqrt": sympy.sqrt,
        "abs": sympy.Abs,
        "logistic": lambda part: 1 / (1 + sympy.exp(-part, evaluate=False)),
    }

    def build(node: Tree) -> Any:
        if isinstance(node, tuple):
            return functions[node[0]](*map(build, node[1:]))  # type: ignore[operator]
        if isinstance(node, float):
            whole = node.is_integer() and abs(node) < 1e15
            return sympy.Integer(int(node)) if whole else sympy.Float(repr(node))
        return sympy.Symbol(node)

    return build(tree)


def _write(tree: Tree, latex: bool) -> tuple[str, int]:
    """The written tree, and how tightly its outermost operator binds."""

    def part(child: Tree, least: int = _SUM) -> str:
        text, binding = _write(child, latex)
        loose = binding < least or (least > _SUM and text.startswith("-"))
        return _bracket(text, latex) if loose else text

    match tree:
        case float():
            return _number(tree, latex), _ATOM
        case Written():
            return tree, _ATOM
        case str():
            return _symbol(tree) if latex else tree, _ATOM
        case ("logistic", logit):
            return _write(("/", 1.0, ("+", 1.0, ("exp", ("*", -1.0, logit)))), latex)
        case ("+" | "-" as sign, left, right):
            second, binding = _write(right, latex)
            if second.startswith("-") and binding > _SUM:
                return f"{part(left)} {'-' if sign == '+' else '+'} {second[1:]}", _SUM
            return f"{part(left)} {sign} {part(right, _PRODUCT)}", _SUM
        case ("*", -1.0, right):
            return "-" + part(right, _PRODUCT), _PRODUCT
        case ("/", left, right) if latex:
            return rf"\frac{{{part(left)}}}{{{part(right)}}}", _POWER
        case ("*" | "/" as sign, left, right):
            first, binding = _write(left, latex)
            first = (
                first if binding > _SUM and type(left) is not Measure else _bracket(first, latex)
            )
            between = r" \cdot " if latex else sign
            return first + between + part(right, _POWER if sign == "/" else _PRODUCT), _PRODUCT
        case ("^", power, base):
            text, binding = _write(base, latex)
            text = text if binding == _ATOM else _bracket(text, latex)
            return (f"{text}^{{{part(power)}}}" if latex else f"{text}**{part(power)}"), _POWER
        case ("abs", inner) if latex:
            return rf"\left|{part(inner)}\right|", _ATOM
        case ("sqrt", inner) if latex:
            return rf"\sqrt{{{part(inner)}}}", _ATOM
    name, *children = tree  # type: ignore[misc]
    while name in ("max", "min") and isinstance(children[0], tuple) and children[0][0] == name:
        children[:1] = children[0][1:]
    arguments = (r",\, " if latex else ", ").join(map(part, children))
    return "\\" * latex + name + _bracket(arguments, latex), _ATOM


def _bracket(text: str, latex: bool) -> str:
    return rf"\left({text}\right)" if latex else f"({text})"


def _number(number: float, latex: bool) -> str:
    text = repr(number).removesuffix(".0")
    if abs(number) >= 1e7 and text.endswith("000"):
        text = np.format_float_scientific(number, trim="-")
    if latex and "e" in text:
        digits, exponent = text.split("e")
        return rf"{digits} \times 10^{{{int(exponent)}}}"
    return text


def _symbol(name: str) -> str:
    if indexed := re.fullmatch(r"([A-Za-z])([0-9]+)", name):
        return f"{indexed[1]}_{{{indexed[2]}}}"
    if name.isascii():
        return name if len(name) == 1 else r"\mathrm{" + name.replace("_", r"\_") + "}"
    # Mathematics has commands for Greek, and takes other letters beyond ASCII only as text.
    commands = {"_": r"\_"} | {letter: rf"{{\{word}}}" for letter, word in _GREEK.items()}
    runs = filter(None, re.split(f"([{''.join(commands)}])", name))
    return "".join(commands.get(run) or rf"\text{{{run}}}" for run in runs)
