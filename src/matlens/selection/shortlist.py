"""From hundreds of columns to the few dozen that every ranker orders."""

import numpy as np
import pandas as pd

from matlens.learners.kernels.gaussian_process import Evidence, tune
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.pools import EVIDENCE_COST, GIVEN, IMPORTANCE_COST, STAND_IN, Pool
from matlens.selection.rankers.paths import forward_order
from matlens.selection.rankers.twelve import falling

_SPARE_COLUMNS = 38
# Columns that a shortlist takes from a linear model, a kernel, and at most from the user's own.
_LINEAR_PICKS, _KERNEL_PICKS, _GIVEN_PICKS = 8, 4, 8
_LINEAR_ROWS, _KERNEL_ROWS = 1000, 128
_ROWS_TO_THIN = 500
_RIVALS = 4
# In nats: what a kernel's pick must gain, and a dropped near-copy over the one that stayed.
_CLEAR_GAIN = 4.0


def shortlist(whole: Pool, near_copy: float | None, wanted: int, trees: int, kernel: bool) -> Pool:
    """The most promising columns, best first, without near-copies.

    The first ``wanted`` are those that survive recursive elimination by extra trees. The user's
    own columns and the picks of a linear model and of a ``kernel`` come next, as trees overlook
    small, smooth effects.
    """
    pool = whole.distinct(near_copy)
    by_forest, few = _forest_order(pool, wanted, trees), pool.sample(_LINEAR_ROWS)
    linear = forward_order(few.X, few.y, few.groups, _LINEAR_PICKS)
    given = np.flatnonzero(pool.obscurity == GIVEN)
    given = given if len(given) <= _GIVEN_PICKS else given[:0]
    places = np.searchsorted(whole.columns, pool.columns)
    order = places[np.r_[by_forest[:wanted], given, linear, by_forest]]
    if kernel and len(whole.columns) > wanted and np.ptp(whole.y):
        picks = _kernel_picks(whole, places, places[np.r_[by_forest[:3], linear[:2]]])
        for pick in np.setdiff1d(picks, places):
            order[order == places[abs(whole.X[:, pick] @ pool.X).argmax()]] = pick
        order = np.r_[order[:wanted], picks, order[wanted:]]
    return whole.keep(pd.unique(order)[: wanted + _SPARE_COLUMNS])


def _forest_order(pool: Pool, wanted: int, trees: int) -> np.ndarray:
    if len(pool.y) > _ROWS_TO_THIN:
        # A long series of like rows would otherwise make whatever marks it out look important.
        chances = pool.weights() / np.quantile(pool.weights(), 0.75)
        pool = pool.take(
            np.flatnonzero(np.random.default_rng(pool.seed).random(len(chances)) < chances)
        )
    X, order = pool.X.astype(np.float32), np.arange(len(pool.columns))
    weights, count = (1 - IMPORTANCE_COST) ** pool.obscurity, len(order)
    # By ranks, since a few extreme rows would otherwise decide, and their like seldom recurs.
    y = pd.Series(pool.y).rank(pct=True).to_numpy()
    while True:
        left = order[:count]
        forest = grow_forest(X, y, trees=trees, seed=pool.seed + count, columns=left)
        order[:count] = left[falling((impurity_importance(forest, len(order)) * weights)[left])]
        if count <= wanted:
            return order
        count = max(wanted, count // 2 if count > 5 * wanted else count * 4 // 5)


def _kernel_picks(whole: Pool, distinct: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    """Stepwise selection by a Gaussian process's evidence, among all columns.

    This finds a column that matters only beside another. It also hears the near-copies that were
    dropped: if the law lies in one, the copy that stayed needs many columns to make up for it.
    """
    few = whole.sample_groups(_KERNEL_ROWS)
    points, y = few.X / 2, few.standard_target()
    costs = EVIDENCE_COST * np.maximum(few.obscurity, 0) + 2 * _CLEAR_GAIN
    costs[distinct] -= _CLEAR_GAIN
    picks, rivals = leaders[:0], leaders
    logs = tune(points[:, leaders], y, False)

    def cost(places: np.ndarray) -> float:
        return float(Evidence(points[:, places], y).misfit(logs) + costs[places].sum())

    def with_best_copy(places: np.ndarray, slot: int) -> np.ndarray:
        alike, others = abs(whole.X[:, places[slot]] @ whole.X) / len(whole.y), places.copy()
        copies = [p for p in falling(alike)[: 2 * _RIVALS] if alike[p] >= STAND_IN]
        if copies := np.setdiff1d(copies, np.delete(places, slot)).tolist():
            others[slot] = min(copies, key=lambda p: cost(np.r_[np.delete(places, slot), p]))
        return others

    while len(picks) < _KERNEL_PICKS and len(rivals):
        longer = min((np.r_[picks, rival] for rival in rivals), key=cost)
        if len(picks) and cost(longer) > cost(picks):
            break
        picks, logs = longer, tune(points[:, longer], y, False)
        for slot in range(len(picks) if len(picks) > 1 else 0):
            picks = with_best_copy(picks, slot)
        promise = Evidence(points[:, picks], y).promise(logs, points[:, distinct])
        rivals = np.setdiff1d(np.r_[leaders, distinct[falling(promise)[:_RIVALS]]], picks)
    return picks
