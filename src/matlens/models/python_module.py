"""A law or an equation as a Python module that needs only the standard library."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from matlens.symbolic.export import symbol_for
from matlens.tables.inputs.samples import Layout

# The keyword of each input, by its kind ("column", "category" or any other) and its position.
Keywords = dict[tuple[str, int], str]
_HEAD = '''"""A formula fitted by matlens.

Any limit that the printed formula lacks is no finding: it guards against blow-ups.
"""

import math
import numbers
import re
import unicodedata
import warnings
from math import log, sqrt


def exp(value):
    return math.exp(min(value, 700))
'''
_MOMENTS = """

def _mean(table, composition):
    total = sum(composition.values())
    return sum(amount / total * table[element] for element, amount in composition.items())


def _spread(table, composition, softness):
    middle = _mean(table, composition)
    squares = {element: (table[element] - middle) ** 2 for element in composition}
    return sqrt(_mean(squares, composition) + softness)
"""
_PRESENT = """

def _present(table, composition):
    return [table[element] for element, amount in composition.items() if amount > 0]
"""
_MIXING = """

def _shares(composition):
    return {element: amount / sum(composition.values()) for element, amount in composition.items()}


def _entropy(composition):
    return -sum(share * log(share) for share in _shares(composition).values() if share > 0)
"""
# This follows `chemistry.descriptors.alloys`; a test holds them together.
_ENTHALPY = """

def _enthalpy(table, composition):
    shares = _shares(composition)
    return sum(
        4 * x * y * table.get(a, {}).get(b, math.nan if min(x, y) > 1e-3 else 0.0)
        for a, x in shares.items()
        for b, y in shares.items()
        if a < b
    )
"""
_NUMBERS = """

def _number(name, value, median):
    if value is None or math.isnan(value):
        warnings.warn(f"{name} is blank: its training median, {median:g}, is used.", stacklevel=3)
        return median
    return value
"""
# These two follow `encoding` and `dopant_cells` in `tables.inputs`; a test holds them together.
_LABELS = """

def _folded(label):
    if isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        label = None if math.isnan(label) else f"{float(label):.15g}"
    text = unicodedata.normalize("NFKC", "" if label is None else " ".join(str(label).split()))
    return text.casefold().removesuffix(".") if len(text) > 2 else text


def _weight(name, label, table, other):
    for known, weight in table.items():
        if _folded(known) == _folded(label):
            return weight
    warnings.warn(
        f"{name} is {label!r}, which is none of {list(table)}, so the weight of any other label "
        "is used.",
        stacklevel=3,
    )
    return other
"""
_IONS = r"""

def _ion(dopant, charge):
    text, stated = (
        "" if cell is None or cell != cell else unicodedata.normalize("NFKC", str(cell))
        for cell in (dopant, charge)
    )
    text, stated = (re.sub(r"[\s^{}$()]", "", cell).replace("−", "-") for cell in (text, stated))
    if text.casefold() in ("", "none", "undoped", "0", "-"):
        return "none", 0.0
    pattern = r"([+-]?)(\d(?:\.\d+)?)?([+-]?)"
    ion, stated = re.fullmatch("([A-Z][a-z]?)" + pattern, text), re.fullmatch(pattern, stated)
    parts = [ion.groups("")[1:], stated.groups("")] if ion and stated else []
    charges = {
        float(size or 1) * (-1 if "-" in before + after else 1)
        for before, size, after in parts
        if before + size + after
    }
    if len(charges) != 1:
        raise ValueError(
            f"The dopant {dopant!r} with the charge {charge!r} is not one ion. "
            "Write an element and one charge, as in 'Eu3+'."
        )
    charge = charges.pop()
    size = "" if abs(charge) == 1 else f"{abs(charge):g}"
    raised = size + ("+" if charge > 0 else "-") if charge else ""
    return ion[1] + raised.translate(str.maketrans("0123456789+-.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻˙")), charge
"""

# Each piece, with the functions whose use calls for it.
_PIECES = {
    _MOMENTS: ("_mean(", "_spread("),
    _PRESENT: ("_present(",),
    _MIXING: ("_shares(", "_entropy(", "_enthalpy("),
    _ENTHALPY: ("_enthalpy(",),
    _NUMBERS: ("_number(",),
    _LABELS: ("_weight(",),
    _IONS: ("_ion(",),
}


class Program(NamedTuple):
    """How to work out a formula, in Python's notation, for a module or a spreadsheet.

    ``steps`` gives the source of each symbol's value, in order, and may read ``TABLES``. The user's
    text enters only through `repr`, and symbols are plain identifiers.
    """

    expression: str
    steps: Mapping[str, str]
    keywords: Keywords
    tables: Mapping[str, Mapping[str, Any]]

    @property
    def reads_composition(self) -> bool:
        """Whether any step needs the amounts of the elements."""
        return any(re.search(r"composition[),]", step) for step in self.steps.values())


def module_source(program: Program, layout: Layout) -> str:
    """A module whose ``predict`` takes a composition, as ``{"Ga": 1, "As": 1}``, and keywords."""
    expression, steps, keywords, tables = program
    charges, lines = _ion_lines(keywords, layout, {*steps, *keywords.values()})
    lines += [f"{symbol} = {value}" for symbol, value in steps.items()]
    body = "".join(f"    {line}\n" for line in [*lines, f"return {expression}"])
    arguments = [name for name in keywords.values() if name not in charges]
    arguments += [f"{name}=None" for name in charges]
    has_elements = program.reads_composition
    first = "composition" if has_elements else "composition=None"
    entries = "".join(
        f"    {name!r}: {{\n"
        + "".join(f"        {key!r}: {value!r},\n" for key, value in table.items())
        + "    },\n"
        for name, table in tables.items()
    )
    return "".join(
        [
            _HEAD,
            *(piece for piece, calls in _PIECES.items() if any(call in body for call in calls)),
            f"\n\nTABLES = {{\n{entries}}}\n" * bool(tables),
            f"\n\ndef predict({', '.join([first, *['*'] * bool(arguments), *arguments])}):\n",
            '    """A composition maps symbols to amounts, as in {"Ga": 1, "As": 1}."""\n'
            * has_elements,
            body,
        ]
    )


def _ion_lines(
    keywords: Keywords, layout: Layout, symbols: set[str]
) -> tuple[list[str], list[str]]:
    """The keyword of the charge of each dopant whose ion is used, and the lines that read ions."""
    charges, lines, position = list[str](), [], len(layout.roles.numbers)
    for slot, columns in enumerate(layout.roles.dopants):
        if ion := keywords.get(("category", len(layout.roles.categories) + slot)):
            unused = symbol_for(layout.numbers[position].name, symbols)
            charges.append(charge := keywords.get(("column", position), unused))
            lines.append(f"{ion}, {charge} = _ion({ion}, {charge})")
            if columns.amount and (amount := keywords.get(("column", position + 1))):
                lines.append(f"{amount} = 0.0 if {ion} == 'none' else {amount}")
        position += 2 if columns.amount else 1
    return charges, lines
