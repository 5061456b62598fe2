"""The ways in which a term can take in a fitted constant, each with the values to try."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from matlens.models.law.products import Residual
from matlens.models.law.terms import Constant, Factor, Term, argument, is_function, product
from matlens.models.law.vocabulary import Vocabulary
from matlens.symbolic.expressions import Tree, evaluate, variables

# A factor from what it takes in, and a constant.
Form: TypeAlias = Callable[[Any, Any], Factor]
_KEPT_CELLS = 2**22
_POWERS = np.array([-3, -2, -1.5, -0.75, -0.25, 0.25, 0.75, 1.5, 2, 3])
# Rates are these many e-folds over the range of a quantity; a steeper one fits single rows.
_FOLDS = np.array([-14, -9, -6, -4, -2.5, -1.5, -0.7, 0.7, 1.5, 2.5, 4, 6, 9])
_LARGEST_EXPONENT = 40
_SATURATIONS = np.geomspace(0.02, 20, 16)
_POLES = np.array([-0.95, -0.85, -0.7, -0.4])
_SHARES, _BEYOND = np.linspace(0.1, 0.9, 9), np.array([0, 1 / 3, 1])


class _Forms(NamedTuple):
    """The functions of one quantity or product, with their values on each one's grid in turn."""

    forms: list[Form]
    grids: list[np.ndarray]
    values: np.ndarray


class ConstantFinder:
    """Puts constants into terms. It keeps the values that it has tried, for all folds of a fit."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._forms = lru_cache(_KEPT_CELLS // (100 * vocabulary.rows))(partial(_tried, vocabulary))

    def best(self, term: Term, residual: Residual, rows: np.ndarray, count: int) -> list[Term]:
        """The few that gain most, of each function in place of each of the term's `parts`."""
        options = []
        for rest, part in parts(term):
            forms, grids, values = self._forms(part, bool(rest))
            remains = residual.remains(
                values.take(rows, axis=1) * self.vocabulary.values(rest).take(rows)
            ).tolist()
            for form, grid in zip(forms, grids, strict=True):
                own, remains = remains[: len(grid)], remains[len(grid) :]
                options.append((min(own), own, grid, form, rest, part))
        options.sort(key=itemgetter(0))
        terms = (
            product([*rest, form(part, _best_constant(own, grid))])
            for least, own, grid, form, rest, part in options
            if least < np.inf
        )
        return list(islice((new for new in terms if self.vocabulary.charge(new) < np.inf), count))


def parts(term: Term) -> Iterator[tuple[Term, Tree]]:
    """What a function may take in, a plain factor or the whole term, after what then stays out."""
    for at, (base, _) in enumerate(term):
        if isinstance(base, tuple) and base[0] == "log":
            yield term[:at] + term[at + 1 :], base[1]
        elif not is_function(base):
            yield term[:at] + term[at + 1 :], base
    if len(term) > 1 and (whole := argument(term)):
        yield (), whole


def _best_constant(errors: list[float], grid: np.ndarray) -> Constant:
    """At the bottom of a parabola through the least of the grid's errors."""
    best, values = errors.index(min(errors)), grid.tolist()
    value = values[best]
    if 0 < best < len(errors) - 1 and sum(near := errors[best - 1 : best + 2]) < np.inf:
        step = (near[0] - near[2]) / (2 * (near[0] - 2 * near[1] + near[2]) + 1e-300)
        value += abs(step) * (values[best + (1 if step > 0 else -1)] - value)
    # The grid bounds any later change of the constant.
    return Constant(value, min(values), max(values))


def _tried(vocabulary: Vocabulary, part: Tree, in_product: bool) -> _Forms:
    u = vocabulary.values(((part, 1.0),))
    ranked, forms, grids, values = np.sort(u), [], [], [np.empty((0, len(u)))]
    if np.count_nonzero(np.diff(ranked)) > 2:
        is_column = isinstance(part, str) and bool(vocabulary.features[part].column)
        steepest = min(vocabulary.steepest[name] for name in variables(part))
        for form, grid in _forms(ranked, vocabulary.least(part), steepest, in_product, is_column):
            if len(grid) > 1:
                base, power = form("u", "k")
                forms.append(form)
                grids.append(grid)
                values.append(evaluate(base, {"u": u, "k": grid[:, None]}.__getitem__) ** power)
    return _Forms(forms, grids, np.concatenate(values))


def _forms(
    u: np.ndarray, least: float, steepest: int, in_product: bool, is_column: bool
) -> Iterator[tuple[Form, np.ndarray]]:
    """``u`` holds the sorted values, and ``least`` is the lowest that is plausible."""
    inside, span = u[(_SHARES * len(u)).astype(int)], u[-1] - u[0]
    shifts = np.concatenate([u[0] - span * _BEYOND[::-1], inside, u[-1] + span * _BEYOND])
    yield lambda u, k: (("-", u, k), 2.0), shifts
    yield lambda u, k: (("abs", ("-", u, k)), 1.0), inside
    yield lambda u, k: (("exp", ("*", k, u)), 1.0), _rates(u)
    if in_product:
        yield lambda u, k: (("-", u, k), 1.0), shifts
    if least >= 0:
        halves = _SATURATIONS * u[-1 - np.count_nonzero(u) // 2]
        powers = _POWERS if least > 0 else _POWERS[(1 if in_product else 0) < _POWERS]
        yield lambda u, k: (("^", k, u), 1.0), powers[abs(powers) <= steepest]
        yield lambda u, k: (("/", u, ("+", u, k)), 1.0), halves
        # By itself 1/(u + k) is the last form again. A condition may have a pole, as Curie–Weiss.
        poles = _POLES * u[0] if is_column and least > 0 else ()
        yield lambda u, k: (("+", u, k), -1.0), np.append(poles, halves if in_product else ())
    if least > 0:
        yield lambda u, k: (("exp", ("/", k, u)), 1.0), _rates(1 / u)


def _rates(u: np.ndarray) -> np.ndarray:
    rates = _FOLDS / abs(u[-1] - u[0])
    return np.asarray(rates[abs(rates) * max(abs(u[0]), abs(u[-1])) <= _LARGEST_EXPONENT])
