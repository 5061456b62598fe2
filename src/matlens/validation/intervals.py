"""Conformal prediction intervals that widen where a model is less sure."""

import math
from dataclasses import replace

import numpy as np

from matlens.storage.records import record

COVERAGE = 0.9
# With fewer residuals, choosing the shape of the interval would overfit them.
_ROWS_TO_CHOOSE_SHAPE = 150
# Each third of the predictions is calibrated on its own, if it has this many residuals.
_ROWS_PER_THIRD = 30
_CALIBRATION_ROUNDS = 8
_SHAPES = [
    (floor, (1 - floor) * share, (1 - floor) * (1 - share))
    for floor in (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
    for share in (0.25, 0.5, 0.75, 1.0)
]


@record("intervals")
class Intervals:
    """The half-width is ``constant + per_spread · spread + per_size · |prediction|``.

    It is multiplied by a factor that runs through ``factors`` at the predictions ``knots``.
    ``non_negative`` is set where no measured value was below zero.
    """

    constant: float
    per_spread: float
    per_size: float
    non_negative: bool
    knots: tuple[float, ...] = (0.0,)
    factors: tuple[float, ...] = (1.0,)

    def half_widths(self, predictions: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """How far each interval reaches to either side."""
        half = self.constant + self.per_spread * spreads + self.per_size * abs(predictions)
        return np.asarray(half * np.interp(predictions, self.knots, self.factors))

    def around(self, predictions: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper ends."""
        half = self.half_widths(predictions, spreads)
        lower = predictions - half
        if self.non_negative:
            lower = np.maximum(lower, np.minimum(predictions, 0.0))
        return lower, predictions + half


def fit_intervals(
    y: np.ndarray,
    predictions: np.ndarray,
    spreads: np.ndarray,
    non_negative: bool,
    sides: np.ndarray | int = 0,
) -> Intervals:
    """Calibrate on predictions for held-out groups, so that coverage holds in each third of them.

    Predictions of exactly zero are often exactly right, and must not make up for misses elsewhere.
    Nor must those on the right side of a bound, whose error is unknown.
    """
    if (known := sides * (predictions - y) <= 0).any():
        y, predictions, spreads = y[known], predictions[known], spreads[known]
    errors, thirds = abs(y - predictions), prediction_thirds(predictions)
    rows = np.flatnonzero(predictions)
    if len(rows) < 1 / (1 - COVERAGE):
        rows = np.arange(len(y))
    intervals = Intervals(*_weights(errors[rows], predictions[rows], spreads[rows]), non_negative)
    widths = intervals.half_widths(predictions, spreads)
    if min(map(len, thirds)) < _ROWS_PER_THIRD or not widths.all():
        return intervals
    knots, factors = [float(np.median(predictions[third])) for third in thirds], np.ones(3)
    # A factor in steps would make intervals jump. A smooth one reaches into the next third.
    for _ in range(_CALIBRATION_ROUNDS):
        ratios = errors / (widths * np.interp(predictions, knots, factors))
        factors *= np.clip([conformal_quantile(ratios[third]) for third in thirds], 0.5, 2)
    return replace(intervals, knots=tuple(knots), factors=tuple(factors.tolist()))


def prediction_thirds(predictions: np.ndarray) -> list[np.ndarray]:
    """The rows of the lowest, middle and highest third of the predictions that are not zero."""
    rows = np.flatnonzero(predictions)
    edges = np.quantile(predictions[rows], [1 / 3, 2 / 3]) if len(rows) else np.zeros(2)
    places = np.searchsorted(edges, predictions[rows])
    return [rows[places == third] for third in range(3)]


def _weights(
    errors: np.ndarray, predictions: np.ndarray, spreads: np.ndarray
) -> tuple[float, float, float]:
    terms = np.column_stack([np.ones(len(errors)), spreads, abs(predictions)])
    typical = np.where(terms.mean(axis=0) > 0, terms.mean(axis=0), np.inf)

    def calibrated(shape: tuple[float, float, float]) -> np.ndarray:
        weights = np.array(shape) / typical
        return np.asarray(weights * conformal_quantile(errors / (terms @ weights)))

    def interval_score(weights: np.ndarray) -> float:
        half = terms @ weights
        return float(np.mean(half + np.maximum(errors - half, 0) / (1 - COVERAGE)))

    shapes = _SHAPES if len(errors) >= _ROWS_TO_CHOOSE_SHAPE else [(0.6, 0.4, 0.0)]
    constant, per_spread, per_size = min(map(calibrated, shapes), key=interval_score).tolist()
    return constant, per_spread, per_size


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
    sides: np.ndarray | int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's interval, calibrated on the other folds, so that coverage can be measured."""
    lower, upper = np.empty(len(y)), np.empty(len(y))
    for fold in np.unique(folds):
        own = folds == fold
        others = np.broadcast_to(sides, len(y))[~own]
        intervals = fit_intervals(y[~own], predictions[~own], spreads[~own], non_negative, others)
        lower[own], upper[own] = intervals.around(predictions[own], spreads[own])
    return lower, upper
