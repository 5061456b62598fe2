"""Reading a template such as ``{Ca,Sr}{1-x}Eu{x}Al2O4`` or ``Fe-{x}Cr-1W (wt%)``."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from matlens.chemistry.formulas.parsing import molecular_ions, parse_formula, written_terms
from matlens.chemistry.formulas.short_names import may_be_element
from matlens.chemistry.formulas.syntax import NUMBER, Amounts, add_up
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError, MatlensError, quoted
from matlens.planning.spaces.substances import Substances
from matlens.spelling import option

MAX_LENGTH = 400
_BRACES = r"\{[^{}]*\}"
_BASIS = re.compile(r" ?\((wt|mass|at|mol)\.? ?%\)$")
_JOINT = re.compile(r"(?<![0-9]e) ?- ?(?![^{]*\})")
_SHARE = re.compile(rf"({NUMBER}|\{{(?!\s*\(?[A-Z])[^{{}}]*\}})? ?(.*)")
_CLOSERS = {"(": ")", "[": "]"}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
}
_HOW = "Put free amounts and choices in braces, as in 'Ga{x}In{1-x}As' or '{Ca,Sr}TiO3'."
_Read = Callable[[str], Amounts]


class Site(NamedTuple):
    """One of ``options``, each a substance or a group of them, times the product of ``factors``."""

    options: dict[str, Amounts]
    factors: list[ast.expr]


def read_template(text: str, known: Substances) -> tuple[list[Site], Substances]:
    """The sites of a template in the order written, and the substances that they name."""
    try:
        if len(text) > MAX_LENGTH:
            raise MatlensError(f"it is too long; the limit is {MAX_LENGTH} characters.")
        plain = re.sub("[−–]", "-", text).strip()
        basis = _BASIS.search(plain)
        shares = _JOINT.split(_BASIS.sub("", plain))
        if is_blend := len(shares) > 1 and "{" in plain:
            sites = _blend(shares, bool(basis), known.define)
            known = replace(known, by_weight=basis[1] in ("wt", "mass")) if basis else known
        else:
            sites = _formula(plain, known.define)
        names = (name for site in sites for choice in site.options.values() for name in choice)
        return sites, known.including(names, is_blend)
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


def _blend(shares: list[str], in_percent: bool, define: Mapping[str, str]) -> list[Site]:
    """Substances after their shares. One may go without, as the balance of 100."""
    pairs = [found.groups() for share in shares if (found := _SHARE.fullmatch(share))]
    stated = [share.strip("{}") for share, _ in pairs if share]
    if len(pairs) - len(stated) > in_percent:
        raise MatlensError(
            "give each part of a mixture its share, as in '{x}SiO2-{1-x}Na2O', or all but the "
            "balance, as in 'Fe-{x}Cr-1W (wt%)'."
        )

    def whole(name: str) -> Amounts:
        parse_formula(name, define)
        return {name: 1.0}

    balance = "100" + "".join(f"-({share})" for share in stated)
    return [Site(_options(name, whole), [_amount(share or balance)]) for share, name in pairs]


def _formula(text: str, define: Mapping[str, str]) -> list[Site]:
    ions = [
        name for name in molecular_ions(define) if name in define or not may_be_element(name, text)
    ]

    def read(name: str) -> Amounts:
        is_one = name in ions or name in ATOMIC_NUMBERS
        return {name: 1.0} if is_one else add_up(written_terms(name, define))

    # In NH4 the digit could begin an amount.
    names = sorted({*define, *filter(str.isalpha, ions)}, key=len, reverse=True)
    words = "|".join(f"{re.escape(name)}(?![a-z])" for name in names)
    tokens = re.findall(rf"{_BRACES}|{words}|[A-Z][a-z]?|{NUMBER}|\S", text)
    return _sites(["", *reversed(tokens)], "", {*names, *ATOMIC_NUMBERS}, read)


def _sites(tokens: list[str], closer: str, names: set[str], read: _Read) -> list[Site]:
    sites: list[Site] = []
    while (token := tokens.pop()) != closer or not sites:
        if token in _CLOSERS:
            unit = _sites(tokens, _CLOSERS[token], names, read)
        elif token in names or _is_choice(token):
            unit = [Site(_options(token, read), [])]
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


def _options(token: str, read: _Read) -> dict[str, Amounts]:
    names = token[1:-1].split(",") if _is_choice(token) else [token]
    try:
        return {name.strip(): read(name.strip()) for name in names}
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
