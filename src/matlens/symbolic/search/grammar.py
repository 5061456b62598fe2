"""What the search may build: its leaves, its limits and random trees."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from matlens.symbolic.expressions import (
    BINARY,
    FUNCTIONS,
    UNARY,
    Table,
    Tree,
    prefix,
    substitute,
    variables,
)
from matlens.symbolic.guards import EXP_CEILING, floor_of, guard_count
from matlens.symbolic.points import Points, summarise
from matlens.symbolic.simplify import Simplifier
from matlens.symbolic.space import Space

SOFTNESS = 0.01
OPERATOR_ODDS = dict(zip(BINARY + UNARY, (3, 1.5, 4, 1.5, 2, 2, 2, 0.5, 0.5), strict=True))
_PROBE_ROWS = 256
# New tables start from one of this many draws from the prior.
_NOISES = 512


@dataclass(frozen=True)
class Limits:
    """The most distinct tables and columns, tables alone, and printed nodes."""

    variables: int
    tables: int
    nodes: int


class Dice(random.Random):
    """Python's generator, which is quicker than NumPy's for single draws."""

    def pick(self, odds: Mapping[Any, float]) -> Any:
        """A key, drawn in proportion to its value."""
        return self.choices(list(odds), list(odds.values()))[0]


class Grammar:
    """The leaves that a search can use, and a few rows on which to try out subtrees.

    ``leaf_odds`` maps the tokens of `simplify.tokens` to how often each is drawn. ``meanings``
    gives each scaled column as a tree over the user's column, for counting printed nodes.
    """

    def __init__(
        self,
        space: Space,
        points: Points,
        leaf_odds: Mapping[Any, float],
        meanings: Mapping[str, Tree],
        limits: Limits,
    ) -> None:
        self.space, self.leaf_odds, self.meanings, self.limits = space, leaf_odds, meanings, limits
        self.probe = points.take(np.arange(0, len(points), 1 + len(points) // _PROBE_ROWS))
        # The same few parents are bred again and again.
        self.values, self.moments = lru_cache(2048)(self._values), lru_cache(2048)(self._moments)
        self.simplify, self._simplify_printed = Simplifier().simplify, Simplifier().simplify
        self._regressions, self._noises = [], []
        rng = np.random.default_rng(0)
        for shares, source in zip(self.probe.sources, space.sources, strict=True):
            design = shares.dense(len(source.to_weights)) @ source.to_weights
            ridge = design.T @ design + np.diag(0.3 * source.precisions)
            self._regressions.append(source.to_weights @ np.linalg.solve(ridge, design.T))
            draws = rng.normal(0, 0.3 / np.sqrt(len(source.seen)), (_NOISES, design.shape[1]))
            self._noises.append(draws @ source.to_weights.T)

    def size(self, tree: Tree) -> int | None:
        """Printed nodes plus one for each table and guard; None for a tree beyond the limits."""
        leaves = variables(tree)
        count = list(map(type, leaves)).count(Table)
        if count < len(leaves):
            tree = self._simplify_printed(substitute(tree, self.meanings))
            leaves = variables(tree)
        nodes, guards, limits = len(prefix(tree)), guard_count(tree), self.limits
        allowed = 0 < len(leaves) <= limits.variables and nodes + 2 * guards <= limits.nodes
        # A guard has two nodes, but must cost less than a fitted max that would only stand for it.
        return nodes + guards + count if allowed and count <= limits.tables else None

    def _values(self, tree: Tree) -> np.ndarray:
        """A tree's values on the probe rows, with the floors of the kernels."""
        if isinstance(tree, tuple):
            arguments = [self.values(child) for child in tree[1:]]
            if floor := floor_of(tree):
                arguments[-1] = np.maximum(arguments[-1], floor)
            elif tree[0] == "exp":
                arguments[0] = np.minimum(arguments[0], EXP_CEILING)
            return np.asarray(FUNCTIONS[tree[0]](*arguments))
        if isinstance(tree, float):
            return np.full(len(self.probe), tree)
        if isinstance(tree, str):
            return self.probe.columns[tree]
        return summarise(self.probe.sources[tree.source], tree.weights, tree.softness)

    def _moments(self, tree: Tree) -> tuple[float, float]:
        """The mean and the standard deviation on the probe rows; the latter is kept above zero."""
        values = self.values(tree)
        mean = float(np.add.reduce(values)) / len(values)
        return mean, max(float(values.dot(values)) / len(values) - mean * mean, 1e-6) ** 0.5

    def correlation(self, first: Tree, second: Tree) -> float:
        """Pearson's, on the probe rows."""
        (mean, deviation), (other_mean, other_deviation) = self.moments(first), self.moments(second)
        product = float(self.values(first).dot(self.values(second))) / len(self.probe)
        return (product - mean * other_mean) / deviation / other_deviation

    def table_like(self, tree: Tree, source: int) -> Table:
        """The mean that best imitates a tree on the probe rows."""
        return Table(source, self._regressions[source] @ self.values(tree))

    def leaf(self, token: Any, dice: Dice) -> Tree:
        """A new leaf for a token. Tables and constants start positive, as log and ÷ need."""
        if token == "constant":
            return dice.uniform(0.3, 1.5)
        kind, which = token
        if kind == "input":
            return str(which)
        weights = self._noises[which][dice.randrange(_NOISES)] + dice.uniform(0.5, 1.5)
        return Table(which, weights, SOFTNESS * (kind == "spread"))

    def room(self, used: Sequence[Any]) -> int:
        """How many more variables may join those in use."""
        count = list(map(type, used)).count(Table)
        return min(self.limits.variables - len(used), self.limits.tables - count)

    def variable(self, used: list[Any], dice: Dice) -> Tree:
        """One of the variables in use, or a new table or column, which is added to them."""
        if used and dice.random() < (0.15 if self.room(used) > 0 else 0.8):
            return dice.choice(used)  # type: ignore[no-any-return]
        used.append(self.leaf(dice.pick(self.leaf_odds), dice))
        return used[-1]  # type: ignore[no-any-return]

    def random_tree(self, operators: int, used: list[Any], dice: Dice) -> Tree:
        """A tree with the given number of operators."""
        if not operators:
            return self.variable(used, dice)
        operator = dice.pick(OPERATOR_ODDS)
        if operator in UNARY:
            return (operator, self.random_tree(operators - 1, used, dice))
        on_left = dice.randrange(operators)
        left = self.random_tree(on_left, used, dice)
        if not on_left and dice.random() < 0.25:
            left = self.leaf("constant", dice)
        return (operator, left, self.random_tree(operators - 1 - on_left, used, dice))
