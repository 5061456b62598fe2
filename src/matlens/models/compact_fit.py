"""Fitting the compact model."""

import numpy as np

from matlens.learners.forests import grow_forest
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees import Trees, impurity_importance
from matlens.models.compact import CompactPredictor, dissent
from matlens.models.contract import Fit, HeldOut, Settings
from matlens.tables.samples import Samples
from matlens.validation.splits import fold_pairs, group_folds, sample_rows


def fit_compact(
    samples: Samples, y: np.ndarray, groups: np.ndarray, settings: Settings, max_features: int = 10
) -> Fit:
    """Choose descriptors by recursive elimination with extra trees, and fit a forest on them."""
    rows = sample_rows(len(y), 5000, settings.seed)
    X, y = samples.take(rows).matrix, y[rows]
    fills = column_medians(X)
    X, columns = fill_missing(X, fills), np.arange(X.shape[1])
    while len(columns) > max_features:
        gains = impurity_importance(grow_forest(X[:, columns], y, trees=16), len(columns))
        columns = columns[np.argsort(-gains)[: max(max_features, len(columns) // 2)]]
    X, predictions, spreads = X[:, columns], np.zeros(len(y)), np.zeros(len(y))
    for train, test in fold_pairs(group_folds(groups[rows], 3, settings.seed)):
        forest = grow_forest(X[train], y[train], trees=30)
        predictions[test], spreads[test] = forest.predict(X[test]), dissent(forest, None, X[test])
    features = tuple(samples.layout.features[column] for column in columns)
    forest = grow_forest(X, y, seed=settings.seed)
    predictor = CompactPredictor(features, columns, fills[columns], "extra trees", forest)
    return Fit(predictor, HeldOut(rows, predictions, spreads), {})


def refit_learner(
    predictor: CompactPredictor, X: np.ndarray, y: np.ndarray, settings: Settings
) -> Trees:
    """A cheap learner of the predictor's kind on other rows, or on fewer of its columns."""
    return grow_forest(X, y, trees=30, seed=settings.seed)
