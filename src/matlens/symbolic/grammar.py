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
from matlens.symbolic.guards import floor_of, guard_nodes
from matlens.symbolic.points import Points
from matlens.symbolic.simplify import simplify
from matlens.symbolic.space import Space

SOFTNESS = 0.01
OPERATOR_ODDS = dict(zip(BINARY + UNARY, (3, 1.5, 4, 1.5, 2, 2, 2, 0.5, 0.5), strict=True))
_PROBE_ROWS = 256


@dataclass(frozen=True)
class Limits:
    """The most distinct tables and columns, tables alone, and printed nodes."""

    variables: int
    tables: int
    nodes: int


class Dice(random.Random):
    """Python's generator, which is quick for single draws, with NumPy's beside it for arrays."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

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
        self._shares = [
            shares.dense(len(source.to_weights))
            for shares, source in zip(self.probe.sources, space.sources, strict=True)
        ]
        # The same few parents are bred again and again.
        self._table_values = lru_cache(256)(self._summarise)
        self._regressions = []
        for shares, source in zip(self._shares, space.sources, strict=True):
            design = shares @ source.to_weights
            ridge = design.T @ design + np.diag(0.3 * source.precisions)
            self._regressions.append(source.to_weights @ np.linalg.solve(ridge, design.T))

    def size(self, tree: Tree) -> int | None:
        """Printed nodes plus one for each table; None for a tree beyond the limits."""
        leaves = variables(tree)
        count = sum(isinstance(leaf, Table) for leaf in leaves)
        if count < len(leaves):
            tree = simplify(substitute(tree, self.meanings))
            leaves = variables(tree)
        nodes, limits = len(prefix(tree)) + guard_nodes(tree), self.limits
        allowed = 0 < len(leaves) <= limits.variables and nodes <= limits.nodes
        return nodes + count if allowed and count <= limits.tables else None

    def values(self, tree: Tree) -> np.ndarray:
        """A tree's values on the probe rows, with the floors of the kernels."""
        if isinstance(tree, tuple):
            arguments = [self.values(child) for child in tree[1:]]
            if floor := floor_of(tree):
                arguments[-1] = np.maximum(arguments[-1], floor)
            elif tree[0] == "exp":
                arguments[0] = np.minimum(arguments[0], 20)
            return np.asarray(FUNCTIONS[tree[0]](*arguments))
        if isinstance(tree, float):
            return np.full(len(self.probe), tree)
        if isinstance(tree, str):
            return self.probe.columns[tree]
        return self._table_values(tree)

    def _summarise(self, table: Table) -> np.ndarray:
        shares = self._shares[table.source]
        mean = shares @ table.weights
        if not table.softness:
            return np.asarray(mean)
        return np.asarray(np.sqrt(abs(shares @ table.weights**2 - mean**2) + table.softness))

    def table_like(self, values: np.ndarray, source: int) -> Table:
        """The mean that best imitates ``values`` on the probe rows."""
        return Table(source, self._regressions[source] @ values)

    def leaf(self, token: Any, dice: Dice) -> Tree:
        """A new leaf for a token. Tables and constants start positive, as log and ÷ need."""
        if token == "constant":
            return dice.uniform(0.3, 1.5)
        kind, which = token
        if kind == "input":
            return str(which)
        source = self.space.sources[which]
        coordinates = dice.arrays.normal(0, 0.3 / np.sqrt(len(source.seen)), len(source.precisions))
        coordinates[0] = dice.uniform(0.5, 1.5)
        return Table(which, source.to_weights @ coordinates, SOFTNESS * (kind == "spread"))

    def room(self, used: Sequence[Any]) -> int:
        """How many more variables may join those in use."""
        count = sum(isinstance(leaf, Table) for leaf in used)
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
