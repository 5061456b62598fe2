"""Rewriting that keeps a tree's values, so that equivalent forms become one form.

Most of the gain comes from the weights: ``2·x + 1`` is ``x`` with other weights, as fractions sum
to one, and the sum of two means is a mean. Such rules apply to tables that appear once.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from matlens.symbolic.expressions import FUNCTIONS, Table, Tree, join, operands, prefix

Operands = list[tuple[Any, int]]
_EXTREMES = {"max": "min", "min": "max"}


def simplify(tree: Tree) -> Tree:
    """An equal tree, no larger, with sums, products and extremes in a standard order."""
    return Simplifier().simplify(tree)


def tokens(tree: Tree) -> tuple[Any, ...]:
    """A tree's form in prefix order, without its weights and constants.

    A token is an operator, "constant", ("input", name), ("mean", source), ("spread", source) or,
    for a table that came before, ("again", its number).
    """
    numbers: dict[Table, int] = {}
    form: list[Any] = []
    for node in prefix(tree):
        if isinstance(node, tuple):
            form.append(node[0])
        elif isinstance(node, float):
            form.append("constant")
        elif isinstance(node, str):
            form.append(("input", node))
        elif node in numbers:
            form.append(("again", numbers[node]))
        else:
            numbers[node] = len(numbers)
            form.append(("spread" if node.softness else "mean", node.source))
    return tuple(form)


class Simplifier:
    """Remembers the subtrees that it has rewritten, since a child has most of its parent's."""

    def __init__(self) -> None:
        self.shared: frozenset[Table] = frozenset()
        self._remembered = lru_cache(2048)(lambda tree, _shared: self._rewrite_anew(tree))

    def simplify(self, tree: Tree) -> Tree:
        """The same as the function `simplify`."""
        uses = [node for node in prefix(tree) if type(node) is Table]
        self.shared = frozenset([table for table in uses if uses.count(table) > 1])
        return self._rewrite(tree)

    def _rewrite(self, tree: Tree) -> Tree:
        return self._remembered(tree, self.shared) if isinstance(tree, tuple) else tree

    def _rewrite_anew(self, tree: Any) -> Tree:
        operator = tree[0]
        if operator in "+-":
            return self._sum(self._operands(tree, "+", "-"))
        if operator in "*/":
            return self._product(self._operands(tree, "*", "/"))
        if operator in _EXTREMES:
            return _extreme(operator, [option for option, _ in self._operands(tree, operator, "")])
        inner = self._rewrite(tree[1])
        if isinstance(inner, float):
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(FUNCTIONS[operator](inner), posinf=0, neginf=0))
        match operator, inner:
            case ("log", ("exp", core)) | ("exp", ("log", core)):
                return core  # type: ignore[no-any-return]
            case "sqrt", ("exp", core) if (half := self._scaled(core, 0.5)) is not None:
                return ("exp", half)
            # Constants move outwards, where they meet others.
            case "sqrt", ("*" | "/" as sign, float(factor), core) if factor > 0:
                return (sign, math.sqrt(factor), ("sqrt", core))
            case "log", ("*", float(factor), core) if factor > 0:
                return self._sum([(("log", core), 1), (math.log(factor), 1)])
        return (operator, inner)

    def _operands(self, tree: Tree, operator: str, inverse: str) -> Operands:
        """The rewritten terms of a sum, a product or an extreme; a term may open into several."""
        return [
            pair
            for term, sign in operands(tree, operator, inverse)
            for pair in operands(self._rewrite(term), operator, inverse, sign)
        ]

    def _scaled(self, tree: Tree, factor: float) -> Tree | None:
        """``factor × tree`` with no further node, or None."""
        if factor == 1:
            return tree
        if not factor:
            return 0.0
        if isinstance(tree, float):
            return tree * factor
        if isinstance(tree, Table):
            if tree in self.shared or (tree.softness and factor < 0):
                return None
            return Table(tree.source, tree.weights * factor, tree.softness * factor * factor)
        if isinstance(tree, str):
            return None
        operator, first = tree[:2]
        if operator in ("+", "-", "max", "min"):
            if operator == "-" and factor < 0:
                return self._scaled(("-", tree[2], first), -factor)
            left = self._scaled(first, factor)
            if left is None or (right := self._scaled(tree[2], factor)) is None:
                return None
            return (_EXTREMES.get(operator, operator) if factor < 0 else operator, left, right)
        if operator in "*/":
            if (left := self._scaled(first, factor)) is not None:
                return (operator, left, tree[2])
            # A divisor must keep its sign.
            if operator == "*" or factor > 0:
                right = self._scaled(tree[2], factor if operator == "*" else 1 / factor)
                return None if right is None else (operator, first, right)
        elif factor > 0 and operator in ("exp", "sqrt"):
            if operator == "exp":
                inner = self._shifted(first, math.log(factor))
            else:
                inner = self._scaled(first, factor * factor)
            return None if inner is None else (operator, inner)
        return None

    def _shifted(self, tree: Tree, offset: float) -> Tree | None:
        """``tree + offset`` with no further node, or None."""
        if isinstance(tree, float):
            return tree + offset
        if isinstance(tree, Table):
            return Table(tree.source, tree.weights + offset) if self._is_free_mean(tree) else None
        if isinstance(tree, str):
            return None
        operator, first = tree[:2]
        if operator in "+-":
            if (left := self._shifted(first, offset)) is not None:
                return (operator, left, tree[2])
            right = self._shifted(tree[2], offset if operator == "+" else -offset)
            return None if right is None else (operator, first, right)
        if operator in _EXTREMES and (left := self._shifted(first, offset)) is not None:
            right = self._shifted(tree[2], offset)
            return None if right is None else (operator, left, right)
        if operator == "log" and abs(offset) < 2:
            inner = self._scaled(first, math.exp(offset))
            return None if inner is None else ("log", inner)
        return None

    def _is_free_mean(self, tree: Tree) -> bool:
        return isinstance(tree, Table) and not tree.softness and tree not in self.shared

    def _sum(self, given: Operands) -> Tree:
        offset = 0.0
        means: dict[int, Table] = {}
        factors: dict[Tree, float] = {}
        for term, sign in given:
            if isinstance(term, float):
                offset += sign * term
            elif self._is_free_mean(term):
                if other := means.get(term.source):
                    term = Table(term.source, other.weights + sign * term.weights)
                elif sign < 0:
                    term = Table(term.source, -term.weights)
                means[term.source] = term
            elif isinstance(term, tuple) and term[0] == "*" and isinstance(term[1], float):
                factor, core = sign * term[1], term[2]
                if isinstance(core, tuple) and core[0] == "+" and isinstance(core[2], float):
                    offset, core = offset + factor * core[2], core[1]
                factors[core] = factors.get(core, 0.0) + factor
            else:
                factors[term] = factors.get(term, 0.0) + sign
        terms: list[tuple[Tree, int]] = [(mean, 1) for mean in means.values()]
        terms += [self._signed(term, factor) for term, factor in factors.items() if factor]
        for at, (term, sign) in enumerate(terms):
            if offset and (shifted := self._shifted(term, sign * offset)) is not None:
                terms[at], offset = (shifted, sign), 0.0
        _sort(terms)
        if not terms or terms[0][1] < 0:
            if len(terms) == 1 and not offset:
                return ("*", -1.0, terms[0][0])
            terms.insert(0, (offset, 1))
        elif offset:
            terms.append((offset, 1))
        return join(terms, "+", "-")

    def _signed(self, term: Tree, factor: float) -> tuple[Tree, int]:
        """``factor × term`` as a term to add (1) or to subtract (−1)."""
        for sign in (1, -1):
            if (scaled := self._scaled(term, sign * factor)) is not None:
                return scaled, sign
        return ("*", factor, term), 1

    def _product(self, given: Operands) -> Tree:
        factor = 1.0
        exponents: Operands = []
        parts: list[tuple[Tree, int]] = []
        for part, power in given:
            if isinstance(part, float):
                factor *= 1 / part if part and power < 0 else part
            elif isinstance(part, tuple) and part[0] == "exp":
                exponents += operands(part[1], "+", "-", power)
            elif (part, -power) in parts:
                parts.remove((part, -power))
            else:
                parts.append((part, power))
        exponent = self._sum(exponents) if exponents else 0.0
        if isinstance(exponent, float):
            factor *= math.exp(min(exponent, 80))
        else:
            parts.append((("exp", exponent), 1))
        if not parts or not factor:
            return factor
        _sort(parts)
        product = join(parts, "*", "/")
        scaled = self._scaled(product, factor)
        return ("*", factor, product) if scaled is None else scaled


def _extreme(operator: str, options: list[Tree]) -> Tree:
    numbers = [option for option in options if isinstance(option, float)]
    kept = sorted(dict.fromkeys(o for o in options if not isinstance(o, float)), key=_shape)
    first = [max(numbers) if operator == "max" else min(numbers)] if numbers else []
    return join([(option, 1) for option in (*first, *kept)], operator, "")


def _sort(terms: Operands) -> None:
    if len(terms) > 1:
        terms.sort(key=lambda pair: (-pair[1], _shape(pair[0])))


@lru_cache(1024)
def _shape(tree: Tree) -> str:
    """A sorting key that ignores weights and constants, and puts leaves first."""
    if isinstance(tree, tuple):
        return "~" + tree[0] + "".join([_shape(child) for child in tree[1:]])
    if isinstance(tree, Table):
        return f"{'%' if tree.softness else '$'}{tree.source}"
    return tree if isinstance(tree, str) else "#"
