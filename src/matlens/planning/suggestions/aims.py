"""Goals applied to uncertain forecasts: what to hope of a candidate, and its chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri

from matlens.planning.goals import Goal
from matlens.planning.pareto import undominated
from matlens.planning.score import Score
from matlens.tables.inputs.target import Target

# A class is wanted as its indicator, of 0 or 1, being over a half.
IS_CLASS = Goal(math.inf, 0.5)
_DRAWS = 2000
# In deviations of the measured values: gains below about this are traded freely for safety.
_SMALL_GAIN = 0.25
_LARGEST = 1e100


@dataclass(frozen=True)
class Aims:
    """A goal, or None, for each quantity: the targets as they are fitted, then any score.

    A range is a constraint. Any other goal is an objective, and several make a Pareto front.
    Arrays of quantities are (rows, quantities).
    """

    targets: Sequence[Target]
    goals: Sequence[Goal | None]
    score: Score | None = None

    @cached_property
    def objectives(self) -> dict[int, float]:
        """The aim of each quantity that orders candidates."""
        goals = enumerate(self.goals)
        return {n: self._fitted(n, g.aim) for n, g in goals if g is not None and not g.is_range}

    @cached_property
    def ranges(self) -> dict[int, tuple[float, float]]:
        return {
            n: (self._fitted(n, goal.low), self._fitted(n, goal.high))
            for n, goal in enumerate(self.goals)
            if goal is not None and goal.is_range
        }

    @property
    def explores(self) -> bool:
        """Whether a wider deviation is ever more attractive."""
        return any(map(math.isinf, self.objectives.values()))

    def with_score(self, values: np.ndarray) -> np.ndarray:
        """The quantities, from values of the targets."""
        if self.score is None:
            return values
        shown = [target.to_shown(v) for target, v in zip(self.targets, values.T, strict=True)]
        return np.column_stack([values, self.score.value(shown)])

    def merits(self, values: np.ndarray, deviations: np.ndarray | None = None) -> np.ndarray:
        """Higher is better, (rows, objectives). With deviations: what has one chance in six."""
        merits = np.empty((len(values), len(self.objectives)))
        for place, (n, aim) in enumerate(self.objectives.items()):
            value, reach = values[:, n], 0.0 if deviations is None else deviations[:, n]
            if math.isinf(aim):
                merits[:, place] = np.sign(aim) * value + reach
            else:
                merits[:, place] = -np.hypot(np.maximum(abs(value - aim) - reach, 0), reach / 5)
        return np.asarray(np.nan_to_num(merits, nan=-_LARGEST).clip(-_LARGEST, _LARGEST))

    def are_met(self, values: np.ndarray) -> np.ndarray:
        """Whether each row is within every range, and has a score if one is asked for."""
        met = np.isfinite(values).all(axis=1)
        for n, (low, high) in self.ranges.items():
            met &= (low <= values[:, n]) & (values[:, n] <= high)
        return np.asarray(met)

    def log_chance_in_range(self, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        logs = np.zeros(len(means))
        with np.errstate(all="ignore"):
            for n, ends in self.ranges.items():
                low, high = ((end - means[:, n]) / deviations[:, n] for end in ends)
                # The lower tail keeps its digits, so the range is mirrored into it.
                near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
                logs += near + np.log1p(-np.exp(far - near))
        return np.asarray(np.nan_to_num(logs, nan=-_LARGEST, neginf=-_LARGEST))

    def _fitted(self, quantity: int, value: float) -> float:
        if quantity == len(self.targets) or not self.targets[quantity].log or math.isinf(value):
            return value
        return math.log(max(value, 1e-300))


@dataclass(frozen=True)
class Front:
    """The ``merits`` to beat, (rows, objectives), which are compared in these ``units``."""

    merits: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, aims: Aims, values: np.ndarray) -> "Front":
        """Of measured rows. While none meets the ranges, any that does is a gain."""
        merits, met = aims.merits(values), aims.are_met(values)
        finite = merits[np.isfinite(values).all(axis=1)]
        spreads = finite.std(axis=0) if len(finite) else np.ones(merits.shape[1])
        best = merits[met]
        best = best[undominated(-best)] if best.size else best[:1]
        return cls(best, np.where(spreads > 0, spreads, 1.0))

    def joined(self, merits: np.ndarray) -> "Front":
        return Front(np.vstack([self.merits, merits]), self.units)

    def gains(self, merits: np.ndarray) -> np.ndarray:
        """By how much each row beats, on some objective, whichever row of the front is hardest."""
        gains = np.full(len(merits), np.inf)
        for rival in self.merits if self.merits.size else []:
            gains = np.minimum(gains, ((merits - rival) / self.units).max(axis=1))
        return gains

    def log_appeal(self, merits: np.ndarray) -> np.ndarray:
        """The logarithm of a gain that is softened to stay positive; zero with nothing to beat."""
        if not self.merits.size:
            return np.zeros(len(merits))
        gains = self.gains(merits) / _SMALL_GAIN
        return np.where(gains < -20, gains, np.log(np.logaddexp(0, gains.clip(-20))))

    def chance(self, aims: Aims, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """Of each row's meeting the ranges and beating the front. Targets err independently."""
        quantiles = np.tile(ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS), (means.shape[1], 1))
        normals = np.random.default_rng(0).permuted(quantiles, axis=1).T
        draws = (aims.with_score(m + d * normals) for m, d in zip(means, deviations, strict=True))
        return np.array(
            [(aims.are_met(d) & (self.gains(aims.merits(d)) > 0)).mean() for d in draws]
        )
