"""Conformal prediction intervals that widen where a model is less sure."""

import math

import numpy as np

from matlens.records import record

COVERAGE = 0.9
# With fewer residuals, choosing the shape of the interval would overfit them.
_ROWS_TO_CHOOSE_SHAPE = 150
_SHAPES = [
    (floor, (1 - floor) * share, (1 - floor) * (1 - share))
    for floor in (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
    for share in (0.25, 0.5, 0.75, 1.0)
]


@record("intervals")
class Intervals:
    """The half-width is ``constant + per_spread · spread + per_size · |prediction|``.

    ``non_negative`` is set where no measured value was below zero.
    """

    constant: float
    per_spread: float
    per_size: float
    non_negative: bool

    def around(self, predictions: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper ends."""
        half = self.constant + self.per_spread * spreads + self.per_size * abs(predictions)
        lower = predictions - half
        if self.non_negative:
            lower = np.maximum(lower, np.minimum(predictions, 0.0))
        return lower, predictions + half


def fit_intervals(
    y: np.ndarray, predictions: np.ndarray, spreads: np.ndarray, non_negative: bool
) -> Intervals:
    """Calibrate on predictions for held-out groups."""
    errors = abs(y - predictions)
    terms = np.column_stack([np.ones(len(y)), spreads, abs(predictions)])
    typical = np.where(terms.mean(axis=0) > 0, terms.mean(axis=0), np.inf)

    def calibrated(shape: tuple[float, float, float]) -> np.ndarray:
        weights = np.array(shape) / typical
        return np.asarray(weights * conformal_quantile(errors / (terms @ weights)))

    def interval_score(weights: np.ndarray) -> float:
        half = terms @ weights
        return float(np.mean(half + np.maximum(errors - half, 0) / (1 - COVERAGE)))

    shapes = _SHAPES if len(y) >= _ROWS_TO_CHOOSE_SHAPE else [(0.6, 0.4, 0.0)]
    constant, per_spread, per_size = min(map(calibrated, shapes), key=interval_score).tolist()
    return Intervals(constant, per_spread, per_size, non_negative)


def conformal_quantile(errors: np.ndarray) -> float:
    """The error that a new row stays within, with probability `COVERAGE`."""
    rank = min(math.ceil((len(errors) + 1) * COVERAGE), len(errors)) - 1
    return float(np.partition(errors, rank)[rank])


def held_out_intervals(
    y: np.ndarray,
    predictions: np.ndarray,
    spreads: np.ndarray,
    folds: np.ndarray,
    non_negative: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's interval, calibrated on the other folds, so that coverage can be measured."""
    lower, upper = np.empty(len(y)), np.empty(len(y))
    for fold in np.unique(folds):
        own = folds == fold
        intervals = fit_intervals(y[~own], predictions[~own], spreads[~own], non_negative)
        lower[own], upper[own] = intervals.around(predictions[own], spreads[own])
    return lower, upper
