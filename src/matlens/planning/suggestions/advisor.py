"""From what was tried to a batch: the most promising candidates, each unlike those before it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from matlens.planning.row_arrays import RowArrays
from matlens.planning.suggestions.aims import Aims, Front
from matlens.planning.suggestions.geometry import Geometry, Inputs, distances
from matlens.planning.suggestions.process import Beliefs, correlation
from matlens.planning.suggestions.surrogate import Surrogate
from matlens.validation.splits import sample_rows

FEWEST_MEASURED = 5
# In the geometry's unit. A candidate comes last if it is nearer than this to a pending row or a
# pick. Picks may close in on a measured row: those of a table more, for somebody chose them.
SPACING = 0.15
_CLOSEST_IN_TABLE, _CLOSEST_ON_GRID = 0.02, 0.1
_CROWDING = 1e4
# How far a failure reaches, and how many successes stand in for what was never tried.
_FAILURE_LENGTH, _UNTRIED = 0.35, 0.25
_MOST_COMPARED = 1000
# In deviations. The best of many forecasts errs on the good side, in replays by about this much.
_FLATTERY = 0.2


@dataclass(frozen=True)
class Evidence:
    """Each distinct row that was tried. Arrays of results are (rows, targets).

    Attributes
    ----------
    values : the mean result as it is fitted; NaN where there is none
    sides : -1 where the truth is below that value, 1 where it is above, and else 0
    repeats : how many results the mean is of
    scatter : for each target, the deviation of repeats about their means
    failed : whether a row has failed, and never given a result
    """

    inputs: Inputs
    values: np.ndarray
    sides: np.ndarray
    repeats: np.ndarray
    scatter: np.ndarray
    failed: np.ndarray

    @property
    def measured(self) -> np.ndarray:
        return np.asarray(self.repeats.any(axis=1))

    @property
    def can_teach(self) -> bool:
        """Whether enough rows are measured, and every target has varied."""
        varied = (len(np.unique(v[~np.isnan(v)])) > 1 for v in self.values.T)
        return bool(self.measured.sum() >= FEWEST_MEASURED) and all(varied)

    def take(self, rows: np.ndarray) -> Self:
        results = self.values[rows], self.sides[rows], self.repeats[rows]
        return type(self)(self.inputs.take(rows), *results, self.scatter, self.failed[rows])


@dataclass(frozen=True)
class Forecast(RowArrays):
    """Of some candidates. ``means`` and ``deviations`` are (rows, targets)."""

    points: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    success: np.ndarray


class Advisor:
    """Surrogates of the targets, and the best that has been measured."""

    def __init__(self, evidence: Evidence, aims: Aims, seed: int) -> None:
        self.aims, measured = aims, evidence.take(np.flatnonzero(evidence.measured))
        self.geometry = Geometry(measured.inputs)
        tried = self.geometry.locate(evidence.inputs)
        self.points = tried[evidence.measured]
        self._waiting, self._failed, self._made = (
            rows[sample_rows(len(rows), _MOST_COMPARED)]
            for rows in (tried[~evidence.measured], tried[evidence.failed], self.points)
        )
        values = measured.values
        leaders = self._ranked(np.where(np.isnan(values), np.nanmedian(values, axis=0), values))
        self.surrogates = []
        for y, sides, repeats in zip(values.T, measured.sides.T, measured.repeats.T, strict=True):
            rows = leaders[repeats[leaders] > 0]
            known, order = np.sort(rows), rows.argsort().argsort()
            given = measured.inputs.take(known), self.points[known], y[known], sides[known]
            self.surrogates.append(Surrogate.fit(*given, repeats[known], order, seed))
        self.noises = np.maximum([s.noise for s in self.surrogates], evidence.scatter)
        if np.isnan(values).any():
            values = np.where(np.isnan(values), self.forecast(measured.inputs).means, values)
        self.front = Front.of(aims, aims.with_score(values))
        self.leaders = self._ranked(values)

    def forecast(self, inputs: Inputs) -> Forecast:
        points = self.geometry.locate(inputs)
        means, deviations = np.stack([s.forecast(inputs, points) for s in self.surrogates], axis=2)
        success = np.ones(len(points))
        if len(self._failed):
            failures, results = (
                correlation(distances(points, rows), _FAILURE_LENGTH).sum(axis=1)
                for rows in (self._failed, self._made)
            )
            success -= failures / (failures + results + _UNTRIED)
        return Forecast(points, means, deviations, success)

    def appeal(
        self, forecast: Forecast, shrinkage: np.ndarray | float = 1.0, front: Front | None = None
    ) -> np.ndarray:
        """The logarithm of the gain to be hoped for, times the chance that it will count."""
        aims, means, deviations = self.aims, forecast.means, forecast.deviations
        appeal = np.log(forecast.success)
        if aims.ranges:
            appeal += aims.log_chance_in_range(*self._quantities(means, self.spreads(forecast)))
        if aims.explores:
            deviations = deviations * shrinkage
        else:
            appeal += np.log(np.atleast_2d(shrinkage)).mean(axis=1) / 4
        hopes = aims.merits(*self._quantities(means, deviations))
        return np.asarray(appeal + (front or self.front).log_appeal(hopes))

    def choose(self, forecast: Forecast, count: int, on_grid: bool = False) -> np.ndarray:
        """Rows of the forecast. After each, deviations shrink as if it had been measured."""
        size, front, picks = len(forecast), self.front, list[int]()
        points = np.vstack([forecast.points, self._waiting])
        beliefs = [Beliefs(s.process, points, count + len(self._waiting)) for s in self.surrogates]
        closest = _CLOSEST_ON_GRID if on_grid else _CLOSEST_IN_TABLE
        room = distances(forecast.points, self._made).min(axis=1).clip(closest, SPACING)
        crowding = np.zeros(size)

        def assume_measured(row: int) -> None:
            gaps = distances(points, points[[row]])[:, 0]
            np.maximum(crowding, 1 - gaps[:size] / (room if row < size else SPACING), out=crowding)
            for belief in beliefs:
                belief.assume_measured(row, gaps)

        for row in range(size, len(points)):
            assume_measured(row)
        for _ in range(min(count, size)):
            shrinkage = np.column_stack([belief.shrinkage[:size] for belief in beliefs])
            appeal = self.appeal(forecast, shrinkage, front)
            appeal -= _CROWDING * crowding
            appeal[picks] = -np.inf
            picks.append(int(appeal.argmax()))
            assume_measured(picks[-1])
            if len(self.aims.objectives) > 1 and len(front.merits):
                # The next pick then goes to another part of the front.
                pick = forecast.take(np.array(picks[-1:]))
                front = front.joined(
                    self.aims.merits(*self._quantities(pick.means, pick.deviations))
                )
        return np.array(picks, int)

    def spreads(self, forecast: Forecast) -> np.ndarray:
        """The deviations of what would be measured."""
        return np.asarray(np.hypot(forecast.deviations, self.noises))

    def chance(self, forecast: Forecast) -> np.ndarray:
        """Of being made, meeting the ranges, and beating the best so far."""
        chance = self.front.chance(self.aims, forecast.means, self.spreads(forecast))
        return np.asarray(forecast.success * ndtr(ndtri(chance) - _FLATTERY))

    def _quantities(self, means: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and deviations of the targets, with a column for any score."""
        if self.aims.score is None:
            return means, spreads
        ends = np.array([means, means - spreads, means + spreads])
        shown = [target.to_shown(ends[..., n]) for n, target in enumerate(self.aims.targets)]
        score, low, high = self.aims.score.estimate(shown)
        # Near a pole the far side is unbounded, and says nothing of what to hope for.
        spread = np.fmin(high - score, score - low) + 1e-300
        return np.column_stack([means, score]), np.column_stack([spreads, spread])

    def _ranked(self, values: np.ndarray) -> np.ndarray:
        """Measured rows from the best down: those in range first, then by their gain."""
        values = self.aims.with_score(values)
        gains = Front.of(self.aims, values).gains(self.aims.merits(values))
        misses = -self.aims.log_chance_in_range(values, values.std(axis=0) + 0 * values)
        return np.lexsort([misses, -gains, ~self.aims.are_met(values)])


def spread_out(points: np.ndarray, tried: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Rows of ``points``, each the farthest from those tried and those before it."""
    random = np.random.default_rng(seed)
    tried = tried[sample_rows(len(tried), _MOST_COMPARED)]
    # Ties are broken at random, and with nothing tried the first row is a tie.
    nearest = distances(points, tried).min(axis=1, initial=1e3)
    jitter, picks = 1 + 1e-3 * random.random(len(points)), list[int]()
    for _ in range(min(count, len(points))):
        picks.append(int((nearest * jitter).argmax()))
        nearest = np.minimum(nearest, distances(points, points[picks[-1:]])[:, 0])
        nearest[picks[-1]] = -1
    return np.array(picks, int)
