"""Plain forms that the search starts from."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement, islice, permutations
from typing import Any

import numpy as np

from matlens.learners.preparation import standard_scale
from matlens.symbolic.expressions import Tree, join
from matlens.symbolic.search.grammar import Dice, Grammar

_MOST_TERMS, _MOST_INNER_TERMS = 7, 4
_COLUMNS_WITH_TABLES = 3


def table_seeds(grammar: Grammar, dice: Dice) -> list[Tree]:
    """Sums, products, extremes and gates of tables, and tables that meet a column."""
    means = [partial(grammar.leaf, ("mean", s), dice) for s in range(len(grammar.space.sources))]
    if not means:
        return []
    x, trees = means[0], [mean() for mean in means]
    # Source 0 is the elements unless each row holds just one of its members.
    if grammar.probe.sources[0].members.shape[1] > 1:
        trees += _table_forms(x)
    if ("spread", 0) in grammar.leaf_odds:
        trees += _spread_forms(x, partial(grammar.leaf, ("spread", 0), dice))
    trees.append(_chain("+", [mean() for mean in means]))
    trees += [("*", x(), other()) for other in means[1:]]
    for name in list(grammar.probe.columns)[:_COLUMNS_WITH_TABLES]:
        trees += [("+", x(), ("*", 0.1, name)), ("*", x(), name), ("+", x(), ("*", x(), name))]
        for operator in "*/" if grammar.values(name).min() > 0 else "*":
            trees += [("exp", (operator, x(), name)), ("*", x(), ("exp", (operator, x(), name)))]
            trees += [("*", 1.1, ("exp", (operator, x(), name))), (operator, x(), name)]
    return trees


def column_seeds(grammar: Grammar, classify: bool) -> list[Tree]:
    """Fitted by least squares: lines in the columns and in simple functions of them; power laws."""
    names, y = list(grammar.probe.columns), grammar.probe.targets
    positive = [name for name in names if grammar.values(name).min() > 0]
    inverses: list[Tree] = [("/", 1.0, name) for name in positive]
    terms: list[Tree] = [*names, *inverses, *(("exp", name) for name in names)]
    # A parabola about the middle shows a peak that neither x nor x² shows alone.
    terms += [("*", name, ("+", name, -2 * grammar.moments(name)[0])) for name in names]
    terms += [(function, name) for name in positive for function in ("log", "sqrt")]
    terms += [("/", 1.0, ("sqrt", name)) for name in positive]
    terms += [("*", *pair) for pair in combinations_with_replacement(names, 2)]
    terms += [("/", top, bottom) for top, bottom in permutations(names, 2) if bottom in positive]
    # The slope of the logistic function is a quarter at most.
    target = 4 * y - 2 if classify else y
    trees = [_line(*fit) for some in (names, terms) for fit in _regressions(grammar, some, target)]
    if classify or y.min() <= 0:
        return trees
    for parts, offset in _regressions(grammar, [("log", name) for name in positive], np.log(y)):
        trees.append(("*", float(np.exp(min(offset, 20))), _monomial(parts)))
        trees.append(("exp", _line(parts, offset)))
    for function, target in ((("exp",), np.log(y)), (("/", 1.0), 1 / y)):
        fits = _regressions(grammar, [*names, *inverses], target)
        trees += [(*function, _line(*fit)) for fit in islice(fits, _MOST_INNER_TERMS)]
    return trees


def _line(parts: list[tuple[float, Tree]], offset: float) -> Tree:
    return _chain("+", [*(("*", *part) for part in parts), offset])


def _regressions(
    grammar: Grammar, terms: Sequence[Tree], y: np.ndarray
) -> Iterator[tuple[list[tuple[float, Tree]], float]]:
    """Ever longer linear models: their (coefficient, term) pairs, and their intercepts."""
    X = np.array([grammar.values(term) for term in terms]).reshape(len(terms), len(y)).T
    for subset in _best_subsets(X, y):
        design = np.column_stack([X[:, subset], np.ones(len(y))])
        *coefficients, offset = np.linalg.lstsq(design, y)[0].tolist()
        yield [(c, terms[column]) for c, column in zip(coefficients, subset, strict=True)], offset


def _best_subsets(X: np.ndarray, y: np.ndarray) -> Iterator[list[int]]:
    """Good columns for a linear model of each size: a greedy choice, mended by exchanges."""
    if not X.size:
        return
    means, scales = standard_scale(X)
    unit = (X - means) / scales / np.sqrt(len(y))

    def best_with(others: list[int]) -> int:
        span = np.linalg.qr(unit[:, others])[0]
        fits, overlaps = unit.T @ (y - span @ (span.T @ y)), ((span.T @ unit) ** 2).sum(axis=0)
        return int(np.argmax(fits**2 / np.where(overlaps < 1 - 1e-9, 1 - overlaps, np.inf)))

    chosen: list[int] = []
    for size in range(1, min(_MOST_TERMS, *X.shape) + 1):
        chosen = _best_pair(unit, y) if size == 2 else [*chosen, best_with(chosen)]
        for _ in range(2 * size):
            chosen = [*chosen[1:], best_with(chosen[1:])]
        yield chosen


def _best_pair(unit: np.ndarray, y: np.ndarray) -> list[int]:
    """The best two of some centred columns of length one, which exchanges can miss."""
    overlaps, fits = unit.T @ unit, unit.T @ y
    explained = fits**2 + fits[:, None] ** 2 - 2 * overlaps * np.outer(fits, fits)
    explained /= np.where(overlaps**2 < 1 - 1e-9, 1 - overlaps**2, np.inf)
    return list(divmod(int(explained.argmax()), len(fits)))


def _monomial(powers: list[tuple[float, Any]]) -> Tree:
    """A product of columns to half powers, from the coefficients of their logarithms."""
    factors: list[tuple[Tree, int]] = [(1.0, 1)]
    for power, (_, name) in powers:
        wholes, half = divmod(min(round(2 * abs(power)), 8), 2)
        factors += [
            (part, 1 if power > 0 else -1) for part in [name] * wholes + [("sqrt", name)] * half
        ]
    return join(factors, "*", "/")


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
        *(_crossed(x, count) for count in (2, 3, 4)),
        ("+", _crossed(x, 2), _crossed(x, 2)),
    ]


def _spread_forms(x: Callable[[], Tree], s: Callable[[], Tree]) -> list[Tree]:
    return [
        s(),
        # Unlike a mean, a spread cannot take in the offset of a centred target.
        ("+", s(), -1.0),
        ("+", x(), s()),
        ("-", x(), s()),
        ("*", x(), s()),
        ("-", s(), s()),
        ("-", ("+", x(), s()), s()),
        ("*", x(), ("-", s(), s())),
        ("-", _chain("+", [x(), s(), s()]), ("+", s(), s())),
        ("+", _crossed(x, 2), ("-", ("+", s(), s()), ("+", s(), s()))),
        ("+", _crossed(x, 3), ("-", s(), s())),
    ]


def _crossed(x: Callable[[], Tree], count: int) -> Tree:
    """The greatest of some tables times the least of others: much shape for few nodes."""
    return ("*", *(_chain(extreme, [x() for _ in range(count)]) for extreme in ("max", "min")))


def _chain(operator: str, parts: list[Tree]) -> Tree:
    return join([(part, 1) for part in parts], operator, "")
