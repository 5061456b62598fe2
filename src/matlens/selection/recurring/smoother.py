"""A quick judge of columns: a linear trend, plus the weighted mean of each row's neighbours.

A row's own group is barred from its neighbours, so every error is held out, with no folds and
nothing random. Each column has a rate in a city-block distance, and a neighbour's weight falls
exponentially with that distance.
"""

from dataclasses import dataclass

import numpy as np

from matlens.compiling import compiled
from matlens.learners.kernels.machines import distances
from matlens.parallel import map_threads, row_blocks

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS, _PAIRS = 48, 128, 200_000
_BLOCK_ROWS = 256
# The rates at which a newcomer is tried; at zero it acts through the trend alone.
_TRIED_RATES, _LEAST_RATE = (0.0, 1.0, 3.0), 0.2
# A newcomer narrows the neighbourhoods, so the other rates give way.
_ROOM = 0.8
_TUNING_STEPS, _STEP_LENGTH = 6, 0.35
# In shares of the error: what a unit of rate costs, and a slope too small to follow.
_RATE_COST = 0.002
_BARRED = np.float32(1e4)


@dataclass(frozen=True)
class Smoothed:
    """A fit to some ``columns``, each with its rate.

    ``neighbours`` and their ``gaps`` in each column are (rows, neighbours[, columns]). ``rest`` is
    the target less the trend, and ``error`` the weighted mean size of the held-out ``misses``.
    """

    columns: list[int]
    rates: np.ndarray
    neighbours: np.ndarray
    gaps: np.ndarray
    rest: np.ndarray
    misses: np.ndarray
    error: float


class Smoother:
    """``X`` carries the trend and ``points`` the distances; both, and ``y``, are standardised."""

    def __init__(
        self,
        X: np.ndarray,
        points: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.X, self.points, self.y = (np.ascontiguousarray(a, np.float32) for a in (X, points, y))
        self.groups, self.weights = groups, (weights / weights.sum()).astype(np.float32)
        wanted = np.clip(_PAIRS // len(y), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
        self.count, self.ridge = min(len(y) - 1, int(wanted)), np.float32(1 / len(y))

    def constant(self) -> Smoothed:
        """The fit to no column."""
        rows = len(self.y)
        following = (np.arange(rows)[:, None] + 1 + np.arange(self.count)) % rows
        return self._tuned([], np.zeros(0), following, 0)

    def extended(self, fit: Smoothed, column: int, rate: float) -> Smoothed:
        """The fit with one more column."""
        return self._fitted([*fit.columns, column], np.r_[_ROOM * fit.rates, rate])

    def without(self, fit: Smoothed, column: int, tolerance: float) -> Smoothed:
        """The fit less a column, unless the error then rises by over the share ``tolerance``."""
        columns, limit = [c for c in fit.columns if c != column], (1 + tolerance) * fit.error
        rates = fit.rates[np.not_equal(fit.columns, column)]
        # The old neighbours are quick, and still near in that column, so can only flatter the rest.
        if not columns or self._tuned(columns, rates, fit.neighbours, 0).error > limit:
            return fit
        smaller = self._fitted(columns, rates)
        return smaller if smaller.error <= limit else fit

    def replaced(self, fit: Smoothed, column: int, copy: int) -> Smoothed:
        """The fit with a near-copy in a column's place."""
        columns = [copy if other == column else other for other in fit.columns]
        return self._tuned(columns, fit.rates, fit.neighbours, 0)

    def promise(self, fit: Smoothed, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of the error that each of ``columns`` would remove, and its rate, roughly."""
        X, points = (np.ascontiguousarray(a[:, columns]) for a in (self.X, self.points))
        priors = self._priors(fit.neighbours)

        def errors(rate: float) -> np.ndarray:
            shares = _shares(priors, fit.gaps, fit.rates * (_ROOM if rate else 1))
            misses, own = _narrow(fit.neighbours, shares, fit.rest, X, np.exp(rate * points))
            slopes = self.weights @ (misses * own) / (self.weights @ own**2 + self.ridge)
            return np.asarray(self.weights @ abs(misses - slopes * own))

        tried = np.array(map_threads(errors, _TRIED_RATES))
        rates = np.maximum(_TRIED_RATES, _LEAST_RATE)[tried.argmin(axis=0)]
        return 1 - tried.min(axis=0) / fit.error, rates

    def _fitted(self, columns: list[int], rates: np.ndarray) -> Smoothed:
        points = self.points[:, columns].astype(float)

        def nearest(rows: slice) -> np.ndarray:
            distance = distances(points[rows], rates, 1, points).astype(np.float32)
            distance[self.groups[rows, None] == self.groups] = _BARRED
            return np.argpartition(distance, self.count - 1, axis=1)[:, : self.count]

        neighbours = np.vstack(map_threads(nearest, row_blocks(len(points), _BLOCK_ROWS)))
        return self._tuned(columns, rates, neighbours, _TUNING_STEPS)

    def _priors(self, neighbours: np.ndarray) -> np.ndarray:
        own_group = self.groups[neighbours] == self.groups[:, None]
        return np.asarray(np.log(self.weights)[neighbours] - _BARRED * own_group)

    def _tuned(
        self, columns: list[int], rates: np.ndarray, neighbours: np.ndarray, steps: int
    ) -> Smoothed:
        """Some normalised gradient steps on the logarithms of the rates."""
        X, points, priors = self.X[:, columns], self.points[:, columns], self._priors(neighbours)
        gaps, near_X = abs(points[neighbours] - points[:, None]), X[neighbours]
        near_y, mean, square = self.y[neighbours], 0.0, 0.0
        for step in range(steps + 1):
            shares = _shares(priors, gaps, rates)
            # The trend is fitted to what the neighbours leave (Robinson's estimator).
            own, misses = X - (shares[:, None] @ near_X)[:, 0], self.y - (shares * near_y).sum(1)
            weighted = own.T * self.weights
            gram = weighted @ own + self.ridge * np.eye(len(columns), dtype=np.float32)
            slopes = np.linalg.solve(gram, weighted @ misses)
            rest, misses = self.y - X @ slopes, misses - own @ slopes
            error = float(self.weights @ abs(misses)) + 1e-6
            if step < steps:
                pulls = shares * (rest[neighbours] - (rest - misses)[:, None])
                pulls *= (self.weights * np.sign(misses))[:, None]
                slope = rates * (np.tensordot(pulls, gaps) / error + _RATE_COST)
                mean, square = (mean + slope) / 2, 0.7 * square + 0.3 * slope**2
                rates = rates * np.exp(-_STEP_LENGTH * mean / (np.sqrt(square) + _RATE_COST))
        return Smoothed(columns, rates, neighbours, gaps, rest, misses, error)


def _shares(priors: np.ndarray, gaps: np.ndarray, rates: np.ndarray) -> np.ndarray:
    logs = priors - np.tensordot(gaps, rates.astype(np.float32), 1)
    # Stopping short of zero keeps slow subnormal numbers out.
    weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -30))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@compiled(fastmath=True, error_model="numpy")
def _narrow(
    neighbours: np.ndarray, shares: np.ndarray, y: np.ndarray, X: np.ndarray, raised: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each row's ``y`` and ``X`` lie from its neighbours', as each column joins in turn.

    ``raised`` is exp(rate × point), so a ratio gives exp(−rate × gap) with no exponential.
    """
    misses, own, lowered = np.zeros_like(X), np.zeros_like(X), np.float32(1) / raised
    for row in range(len(X)):
        totals = np.zeros(X.shape[1], np.float32)
        for slot in range(neighbours.shape[1]):
            other, share = neighbours[row, slot], shares[row, slot]
            miss = y[row] - y[other]
            for j in range(len(totals)):
                fall = min(raised[row, j] * lowered[other, j], lowered[row, j] * raised[other, j])
                totals[j] += share * fall
                misses[row, j] += share * fall * miss
                own[row, j] += share * fall * (X[row, j] - X[other, j])
        for j in range(len(totals)):
            misses[row, j] /= totals[j]
            own[row, j] /= totals[j]
    return misses, own
