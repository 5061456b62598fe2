"""How much the columns of a table repeat each other. No function here takes gaps."""

import numpy as np

from matlens.learners.preparation import standard_scale


def pearson(X: np.ndarray) -> np.ndarray:
    """Pearson's correlation of each pair of columns; zero for a constant column."""
    means, scales = standard_scale(X)
    standard = np.where(np.ptp(X, axis=0) > 0, (X - means) / scales, 0.0)
    return np.asarray(np.clip(standard.T @ standard / len(X), -1, 1))


def ranks(X: np.ndarray) -> np.ndarray:
    """Each column's ranks from 1, where equal values share their mean."""
    lines = np.ascontiguousarray(X.T)
    order = np.argsort(lines) + len(X) * np.arange(len(lines))[:, None]
    rising, first = lines.take(order), np.ones(lines.shape, bool)
    first[:, 1:] = rising[:, 1:] != rising[:, :-1]
    starts, found = np.flatnonzero(first), np.empty(lines.size)
    ties = np.diff(starts, append=lines.size)
    found[order.ravel()] = np.repeat(starts % len(X) + (ties + 1) / 2, ties)
    return found.reshape(lines.shape).T


def spearman(X: np.ndarray) -> np.ndarray:
    """Spearman's rank correlation of each pair of columns; zero for a constant column."""
    return pearson(ranks(X))


def similarity(X: np.ndarray) -> np.ndarray:
    """The mean of |Pearson| and |Spearman| for each pair of columns."""
    return np.asarray((abs(pearson(X)) + abs(spearman(X))) / 2)


def drop_near_copies(X: np.ndarray, y: np.ndarray, threshold: float = 0.95) -> np.ndarray:
    """The rising numbers of the columns to keep; constant columns go too.

    Columns are taken by falling `similarity` to ``y``. One is kept unless its similarity to
    a kept one reaches ``threshold``.
    """
    alike = similarity(np.column_stack([X, y]))
    free = alike.diagonal()[:-1] > 0.75
    kept = []
    # Rounding lets the earlier of two exact copies win, whatever their units.
    for column in np.argsort(-alike[-1, :-1].round(9), kind="stable"):
        if free[column]:
            kept.append(column)
            free &= alike[column, :-1] < threshold
    return np.sort(np.array(kept, dtype=np.int64))


def variance_inflation(X: np.ndarray) -> np.ndarray:
    """1 / (1 − R²) of each column regressed on the others; huge where they determine it."""
    values, vectors = np.linalg.eigh(pearson(X))
    return np.asarray((vectors**2 / np.maximum(values, 1e-12)).sum(axis=1))
