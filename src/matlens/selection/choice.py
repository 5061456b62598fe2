"""Choosing among the entries of a sweep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.selection.sweep import Choice, Sweep
from matlens.validation.significance import Difference, paired_bootstrap

# In shares of the least error: what a column costs, and what full stability is worth.
SIZE_COST = 0.004
STABILITY_WORTH = 0.02
_STANDARD_ERRORS = 1.5
# Errors below this share of a constant's count as equal.
_NEGLIGIBLE = 0.02
# After one fold, an entry this far behind the leader drops out. The margin narrows with each fold.
_MARGIN = 0.3
_FIRST_ROUND_ROWS = 80


def race(sweep: Sweep, choices: Sequence[Choice]) -> list[Choice]:
    """Run fold after fold, dropping the worse half and any stragglers. The best comes first."""
    rows = np.cumsum([len(test) for _, test in sweep.pairs])
    first = min(int(np.searchsorted(rows, _FIRST_ROUND_ROWS)) + 1, len(rows))
    left, weights = list(choices), sweep.table.weights()
    for folds in range(first, len(rows) + 1):
        errors = np.nansum(sweep.losses(left, folds) * weights, axis=1)
        order = np.argsort(errors, kind="stable")[: max(2, (len(left) + 1) // 2)]
        left = [left[i] for i in order if errors[i] <= errors.min() * (1 + _MARGIN / folds**0.5)]
    return left


def difference(sweep: Sweep, choice: Choice, other: Choice) -> Difference:
    """How much larger the first's held-out error is, with an interval from resampling groups."""
    losses = sweep.losses([choice, other])
    return paired_bootstrap(losses[0], losses[1], sweep.table.groups, sweep.table.seed)


def standard_error(gaps: np.ndarray, groups: np.ndarray) -> float:
    """The standard error of the mean of ``gaps``, where the rows of a group go together."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], gaps - gaps.mean())
    return float(np.linalg.norm(sums) / len(gaps))


def error_table(sweep: Sweep, choices: Sequence[Choice], most: int) -> pd.DataFrame:
    """Each choice's held-out ``error``, Nogueira's ``stability``, and whether it ``recurs``.

    ``standard_error`` is that of its difference from the same ranker and
    learner with ``most`` columns.
    """
    losses = sweep.losses(choices)
    gaps = losses - sweep.losses([c._replace(size=min(most, sweep.longest)) for c in choices])
    standard_errors = [standard_error(gap, sweep.table.groups) for gap in gaps]
    table = pd.DataFrame(choices).assign(error=losses.mean(axis=1), standard_error=standard_errors)
    measures = sweep.stability(sorted({choice.size for choice in choices}))
    measures = measures.rename(columns={"Nogueira": "stability"})
    return table.merge(measures[["ranker", "size", "stability", "recurs"]], how="left")


def constant_error(sweep: Sweep) -> float:
    """The error of the best constant."""
    y = sweep.table.y
    return float(y.var() if sweep.table.classify else abs(y - np.median(y)).mean())


def choose(sweep: Sweep, errors: pd.DataFrame, most: int) -> Choice:
    """The line of an `error_table`, of at most ``most`` columns, that weighs best.

    A column must lower the error by `SIZE_COST` to earn its place, and a subset on which all
    folds agree may err by `STABILITY_WORTH` more than one on which none do. Of many small
    subsets one will score well by luck, so each is charged its ``standard_error``.
    """
    allowed = errors[errors["size"] <= most]
    unit = max(allowed["error"].min(), _NEGLIGIBLE * constant_error(sweep)) or 1.0
    charged = allowed["error"] + _STANDARD_ERRORS * allowed["standard_error"]
    costs = charged / unit + SIZE_COST * allowed["size"]
    return _choice(allowed, costs - STABILITY_WORTH * allowed["stability"])


def best_larger(errors: pd.DataFrame, choice: Choice) -> Choice | None:
    """The line of an `error_table` with the least error among those of more columns."""
    larger = errors[errors["size"] > choice.size]
    return _choice(larger, larger["error"]) if len(larger) else None


def _choice(errors: pd.DataFrame, costs: pd.Series) -> Choice:
    line = errors.loc[costs.idxmin()]
    return Choice(str(line["ranker"]), str(line["learner"]), int(line["size"]))
