"""Reading a template such as ``{Ca,Sr}{1-x}Eu{x}Al2O4``."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from matlens.chemistry.formulas.parsing import parse_formula
from matlens.chemistry.formulas.syntax import NUMBER
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError, MatlensError, quoted
from matlens.spelling import option

MAX_LENGTH = 400
_TOKEN = re.compile(rf"\{{[^{{}}]*\}}|[A-Z][a-z]?|{NUMBER}|\S")
_CLOSERS = {"(": ")", "[": "]"}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
}
_HOW = "Put free amounts and choices in braces, as in 'Ga{x}In{1-x}As' or '{Ca,Sr}TiO3'."


class Site(NamedTuple):
    """One of ``options``, each an element or a group, times the product of ``factors``."""

    options: dict[str, dict[str, float]]
    factors: list[ast.expr]


def read_template(text: str) -> list[Site]:
    """The sites of a template, in the order written."""
    try:
        if len(text) > MAX_LENGTH:
            raise MatlensError(f"it is too long; the limit is {MAX_LENGTH} characters.")
        tokens = ["", *reversed(_TOKEN.findall(text.replace("−", "-")))]
        return _sites(tokens, closer="")
    except MatlensError as error:
        raise MatlensError(f"{option('template')} {quoted(text)}: {error}") from None


def free_amounts(sites: list[Site]) -> tuple[str, ...]:
    """The letters that the amounts use, in alphabetical order."""
    nodes = (node for site in sites for factor in site.factors for node in ast.walk(factor))
    return tuple(sorted({node.id for node in nodes if isinstance(node, ast.Name)}))


def evaluate(node: ast.expr, values: dict[str, Any]) -> Any:
    """An amount, given each free amount's values."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name) if name in values:
            return values[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -evaluate(operand, values)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            with np.errstate(all="ignore"):
                return _OPERATORS[type(op)](evaluate(left, values), evaluate(right, values))
    raise SyntaxError


def _sites(tokens: list[str], closer: str) -> list[Site]:
    sites: list[Site] = []
    while (token := tokens.pop()) != closer or not sites:
        if token in _CLOSERS:
            unit = _sites(tokens, _CLOSERS[token])
        elif token in ATOMIC_NUMBERS:
            unit = [Site({token: {token: 1.0}}, [])]
        elif _is_choice(token):
            unit = [Site(_options(token), [])]
        else:
            fault = f"{quoted(token)} is not an element" if token else "it ends too early"
            raise MatlensError(f"{fault}. {_HOW}")
        if re.match(r"\.?[0-9]|\{.", tokens[-1]) and not _is_choice(tokens[-1]):
            factor = _amount(tokens.pop())
            unit = [Site(site.options, [*site.factors, factor]) for site in unit]
        sites += unit
    return sites


def _is_choice(token: str) -> bool:
    return re.match(r"\{\s*\(?[A-Z]", token) is not None


def _options(token: str) -> dict[str, dict[str, float]]:
    try:
        return {text.strip(): parse_formula(text.strip()) for text in token[1:-1].split(",")}
    except FormulaError as error:
        raise MatlensError(f"in the choice {quoted(token)}, {error}") from None


def _amount(token: str) -> ast.expr:
    # 2x and 3(1-x) are products.
    text = re.sub(r"(?<=[0-9)])\s*(?=[^\W\d]|\()(?!e-?[0-9])", "*", token.strip("{} "))
    try:
        tree = ast.parse(text, mode="eval").body
        evaluate(tree, {letter: 1.0 for letter in text if letter.islower()})
    except (SyntaxError, ValueError, ArithmeticError):
        raise MatlensError(
            f"{quoted(token)} is not an amount. Use numbers, single small letters and + - * /, as "
            f"in {{1-x-y}}. Give a letter its values with {option('set')}, as in "
            f"{option('set', {'x': '0:0.3:0.01'})}."
        ) from None
    return tree
