"""Whole paths of ridge regression's sequential selectors, from Gram matrices.

Adding a column to a ridge fit is one step of Gaussian elimination on the Gram matrix, and
dropping one is the same step on its inverse. So no path refits, and a step scores all columns.
"""

from typing import Any

import numpy as np

from matlens.compiling import compiled
from matlens.validation.splits import fold_pairs, group_folds

RIDGE = 1.0
_FOLDS = 3


def ridge_coefficients(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The slopes of a ridge regression with an intercept."""
    return np.asarray(np.linalg.solve(*_normal_equations(X, y)))


def forward_order(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, steps: int | None = None
) -> np.ndarray:
    """The first ``steps`` columns, or all, as they join to raise the mean held-out R² most."""
    grams, moments, held_grams, held_moments = _fold_moments(X, y, groups)
    count = X.shape[1] if steps is None else min(steps, X.shape[1])
    return _eliminate(grams, moments, held_grams, held_moments, count, False)


def backward_order(X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Columns from the last to leave, each leaving so as to keep the mean held-out R² highest."""
    grams, moments, held_grams, held_moments = _fold_moments(X, y, groups)
    inverses = np.linalg.inv(grams)
    slopes = inverses @ moments[:, :, None]
    excess = inverses @ (held_grams @ slopes - held_moments[:, :, None])
    curvatures = inverses @ held_grams @ inverses
    order = _eliminate(inverses, slopes[..., 0], curvatures, excess[..., 0], X.shape[1], False)
    return order[::-1]


def recursive_order(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns from the last to leave, the one with the smallest slope leaving each time."""
    gram, moment = _normal_equations(X, y)
    inverse = np.linalg.inv(gram)[None]
    slopes = inverse @ moment
    return _eliminate(inverse, slopes, 0 * inverse, 0 * slopes, X.shape[1], True)[::-1]


def _normal_equations(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = X - X.mean(axis=0)
    return centred.T @ centred + RIDGE * np.eye(X.shape[1]), centred.T @ y


def _fold_moments(X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Each fold's normal equations, and those of its held-out rows over their variance."""
    parts = []
    for train, test in fold_pairs(group_folds(groups, _FOLDS, seed=None)):
        # A single group can only be scored on itself.
        train = train if len(train) else test
        held, target = X[test] - X[train].mean(axis=0), y[test] - y[train].mean()
        total = len(test) * (y[test].var() or y.var() or 1.0)
        held_out = (held.T @ held / total, held.T @ target / total)
        parts.append((*_normal_equations(X[train], y[train]), *held_out))
    return [np.array(part) for part in zip(*parts, strict=True)]


@compiled()
def _eliminate(
    grams: np.ndarray,
    moments: np.ndarray,
    held_grams: np.ndarray,
    held_moments: np.ndarray,
    steps: int,
    by_slope: bool,
) -> np.ndarray:
    """Pivot on the column that lowers the held-out error most, or that has the least moment."""
    folds, count = moments.shape
    order, free = np.empty(steps, np.int64), np.ones(count, np.bool_)
    for step in range(steps):
        # A literal would compile `_pivot` a second time.
        pivot: Any = np.int64(-1)
        least = np.inf
        for column in range(count):
            if free[column]:
                cost = abs(moments[0, column]) if by_slope else 0.0
                for fold in range(folds):
                    move = moments[fold, column] / grams[fold, column, column]
                    rise = move * held_grams[fold, column, column] - 2 * held_moments[fold, column]
                    cost += move * rise
                if pivot < 0 or cost < least:
                    pivot, least = column, cost
        order[step], free[pivot] = pivot, False
        for fold in range(folds):
            _pivot(grams[fold], moments[fold], held_grams[fold], held_moments[fold], pivot, free)
    return order


@compiled()
def _pivot(
    gram: np.ndarray,
    moment: np.ndarray,
    held_gram: np.ndarray,
    held_moment: np.ndarray,
    pivot: int,
    free: np.ndarray,
) -> None:
    """Take from each free column, and from the target, what the pivot's column explains."""
    line, held_line = gram[pivot], held_gram[pivot]
    move = moment[pivot] / line[pivot]
    for column in range(len(free)):
        if free[column]:
            share = line[column] / line[pivot]
            rest = held_line[column] - share * held_line[pivot]
            moment[column] -= share * moment[pivot]
            held_moment[column] -= share * held_moment[pivot] + move * rest
            rest /= line[pivot]
            row, held_row = gram[column], held_gram[column]
            for other in range(len(free)):
                row[other] -= share * line[other]
                held_row[other] -= share * held_line[other] + rest * line[other]
