"""From a fitted tree in scaled units to the equation that is printed, and that predicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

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
_ANY_NUMBER = (-1e36, 1e36)
# Values this many deviations from zero are fitted as differences from their middle.
FAR_FROM_ZERO = 4.0


@dataclass(frozen=True)
class Scaling:
    """The target is ``centre + scale × tree``, held between the bounds that the data obey."""

    classify: bool
    centre: float = 0.0
    scale: float = 1.0
    bounds: Interval = (-np.inf, np.inf)
    observed: Interval = (0.0, 1.0)

    @classmethod
    def of(cls, y: np.ndarray, classify: bool, everything: np.ndarray) -> Self:
        """The scaling of ``y``, with bounds that hold for ``everything``, of which it is a part.

        A target near zero is not centred, so that products stay products.
        """
        if classify:
            return cls(True)
        middle, low, high = float(np.median(y)), float(everything.min()), float(everything.max())
        # One mistyped value must not set the scale.
        deviations = abs(y - middle)
        most = 10 * np.quantile(deviations, 0.9, method="lower") or np.inf
        scale = float(deviations.clip(max=most).mean()) or abs(middle) or 1.0
        lower = 0.0 if low >= 0 else -np.inf
        upper = 0.0 if high <= 0 > low else np.inf
        # Fractions and percentages that reach the top of their range.
        if low >= 0 and (0.9 < high <= 1 or high == 100):
            upper = 1.0 if high <= 1 else 100.0
        centre = middle if abs(middle) > FAR_FROM_ZERO * scale else 0.0
        return cls(False, centre, scale, (lower, upper), (low, high))

    def scaled(self, y: Any) -> Any:
        """Values of the target as the search sees them."""
        return (y - self.centre) / self.scale


def finish(
    tree: Tree,
    scaled: Points,
    columns: Mapping[str, np.ndarray],
    meanings: Mapping[str, Tree],
    scaling: Scaling,
) -> Tree:
    """A tree in the user's units, with short constants, and with its guards and bounds written out.

    ``scaled`` holds rows that the tree was fitted to, and ``columns`` their unscaled columns.
    """

    @cache
    def value_of(leaf: Any) -> np.ndarray:
        if isinstance(leaf, Table):
            return summarise(scaled.sources[leaf.source], leaf.weights, leaf.softness)
        return columns[leaf] if leaf in columns else scaled.columns[leaf]

    tree = write_floors(tree, value_of)
    with np.errstate(all="ignore"):
        tolerance = scaling.scale * _tolerance(evaluate(tree, value_of), scaled.targets, scaling)
        tree = shorten(("+", ("*", scaling.scale, substitute(tree, meanings)), scaling.centre))
        tree = substitute(tree, {table: _tidy(table) for table in tables(tree)})
        # Dropping a zero or a one can merge further constants.
        tree = simplify(_round_constants(tree, value_of, tolerance / 10))
        tree = without_idle_constants(_round_constants(with_powers(tree), value_of, tolerance))
    leaves = variables(tree)
    ranges = {
        leaf: table_range(leaf) if isinstance(leaf, Table) else _ANY_NUMBER for leaf in leaves
    }
    tree = guard(tree, value_of, ranges)
    if scaling.classify:
        return ("logistic", tree)
    if any(scaled.sources[table.source].members.shape[1] > 1 for table in tables(tree)):
        seen = {name: (values.min(), values.max()) for name, values in columns.items()}
        near_data = interval(tree, ranges | seen)
    else:
        near_data = _usual_range(tree, value_of)
    return _bound(tree, scaling, interval(tree, ranges), near_data)


def _usual_range(tree: Tree, value_of: ValueOf) -> Interval:
    """Nearly all values over shuffled columns. Even a true law is extreme at their corners."""
    rng = np.random.default_rng(0)
    shuffled = {leaf: rng.choice(value_of(leaf), _SHUFFLED_ROWS) for leaf in variables(tree)}
    low, high = np.quantile(evaluate(tree, shuffled.__getitem__), [0.01, 0.99])
    return low, high


def _tolerance(outputs: np.ndarray, targets: np.ndarray, scaling: Scaling) -> float:
    """How far rounding may move a scaled equation: digits far below its error mean nothing."""
    if scaling.classify:
        return _ROUNDING_OF_ERROR / 2
    errors = abs(np.clip(outputs, *scaling.scaled(np.array(scaling.bounds))) - targets)
    return _ROUNDING + _ROUNDING_OF_ERROR * float(np.median(errors))


def _tidy(table: Table) -> Table:
    """A spread does not depend on its table's level, so that is set to zero."""
    if not table.softness:
        return table
    return Table(
        table.source, table.weights - np.median(table.weights), significant(table.softness, 3)
    )


def _round_constants(tree: Tree, value_of: ValueOf, tolerance: float) -> Tree:
    """Give each constant the fewest digits that leave the predictions as they are."""
    reference, nodes = evaluate(tree, value_of), dict(subtrees(tree))
    found = [(path, node) for path, node in nodes.items() if path and isinstance(node, float)]
    for done, (path, constant) in enumerate(found, 1):
        options = [significant(constant, digits) for digits in range(1, 17)]
        if nodes[path[:-1]][0] in "+-":  # type: ignore[index]
            options.insert(0, 0.0)
        for option in options:
            trial = graft(tree, path, option)
            if np.mean(abs(evaluate(trial, value_of) - reference)) <= tolerance * done / len(found):
                tree = trial
                break
    return tree


def _bound(tree: Tree, scaling: Scaling, anywhere: Interval, near_data: Interval) -> Tree:
    """Hold a tree within the data's bounds, and near their range if it could run far beyond."""
    (low, high), (lower, upper) = scaling.observed, scaling.bounds
    span = high - low
    digits = 1 - int(np.floor(np.log10(span or 1.0)))
    if np.isinf(upper) and not near_data[1] <= high + 3 * span:
        upper = round(high + span / 2, digits)
    if np.isinf(lower) and not near_data[0] >= low - 3 * span:
        lower = round(low - span / 2, digits)
    if np.isfinite(upper) and not anywhere[1] <= upper:
        tree = ("min", upper, tree)
    if np.isfinite(lower) and not anywhere[0] >= lower:
        tree = ("max", lower, tree)
    return tree
