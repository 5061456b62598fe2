"""Mutual information by nearest neighbours (Kraskov, Stögbauer and Grassberger).

scikit-learn's gives the same values in 10 to 25 times as long, and every inner fold needs them.
"""

import numpy as np
from numba import njit
from scipy.special import digamma

from matlens.compiling import compiled

_NEIGHBOURS = 3
_JITTER = 1e-10


def mutual_information(X: np.ndarray, y: np.ndarray, seed: int = 0) -> np.ndarray:
    """What each column tells of ``y``, in nats, as scikit-learn's ``mutual_info_regression``."""
    rows, neighbours = len(y), min(_NEIGHBOURS, len(y) - 1)
    if neighbours < 1:
        return np.zeros(X.shape[1])
    lines = np.vstack([X.T, y])
    scales = lines.std(axis=1, keepdims=True)
    lines = (lines - lines.mean(axis=1, keepdims=True)) / np.where(scales > 0, scales, 1.0)
    # The estimator needs distinct values.
    lines = np.ascontiguousarray(
        lines + _JITTER * np.random.default_rng(seed).normal(size=lines.shape)
    )
    digammas = digamma(np.arange(1, rows + 1))
    crowding = _crowding(lines, np.argsort(lines, axis=1), neighbours, digammas)
    return np.asarray(np.maximum(digamma(rows) + digamma(neighbours) - crowding, 0))


@compiled()
def _crowding(
    lines: np.ndarray, orders: np.ndarray, neighbours: int, digammas: np.ndarray
) -> np.ndarray:
    """The mean of ψ(count + 1), over both axes, of the rows nearer than the last neighbour."""
    rows, y, y_order = lines.shape[1], lines[-1], orders[-1]
    by_x, by_y = np.empty((2, rows)), np.empty((2, rows))
    y_places, nearest = np.empty(rows, np.int64), np.empty(neighbours)
    means = np.zeros(len(lines) - 1)
    for column in range(len(means)):
        x, x_order = lines[column], orders[column]
        for place in range(rows):
            by_x[0, place], by_x[1, place] = x[x_order[place]], y[x_order[place]]
            by_y[0, place], by_y[1, place] = y[y_order[place]], x[y_order[place]]
            y_places[y_order[place]] = place
        for x_place in range(rows):
            y_place = y_places[x_order[x_place]]
            # A walk along the sparser axis ends sooner, above all where the other has ties.
            if _room(by_x, x_place) > _room(by_y, y_place):
                radius = _radius(by_x, x_place, nearest)
            else:
                radius = _radius(by_y, y_place, nearest)
            means[column] += digammas[_within(by_x, x_place, radius)] / rows
            means[column] += digammas[_within(by_y, y_place, radius)] / rows
    return means


@njit(inline="always")
def _room(points: np.ndarray, place: int) -> float:
    reach = 24
    low, high = max(place - reach, 0), min(place + reach, points.shape[1] - 1)
    return points[0, high] - points[0, low]  # type: ignore[no-any-return]


@compiled()
def _radius(points: np.ndarray, place: int, nearest: np.ndarray) -> float:
    """The Chebyshev distance to the last of ``len(nearest)`` neighbours; ``points[0]`` rises."""
    for slot in range(len(nearest)):
        nearest[slot] = np.inf
    radius, reach, walking = np.inf, 0, True
    while walking:
        reach, walking = reach + 1, False
        for other in (place - reach, place + reach):
            if 0 <= other < points.shape[1]:
                along = abs(points[0, other] - points[0, place])
                distance = max(along, abs(points[1, other] - points[1, place]))
                walking |= along < radius
                if distance < radius:
                    for slot in range(len(nearest)):
                        held = nearest[slot]
                        nearest[slot], distance = min(held, distance), max(held, distance)
                    radius = nearest[-1]
    return radius


@compiled()
def _within(points: np.ndarray, place: int, radius: float) -> int:
    """How many other values of ``points[0]`` lie nearer than ``radius``, by bisection."""
    last, low, high, step = points.shape[1] - 1, place, place, 1
    while 2 * step <= last:
        step *= 2
    while step:
        below, above = max(low - step, 0), min(high + step, last)
        low = below if points[0, place] - points[0, below] < radius else low
        high = above if points[0, above] - points[0, place] < radius else high
        step //= 2
    return high - low
