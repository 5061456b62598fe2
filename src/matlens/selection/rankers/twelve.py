"""The twelve rankers. Each gives the places of a pool's columns, best first."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from matlens.learners.kernels.active_set import JITTER, NO_BOUND, solve, workspace
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.pools import Pool
from matlens.selection.rankers import paths
from matlens.selection.rankers.information import mutual_information

Ranker = Callable[[Pool], np.ndarray]

LASSO_PENALTY = 0.01
_TINY = 1e-12


def falling(scores: np.ndarray) -> np.ndarray:
    """Places by falling score; ties keep their order."""
    return np.argsort(-scores, kind="stable")


def correlations(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The size of each column's Pearson correlation with ``y``."""
    return np.asarray(abs((y - y.mean()) @ X) / np.maximum(len(y) * X.std(axis=0) * y.std(), _TINY))


def anova_f(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The F statistic of a line on each column. It ranks as `correlations` does."""
    explained = correlations(X, y) ** 2
    return np.asarray(explained / np.maximum(1 - explained, _TINY) * max(len(y) - 2, 1))


def welch_t(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The size of Welch's t between the rows of high and of low ``y``."""
    high = _upper_half(y)
    if high.all() or not high.any():
        return np.zeros(X.shape[1])
    halves = X[high], X[~high]
    variance = sum(half.var(axis=0) / max(len(half) - 1, 1) for half in halves)
    gap = halves[0].mean(axis=0) - halves[1].mean(axis=0)
    return np.asarray(abs(gap) / np.maximum(np.sqrt(variance), _TINY))


def rank_sum(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The size of Wilcoxon's rank-sum statistic between the rows of high and of low ``y``."""
    high, rows = _upper_half(y), len(y)
    excess = high @ pd.DataFrame(X).rank().to_numpy() - high.sum() * (rows + 1) / 2
    return np.asarray(abs(excess) / np.sqrt(max(high.sum() * (~high).sum(), 1) * (rows + 1) / 12))


def _upper_half(y: np.ndarray) -> np.ndarray:
    """At or above the median; above it where half of the rows share the lowest value."""
    high = y >= np.median(y)
    return np.asarray(y > y.min() if high.all() else high)


def lasso_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By the size of the lasso's slopes, and where those are zero by how soon each would enter."""
    centred, count = X - X.mean(axis=0), X.shape[1]
    gram, links = centred.T @ centred / len(y) + JITTER * np.eye(count), centred.T @ y / len(y)
    slopes, none = np.zeros(count), np.zeros(count, bool)
    solve(gram, links, none, NO_BOUND, LASSO_PENALTY, False, slopes, workspace(count))
    return np.lexsort((-abs(links - gram @ slopes), -abs(slopes)))


def twelve_rankers(trees: int = 100) -> dict[str, Ranker]:
    """The phosphor paper's filters, wrappers and embedded methods, by name."""

    def by(score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Ranker:
        return lambda pool: falling(score(pool.X, pool.y))

    def forest(pool: Pool) -> np.ndarray:
        grown = grow_forest(pool.X, pool.y, kind="random", trees=trees, seed=pool.seed)
        return falling(impurity_importance(grown, len(pool.columns)))

    def boosting(pool: Pool) -> np.ndarray:
        # Fewer rounds take longer steps, so as to come as far.
        rate = min(10 / trees, 0.5)
        grown = fit_boosting(pool.X, pool.y, rounds=trees, rate=rate, seed=pool.seed)
        return falling(impurity_importance(grown, len(pool.columns)))

    return {
        "Pearson correlation": by(correlations),
        "mutual information": lambda pool: falling(mutual_information(pool.X, pool.y, pool.seed)),
        "ANOVA F": by(anova_f),
        "Welch's t": by(welch_t),
        "rank sum": by(rank_sum),
        "recursive elimination": lambda pool: paths.recursive_order(pool.X, pool.y),
        "forward selection": lambda pool: paths.forward_order(pool.X, pool.y, pool.groups),
        "backward selection": lambda pool: paths.backward_order(pool.X, pool.y, pool.groups),
        "lasso": lambda pool: lasso_order(pool.X, pool.y),
        "ridge": by(lambda X, y: abs(paths.ridge_coefficients(X, y))),
        "random forest importance": forest,
        "boosting importance": boosting,
    }
