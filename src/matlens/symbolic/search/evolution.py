"""Mutation and crossover.

A child keeps its parent's weights, and each new part is scaled so that the child starts out
predicting much as the parent does. A short descent then tells whether the change helps.
"""

from collections.abc import Callable
from typing import Any

from matlens.symbolic.expressions import (
    BINARY,
    UNARY,
    Table,
    Tree,
    graft,
    prefix,
    substitute,
    subtrees,
    tables,
    variables,
)
from matlens.symbolic.search.grammar import OPERATOR_ODDS, Dice, Grammar

_BINARY_ODDS = {operator: OPERATOR_ODDS[operator] for operator in BINARY if operator != "-"}


class Breeder:
    """Makes children of fitted trees."""

    def __init__(self, grammar: Grammar, dice: Dice) -> None:
        self.grammar, self.dice = grammar, dice
        self._changes: dict[Callable[[Tree, Tree], Tree], float] = {
            self._grow: 9,
            self._wrap: 1,
            self._add_constant: 1,
            self._change_operator: 1,
            self._replace: 1.3,
            self._prune: 1.5,
            self._hoist: 1.5,
            self._unwrap: 0.7,
        }

    def mutate(self, tree: Tree) -> Tree:
        """A tree with one or two parts changed."""
        # A tree at its limits must shed something before it can grow.
        if self.dice.random() < (0.5 if self.grammar.room(variables(tree)) <= 0 else 0.15):
            tree = self._change(tree, self.dice.choice([self._prune, self._hoist, self._merge]))
        return self._change(tree, self.dice.pick(self._changes))

    def cross(self, tree: Tree, other: Tree) -> Tree:
        """``tree`` with a subtree of ``other`` in place of one of its own, or joined to it."""
        gift: Tree = self.dice.choice(
            [part for part in prefix(other) if not isinstance(part, float)]
        )
        gift = substitute(gift, {t: Table(t.source, t.weights, t.softness) for t in tables(gift)})
        if self.dice.random() < 0.5:
            return self._change(tree, lambda part, _: self._join(part, gift))
        return self._change(tree, lambda part, _: self._imitate(gift, part))

    def _change(self, tree: Tree, change: Callable[[Tree, Tree], Tree]) -> Tree:
        path, part = ((), tree) if self.dice.random() < 0.1 else self.dice.choice(subtrees(tree))
        return graft(tree, path, change(part, tree))

    def _grow(self, part: Tree, whole: Tree) -> Tree:
        operators = self.dice.choices((0, 1, 2), (6, 3, 1))[0]
        return self._join(part, self.grammar.random_tree(operators, variables(whole), self.dice))

    def _join(self, part: Tree, new: Tree) -> Tree:
        """``part`` combined with ``new``, which starts with little effect."""
        operator, chance = self.dice.pick(_BINARY_ODDS), self.dice.random()
        if isinstance(new, str) and chance < 0.25:
            # Laws often take a column as it is.
            return (self.dice.choice(BINARY), part, new)
        mean, deviation = self.grammar.moments(new)
        part_mean, part_deviation = self.grammar.moments(part)
        small = self.dice.choice((-0.1, 0.1)) / deviation
        if operator == "+":
            return ("+", part, ("*", small * max(part_deviation, 0.1), self._shift(new, -mean)))
        if operator in "*/":
            if chance > 0.8:
                return ("*", part, ("exp", ("*", small, self._shift(new, -mean))))
            if abs(mean) > 1.5 * deviation and not _is_mean(new) and chance < 0.6:
                return (operator, part, ("*", 1 / mean, new))
            return (operator, part, ("+", ("*", small, new), 1 - small * mean))
        # The new side of a max or min should win on some rows, and so get a gradient.
        side = -1 if operator == "max" else 1
        if isinstance(new, Table) and not new.softness and new not in prefix(part):
            near = self.grammar.table_like(part, new.source)
            noise = ("*", 3 * small * part_deviation, ("+", new, -mean))
            return (operator, part, ("+", ("+", near, noise), 0.1 * side * part_deviation))
        return (
            operator,
            part,
            self._rescale(new, part_mean + side * part_deviation, part_deviation),
        )

    def _wrap(self, part: Tree, _: Tree) -> Tree:
        operator, chance = (
            self.dice.choice(("exp", "square", *UNARY, "inverse")),
            self.dice.random(),
        )
        mean, deviation = self.grammar.moments(part)
        inner = part
        if operator == "exp" and chance < 0.8:
            inner = ("*", self.dice.choice((-0.6, 0.6)) / deviation, self._shift(part, -mean))
        elif operator != "exp" and mean < 1.5 * deviation:
            inner = ("+", part, 3 * deviation - mean)
        forms = {"square": ("*", inner, inner), "inverse": ("/", 1.0, inner)}
        wrapped = forms.get(operator, (operator, inner))
        return wrapped if chance > 0.8 else self._imitate(wrapped, part)

    def _add_constant(self, part: Tree, _: Tree) -> Tree:
        mean, deviation = self.grammar.moments(part)
        choices = [
            ("+", 0.01),
            ("*", 1.01),
            ("max", mean - deviation / 2),
            ("min", mean + deviation / 2),
        ]
        operator, constant = self.dice.choice(choices)
        return (operator, part, constant)

    def _change_operator(self, part: Tree, whole: Tree) -> Tree:
        if not isinstance(part, tuple):
            return self._imitate(self.grammar.variable(_others(part, whole), self.dice), part)
        changed = (self.dice.choice(BINARY if part[0] in BINARY else UNARY), *part[1:])
        return changed if self.dice.random() < 0.5 else self._imitate(changed, part)

    def _replace(self, part: Tree, whole: Tree) -> Tree:
        operators = self.dice.choices((0, 1, 2, 3), (4, 3, 2, 1))[0]
        return self._imitate(
            self.grammar.random_tree(operators, _others(part, whole), self.dice), part
        )

    def _prune(self, part: Tree, _: Tree) -> Tree:
        inside = tables(part)
        if inside and not _is_mean(part) and self.dice.random() < 0.6:
            return self.grammar.table_like(part, self.dice.choice(inside).source)
        return self.grammar.moments(part)[0]

    def _hoist(self, part: Tree, whole: Tree) -> Tree:
        if not isinstance(part, tuple):
            return self._merge(part, whole)
        child = self.dice.choice(part[1:])
        return child if self.dice.random() < 0.5 else self._imitate(child, part)  # type: ignore[no-any-return]

    def _unwrap(self, part: Tree, whole: Tree) -> Tree:
        """One side of ``part``, with a bare variable of the other side: x·exp(−t) becomes x/t."""
        if not isinstance(part, tuple) or part[0] in UNARY:
            return self._hoist(part, whole)
        kept, dropped = self.dice.sample(part[1:], 2)
        leaf = self.dice.choice(variables(dropped) or variables(whole) or [1.0])
        return self._imitate((self.dice.choice(BINARY), kept, leaf), part)

    def _merge(self, part: Tree, whole: Tree) -> Tree:
        """The other variable that ``part`` most resembles, in its place."""
        others = [leaf for leaf in variables(whole) if leaf != part]
        if not others:
            return part
        nearest = max(others, key=lambda leaf: abs(self.grammar.correlation(leaf, part)))
        return nearest if self.dice.random() < 0.3 else self._imitate(nearest, part)  # type: ignore[no-any-return]

    def _imitate(self, new: Tree, old: Tree) -> Tree:
        """``new``, scaled to have the mean and the deviation of ``old``, and to rise with it."""
        mean, deviation = self.grammar.moments(old)
        sign = -1 if self.grammar.correlation(new, old) < 0 else 1
        return self._rescale(new, mean, sign * max(deviation, 0.05))

    def _rescale(self, tree: Tree, mean: float, deviation: float) -> Tree:
        own_mean, own_deviation = self.grammar.moments(tree)
        # One constant rather than two keeps the child small.
        if not _is_mean(tree) and abs(own_mean) > own_deviation and self.dice.random() < 0.5:
            return ("*", mean / own_mean, tree)
        factor = deviation / own_deviation
        return ("+", ("*", factor, tree), mean - factor * own_mean)

    def _shift(self, tree: Tree, offset: float) -> Tree:
        """``tree + offset`` where that costs no node, and now and then where it does."""
        return ("+", tree, offset) if _is_mean(tree) or self.dice.random() < 0.2 else tree


def _others(part: Tree, whole: Tree) -> list[Any]:
    """The variables of ``whole`` that ``part`` lacks."""
    inside = variables(part)
    return [leaf for leaf in variables(whole) if leaf not in inside]


def _is_mean(tree: Tree) -> bool:
    return isinstance(tree, Table) and not tree.softness
