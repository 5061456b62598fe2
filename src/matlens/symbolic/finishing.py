"""From a fitted tree in scaled units to the equation that is printed, and that predicts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from matlens.learners.normalisation import Normalisation
from matlens.symbolic.expressions import (
    Table,
    Tree,
    evaluate,
    graft,
    substitute,
    subtrees,
    tables,
    variables,
)
from matlens.symbolic.guards import (
    Interval,
    ValueOf,
    guard,
    interval,
    significant,
    table_range,
    write_floors,
)
from matlens.symbolic.points import Points, summarise
from matlens.symbolic.presentation import shorten, with_powers, without_idle_constants
from matlens.symbolic.simplify import simplify

# Rounding constants may move the predictions by these shares of the target's scale and of the
# equation's own error, on average.
_ROUNDING, _ROUNDING_OF_ERROR = 3e-4, 0.02
_SHUFFLED_ROWS = 2000
# An equation that errs by this share of the target's scale is no law, to be followed to any input.
_ROUGH = 1 / 3
ANY_NUMBER = (-1e36, 1e36)
# Values this many deviations from zero are fitted as differences from their middle.
FAR_FROM_ZERO = 4.0


@dataclass(frozen=True)
class Scaling:
    """The target is ``centre + scale × tree``, and not below ``floor``."""

    classify: bool
    centre: float = 0.0
    scale: float = 1.0
    floor: float = -np.inf
    observed: Interval = (0.0, 1.0)

    @classmethod
    def of(cls, y: np.ndarray, everything: np.ndarray, classify: bool, log: bool) -> Self:
        """The scaling of ``y``, with a floor at zero if ``everything`` measured allows one.

        A target near zero is not centred, so that products stay products. The zero of a logarithm
        is an accident of the unit, so that is always centred, and has no floor.
        """
        if classify:
            return cls(True)
        middle, low, high = float(np.median(y)), float(everything.min()), float(everything.max())
        # One mistyped value must not set the scale.
        deviations = abs(y - middle)
        most = 10 * np.quantile(deviations, 0.9, method="lower") or np.inf
        scale = float(deviations.clip(max=most).mean()) or abs(middle) or 1.0
        centre = middle if log or abs(middle) > FAR_FROM_ZERO * scale else 0.0
        return cls(False, centre, scale, -np.inf if log or low < 0 else 0.0, (low, high))

    def restored(self, normalisation: Normalisation) -> Self:
        """The scaling that gives the same trees in the unit that ``normalisation`` took away."""
        centre, *observed = normalisation.restore(np.array([self.centre, *self.observed])).tolist()
        scale = self.scale * normalisation.scale
        return replace(self, centre=centre, scale=scale, observed=(observed[0], observed[1]))

    def scaled(self, y: Any) -> Any:
        """Values of the target as the search sees them."""
        return (y - self.centre) / self.scale


def finish(
    tree: Tree,
    scaled: Points,
    columns: Mapping[str, np.ndarray],
    meanings: Mapping[str, Tree],
    scaling: Scaling,
) -> tuple[Tree, Tree]:
    """A tree in the user's units and with short constants: with its guards, and without them.

    The two agree on the fitted rows, which ``scaled`` holds; ``columns`` are theirs, unscaled.
    """

    @cache
    def value_of(leaf: Any) -> np.ndarray:
        if isinstance(leaf, Table):
            return summarise(scaled.sources[leaf.source], leaf.weights, leaf.softness)
        return columns[leaf] if leaf in columns else scaled.columns[leaf]

    tree = write_floors(tree, value_of)
    with np.errstate(all="ignore"):
        outputs = np.maximum(evaluate(tree, value_of), scaling.scaled(scaling.floor))
        errors = abs(outputs - scaled.targets)
        tolerance = scaling.scale * _tolerance(errors, scaling)
        tree = shorten(("+", ("*", scaling.scale, substitute(tree, meanings)), scaling.centre))
        tree = substitute(tree, {table: _tidy(table) for table in tables(tree)})
        # Terms are dropped first, as the rounding of the others depends on the target's unit.
        tree = simplify(_round_constants(tree, value_of, tolerance, _zero_term))
        # Dropping a one can merge further constants.
        tree = simplify(_round_constants(tree, value_of, tolerance / 10, _roundings))
        tree = _round_constants(with_powers(tree), value_of, tolerance, _roundings)
    law = without_idle_constants(tree)
    ranges = {
        leaf: table_range(leaf) if isinstance(leaf, Table) else ANY_NUMBER
        for leaf in variables(law)
    }
    tree = guard(law, value_of, ranges)
    if scaling.classify:
        return ("logistic", tree), ("logistic", law)
    if errors.mean() > _ROUGH:
        near_data = interval(tree, ranges)
    elif any(scaled.sources[table.source].members.shape[1] > 1 for table in tables(tree)):
        seen = {name: (values.min(), values.max()) for name, values in columns.items()}
        near_data = interval(tree, ranges | seen)
    else:
        near_data = usual_range(tree, value_of)
    needs_floor = not interval(tree, ranges)[0] >= scaling.floor
    tree = guard_result(tree, scaling, near_data, evaluate(tree, value_of))
    if needs_floor and np.isfinite(scaling.floor):
        return ("max", scaling.floor, tree), ("max", scaling.floor, law)
    return tree, law


def added_guards(guarded: Tree, law: Tree) -> list[tuple[str, float, Tree]]:
    """Each guard that `finish` added: "max" or "min", its constant, and the part that it holds."""
    if not isinstance(guarded, tuple):
        return []
    is_limit = guarded[0] in ("max", "min") and isinstance(guarded[1], float)
    if is_limit and not (isinstance(law, tuple) and law[:2] == guarded[:2]):
        return [(guarded[0], guarded[1], law), *added_guards(guarded[2], law)]
    assert isinstance(law, tuple)
    return [
        found for pair in zip(guarded[1:], law[1:], strict=True) for found in added_guards(*pair)
    ]


def usual_range(tree: Tree, value_of: ValueOf) -> Interval:
    """Nearly all values over shuffled columns. Even a true law is extreme at their corners."""
    rng = np.random.default_rng(0)
    shuffled = {leaf: rng.choice(value_of(leaf), _SHUFFLED_ROWS) for leaf in variables(tree)}
    low, high = np.quantile(evaluate(tree, shuffled.__getitem__), [0.01, 0.99])
    return low, high


def _tolerance(errors: np.ndarray, scaling: Scaling) -> float:
    """How far rounding may move a scaled equation: digits far below its error mean nothing."""
    if scaling.classify:
        return _ROUNDING_OF_ERROR / 2
    return _ROUNDING + _ROUNDING_OF_ERROR * float(np.median(errors))


def _tidy(table: Table) -> Table:
    """A spread does not depend on its table's level, so that is set to zero."""
    if not table.softness:
        return table
    return Table(
        table.source, table.weights - np.median(table.weights), significant(table.softness, 3)
    )


def _zero_term(_constant: float, operator: str) -> list[float]:
    return [0.0] if operator in "+-" else []


def _roundings(constant: float, _operator: str) -> list[float]:
    return [significant(constant, digits) for digits in range(1, 17)]


def _round_constants(
    tree: Tree,
    value_of: ValueOf,
    tolerance: float,
    options: Callable[[float, str], Iterable[float]],
) -> Tree:
    """Give each constant the first of its ``options`` that leaves the predictions as they are."""
    reference, nodes = evaluate(tree, value_of), dict(subtrees(tree))
    found = [(path, node) for path, node in nodes.items() if path and isinstance(node, float)]
    for done, (path, constant) in enumerate(found, 1):
        for option in options(constant, nodes[path[:-1]][0]):  # type: ignore[index]
            trial = graft(tree, path, option)
            if np.mean(abs(evaluate(trial, value_of) - reference)) <= tolerance * done / len(found):
                tree = trial
                break
    return tree


def guard_result(tree: Tree, scaling: Scaling, near_data: Interval, fitted: np.ndarray) -> Tree:
    """Stop a tree that could blow up on inputs like the data's, clear of its ``fitted`` values."""
    low, high = scaling.observed
    span = high - low
    digits = int(np.floor(np.log10(span or 1.0))) - 2
    step = 10.0**digits
    if not near_data[1] <= high + 3 * span:
        tree = ("min", round(max(high + span / 2, float(np.max(fitted)) + step), -digits), tree)
    if np.isinf(scaling.floor) and not near_data[0] >= low - 3 * span:
        tree = ("max", round(min(low - span / 2, float(np.min(fitted)) - step), -digits), tree)
    return tree
