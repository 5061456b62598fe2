"""From fitted terms to the law that is printed, and that predicts: symbols, units and rounding."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from matlens.models.contract import BACKGROUND_ROWS, HeldOut, Settings
from matlens.models.law.dimensions import (
    TO_KELVIN,
    dimension,
    find_units,
    standard_unit,
    times,
    unit_text,
)
from matlens.models.law.left_side import Scale
from matlens.models.law.predictor import INTERCEPT, Law, Quantity, sum_of_terms
from matlens.models.law.quantities import Quantities
from matlens.models.law.regression import Regression, Solution
from matlens.models.law.terms import Constant, as_tree, constants_in
from matlens.symbolic.expressions import Tree, evaluate, substitute, variables
from matlens.symbolic.finishing import ANY_NUMBER, Scaling, guard_result, usual_range
from matlens.symbolic.guards import EXP_CEILING, guard, interval, significant
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

# Rounding a constant may move the outputs by this share of the law's error, or of their range.
_SHARE_OF_ERROR, _SHARE_OF_RANGE = 0.02, 1e-6
# In an exponent the intercept holds the target's unit, which may move values by this share.
_MOST_FACTOR = 0.005


class Drafter:
    """Writes out the solutions of a regression on ``samples``, whose target is ``y``."""

    def __init__(
        self,
        quantities: Quantities,
        regression: Regression,
        samples: Samples,
        y: np.ndarray,
        scale: Scale,
        settings: Settings,
    ) -> None:
        self.quantities, self.regression, self.samples = quantities, regression, samples
        self.y, self.scale, self.log = y, scale, settings.log
        name = "y" if settings.target_name in ("", "target") else settings.target_name
        self.target = quantities.free_symbol("p" if settings.classify else name)
        self.unit = "" if settings.classify else standard_unit(settings.target_unit, name)

    def draft(self, solution: Solution, error: float, held_out: HeldOut) -> Law:
        """The law of a solution."""
        terms, constants = self._named(solution)
        names = [
            name for tree in terms.values() for name in variables(tree) if name not in constants
        ]
        named = self.quantities.named(list(dict.fromkeys(names)), self.target)
        symbols = {name: quantity.symbol for name, quantity in named.items()}
        columns = {q.symbol: q.values(self.samples) for q in named.values()}
        terms = {name: substitute(tree, symbols) for name, tree in terms.items()}
        constants = self._rounded(terms, constants, columns, solution)
        law = sum_of_terms(terms, constants, lambda _, value: value)
        is_empirical = any(
            q.position < len(self.samples.layout.descriptors) for q in named.values()
        )
        tree, law = self._linked(law, columns, is_empirical)
        safe = [_guarded(substitute(term, constants), columns) for term in terms.values()]
        rows = sample_rows(len(self.y), BACKGROUND_ROWS)
        background = np.reshape([v[rows] for v in columns.values()], (len(columns), len(rows))).T
        units = self._units(terms, constants, list(named.values()))
        details = terms, constants, units, tuple(safe), background
        return Law(tree, law, tuple(named.values()), error, held_out, *details)

    def _named(self, solution: Solution) -> tuple[dict[str, Tree], dict[str, float]]:
        """The terms, weightiest first, over the columns as given; and the constants, by name."""
        columns = self.regression.columns(solution.terms)
        intercept, *slopes = self._coefficients(solution, columns)
        terms, constants = dict[str, Tree](), {INTERCEPT: intercept}
        for at in np.argsort(-abs(slopes * columns.std(axis=1)), kind="stable"):
            name, tree = f"#coefficient {at}", as_tree(solution.terms[at])
            constants[name] = slopes[at]
            if isinstance(tree, str) and self.quantities.given_unit(tree) == "°C" and intercept:
                constants[INTERCEPT] += slopes[at] * TO_KELVIN["°C"][0]
            else:
                tree = self._as_given(tree)
            inner = constants_in(tree)
            names = {constant: f"#inner {at} {place}" for place, constant in enumerate(inner)}
            constants |= {names[constant]: constant.value for constant in inner}
            terms[name] = substitute(tree, names)
        return terms, {n: c for n, c in constants.items() if c or n != INTERCEPT or not terms}

    def _coefficients(self, solution: Solution, columns: np.ndarray) -> list[float]:
        """In the target's unit. An intercept that the rows cannot tell from zero is zero."""
        coefficients = solution.coefficients
        if self.scale.link == "identity" and solution.terms:
            coefficients = self.regression.through_origin(solution, columns)
        intercept = float(self.scale.unit.restore(coefficients[0]))
        return [intercept, *(self.scale.unit.scale * coefficients[1:]).tolist()]

    def _as_given(self, tree: Any) -> Tree:
        """A tree over kelvin as one over the table's own temperatures, and |x|² as x²."""
        unit = self.quantities.given_unit
        match tree:
            case ("+" | "-" as sign, str(name), Constant() as shift) if unit(name) == "°C":
                offset = TO_KELVIN["°C"][0] * (1 if sign == "+" else -1)
                return (sign, name, replace(shift, value=shift.value + offset))
            case ("-", str(first), str(second)) if unit(first) == unit(second) == "°C":
                return tree  # type: ignore[no-any-return]
            case ("^", 2.0, ("abs", inside)):
                return ("^", 2.0, self._as_given(inside))
            case tuple():
                return (tree[0], *map(self._as_given, tree[1:]))
            case str() if unit(tree) in TO_KELVIN:
                offset, degrees = TO_KELVIN[unit(tree)]
                return ("+", tree, offset) if degrees == 1 else ("/", ("+", tree, offset), degrees)
        return tree  # type: ignore[no-any-return]

    def _rounded(
        self,
        terms: dict[str, Tree],
        constants: dict[str, float],
        columns: dict[str, np.ndarray],
        solution: Solution,
    ) -> dict[str, float]:
        """Each constant with the fewest digits that leave the outputs as they are."""

        def outputs(values: dict[str, float]) -> np.ndarray:
            tree = sum_of_terms(terms, values, lambda _, value: value)
            return np.zeros(len(self.y)) + evaluate(tree, columns.__getitem__)

        exact, rounded = outputs(constants), dict(constants)
        error = (
            1.0 if self.scale.link == "logit" else self.scale.unit.scale * np.exp(solution.loss / 2)
        )
        tolerance = _SHARE_OF_ERROR * error + _SHARE_OF_RANGE * np.ptp(exact)
        # The intercept goes last, and makes up for what the others have shifted.
        for name in reversed(constants):
            can_shift = INTERCEPT in constants and name != INTERCEPT
            if name == INTERCEPT:
                rounded[name] += float(np.mean(exact - outputs(rounded)))
                if self.log or self.scale.exponential:
                    tolerance = min(tolerance, _MOST_FACTOR)
            value, before = rounded[name], outputs(rounded)
            for digits in range(1, 17):
                rounded[name] = significant(value, digits)
                moved = outputs(rounded) - before
                if np.sqrt(np.mean((moved - can_shift * moved.mean()) ** 2)) <= tolerance:
                    break
        return rounded

    def _linked(
        self, law: Tree, columns: dict[str, np.ndarray], is_empirical: bool
    ) -> tuple[Tree, Tree]:
        """The model's output from the right side: with its guards, and as it is shown.

        A law of the user's columns may extrapolate. One of descriptors stays near the data, as an
        unusual element can take a descriptor anywhere.
        """
        value_of, low, high = columns.__getitem__, float(self.y.min()), float(self.y.max())
        tree = _guarded(law, columns)
        if self.scale.link == "logit":
            return ("logistic", tree), ("logistic", law)
        fitted = evaluate(tree, value_of)
        reach = (-np.inf, np.inf) if is_empirical else usual_range(tree, value_of)
        if self.scale.exponential:
            is_wild = reach[1] > np.log(high + 3 * (high - low))
            most = np.log(high + (high - low) / 2) if is_wild else np.log(high) + 2 * EXP_CEILING
            ceiling = math.ceil(100 * max(most, np.max(fitted))) / 100
            return ("exp", ("min", ceiling, tree) if columns else tree), ("exp", law)
        floor = 0.0 if self.scale.floored else -np.inf
        needs_floor = not interval(tree, dict.fromkeys(columns, ANY_NUMBER))[0] >= 0
        tree = guard_result(tree, Scaling(False, floor=floor, observed=(low, high)), reach, fitted)
        if self.scale.floored and needs_floor:
            return ("max", 0.0, tree), ("max", 0.0, law) if np.min(fitted) < 0 else law
        return tree, law

    def _units(
        self, terms: dict[str, Tree], constants: dict[str, float], quantities: list[Quantity]
    ) -> dict[str, str]:
        whole = dimension(self.unit if self.scale.link == "identity" else "")
        known, units = {q.symbol: q.feature.unit for q in quantities}, {INTERCEPT: whole}
        for name, term in terms.items():
            own, inner = find_units(term, known, constants)
            units |= inner | {name: times(whole, own, -1)}
        return {name: unit_text(units.get(name, ())) for name in constants}


def _guarded(tree: Tree, columns: dict[str, np.ndarray]) -> Tree:
    return guard(
        tree, columns.__getitem__, dict.fromkeys(columns, ANY_NUMBER), roots_reach_zero=True
    )
