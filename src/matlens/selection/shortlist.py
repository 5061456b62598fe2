"""From hundreds of columns to the few dozen that every ranker orders."""

import numpy as np
import pandas as pd

from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.pools import GIVEN, Pool
from matlens.selection.rankers.paths import forward_order
from matlens.selection.rankers.twelve import falling

_SPARE_COLUMNS = 38
# Columns that a shortlist takes from a linear model, and at most from the user's own.
_LINEAR_PICKS, _GIVEN_PICKS = 8, 8
_LINEAR_ROWS = 1000
_ROWS_TO_THIN = 500
# The share of a tree importance that a point of obscurity costs.
_IMPORTANCE_COST = 0.1


def shortlist(whole: Pool, near_copy: float | None, wanted: int, trees: int) -> Pool:
    """The most promising columns, best first, without near-copies.

    The first ``wanted`` are those that survive recursive elimination by extra trees. The user's
    own columns and the picks of a linear model come next, as trees overlook small, smooth effects.
    """
    pool = whole.distinct(near_copy)
    by_forest, few = _forest_order(pool, wanted, trees), pool.sample(_LINEAR_ROWS)
    linear = forward_order(few.X, few.y, few.groups, _LINEAR_PICKS)
    given = np.flatnonzero(pool.obscurity == GIVEN)
    given = given if len(given) <= _GIVEN_PICKS else given[:0]
    order = np.r_[by_forest[:wanted], given, linear, by_forest]
    return pool.keep(pd.unique(order)[: wanted + _SPARE_COLUMNS])


def _forest_order(pool: Pool, wanted: int, trees: int) -> np.ndarray:
    if len(pool.y) > _ROWS_TO_THIN:
        # A long series of like rows would otherwise make whatever marks it out look important.
        chances = pool.weights() / np.quantile(pool.weights(), 0.75)
        pool = pool.take(
            np.flatnonzero(np.random.default_rng(pool.seed).random(len(chances)) < chances)
        )
    X, order = pool.X.astype(np.float32), np.arange(len(pool.columns))
    weights, count = (1 - _IMPORTANCE_COST) ** pool.obscurity, len(order)
    # By ranks, since a few extreme rows would otherwise decide, and their like seldom recurs.
    y = pd.Series(pool.y).rank(pct=True).to_numpy()
    while True:
        left = order[:count]
        forest = grow_forest(X, y, trees=trees, seed=pool.seed + count, columns=left)
        order[:count] = left[falling((impurity_importance(forest, len(order)) * weights)[left])]
        if count <= wanted:
            return order
        count = max(wanted, count // 2 if count > 5 * wanted else count * 4 // 5)
