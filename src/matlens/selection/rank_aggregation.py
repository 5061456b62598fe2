"""From the rankings of the folds to the one set of columns that the model keeps."""

from collections.abc import Sequence

import numpy as np

from matlens.learners.preparation import median_filled
from matlens.selection.choice import STABILITY_WORTH, standard_error
from matlens.selection.pools import GIVEN, Table
from matlens.selection.rankers.twelve import falling
from matlens.selection.redundancy import pearson
from matlens.selection.stability import selections
from matlens.selection.sweep import Choice, Sweep

_OPTIMISM = 1.0
# Pruning ends when so many columns have proved their worth.
_REFUSALS = 2


def better_subset(
    sweep: Sweep, choice: Choice, aggregated: np.ndarray, of_all_rows: np.ndarray
) -> np.ndarray:
    """The ``aggregated`` columns, unless the ranking of all rows does clearly better.

    Votes recur and overfit less, but can split between columns that serve one purpose. The
    ranking of all rows has seen the rows that score it, which flatters it more the fewer they are.
    """
    subsets = [aggregated, of_all_rows[: choice.size]]
    by_vote, alone = sweep.fixed_losses(choice.learner, subsets).mean(axis=1)
    return subsets[int(alone * (1 + _OPTIMISM / np.sqrt(len(sweep.table.y))) < by_vote)]


def borda_count(
    table: Table, orders: Sequence[np.ndarray], size: int, near_copy: float | None
) -> np.ndarray:
    """A Borda count over the head of each order. Of near-copies, the leader takes all the votes."""
    votes, points = np.zeros(table.X.shape[1]), np.linspace(1, 0.25, size + (size + 1) // 2)
    for order in orders:
        votes[order[: len(points)]] += points[: len(order)]
    candidates = falling(votes)[: np.count_nonzero(votes)]
    X = table.X[:, candidates]
    alike = abs(pearson(median_filled(X)))
    yields = np.triu(alike >= (near_copy or np.inf), 1) & (table.obscurity[candidates] != GIVEN)
    for leader, copies in zip(candidates, yields, strict=True):
        if votes[leader]:
            votes[leader] += votes[candidates[copies]].sum()
            votes[candidates[copies]] = 0
    return falling(votes)[: min(size, np.count_nonzero(votes))]


def prune(sweep: Sweep, choice: Choice, columns: np.ndarray) -> np.ndarray:
    """Leave out the columns that few folds chose and that the others make up for.

    The fewer chose a column, the more the error may rise without it, up to `STABILITY_WORTH`.
    A rise is charged its `standard_error`, or the luck of a small forest would decide.
    """
    table, orders = sweep.table, sweep.rankings[choice.ranker]
    missing = 1 - selections(orders, [choice.size], table.X.shape[1])[0].mean(axis=0)
    unstable, refusals = columns[::-1][missing[columns[::-1]] > 0], 0
    (best,) = sweep.fixed_losses(choice.learner, [columns])
    for column in unstable[falling(missing[unstable])]:
        if len(columns) == 1 or refusals == _REFUSALS:
            break
        (losses,) = sweep.fixed_losses(choice.learner, [columns[columns != column]])
        rise = np.mean(losses - best) + standard_error(losses - best, table.groups)
        if rise <= STABILITY_WORTH * missing[column] * best.mean():
            columns, best = columns[columns != column], min(best, losses, key=np.mean)
        else:
            refusals += 1
    return columns
