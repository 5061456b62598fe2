"""The band-gap paper's ranking, as a ranker of a shortlist whose best columns come first."""

import numpy as np

from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.selection.guided.importance_ranking import Bounds, importances
from matlens.selection.pools import Pool
from matlens.selection.trials import Trials
from matlens.validation.splits import fold_pairs, group_folds

_SPARE_COLUMNS = 4
_ROWS = 200
_BOUNDS = Bounds(repeats=2, rows=48, background=8)


def guided_order(pool: Pool, wanted: int) -> np.ndarray:
    """By a Gaussian process's permutation and Shapley importances."""
    pool, order = pool.sample(_ROWS), np.arange(len(pool.columns))
    count = min(len(order), wanted + _SPARE_COLUMNS)
    train, test = fold_pairs(group_folds(pool.groups, 4, pool.seed))[0]
    split = (train if len(train) else test, test)
    trials = Trials(pool.X[:, :count], pool.y, [split], fit_gaussian_process)
    order[:count] = importances(trials, range(count), _BOUNDS, pool.seed).ranking
    return order
