"""The phosphor paper: its figures, and the speed of its sweep.

Parts: reproduction, sweep.
"""

import time
from functools import partial

import numpy as np
from common import print_reproduction, print_table, run_parts, timed
from scipy import stats
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import RFE, f_regression, mutual_info_regression, r_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from matlens.learners.preparation import column_medians, fill_missing
from matlens.papers.phosphors import ranker_sweep as sweeps
from matlens.papers.phosphors.phosphor_recipe import reproduce
from matlens.papers.phosphors.pool import load_phosphors
from matlens.parallel import cores
from matlens.selection.reproducible.fold_agreement import SIZES, rank_folds
from matlens.selection.reproducible.sweep_tables import size_errors
from matlens.selection.reproducible.tuning import FOREST

SAMPLED_SIZES = (1, 4, 10, 24, 46)
cpu_timed = partial(timed, clock=time.process_time)


def reproduction():
    print_reproduction(reproduce)


def plain_rankers(X, y):
    """Seconds for one fold: to rank once, and for each size of RFE, forward and backward selection.

    A sequential selector's time is its number of cross-validations times that of one.
    """
    high, count = y >= np.median(y), X.shape[1]
    once = [
        lambda: r_regression(X, y),
        lambda: f_regression(X, y),
        lambda: mutual_info_regression(X, y, random_state=0),
        lambda: stats.ttest_ind(X[high], X[~high], equal_var=False),
        lambda: stats.ranksums(X[high], X[~high]),
        lambda: Lasso(0.01).fit(X, y),
        lambda: Ridge().fit(X, y),
        lambda: RandomForestRegressor(random_state=42).fit(X, y),
        lambda: GradientBoostingRegressor(random_state=42).fit(X, y),
    ]
    widths = np.arange(1, count + 1)
    trial = at_all_sizes(lambda size: cross_val_score(Ridge(), X[:, :size], y, cv=3), 3)
    step = cpu_timed(lambda: RFE(Ridge(), n_features_to_select=1).fit(X, y))[1] / count
    forward = np.cumsum(trial * (count - widths + 1))
    backward = np.r_[np.cumsum((trial[:-1] * widths[1:])[::-1])[::-1], 0]
    each_size = forward + backward + step * (count - widths + 1)
    return sum(cpu_timed(rank)[1] for rank in once), each_size


def at_all_sizes(function, repeats=1):
    seconds = [cpu_timed(partial(function, size), repeats)[1] for size in SAMPLED_SIZES]
    return np.interp(np.arange(1, SAMPLED_SIZES[-1] + 1), SAMPLED_SIZES, seconds)


def sweep():
    data = load_phosphors()

    def ours():
        ranked = rank_folds(sweeps.paper_table(data))
        ranked.stability(range(1, data.X.shape[1] + 1))
        size_errors(ranked, FOREST)
        return ranked

    with cores(1):
        rank_folds(sweeps.paper_table(data))
        ranked, seconds = cpu_timed(ours)
        train = ranked.pairs[0][0]
        X, y = scale(fill_missing(data.X, column_medians(data.X[train]))[train]), data.y[train]
        once, selectors = plain_rankers(X, y)
        order = ranked.rankings["Pearson correlation"][0]
        forest = RandomForestRegressor(random_state=42)
        forests = at_all_sizes(
            lambda size: forest.fit(X[:, order[:size]], y).predict(X[::9, :size])
        )
    folds, rankers, scored = len(ranked.pairs), len(ranked.rankings), np.array(SIZES) - 1
    lighter = ranked.trees / forest.n_estimators
    estimates = {
        "every size, 100 trees, as in the paper": (selectors + rankers * forests).sum(),
        f"our sizes, {ranked.trees} trees, one path per selector": selectors[[0, -1]].sum()
        + (lighter * rankers * forests[scored]).sum(),
    }
    rows = [
        {
            "scikit-learn, estimated": name,
            "its seconds": plain,
            "ours": seconds,
            "ratio": plain / seconds,
        }
        for name, per_fold in estimates.items()
        for plain in [folds * (once + per_fold)]
    ]
    print_table("The sweep of 12 rankers and 10 folds, on one core", rows)
    print(
        f"\nOurs ranks and measures stability at all 46 sizes, and scores the sizes {SIZES} "
        f"with {ranked.trees} trees. scikit-learn is timed on one fold at {SAMPLED_SIZES}."
    )


if __name__ == "__main__":
    run_parts(reproduction=reproduction, sweep=sweep)
