"""Rankers that ask a Gaussian process. They take a shortlist, whose best columns come first."""

import numpy as np

from matlens.learners.kernels.gaussian_process import Evidence, fit_gaussian_process, tune
from matlens.selection.guided.importance_ranking import Bounds, importances
from matlens.selection.pools import EVIDENCE_COST, Pool
from matlens.selection.trials import Trials
from matlens.validation.splits import fold_pairs, group_folds

# Backward elimination starts from this many columns more than are wanted.
_SPARE_COLUMNS = 14
_GUIDED_SPARE_COLUMNS = 4
_GUIDED_ROWS = 200
_GUIDED_BOUNDS = Bounds(repeats=2, rows=48, background=8)
_RETRIED = 4


def evidence_elimination(pool: Pool, wanted: int, rows: int) -> np.ndarray:
    """Backward elimination by a Gaussian process's marginal likelihood."""
    pool, order = pool.sample_groups(rows), np.arange(len(pool.columns))
    count = min(len(order), wanted + _SPARE_COLUMNS)
    for rest in (wanted + 6, wanted, 1):
        if count > rest:
            order[:count] = order[_drop_by_evidence(pool.keep(order[:count]), rest)]
            count = rest
    return order


def _drop_by_evidence(pool: Pool, rest: int) -> list[int]:
    """Tune the kernel once, and move columns to the end until ``rest`` are left."""
    count, y = len(pool.columns), pool.standard_target()
    points = pool.X / np.sqrt(count)
    logs = tune(points, y, True)
    kept, dropped = list(range(count)), list[int]()

    def misfit_without(place: int) -> float:
        others = [other for other in kept if other != place]
        misfit = Evidence(points[:, others], y).misfit(np.r_[logs[:3], logs[3:][others]])
        return float(misfit - EVIDENCE_COST * pool.obscurity[place])

    queue = sorted(kept, key=misfit_without)
    while len(kept) > rest:
        # A loss seldom makes a needed column needless, so only the least needed are tried again.
        worst = min(queue[:_RETRIED], key=misfit_without) if dropped else queue[0]
        queue.remove(worst)
        kept.remove(worst)
        dropped.insert(0, worst)
    return kept + dropped


def guided_order(pool: Pool, wanted: int) -> np.ndarray:
    """The band-gap paper's ranking: a Gaussian process's permutation and Shapley importances."""
    pool, order = pool.sample(_GUIDED_ROWS), np.arange(len(pool.columns))
    count = min(len(order), wanted + _GUIDED_SPARE_COLUMNS)
    train, test = fold_pairs(group_folds(pool.groups, 4, pool.seed))[0]
    split = (train if len(train) else test, test)
    trials = Trials(pool.X[:, :count], pool.y, [split], fit_gaussian_process)
    order[:count] = importances(trials, range(count), _GUIDED_BOUNDS, pool.seed).ranking
    return order
