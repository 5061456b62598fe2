"""An equation as files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.models.python_module import Keywords, Program
from matlens.symbolic.export import symbol_for
from matlens.tables.inputs.samples import Layout
from matlens.tables.inputs.target import Target

if TYPE_CHECKING:
    from matlens.models.equation.predictor import EquationPredictor, Variable


def input_names(layout: Layout) -> set[str]:
    """The inputs' headers, with and without their units."""
    numbers = (number.name for number in layout.numbers)
    return {*layout.columns, *numbers, *(category.name for category in layout.categories)}


def input_symbols(layout: Layout) -> set[str]:
    """The names that would be taken for an input, whether or not an equation uses it."""
    return {symbol_for(name, ()) for name in input_names(layout)}


def equation_files(
    predictor: "EquationPredictor", layout: Layout, target: Target
) -> dict[str, str | pd.DataFrame]:
    """The exports, by file name."""
    definitions = [f"{symbol}: {meaning}" for symbol, meaning in predictor.definitions().items()]
    if note := predictor.guard_note(target.log):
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


def equation_program(expression: str, variables: Sequence["Variable"]) -> Program:
    """The equation as a `Program`."""
    # An input has one keyword, even if it has several tables.
    keywords: Keywords = {}
    for variable in variables:
        if not variable.on_elements:
            keywords.setdefault((variable.kind, variable.position), variable.symbol)
    tables = {
        v.symbol: dict(zip(v.levels or SYMBOLS[1:], v.weights[1:].tolist(), strict=False))
        for v in variables
        if v.kind != "column"
    }
    # A category's first table takes over the name of its keyword, so it comes last.
    steps = {variable.symbol: _value(variable, keywords) for variable in reversed(variables)}
    return Program(expression, steps, keywords, tables)


def _value(variable: "Variable", keywords: Keywords) -> str:
    table, other = f"TABLES[{variable.symbol!r}]", float(variable.weights[0])
    given = f"{variable.feature.key!r}, {keywords.get((variable.kind, variable.position))}"
    return {
        "mean": f"_mean({table}, composition)",
        "spread": f"_spread({table}, composition, {variable.softness!r})",
        "category": f"_weight({given}, {table}, {other!r})",
        "column": f"_number({given}, {other!r})",
    }[variable.kind]
