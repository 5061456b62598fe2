"""The second error: for a new composition in a group, such as a system, that the model has seen."""

import numpy as np
import pandas as pd

from matlens.models.contract import Settings
from matlens.studies import steps
from matlens.studies.problem import Problem
from matlens.studies.tasks import Task
from matlens.validation.scores import credit_bounds, summed_losses
from matlens.validation.splits import composition_groups

# On the scale of `Kind.cost`.
KNOWN_GROUP_COST = 2.0
_FOLDS, _MOST_FITS = 5, 4
_FEWEST_ROWS, _ENOUGH_ROWS = 10, 100


def known_group_tasks(problem: Problem, kind: str, settings: Settings) -> list[Task]:
    """The fits that `known_group_error` needs; none if too few rows would score them."""
    held = held_compositions(problem, settings.seed)
    name, cost = f"{kind.title()} model, known groups, part", KNOWN_GROUP_COST / max(len(held), 1)
    tasks = [
        Task(f"{name} {number}", cost, steps.predict_left_out, (kind, settings, rows))
        for number, rows in enumerate(held, 1)
    ]
    return tasks if sum(map(len, held)) >= _FEWEST_ROWS else []


def known_group_error(
    problem: Problem, settings: Settings, known: list[np.ndarray], unseen: np.ndarray
) -> dict[str, float] | None:
    """The ``error`` on some ``rows``, and their ``error_unseen`` from out-of-fold predictions."""
    if not known:
        return None
    rows = np.concatenate(held_compositions(problem, settings.seed))
    y, sides = problem.y[rows], problem.rows.sides[rows]

    def error(predictions: np.ndarray) -> float:
        losses = summed_losses(y, credit_bounds(y, sides, predictions), settings.classify)
        return float(losses.mean() / (np.log(10) if settings.log else 1))

    return {
        "rows": len(rows),
        "error": error(np.concatenate(known)),
        "error_unseen": error(unseen[rows]),
    }


def held_compositions(problem: Problem, seed: int) -> list[np.ndarray]:
    """The rows that each fit holds out: whole compositions, of which each group keeps another."""
    compositions, groups = problem.rows.samples.compositions, problem.grouping.groups
    if compositions is None or problem.grouping.kind in ("random", "inputs"):
        return []
    compounds = composition_groups(compositions)
    rng = np.random.default_rng(seed)
    # A compound that occurs in several groups, as in several papers, goes by the first.
    group_of = pd.Series(groups).groupby(compounds).min().sample(frac=1, random_state=rng)
    dealt = group_of[group_of.duplicated(keep=False)].sort_values(kind="stable").index
    held = [np.flatnonzero(np.isin(compounds, dealt[fold::_FOLDS])) for fold in range(_MOST_FITS)]
    enough = np.searchsorted(np.cumsum([len(rows) for rows in held]), _ENOUGH_ROWS) + 1
    return [rows for rows in held[:enough] if len(rows) and np.ptp(np.delete(problem.y, rows))]
