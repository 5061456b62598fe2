"""Rewriting an equation as a scientist would: with the fewest constants, prefactors and powers.

This is too slow for the search, and its powers are not among the search's operators.
"""

import math
from collections import Counter
from collections.abc import Iterator

from matlens.symbolic.expressions import (
    Table,
    Tree,
    constants,
    graft,
    join,
    map_leaves,
    operands,
    prefix,
    substitute,
    subtrees,
    tables,
)
from matlens.symbolic.guards import significant
from matlens.symbolic.simplify import simplify

# A steeper power could overflow, so it stays within the guard of its exponential.
_STEEPEST_POWER = 5.0
_LARGEST_EXPONENT = 200.0


def shorten(tree: Tree) -> Tree:
    """An equal tree, simplified, and without the constants that others can absorb."""
    tree = simplify(tree)
    for trial in _equals(tree):
        # A constant over itself must come out as exactly one, for it to be dropped.
        if len(prefix(trial := simplify(map_leaves(simplify(trial), _snap)))) < len(prefix(tree)):
            return shorten(trial)
    return tree


def _snap(leaf: Tree) -> Tree:
    return significant(leaf, 14) if isinstance(leaf, float) else leaf


def _equals(tree: Tree) -> Iterator[Tree]:
    """The tree with a factor taken out of a bracket, or a repeated table moved or rescaled."""
    for path, node in subtrees(tree):
        if isinstance(node, tuple) and node[0] in ("+", "-", "max", "min"):
            for factor in filter(None, map(abs, constants(node))):
                inside = (node[0], *(("/", child, factor) for child in node[1:]))
                yield graft(tree, path, ("*", factor, inside))
    for table in tables(tree):
        for number in filter(None, constants(tree)) if prefix(tree).count(table) > 1 else ():
            factor = abs(number) if table.softness else number
            scaled = Table(table.source, table.weights * factor, table.softness * factor**2)
            yield substitute(tree, {table: ("/", scaled, factor)})
            for offset in () if table.softness else (number, -number):
                moved = Table(table.source, table.weights + offset)
                yield substitute(tree, {table: ("-", moved, offset)})


def with_powers(tree: Tree) -> Tree:
    """The tree with exp(a·log(x) + b + u) as eᵇ·xᵃ·exp(u), and with x·x as x²."""
    if not isinstance(tree, tuple):
        return tree
    if tree[0] not in ("*", "/", "exp"):
        return (tree[0], *map(with_powers, tree[1:]))
    factor, parts = 1.0, Counter[tuple[Tree, int]]()
    for operand, side in operands(tree, "*", "/"):
        is_exponential = isinstance(operand, tuple) and operand[0] == "exp"
        for part in _opened(operand[1]) if is_exponential else [with_powers(operand)]:
            if isinstance(part, float):
                factor *= part**side
            else:
                parts[part, side] += 1
    terms: list[tuple[Tree, int]] = [(factor, 1)] if factor != 1 or not parts else []
    for (part, side), count in sorted(parts.items(), key=lambda item: -item[0][1]):
        terms.append((part if count == 1 else ("^", float(count), part), side))
    return join(terms, "*", "/")


def without_idle_constants(tree: Tree) -> Tree:
    """The tree without the ones and zeros that rounding has left."""
    match tree:
        case ("*" | "^", 1.0, rest) | ("+", 0.0, rest) | ("+" | "-", rest, 0.0):
            return without_idle_constants(rest)
        case ("-", 0.0, rest):
            return ("*", -1.0, without_idle_constants(rest))
        case tuple():
            return (tree[0], *map(without_idle_constants, tree[1:]))
    return tree


def _opened(exponent: Tree) -> list[Tree]:
    """The factors of an exponential."""
    factors: list[Tree] = []
    rest: list[tuple[Tree, int]] = []
    for term, sign in operands(exponent, "+", "-"):
        match term:
            case float() if abs(term) < _LARGEST_EXPONENT:
                factors.append(math.exp(sign * term))
            case ("*", float(power), ("log", base)) if abs(power) <= _STEEPEST_POWER:
                factors.append(("^", sign * power, with_powers(base)))
            case ("*", float(factor), ("+", ("log", _) as logarithm, float(offset))):
                factors += _opened(("+", ("*", sign * factor, logarithm), sign * factor * offset))
            case ("*" | "/" as operator, float(factor), core):
                rest.append(((operator, sign * factor, core), 1))
            case _:
                rest.append((term, sign))
    return [*factors, ("exp", with_powers(join(rest, "+", "-")))] if rest else factors
