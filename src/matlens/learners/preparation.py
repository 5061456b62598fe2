"""Filling and scaling. The caller fits these on training rows alone."""

import numpy as np


def column_medians(X: np.ndarray) -> np.ndarray:
    """What fills a gap in each column: the median of its values, or zero if it has none."""
    blank = np.isnan(X)
    if not blank.any():
        return np.asarray(np.median(X, axis=0))
    return np.asarray(np.nanmedian(np.where(blank.all(axis=0), 0.0, X), axis=0))


def fill_missing(X: np.ndarray, fills: np.ndarray) -> np.ndarray:
    """``X`` without gaps; ``X`` itself where it has none."""
    blank = np.isnan(X)
    return np.where(blank, fills, X) if blank.any() else X


def median_filled(X: np.ndarray) -> np.ndarray:
    """``X`` with each gap filled from its own rows."""
    return fill_missing(X, column_medians(X))


def standard_scale(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation; the latter is 1 for a constant column."""
    means, scales = X.mean(axis=0), X.std(axis=0)
    return means, np.where(scales > 1e-12 * abs(means), scales, 1.0)
