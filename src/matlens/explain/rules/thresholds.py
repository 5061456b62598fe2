"""Round thresholds, spread over a column's values."""

import numpy as np

from matlens.explain.rules.rule import ROUNDING

_TAIL = 0.02


def round_thresholds(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The roundest number between each two of ``count + 1`` quantiles, and its last digit's step.

    Both are (count, columns), rising, and end in infinities where quantiles are equal.
    """
    ordered, known = np.sort(X, axis=0), np.isfinite(X).sum(axis=0)
    places = np.linspace(_TAIL, 1 - _TAIL, count + 1)[:, None] * np.maximum(known - 1, 0)
    edges = np.take_along_axis(ordered, places.round().astype(int), axis=0)
    # Values that differ by rounding errors alone, from each other or from zero, are one value.
    edges = edges - ROUNDING / 2 * abs(edges)
    low, high = edges[:-1], edges[1:]
    apart = high - low > 1e-7 * np.maximum(abs(low), abs(high))
    power = 10 ** np.floor(np.log10(np.where(apart, high - low, 1.0)))
    thresholds, steps = np.full((2, *low.shape), np.inf)
    for step in (power / 2, power, 5 * power, 10 * power):
        nearest = np.round((low + high) / 2 / step) * step
        nearest = np.where(nearest < high, nearest, nearest - step)
        fits = apart & (low <= nearest) & (nearest < high)
        thresholds, steps = np.where(fits, nearest, thresholds), np.where(fits, step, steps)
    order = np.argsort(thresholds, axis=0, kind="stable")
    return np.take_along_axis(thresholds, order, 0), np.take_along_axis(steps, order, 0)


def tidy(threshold: float) -> float:
    """Such as 0.3 for 0.30000000000000004."""
    return float(f"{threshold:.12g}") + 0.0
