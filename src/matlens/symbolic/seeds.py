"""Plain forms that the search starts from."""

from collections.abc import Callable, Sequence
from functools import reduce

from matlens.symbolic.expressions import Tree
from matlens.symbolic.grammar import Dice, Grammar


def seed_trees(grammar: Grammar, linear: Sequence[str], dice: Dice) -> list[Tree]:
    """Sums, products, extremes and gates. ``linear`` names columns in the order that a line adds them."""
    trees: list[Tree] = []
    sources = len(grammar.space.sources)

    def means() -> Tree:
        return _chain("+", [grammar.leaf(("mean", source), dice) for source in range(sources)])

    for count in range(1, len(linear) + 1):
        terms: list[Tree] = [("*", 0.1, name) for name in linear[:count]]
        trees.append(_chain("+", [*terms, grammar.leaf(("mean", 0), dice) if sources else 0.5]))
    trees += [("*", 1.1, ("exp", ("*", 0.1, name))) for name in linear[:2]]
    for source in range(sources):
        trees.append(grammar.leaf(("mean", source), dice))
        trees += _table_forms(lambda s=source: grammar.leaf(("mean", s), dice))[
            : 2 if source else None
        ]  # type: ignore[misc]
    if sources > 1:
        trees.append(means())
    if ("spread", 0) in grammar.leaf_odds:
        trees += _spread_forms(
            lambda: grammar.leaf(("mean", 0), dice), lambda: grammar.leaf(("spread", 0), dice)
        )
    return trees


def _table_forms(x: Callable[[], Tree]) -> list[Tree]:
    def gate(inner: Tree) -> Tree:
        return ("/", x(), ("+", 1.0, ("exp", inner)))

    return [
        ("exp", x()),
        ("*", x(), x()),
        ("*", x(), ("exp", x())),
        ("+", x(), ("*", x(), x())),
        *(
            _chain(extreme, [x() for _ in range(count)])
            for extreme in ("min", "max")
            for count in (2, 3)
        ),
        gate(x()),
        gate(("max", x(), x())),
        ("min", ("max", x(), x()), ("max", x(), x())),
        ("-", _chain("max", [x(), x(), x()]), _chain("max", [x(), x(), x()])),
    ]


def _spread_forms(x: Callable[[], Tree], s: Callable[[], Tree]) -> list[Tree]:
    return [
        ("+", x(), s()),
        ("-", x(), s()),
        ("*", x(), s()),
        ("-", s(), s()),
        ("-", ("+", x(), s()), s()),
        ("*", x(), ("-", s(), s())),
        ("-", _chain("+", [x(), s(), s()]), ("+", s(), s())),
    ]


def _chain(operator: str, parts: list[Tree]) -> Tree:
    return reduce(lambda left, right: (operator, left, right), parts)
