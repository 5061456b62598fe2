"""Plain forms that the search starts from."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from matlens.learners.preparation import standard_scale
from matlens.symbolic.expressions import Tree, join
from matlens.symbolic.grammar import Dice, Grammar

_MOST_TERMS = 7
_COLUMNS_WITH_TABLES = 3


def table_seeds(grammar: Grammar, dice: Dice) -> list[Tree]:
    """Sums, products, extremes and gates of tables, and tables that meet a column."""
    means = [partial(grammar.leaf, ("mean", s), dice) for s in range(len(grammar.space.sources))]
    if not means:
        return []
    x, trees = means[0], [mean() for mean in means]
    if ("spread", 0) in grammar.leaf_odds:
        trees += _table_forms(x) + _spread_forms(x, partial(grammar.leaf, ("spread", 0), dice))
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
    terms: list[Tree] = [*names, *(("*", name, name) for name in names)]
    terms += [(function, name) for name in positive for function in ("log", "sqrt")]
    terms += [("/", 1.0, name) for name in positive] + [("exp", name) for name in names]
    terms += [("*", *pair) for pair in combinations(names, 2)]
    terms += [("/", top, bottom) for top, bottom in permutations(names, 2) if bottom in positive]
    trees = []
    for library in (names, terms):
        # The slope of the logistic function is a quarter at most.
        for parts, offset in _regressions(grammar, library, 4 * y - 2 if classify else y):
            trees.append(_chain("+", [*(("*", *part) for part in parts), offset]))
    if not classify and y.min() > 0:
        for parts, offset in _regressions(grammar, [("log", name) for name in positive], np.log(y)):
            trees.append(("*", float(np.exp(min(offset, 20))), _monomial(parts)))
        inverses: list[Tree] = [("/", 1.0, name) for name in positive]
        for parts, offset in _regressions(grammar, [*names, *inverses], np.log(y)):
            trees.append(("exp", _chain("+", [*(("*", *part) for part in parts), offset])))
    return trees


def forward_selection(X: np.ndarray, y: np.ndarray, count: int) -> list[int]:
    """Up to ``count`` columns, in the order that a linear model takes them."""
    from sklearn.linear_model import orthogonal_mp

    if not X.size:
        return []
    means, scales = standard_scale(X)
    problem = (X - means) / scales, (y - y.mean()) / (y.std() or 1.0)
    with warnings.catch_warnings():
        # It ends early on an exact fit.
        warnings.filterwarnings("ignore", "Orthogonal matching pursuit ended")
        path = orthogonal_mp(*problem, n_nonzero_coefs=min(count, *X.shape), return_path=True)
    steps_in = (path.reshape(X.shape[1], path.size // X.shape[1]) != 0).sum(axis=1)
    return list(
        map(int, np.argsort(-steps_in, kind="stable")[: max(1, np.count_nonzero(steps_in))])
    )


def _regressions(
    grammar: Grammar, terms: Sequence[Tree], y: np.ndarray
) -> Iterator[tuple[list[tuple[float, Tree]], float]]:
    """Ever longer linear models: their (coefficient, term) pairs, and their intercepts."""
    X = np.array([grammar.values(term) for term in terms]).reshape(len(terms), len(y)).T
    order = forward_selection(X, y, _MOST_TERMS)
    subsets = [order[:count] for count in range(1, len(order) + 1)]
    for subset in [*subsets, _best_pair(X, y)] if len(terms) > 2 else subsets:
        design = np.column_stack([X[:, subset], np.ones(len(y))])
        *coefficients, offset = np.linalg.lstsq(design, y)[0].tolist()
        yield [(c, terms[column]) for c, column in zip(coefficients, subset, strict=True)], offset


def _best_pair(X: np.ndarray, y: np.ndarray) -> list[int]:
    """The best two columns, which a greedy choice can miss."""
    means, scales = standard_scale(X)
    unit = (X - means) / scales / np.sqrt(len(y))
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
    ]


def _spread_forms(x: Callable[[], Tree], s: Callable[[], Tree]) -> list[Tree]:
    return [
        s(),
        ("+", x(), s()),
        ("-", x(), s()),
        ("*", x(), s()),
        ("-", s(), s()),
        ("-", ("+", x(), s()), s()),
        ("*", x(), ("-", s(), s())),
        ("-", _chain("+", [x(), s(), s()]), ("+", s(), s())),
    ]


def _chain(operator: str, parts: list[Tree]) -> Tree:
    return join([(part, 1) for part in parts], operator, "")
