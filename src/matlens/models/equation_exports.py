"""An equation as files, among them a Python module that needs only the standard library."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.tables.target import Target

if TYPE_CHECKING:
    from matlens.models.equation import EquationPredictor, Variable

_HEAD = '''"""An equation fitted by matlens."""

import math
from math import log, sqrt


def exp(value):
    return math.exp(min(value, 700))
'''
_MOMENTS = """

def mean(table, fractions):
    return sum(share * table[element] for element, share in fractions.items())


def spread(table, fractions, softness):
    middle = mean(table, fractions)
    squares = (share * (table[element] - middle) ** 2 for element, share in fractions.items())
    return sqrt(sum(squares) + softness)
"""
_COMPOSITION = """\
    total = sum(composition.values())
    fractions = {element: amount / total for element, amount in composition.items()}
"""


def equation_files(predictor: "EquationPredictor", target: Target) -> dict[str, str | pd.DataFrame]:
    """The exports, by file name."""
    definitions = [f"{symbol}: {meaning}" for symbol, meaning in predictor.definitions().items()]
    files: dict[str, str | pd.DataFrame] = {
        "equation.txt": "\n".join([predictor.text(target.log), "", *definitions, ""]),
        "equation.tex": predictor.latex(target.log) + "\n",
        "equation.py": predictor.python(target.log),
        "equation_front.csv": predictor.front_table(target.log),
    }
    if not (elements := predictor.element_tables()).empty:
        support = {"training rows": predictor.support[1:]}
        files["equation_elements.csv"] = elements.assign(**support).reset_index()
    if not (categories := predictor.category_tables()).empty:
        files["equation_categories.csv"] = categories
    return files


def python_source(expression: str, variables: Sequence["Variable"]) -> str:
    """A module whose ``predict`` takes a composition such as ``{"Ga": 1, "As": 1}``, and keywords.

    The user's text enters only through `repr`, and symbols are plain identifiers.
    """
    has_elements = any(variable.on_elements for variable in variables)
    keywords = [f"{v.symbol}=None" for v in variables if not v.on_elements]
    first = "composition" if has_elements else "composition=None"
    arguments = ", ".join([first, *(["*"] if keywords else []), *keywords])
    tables = "".join(_table(variable) for variable in variables if variable.kind != "column")
    return "".join(
        [
            _HEAD,
            _MOMENTS * has_elements,
            f"\n\nTABLES = {{\n{tables}}}\n" * bool(tables),
            f"\n\ndef predict({arguments}):\n",
            '    """A composition maps symbols to amounts, as in {"Ga": 1, "As": 1}."""\n'
            * has_elements,
            _COMPOSITION * has_elements,
            *(f"    {variable.symbol} = {_value(variable)}\n" for variable in variables),
            f"    return {expression}\n",
        ]
    )


def _table(variable: "Variable") -> str:
    keys = SYMBOLS[1:] if variable.on_elements else variable.levels
    weights = zip(keys, variable.weights[1:].tolist(), strict=True)
    entries = "".join(f"{key!r}: {weight!r},\n" for key, weight in weights)
    return f"    {variable.symbol!r}: {{\n{textwrap.indent(entries, ' ' * 8)}    }},\n"


def _value(variable: "Variable") -> str:
    symbol, other = variable.symbol, float(variable.weights[0])
    table, origin = f"TABLES[{symbol!r}]", f"  # {variable.feature.key!r}"
    return {
        "mean": f"mean({table}, fractions)",
        "spread": f"spread({table}, fractions, {variable.softness!r})",
        "category": f"{table}.get({symbol}, {other!r}){origin}",
        "column": f"{other!r} if {symbol} is None or math.isnan({symbol}) else {symbol}{origin}",
    }[variable.kind]
