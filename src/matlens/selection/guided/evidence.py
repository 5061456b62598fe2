"""The band-gap paper's analysis of any table, at a bounded cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.kernels.svr import fit_svr
from matlens.learners.lasso import fit_lasso
from matlens.learners.normalisation import Normalisation, fit_normalised
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.guided.analysis import select, setup_table, tabulate
from matlens.selection.guided.importance_ranking import Bounds
from matlens.selection.guided.size_curve import Test, random_controls
from matlens.selection.pools import NEAR_COPY, Table, make_pool, obscurities
from matlens.selection.rankers.paths import forward_order
from matlens.selection.trials import Fitter, Trials
from matlens.validation.splits import Pairs, sample_rows

_FEWEST_ROWS = 8
_KERNEL_ROWS = 320
_TEST_ROWS = 500
_HELD_OUT_PARTS = 4


@dataclass(frozen=True)
class _Plan:
    rows: int
    columns: int
    splits: int
    trees: int
    controls: int
    bounds: Bounds


_PLANS = {
    "quick": _Plan(1000, 10, 6, 16, 4, Bounds(3, 0.7, repeats=2, rows=32, background=8)),
    "normal": _Plan(2000, 18, 10, 24, 10, Bounds(8, 0.7, repeats=3, rows=64, background=16)),
    "thorough": _Plan(4000, 24, 20, 40, 40, Bounds(16, 0.5, repeats=10, rows=100, background=50)),
}


def guided_evidence(
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    features: Sequence[Feature],
    classify: bool,
    effort: str,
    seed: int,
    test: Test | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables of `tabulate`, the random ``controls`` and a row that describes the ``setup``.

    ``X`` may have gaps, and classes are 0 and 1. Columns are chosen on the rows that score them,
    as in the paper, so held-out errors are optimistic. ``test`` is only ever scored. The result
    is empty for a table with too few rows or nothing that varies.
    """
    plan = _PLANS[effort]
    rows = sample_rows(len(y), plan.rows, seed)
    inputs, target = X[rows], y[rows]
    filled = fill_missing(inputs, column_medians(inputs))
    if len(rows) < _FEWEST_ROWS or not np.ptp(target) or not np.ptp(filled, axis=0).any():
        return {}
    # Centring serves a target and its logarithm alike.
    unit_free = Normalisation.of(target, log=not classify).apply(target)
    pool = _screen(
        Table(filled, unit_free, groups[rows], obscurities(features), classify, seed), plan.columns
    )
    names = [features[column].name for column in pool]
    if test is not None:
        known = np.flatnonzero(np.isfinite(test[1]))
        known = known[sample_rows(len(known), _TEST_ROWS, seed)]
        test = (test[0][known][:, pool], test[1][known]) if len(known) else None
    splits = _random_splits(groups[rows], plan.splits, seed)
    learner, fit = _learner(len(rows), classify, effort, seed)
    fit = partial(fit_normalised, fit, log=not classify)
    trials, lasso_trials = (Trials(inputs[:, pool], target, splits, f) for f in (fit, fit_lasso))
    selection = select(trials, names, plan.bounds, seed)
    ranking = selection.importances.ranking
    last = len(ranking) if effort == "thorough" else min(len(ranking), selection.size + 3)
    sizes = sorted({*range(1, last + 1), len(ranking)})
    tables = tabulate(trials, lasso_trials, selection, names, sizes, test)
    # With one column or all of them, there is nothing to draw.
    drawn = [size for size in sizes if 1 < size < len(ranking)]
    drawn.sort(key=lambda size: abs(size - selection.size))
    drawn = sorted((drawn[: plan.controls // 2] * plan.controls)[: plan.controls])
    tables["controls"] = random_controls(trials, ranking, drawn, names, test, seed)
    return tables | {"setup": setup_table(learner, trials, X.shape)}


def _screen(table: Table, limit: int) -> np.ndarray:
    """At most ``limit`` columns: by turns the next of forward selection and of a forest."""
    pool = make_pool(table)
    if len(pool.columns) > limit:
        pool = pool.distinct(NEAR_COPY)
    if len(pool.columns) <= limit:
        return pool.columns
    forest = grow_forest(pool.X, pool.y, trees=30, seed=pool.seed, feature_share=0.3, min_leaf=2)
    by_forest = np.argsort(-impurity_importance(forest, len(pool.columns)), kind="stable")[:limit]
    by_turns = np.column_stack([forward_order(pool.X, pool.y, pool.groups, limit), by_forest])
    return np.asarray(np.sort(pool.columns[pd.unique(by_turns.ravel())[:limit]]))


def _random_splits(groups: np.ndarray, count: int, seed: int) -> Pairs:
    """Each split holds out a random quarter of the groups."""
    names, codes = np.unique(groups, return_inverse=True)
    if len(names) < _HELD_OUT_PARTS:
        codes = np.arange(len(groups))
    rng = np.random.default_rng(seed)
    splits = []
    for split in range(count):
        if split % _HELD_OUT_PARTS == 0:
            parts = rng.permutation(codes.max() + 1)[codes] % _HELD_OUT_PARTS
        held_out = parts == split % _HELD_OUT_PARTS
        splits.append((np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return splits


def _learner(rows: int, classify: bool, effort: str, seed: int) -> tuple[str, Fitter]:
    if classify or rows > _KERNEL_ROWS:
        return "extra trees", partial(
            grow_forest, trees=_PLANS[effort].trees, seed=seed, min_leaf=2
        )
    if effort == "thorough":
        return "support vector regression", fit_svr
    return "a Gaussian process", partial(fit_gaussian_process, per_feature=False)
