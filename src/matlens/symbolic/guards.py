"""Guards that keep an equation finite and continuous for every input, written into its tree."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from matlens.symbolic.expressions import FUNCTIONS, Table, Tree, evaluate, prefix, tables

NEEDS_POSITIVE = ("/", "log", "sqrt")
# The largest argument of exp in the search: products of a few such terms stay within float32.
EXP_CEILING = 20.0
Interval = tuple[float, float]
ValueOf = Callable[[Any], np.ndarray]


def floor_of(node: Tree) -> float:
    """The least divisor, or argument of a log or a root, that the search allows at this node.

    A column may span many orders of magnitude. A table has a free scale, and a floor near zero
    would let it make a step in composition.
    """
    if not isinstance(node, tuple) or node[0] not in NEEDS_POSITIVE:
        return 0.0
    return 0.02 if tables(node[-1]) else 1e-9


def write_floors(tree: Tree, value_of: ValueOf) -> Tree:
    """Spell out each floor or ceiling of the search that some row reaches."""
    if not isinstance(tree, tuple):
        return tree
    operator, *children = tree
    children = [write_floors(child, value_of) for child in children]
    if (floor := floor_of(tree)) and np.min(evaluate(children[-1], value_of)) < floor:
        children[-1] = ("max", floor, children[-1])
    if operator == "exp" and np.max(evaluate(children[-1], value_of)) > EXP_CEILING:
        children[-1] = ("min", EXP_CEILING, children[-1])
    return (operator, *children)


def guard(
    tree: Tree, value_of: ValueOf, ranges: Mapping[Any, Interval], roots_reach_zero: bool = False
) -> Tree:
    """Add the guards that inputs within ``ranges`` need, well clear of the rows' own values.

    A root is held above zero, where its slope is infinite, unless ``roots_reach_zero``.
    """
    if not isinstance(tree, tuple):
        return tree
    operator, *children = tree
    children = [guard(child, value_of, ranges, roots_reach_zero) for child in children]
    if operator in NEEDS_POSITIVE or (operator == "^" and not _is_natural(children[0])):
        floor = significant(float(np.min(evaluate(children[-1], value_of))) / 10, 1)
        if roots_reach_zero and (operator == "sqrt" or (operator == "^" and children[0] > 0)):
            floor = 0.0
        if not interval(children[-1], ranges)[0] >= floor / 10:
            children[-1] = ("max", floor, children[-1])
    elif operator == "exp":
        ceiling = float(math.ceil(np.max(evaluate(children[-1], value_of)) + EXP_CEILING))
        if not interval(children[-1], ranges)[1] <= ceiling + EXP_CEILING:
            children[-1] = ("min", ceiling, children[-1])
    return (operator, *children)


def _is_natural(power: float) -> bool:
    return power >= 0 and power.is_integer()


def interval(tree: Tree, ranges: Mapping[Any, Interval]) -> Interval:
    """Bounds on a guarded tree's value, from bounds on its variables."""
    if not isinstance(tree, tuple):
        return (tree, tree) if isinstance(tree, float) else ranges[tree]
    # Each function is monotonic in each argument, so the extremes are at the corners.
    corners = np.ix_(*[interval(child, ranges) for child in tree[1:]])
    with np.errstate(all="ignore"):
        values = FUNCTIONS[tree[0]](*corners)
    # The exceptions are an even power and an absolute value, which are least at zero.
    is_even = tree[0] == "abs" or (tree[0] == "^" and corners[0].item(0) % 2 == 0)
    if is_even and corners[-1].min() < 0 < corners[-1].max():
        return 0.0, float(values.max())
    return float(values.min()), float(values.max())


def table_range(table: Table) -> Interval:
    """The least and the greatest value of a table's variable, over all compositions."""
    low, high = float(table.weights.min()), float(table.weights.max())
    if not table.softness:
        return low, high
    return math.sqrt(table.softness), math.sqrt((high - low) ** 2 / 4 + table.softness)


def significant(number: float, digits: int) -> float:
    """A number rounded to so many significant digits."""
    return float(f"{number:.{digits}g}")


def guard_count(tree: Tree) -> int:
    """About how many guards `guard` will add: one for each argument that might not be positive."""
    risky = [n[-1] for n in prefix(tree) if type(n) is tuple and n[0] in NEEDS_POSITIVE]
    return sum([not _is_positive(argument) for argument in risky])


def _is_positive(tree: Tree) -> bool:
    if isinstance(tree, Table):
        return tree.softness > 0
    if not isinstance(tree, tuple):
        return isinstance(tree, float) and tree > 0
    if tree[0] in ("exp", "sqrt", "log", "-"):
        return tree[0] in ("exp", "sqrt")
    return (any if tree[0] == "max" else all)(map(_is_positive, tree[1:]))
