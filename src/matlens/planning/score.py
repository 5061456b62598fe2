"""Arithmetic on several predictions, such as ``YS / density``. It is parsed, and never run."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.tables.inputs.columns import input_column

MAX_CHARACTERS = 500
_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, Any] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
    "abs": np.absolute,
    "min": np.minimum,
    "max": np.maximum,
}
_TYPESET = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "²": "**2", "³": "**3"}
)
# A constant, a target's position, or a NumPy function and its arguments.
Node = float | int | tuple[Any, ...]


@dataclass(frozen=True)
class Score:
    """A parsed expression. Its methods take one array for each target, in their order.

    ``places`` are those of the targets that it names.
    """

    text: str
    tree: Node
    places: frozenset[int]

    def value(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """The score; NaN where it is not defined."""
        with np.errstate(all="ignore"):
            return np.asarray(_evaluate(self.tree, predictions), float)

    def estimate(self, estimates: Sequence[np.ndarray]) -> np.ndarray:
        """The score and its interval, (3, rows), from each target's prediction, lower and upper.

        The targets' errors are taken as independent, so their effects add in quadrature.
        """
        centres = [estimate[0] for estimate in estimates]
        score = self.value(centres)
        falls, rises = np.zeros((2, len(score)))
        for place, (_, *ends) in enumerate(estimates):
            moved = [self.value([*centres[:place], end, *centres[place + 1 :]]) for end in ends]
            with np.errstate(invalid="ignore"):
                shifts = np.array([*moved, score]) - score
            # An end at which the score is not defined leaves it unbounded.
            falls = np.hypot(falls, np.where(np.isnan(shifts), -np.inf, shifts).min(axis=0))
            rises = np.hypot(rises, np.where(np.isnan(shifts), np.inf, shifts).max(axis=0))
        with np.errstate(invalid="ignore"):
            return np.array([score, score - falls, score + rises])


def read_score(text: str, targets: Sequence[Feature]) -> Score:
    """Parse arithmetic on targets, each named by its header or by any short form of it."""
    headers = [target.key for target in targets]

    def refuse(fault: str) -> MatlensError:
        return MatlensError(
            f"The {option('score')} {quoted(text)} {fault}. Write arithmetic on "
            f"{' and '.join(repr(target.name) for target in targets)} with + - * / ^, brackets "
            f"and {', '.join(_FUNCTIONS)}."
        )

    if len(text) > MAX_CHARACTERS:
        raise refuse(f"has over {MAX_CHARACTERS} characters")
    if len(set(headers)) < len(headers):
        raise refuse("cannot tell two models of one target apart")
    # A header may hold spaces, brackets and operators, so whole names are set aside first.
    places = {name: n for n, t in enumerate(targets) for name in (t.name, t.label, t.key.strip())}
    names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    pattern = rf"""(?<![\w.])(["'`]?)({names})\1(?![^\W²³])"""
    plain = re.sub(pattern, lambda match: f"_{places[match[2]]}", text).translate(_TYPESET)
    used = set()

    def read(node: ast.expr) -> Node:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name) if name in {f"_{n}" for n in range(len(targets))}:
                used.add(int(name[1:]))
                return int(name[1:])
            case ast.Name(name) | ast.Constant(str() as name):
                if (header := input_column(headers, name)) is None:
                    raise refuse(f"names {quoted(name)}, which is not a target")
                used.add(headers.index(header))
                return headers.index(header)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)], read(left), read(right)
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)], read(operand)
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                if len(arguments) == _FUNCTIONS[name].nin:
                    return _FUNCTIONS[name], *map(read, arguments)
        raise refuse("is not plain arithmetic")

    try:
        tree = read(ast.parse(plain.strip(), mode="eval").body)
    except MatlensError:
        raise
    except (SyntaxError, ValueError, OverflowError, RecursionError):
        raise refuse("cannot be read") from None
    if not used:
        raise refuse("names no target")
    return Score(text, tree, frozenset(used))


def _evaluate(node: Node, values: Sequence[np.ndarray]) -> Any:
    if isinstance(node, tuple):
        return node[0](*(_evaluate(argument, values) for argument in node[1:]))
    return values[node] if isinstance(node, int) else node
