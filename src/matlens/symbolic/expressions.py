"""Expressions as nested tuples, such as ``("*", "x1", ("exp", ("-", 2.0, "x2")))``.

A leaf is a constant, the name of an input or, while the search runs, a `Table`. A table that
appears twice is the same object twice. Only a law or a finished equation holds "abs", "logistic",
or a power ``("^", constant, base)``.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

BINARY = ("+", "-", "*", "/", "max", "min")
UNARY = ("exp", "log", "sqrt")


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    """Learned weights, and the variable that they make.

    ``source`` numbers what is weighted: the elements, or the levels of one category. The variable
    is the mean Σcᵢwᵢ or, where ``softness`` δ is positive, the spread √(Σcᵢ(wᵢ − mean)² + δ).
    """

    source: int
    weights: np.ndarray
    softness: float = 0.0


Tree: TypeAlias = float | str | Table | tuple[Any, ...]
Path: TypeAlias = tuple[int, ...]


def _logistic(logit: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0.0, -logit)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "logistic": _logistic,
    "^": lambda power, base: np.power(base, power),
}
# The slopes of each function with respect to its arguments, given its result first.
SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "+": lambda _, a, b: (1.0, 1.0),
    "-": lambda _, a, b: (1.0, -1.0),
    "*": lambda _, a, b: (b, a),
    "/": lambda result, a, b: (1 / b, -result / b),
    "max": lambda _, a, b: (a > b, a <= b),
    "min": lambda _, a, b: (a < b, a >= b),
    "exp": lambda result, a: (result,),
    "log": lambda _, a: (1 / a,),
    "sqrt": lambda result, a: (0.5 / result,),
    "abs": lambda _, a: (np.sign(a),),
    "logistic": lambda result, a: (result * (1 - result),),
    "^": lambda _, power, base: (0.0, power * np.power(base, power - 1)),
}


def evaluate(tree: Tree, value_of: Callable[[Any], np.ndarray]) -> Any:
    """The value of a tree, given that of each input or table."""
    if isinstance(tree, tuple):
        return FUNCTIONS[tree[0]](*[evaluate(child, value_of) for child in tree[1:]])
    return tree if isinstance(tree, float) else value_of(tree)


def differentiate(tree: Tree, inputs: Mapping[Any, np.ndarray]) -> tuple[Any, dict[Any, Any]]:
    """The value of a tree, and its slope with respect to each input that it uses."""
    if isinstance(tree, float):
        return tree, {}
    if not isinstance(tree, tuple):
        return inputs[tree], {tree: 1.0}
    values, inner = zip(*[differentiate(child, inputs) for child in tree[1:]], strict=True)
    result = FUNCTIONS[tree[0]](*values)
    slopes: dict[Any, Any] = {}
    for outer, child_slopes in zip(SLOPES[tree[0]](result, *values), inner, strict=True):
        for name, slope in child_slopes.items():
            slopes[name] = slopes.get(name, 0.0) + outer * slope
    return result, slopes


@lru_cache(1024)
def prefix(tree: Tree) -> tuple[Tree, ...]:
    """Every subtree, parents first. A child shares most of its own with its parent."""
    if not isinstance(tree, tuple):
        return (tree,)
    return (tree, *prefix(tree[1]), *(prefix(tree[2]) if len(tree) > 2 else ()))


def variables(tree: Tree) -> list[Any]:
    """The distinct tables and input names, in order of appearance."""
    return list({node: None for node in prefix(tree) if type(node) in (str, Table)})


def tables(tree: Tree) -> list[Table]:
    """The distinct tables, in order of appearance."""
    return list({node: None for node in prefix(tree) if type(node) is Table})


def constants(tree: Tree) -> list[float]:
    """The constants, in order of appearance."""
    return [node for node in prefix(tree) if isinstance(node, float)]


def operands(tree: Tree, operator: str, inverse: str, sign: int = 1) -> list[tuple[Any, int]]:
    """The terms of a nested sum or product, each with 1, or with −1 where it is inverted."""
    if isinstance(tree, tuple) and tree[0] in (operator, inverse):
        right = operands(tree[2], operator, inverse, sign if tree[0] == operator else -sign)
        return operands(tree[1], operator, inverse, sign) + right
    return [(tree, sign)]


def join(terms: list[tuple[Any, int]], operator: str, inverse: str) -> Tree:
    """The sum or product that has these `operands`."""
    tree: Tree = terms[0][0]
    if terms[0][1] < 0:
        tree = (inverse, 1.0 if operator == "*" else 0.0, tree)
    for term, sign in terms[1:]:
        tree = (operator if sign > 0 else inverse, tree, term)
    return tree


def without_bounds(tree: Tree) -> Tree:
    """A tree without the constants that hold its value from above and below."""
    while isinstance(tree, tuple) and tree[0] in ("max", "min") and isinstance(tree[1], float):
        tree = tree[2]
    return tree


@lru_cache(64)
def subtrees(tree: Tree) -> Sequence[tuple[Path, Tree]]:
    """Every subtree, level by level, with the positions that lead to it."""
    found: list[tuple[Path, Tree]] = [((), tree)]
    for path, node in found:
        if isinstance(node, tuple):
            found += [((*path, position), node[position]) for position in range(1, len(node))]
    return found


def graft(tree: Any, path: Path, new: Tree) -> Tree:
    """The tree with ``new`` in place of the subtree at ``path``."""
    if not path:
        return new
    at = path[0]
    return (*tree[:at], graft(tree[at], path[1:], new), *tree[at + 1 :])


def map_leaves(tree: Tree, change: Callable[[Any], Tree]) -> Tree:
    """The tree with each leaf changed, from left to right."""
    if isinstance(tree, tuple):
        return (tree[0], *[map_leaves(child, change) for child in tree[1:]])
    return change(tree)


def substitute(tree: Tree, replacements: Mapping[Any, Tree]) -> Tree:
    """The tree with the given inputs or tables replaced."""
    return map_leaves(tree, lambda leaf: replacements.get(leaf, leaf))
