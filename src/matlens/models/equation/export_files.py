"""An equation as files, among them a Python module that needs only the standard library."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.symbolic.export import symbol_for
from matlens.tables.inputs.samples import Layout
from matlens.tables.inputs.target import Target

if TYPE_CHECKING:
    from matlens.models.equation.predictor import EquationPredictor, Variable

_HEAD = '''"""An equation fitted by matlens.

Any limit that the printed equation lacks is no finding: it guards against blow-ups.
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


def input_names(layout: Layout) -> set[str]:
    """The inputs' headers, with and without their units."""
    numbers = (number.name for number in layout.numbers)
    return {*layout.columns, *numbers, *(category.name for category in layout.categories)}


def input_symbols(layout: Layout) -> set[str]:
    """The names that would be taken for an input, whether or not an equation uses it."""
    return {symbol_for(name, ()) for name in input_names(layout)}


def guard_note(predictor: "EquationPredictor", log: bool) -> str:
    """A sentence on the guards that the printed equation leaves out, or "" if it has none."""
    if not (guards := predictor.guards(log)):
        return ""
    return (
        "Guards against blow-ups, which are not findings and act on no training row: "
        f"{'; '.join(guards)}."
    )


def equation_files(
    predictor: "EquationPredictor", layout: Layout, target: Target
) -> dict[str, str | pd.DataFrame]:
    """The exports, by file name."""
    definitions = [f"{symbol}: {meaning}" for symbol, meaning in predictor.definitions().items()]
    if note := guard_note(predictor, target.log):
        definitions += ["", note]
    files: dict[str, str | pd.DataFrame] = {
        "equation.txt": "\n".join([predictor.text(target.log), "", *definitions, ""]),
        "equation.tex": predictor.latex(target.log) + "\n",
        "equation.py": predictor.python(layout, target.log),
        "equation_front.csv": predictor.front_table(target.log),
    }
    if not (elements := predictor.element_tables()).empty:
        support = {"training rows": predictor.support[1:]}
        files["equation_elements.csv"] = elements.assign(**support).reset_index()
    if not (categories := predictor.category_tables()).empty:
        files["equation_categories.csv"] = categories
    return files


def python_source(expression: str, variables: Sequence["Variable"], layout: Layout) -> str:
    """A module whose ``predict`` takes a composition such as ``{"Ga": 1, "As": 1}``, and keywords.

    The user's text enters only through `repr`, and symbols are plain identifiers.
    """
    has_elements = any(variable.on_elements for variable in variables)
    # An input has one keyword, even if it has several tables.
    keywords: dict[tuple[str, int], str] = {}
    for variable in variables:
        if not variable.on_elements:
            keywords.setdefault((variable.kind, variable.position), variable.symbol)
    charges, ions = _ion_lines(keywords, layout, {variable.symbol for variable in variables})
    arguments = [name for name in keywords.values() if name not in charges]
    arguments += [f"{name}=None" for name in charges]
    first = "composition" if has_elements else "composition=None"
    tables = "".join(_table(variable) for variable in variables if variable.kind != "column")
    kinds = {kind for kind, _ in keywords}
    return "".join(
        [
            _HEAD,
            _MOMENTS * has_elements,
            _NUMBERS * ("column" in kinds),
            _LABELS * ("category" in kinds),
            _IONS * bool(ions),
            f"\n\nTABLES = {{\n{tables}}}\n" * bool(tables),
            f"\n\ndef predict({', '.join([first, *['*'] * bool(arguments), *arguments])}):\n",
            '    """A composition maps symbols to amounts, as in {"Ga": 1, "As": 1}."""\n'
            * has_elements,
            *(f"    {line}\n" for line in ions),
            # A category's first table takes over the name of its keyword, so it comes last.
            *(f"    {v.symbol} = {_value(v, keywords)}\n" for v in reversed(variables)),
            f"    return {expression}\n",
        ]
    )


def _ion_lines(
    keywords: dict[tuple[str, int], str], layout: Layout, symbols: set[str]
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


def _table(variable: "Variable") -> str:
    keys = SYMBOLS[1:] if variable.on_elements else variable.levels
    weights = zip(keys, variable.weights[1:].tolist(), strict=True)
    entries = "".join(f"{key!r}: {weight!r},\n" for key, weight in weights)
    return f"    {variable.symbol!r}: {{\n{textwrap.indent(entries, ' ' * 8)}    }},\n"


def _value(variable: "Variable", keywords: dict[tuple[str, int], str]) -> str:
    table, other = f"TABLES[{variable.symbol!r}]", float(variable.weights[0])
    given = f"{variable.feature.key!r}, {keywords.get((variable.kind, variable.position))}"
    return {
        "mean": f"_mean({table}, composition)",
        "spread": f"_spread({table}, composition, {variable.softness!r})",
        "category": f"_weight({given}, {table}, {other!r})",
        "column": f"_number({given}, {other!r})",
    }[variable.kind]
