"""Fitting a target with a mass at zero, such as band gaps among metals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from matlens.learners.trees.nodes import Trees
from matlens.models.ensemble.blending import MARGIN, Blended, fit_blend
from matlens.models.ensemble.members import Budget, Task, Views, fit_forest
from matlens.models.ensemble.predictor import Blend, Gate
from matlens.parallel import map_threads
from matlens.validation.splits import Pairs

# Zero is a mass when it holds this share of the rows, and this many times any other value's.
_MASS_SHARE, _MASS_RATIO = 0.1, 3
_LEAST_ROWS_EACH_SIDE = 8
# The chances at which a gate starts to open and is fully open.
_RAMPS = ((0.4, 0.8), (0.45, 0.65), (0.1, 0.9))
_FOREST_SHARES = (0.35, 0.0)


def has_mass_at_zero(task: Task, pairs: Pairs) -> bool:
    """Whether zero stands out, with enough rows of either kind in every inner fold."""
    zero = task.y == 0
    if task.classify or not _MASS_SHARE <= zero.mean() < 1:
        return False
    commonest_other = np.unique(task.y[~zero], return_counts=True)[1].max()
    parts = [zero[train] for train, _ in pairs] + [np.concatenate([zero[t] for _, t in pairs])]
    fewest = min(min(part.sum(), (~part).sum()) for part in parts)
    return bool(zero.sum() >= _MASS_RATIO * commonest_other and fewest >= _LEAST_ROWS_EACH_SIDE)


def fit_gated(
    task: Task, pairs: Pairs, views: Views, budget: Budget
) -> tuple[dict[str, Blended], list[Gate]]:
    """The blends for "value" and "not zero"; the final gate, then that of each inner fold."""
    other = task.y != 0
    place = np.cumsum(other) - 1
    other_pairs = [(place[train[other[train]]], place[test[other[test]]]) for train, test in pairs]
    jobs = [
        (task.take(np.flatnonzero(other)), other_pairs),
        (replace(task, y=1.0 * other, classify=True), pairs),
    ]
    value, chance = map_threads(lambda job: fit_blend(*job, views, budget), jobs)
    trials = budget.for_trials()
    forests = map_threads(lambda pair: _median_forest(task.take(pair[0]), views, trials), pairs)
    gate = _best_gate(task, pairs, [chance.blends[1:], value.blends[1:], forests])
    final = _median_forest(task, views, budget) if gate.share else None
    parts = zip(chance.blends, (final, *forests), strict=True)
    gates = [replace(gate, chance=blend, forest=forest) for blend, forest in parts]
    return {"value": value, "not zero": chance}, gates


def _median_forest(task: Task, views: Views, budget: Budget) -> Trees:
    return replace(fit_forest(views.broad, task, budget, 0.5).trees, combine="median")


def _best_gate(task: Task, pairs: Pairs, parts: list[Sequence[Any]]) -> Gate:
    """``parts`` are each inner fold's model of the chance, of the value, and its forest."""

    def held_out(models: Sequence[Blend | Trees]) -> np.ndarray:
        return np.concatenate(
            [models[f].predict(task.X[test]) for f, (_, test) in enumerate(pairs)]
        )

    outputs = map_threads(held_out, parts)
    y = np.concatenate([task.y[test] for _, test in pairs])
    gates = [Gate(parts[0][0], *ramp, None, share) for share in _FOREST_SHARES for ramp in _RAMPS]
    errors = [abs(gate.combine(*outputs) - y).mean() for gate in gates]
    return gates[np.argmin([MARGIN * errors[0], *errors[1:]])]
