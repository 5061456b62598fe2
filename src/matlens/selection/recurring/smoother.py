"""A quick judge of columns: a linear trend, plus the weighted mean of each row's neighbours.

A row's own group is barred from its neighbours, so every error is held out, with no folds and
nothing random. Each column has a rate in a city-block distance, and a neighbour's weight falls
exponentially with that distance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matlens.compiling import compiled
from matlens.parallel import map_threads, row_blocks

_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS, _PAIRS = 48, 128, 200_000
_BLOCK_ROWS = 128
# On a large table, this many rows pick the few newcomers that are tried on all, beside the first.
_SCREENING_ROWS, _SCREENED, _FIRST = 400, 32, 12
# The rates at which a newcomer is tried; at zero it acts through the trend alone.
_TRIED_RATES, _LEAST_RATE = (0.0, 1.0, 3.0), 0.2
# A newcomer narrows the neighbourhoods, so the other rates give way.
_ROOM = 0.8
_TUNING_STEPS, _STEP_LENGTH = 6, 0.35
# In shares of the error: what a unit of rate costs, and a slope too small to follow.
_RATE_COST = 0.002
_BARRED = np.float32(1e4)


class Neighbours(NamedTuple):
    """Each row's nearest ``rows`` and the logarithms of their weights, (rows, neighbours).

    ``gaps`` to them and their ``values`` have one such array per column; the target's comes last.
    """

    rows: np.ndarray
    priors: np.ndarray
    gaps: np.ndarray
    values: np.ndarray

    def shares(self, rates: np.ndarray) -> np.ndarray:
        """Each neighbour's share in its row's mean."""
        logs = rates.astype(np.float32) @ self.gaps.reshape(len(rates), self.rows.size)
        logs = self.priors - logs.reshape(self.rows.shape)
        logs -= logs.max(axis=1, keepdims=True)
        # Stopping short of zero keeps slow subnormal numbers out.
        weights = np.exp(np.maximum(logs, -30, out=logs), out=logs)
        weights /= np.einsum("rn->r", weights)[:, None]
        return np.asarray(weights)


@dataclass(frozen=True)
class Smoothed:
    """A fit to some ``columns``, each with its rate.

    ``rest`` is the target less the trend, and ``error`` the weighted mean size of the held-out
    ``misses``.
    """

    columns: list[int]
    rates: np.ndarray
    near: Neighbours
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
        self.groups = groups.astype(np.int32)
        self.weights = (weights / weights.sum()).astype(np.float32)
        wanted = np.clip(_PAIRS // len(y), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
        self.count, self.ridge = min(len(y) - 1, int(wanted)), np.float32(1 / len(y))

    def constant(self) -> Smoothed:
        """The fit to no column."""
        rows = len(self.y)
        following = (np.arange(rows)[:, None] + 1 + np.arange(self.count)) % rows
        return self._tuned([], np.zeros(0), self._neighbours([], following), 0)

    def extended(self, fit: Smoothed, column: int, rate: float) -> Smoothed:
        """The fit with one more column."""
        return self._fitted([*fit.columns, column], np.r_[_ROOM * fit.rates, rate])

    def without(self, fit: Smoothed, column: int, tolerance: float) -> Smoothed:
        """The fit less a column, unless the error then rises by over the share ``tolerance``."""
        kept, limit = np.not_equal(fit.columns, column), (1 + tolerance) * fit.error
        # The old neighbours are quick, and still near in that column, so can only flatter the rest.
        if not kept.any() or self._tuned(fit.columns, fit.rates, fit.near, 0, kept).error > limit:
            return fit
        smaller = self._fitted([c for c in fit.columns if c != column], fit.rates[kept])
        return smaller if smaller.error <= limit else fit

    def replaced(self, fit: Smoothed, column: int, copy: int) -> Smoothed:
        """The fit with a near-copy in a column's place."""
        columns = [copy if other == column else other for other in fit.columns]
        return self._tuned(columns, fit.rates, self._neighbours(columns, fit.near.rows), 0)

    def promise(self, fit: Smoothed, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of the error that each of ``columns`` would remove, and its rate, roughly.

        The likeliest must come first.
        """
        as_now, with_room = (fit.near.shares(fit.rates * room) for room in (1, _ROOM))

        def errors(places: np.ndarray, step: int) -> np.ndarray:
            X, points = (a.take(columns[places], axis=1) for a in (self.X, self.points))
            weights = self.weights[::step] / self.weights[::step].sum()

            def at(rate: float) -> np.ndarray:
                shares, raised = with_room if rate else as_now, np.exp(rate * points)
                misses, own = _narrow(fit.near.rows, shares, fit.rest, X, raised, step)
                slopes = weights @ (misses * own) / (weights @ own**2 + self.ridge)
                return np.asarray(weights @ abs(misses - slopes * own))

            return np.array(map_threads(at, _TRIED_RATES))

        places, tried = np.arange(len(columns)), np.full((len(_TRIED_RATES), len(columns)), 1e3)
        if (step := len(self.y) // _SCREENING_ROWS) > 2 and len(columns) > 2 * _SCREENED:
            best = np.argsort(errors(places[_FIRST:], step).min(axis=0), kind="stable")
            places = np.r_[:_FIRST, _FIRST + best[: _SCREENED - _FIRST]]
        tried[:, places] = errors(places, 1)
        rates = np.maximum(_TRIED_RATES, _LEAST_RATE)[tried.argmin(axis=0)]
        return 1 - tried.min(axis=0) / fit.error, rates

    def _fitted(self, columns: list[int], rates: np.ndarray) -> Smoothed:
        lines = np.ascontiguousarray((self.points[:, columns] * rates).T, np.float32)
        mask = (1 << len(self.y).bit_length()) - 1

        def nearest(rows: slice) -> np.ndarray:
            keys = _distance_keys(lines, self.groups, *rows.indices(len(self.y))[:2], mask)
            keys.partition(self.count - 1)
            return np.sort(keys[:, : self.count] & mask).astype(np.intp)

        rows = np.vstack(map_threads(nearest, row_blocks(len(self.y), _BLOCK_ROWS)))
        return self._tuned(columns, rates, self._neighbours(columns, rows), _TUNING_STEPS)

    def _neighbours(self, columns: list[int], rows: np.ndarray) -> Neighbours:
        own_group = self.groups.take(rows) == self.groups[:, None]
        priors, points = np.log(self.weights).take(rows), self.points.T[columns]
        gaps = points.take(rows, axis=1)
        gaps -= points[:, :, None]
        values = np.vstack([self.X.T[columns], self.y]).take(rows, axis=1)
        return Neighbours(rows, priors - _BARRED * own_group, np.abs(gaps, out=gaps), values)

    def _tuned(
        self,
        columns: list[int],
        rates: np.ndarray,
        near: Neighbours,
        steps: int,
        kept: np.ndarray | bool = True,
    ) -> Smoothed:
        """Some normalised gradient steps on the logarithms of the rates of the ``kept`` columns."""
        table, mean, square = np.vstack([self.X.T[columns], self.y]), 0.0, 0.0
        ridge = self.ridge * np.eye(len(columns), dtype=np.float32)
        for step in range(steps + 1):
            shares = near.shares(rates * kept)
            # The trend is fitted to what the neighbours leave (Robinson's estimator).
            left = table - np.einsum("crn,rn->cr", near.values, shares)
            own = left[:-1] * np.reshape(kept, (-1, 1))
            weighted = own * self.weights
            slopes = np.linalg.solve(weighted @ own.T + ridge, weighted @ left[-1])
            rest, misses = self.y - slopes @ table[:-1], left[-1] - slopes @ own
            error = float(self.weights @ abs(misses)) + 1e-6
            if step < steps:
                shares *= rest.take(near.rows) - (rest - misses)[:, None]
                shares *= (self.weights * np.sign(misses))[:, None]
                pulls = near.gaps.reshape(len(rates), -1) @ shares.ravel()
                slope = rates * (pulls / error + _RATE_COST)
                mean, square = (mean + slope) / 2, 0.7 * square + 0.3 * slope**2
                rates = rates * np.exp(-_STEP_LENGTH * mean / (np.sqrt(square) + _RATE_COST))
        return Smoothed(columns, rates, near, rest, misses, error)


@compiled()
def _distance_keys(
    lines: np.ndarray, groups: np.ndarray, start: int, stop: int, mask: int
) -> np.ndarray:
    """Integers that sort as the distances from these rows do, and end in the other row's number.

    They partition several times faster than distances with their positions would.
    """
    keys = np.empty((stop - start, len(groups)), np.int32)
    distance = np.empty(len(groups), np.float32)
    for row in range(start, stop):
        group = groups[row]
        for other in range(len(groups)):
            distance[other] = _BARRED if groups[other] == group else np.float32(0)
        for j in range(len(lines)):
            value = lines[j, row]
            for other in range(len(groups)):
                distance[other] += abs(lines[j, other] - value)
        for other in range(len(groups)):
            keys[row - start, other] = np.float32(distance[other]).view(np.int32) & ~mask | other
    return keys


@compiled(fastmath=True, error_model="numpy")
def _narrow(
    neighbours: np.ndarray,
    shares: np.ndarray,
    y: np.ndarray,
    X: np.ndarray,
    raised: np.ndarray,
    step: int,
) -> tuple[np.ndarray, np.ndarray]:
    """How far every ``step``-th row's ``y`` and ``X`` lie from its neighbours', as a column joins.

    ``raised`` is exp(rate × point), so a ratio gives exp(−rate × gap) with no exponential.
    """
    count, width = (len(X) + step - 1) // step, X.shape[1]
    misses, own = np.empty((count, width), np.float32), np.empty((count, width), np.float32)
    totals = np.empty(width, np.float32)
    for place in range(count):
        row = place * step
        for j in range(width):
            totals[j] = misses[place, j] = own[place, j] = 0
        for slot in range(neighbours.shape[1]):
            other, share = neighbours[row, slot], shares[row, slot]
            miss = y[row] - y[other]
            for j in range(width):
                here, there = raised[row, j], raised[other, j]
                weight = share * min(here, there) / max(here, there)
                totals[j] += weight
                misses[place, j] += weight * miss
                own[place, j] += weight * (X[row, j] - X[other, j])
        for j in range(width):
            misses[place, j] /= totals[j]
            own[place, j] /= totals[j]
    return misses, own
