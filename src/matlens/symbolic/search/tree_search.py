"""Monte Carlo tree search over forms, spelled token by token in prefix order."""

import math
from dataclasses import dataclass, field
from typing import Any

from matlens.symbolic.expressions import BINARY, UNARY, Table, Tree, prefix
from matlens.symbolic.search.grammar import OPERATOR_ODDS, Dice, Grammar

_EXPLORATION = 0.15
# A node may have visits ** _WIDENING children, so that the search goes deep as well as wide.
_WIDENING = 0.45
Form = tuple[Any, ...]


@dataclass(slots=True)
class _Node:
    visits: int = 0
    reward: float = 0.0  # the best below it
    best: Tree = 0.0  # the tree that earned it, whose weights a rollout starts from
    children: dict[Any, "_Node"] = field(default_factory=dict)


class TreeSearch:
    """The statistics of every prefix that has been tried. Rewards lie between 0 and 1."""

    def __init__(self, grammar: Grammar, dice: Dice) -> None:
        self.grammar, self.dice, self.root = grammar, dice, _Node()

    def propose(self) -> tuple[Tree, Form]:
        """Select a prefix, expand it by a token and roll it out. Returns the tree and the prefix.

        Visits are counted at once, so that the proposals of one batch differ.
        """
        node, open_places = self.root, 1
        path: list[Any] = []
        while True:
            node.visits += 1
            token, parent = self._choose(node, path, open_places), node
            node = parent.children.setdefault(token, _Node())
            path.append(token)
            open_places += _arity(token) - 1
            if not node.visits or not open_places:
                node.visits += 1
                return self._roll_out(path, parent.best), tuple(path)

    def propagate(self, path: Form, tree: Tree, reward: float, visit: bool) -> None:
        """Credit a reward to each node of ``path``, which is a prefix of the tree's form.

        This serves both ways: back from a rollout to the root, and forward from the root along
        the whole of an expression that the population has accepted, with ``visit`` set.
        """
        nodes = [self.root]
        for token in path:
            nodes.append(nodes[-1].children.setdefault(token, _Node()))
        for node in nodes:
            node.visits += visit
            if reward > node.reward:
                node.reward, node.best = reward, tree

    def _choose(self, node: _Node, path: list[Any], open_places: int) -> Any:
        # A form that is complete has been fitted, and teaches nothing more.
        unfinished = {t: child for t, child in node.children.items() if open_places + _arity(t) > 1}
        if len(unfinished) < node.visits**_WIDENING - 0.5:
            untried = {t: odds for t, odds in self._tokens(path).items() if t not in node.children}
            if untried:
                return self.dice.pick(untried)
        bonus = _EXPLORATION * math.sqrt(math.log(node.visits))
        options = unfinished or node.children
        return max(
            options, key=lambda t: options[t].reward + bonus / math.sqrt(options[t].visits + 1)
        )

    def _tokens(self, path: list[Any]) -> dict[Any, float]:
        count = sum(isinstance(token, tuple) and token[0] in ("mean", "spread") for token in path)
        total = sum(self.grammar.leaf_odds.values())
        leaves = {token: 10 * odds / total for token, odds in self.grammar.leaf_odds.items()}
        again = {("again", number): 2 / count for number in range(count)}
        return {**OPERATOR_ODDS, **leaves, **again, "constant": 2.0}

    def _roll_out(self, path: list[Any], best: Tree) -> Tree:
        """The prefix, with the weights of the best tree that shares it, and a random ending."""
        known = prefix(best)
        waiting = list(reversed(list(enumerate(path))))
        made: list[Table] = []

        def build() -> Tree:
            if not waiting:
                operators = self.dice.choices(range(4), (4, 3, 2, 1))[0]
                return self.grammar.random_tree(operators, list(made), self.dice)
            place, token = waiting.pop()
            if _arity(token):
                return (token, *[build() for _ in range(_arity(token))])
            if token[0] == "again":
                return made[token[1]]
            leaf = self.grammar.leaf(token, self.dice)
            old = known[place] if place < min(len(known), len(path) - 1) else None
            if isinstance(leaf, Table):
                if isinstance(old, Table) and old.source == leaf.source:
                    leaf = Table(
                        leaf.source, old.weights, leaf.softness and (old.softness or leaf.softness)
                    )
                made.append(leaf)
            return old if isinstance(leaf, float) and isinstance(old, float) else leaf

        return build()


def _arity(token: Any) -> int:
    return 2 if token in BINARY else int(token in UNARY)
