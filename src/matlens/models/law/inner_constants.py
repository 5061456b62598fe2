"""The ways in which a term can take in a fitted constant, each with the values to try."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from matlens.models.law.terms import Constant, Term, argument, is_function, product
from matlens.models.law.vocabulary import Vocabulary
from matlens.symbolic.expressions import evaluate, variables

_POWERS = np.array([-3, -2, -1.5, -0.75, -0.25, 0.25, 0.75, 1.5, 2, 3])
# Rates are these many e-folds over the range of a quantity; a steeper one fits single rows.
_FOLDS = np.array([-14, -9, -6, -4, -2.5, -1.5, -0.7, 0.7, 1.5, 2.5, 4, 6, 9])
_LARGEST_EXPONENT = 40
_SATURATIONS = np.geomspace(0.02, 20, 16)
_POLES = np.array([-0.95, -0.85, -0.7, -0.4])
_SHARES = np.linspace(0.1, 0.9, 9)


class Move(NamedTuple):
    """A term with one more constant: ``rest`` times ``form(u, k)``, for each k of ``grid``."""

    rest: Term
    form: Callable[[Any, Any], Term]
    part: Any
    grid: np.ndarray

    def values(self, vocabulary: Vocabulary) -> np.ndarray:
        """The term's values, (grid, rows)."""
        leaves = {"u": vocabulary.base_values(self.part), "k": self.grid[:, None]}
        values = vocabulary.values(self.rest)
        for base, power in self.form("u", "k"):
            values = values * evaluate(base, leaves.__getitem__) ** power
        return values

    def best_term(self, errors: np.ndarray) -> Term:
        """The term at the bottom of a parabola through the least of the grid's errors."""
        place = float(best := int(errors.argmin()))
        if 0 < best < len(errors) - 1 and np.isfinite(near := errors[best - 1 : best + 2]).all():
            place += (near[0] - near[2]) / (2 * (near[0] - 2 * near[1] + near[2]))
        value = np.interp(place, np.arange(len(errors)), self.grid)
        # The grid bounds any later change of the constant.
        constant = Constant(*map(float, (value, self.grid.min(), self.grid.max())))
        return product([*self.rest, *self.form(self.part, constant)])


def moves(term: Term, vocabulary: Vocabulary) -> Iterator[Move]:
    """Each function with a constant, in place of a plain factor or around the whole term."""
    parts = []
    for at, (base, _) in enumerate(term):
        if isinstance(base, tuple) and base[0] == "log":
            parts.append((term[:at] + term[at + 1 :], base[1]))
        elif not is_function(base):
            parts.append((term[:at] + term[at + 1 :], base))
    if len(term) > 1 and (whole := argument(term)):
        parts.append(((), whole))
    for rest, part in parts:
        u = np.sort(vocabulary.base_values(part))
        if len(np.unique(u)) > 3:
            is_column = isinstance(part, str) and bool(vocabulary.features[part].column)
            steepest = min(vocabulary.steepest[name] for name in variables(part))
            for form, grid in _forms(u, vocabulary.least(part), steepest, bool(rest), is_column):
                if len(grid) > 1:
                    yield Move(rest, form, part, grid)


def _forms(
    u: np.ndarray, least: float, steepest: int, in_product: bool, is_column: bool
) -> Iterator[tuple[Callable[[Any, Any], Term], np.ndarray]]:
    """``u`` holds the sorted values, and ``least`` is the lowest that is plausible."""
    inside, span = u[(_SHARES * len(u)).astype(int)], u[-1] - u[0]
    shifts = np.r_[
        u[0] - span, u[0] - span / 3, u[0], inside, u[-1], u[-1] + span / 3, u[-1] + span
    ]
    yield lambda u, k: ((("-", u, k), 2.0),), shifts
    yield lambda u, k: ((("abs", ("-", u, k)), 1.0),), inside
    yield lambda u, k: ((("exp", ("*", k, u)), 1.0),), _rates(u)
    if in_product:
        yield lambda u, k: ((("-", u, k), 1.0),), shifts
    if least >= 0:
        halves = _SATURATIONS * np.median(u[u > 0])
        powers = _POWERS if least > 0 else _POWERS[(1 if in_product else 0) < _POWERS]
        yield lambda u, k: ((("^", k, u), 1.0),), powers[abs(powers) <= steepest]
        yield lambda u, k: ((("/", u, ("+", u, k)), 1.0),), halves
        # By itself 1/(u + k) is the last form again. A condition may have a pole, as Curie–Weiss.
        poles = _POLES * u[0] if is_column and least > 0 else ()
        yield lambda u, k: ((("+", u, k), -1.0),), np.r_[poles, halves if in_product else ()]
    if least > 0:
        yield lambda u, k: ((("exp", ("/", k, u)), 1.0),), _rates(1 / u)


def _rates(u: np.ndarray) -> np.ndarray:
    rates = _FOLDS / np.ptp(u)
    return np.asarray(rates[abs(rates) * abs(u).max() <= _LARGEST_EXPONENT])
