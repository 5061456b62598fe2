"""The exhaustive search for one and two conditions, repeated on what earlier rules leave."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from matlens.chemistry.descriptors.feature import FAMILIAR, Feature
from matlens.explain.rules.cases import Cases
from matlens.explain.rules.pair_gains import UNKNOWN, pair_gains
from matlens.explain.rules.rule import ROUNDING, Condition
from matlens.explain.rules.thresholds import round_thresholds, tidy

_CUTS, _FINE_CUTS = 12, 60
_MOST_PAIRED = 50
_FEWEST_COMPOUNDS, _LEAST_SHARE = 5, 0.04
# The chance that noise reaches the bar anywhere in a search.
_CHANCE = 0.02
# What a gain counts for with a second condition, a descriptor, and each point of its obscurity.
_SECOND_CONDITION, _DESCRIPTOR, _PER_OBSCURITY = 0.75, 0.85, 0.6
# Each of two conditions must narrow the other's compounds to this share, not just trim a few.
_MOST_KEPT = 0.8
# A rounder threshold is preferred if it keeps this much of the gain.
_NEARLY_AS_GOOD = 0.97
_MOST_OVERLAP = 0.5
_MOST_TRIED = 200


@dataclass(frozen=True)
class Found:
    """Conditions under which column ``outcome`` of `Search.outcomes` is higher, or lower."""

    conditions: tuple[Condition, ...]
    outcome: int
    sign: int
    score: float


class Search:
    """Finds rules in some rows, one after another. Nothing in it is random."""

    def __init__(self, cases: Cases) -> None:
        self.cases, self.weights = cases, cases.weights
        self.found: list[Found] = []
        self._outcomes = self.outcomes(cases)
        self._least = max(_FEWEST_COMPOUNDS, _LEAST_SHARE * self.weights.sum()) - ROUNDING
        self._grid = round_thresholds(cases.X, _CUTS)[0]
        bins = sum((cut + ROUNDING * abs(cut) < cases.X).view(np.uint8) for cut in self._grid)
        bins = np.where(np.isnan(cases.X), np.uint8(UNKNOWN), bins)
        # Every row is above the one cut of a last column, so a pair with it is one condition.
        self._bins = np.ascontiguousarray(np.insert(bins.T, bins.shape[1], 1, axis=0))
        self._cuts = np.append(np.isfinite(self._grid).sum(axis=0), 1)
        self._only_above = np.array([*(level is not None for _, level in cases.keys), True])
        self._worth = np.array([*map(_worth, cases.features), 1.0])

    def outcomes(self, cases: Cases) -> np.ndarray:
        """What is searched for, (rows, outcomes): ranks among the search's rows, or each class."""
        if classes := self.cases.target.classes:
            return 1.0 * (cases.y[:, None] == np.arange(len(classes) == 2, len(classes)))
        order = np.argsort(self.cases.y, kind="stable")
        shares = np.append(0, np.cumsum(self.weights[order])) / self.weights.sum()
        ends = [np.searchsorted(self.cases.y[order], cases.y, side) for side in ("left", "right")]
        return np.asarray(shares[ends].mean(axis=0)[:, None])

    def residuals(self, cases: Cases, outcome: int) -> np.ndarray:
        """An outcome, less what the rules so far say of it in the search's own rows."""
        earlier = [found.conditions for found in self.found if found.outcome == outcome]

        def design(rows: Cases) -> np.ndarray:
            return np.column_stack([np.ones(len(rows.y)), *(rows.sides(c) == 1 for c in earlier)])

        root, y = np.sqrt(self.weights), self._outcomes[:, outcome]
        effects = np.linalg.lstsq(root[:, None] * design(self.cases), root * y)[0]
        return np.asarray(self.outcomes(cases)[:, outcome] - design(cases) @ effects)

    def best(self, barred: Collection[int] = ()) -> Found | None:
        """The next rule, on the grid. Its score is positive if noise would seldom gain as much.

        No element property is tried for the ``barred`` outcomes.
        """
        outcomes = range(self._outcomes.shape[1])
        found = [self._best(*self._task(each), each not in barred) for each in outcomes]
        return max(filter(None, found), key=lambda each: round(each.score, 6), default=None)

    def is_matched_by(self, found: Found, others: Iterable["Search"]) -> bool:
        """Whether any of these searches, of the same rows with other descriptors, does as well."""
        task = self._task(found.outcome)
        rivals = (other._best(*task, True) for other in others)
        return any(rival and rival.score >= found.score * (1 - ROUNDING) for rival in rivals)

    def keep(self, found: Found) -> Found:
        """Add a rule to those found, with each threshold moved to the best of a finer grid."""
        conditions, left = list(found.conditions), self.residuals(self.cases, found.outcome)
        for place, condition in enumerate(conditions):
            if condition.relation == "is":
                continue
            values = self.cases.X[:, [self.cases.column(condition)]]
            grid, steps = (each[np.isfinite(each)] for each in round_thresholds(values, _FINE_CUTS))
            if not len(grid):
                continue
            trials = [replace(condition, value=tidy(threshold)) for threshold in grid]
            others = conditions[:place] + conditions[place + 1 :]
            beside = self.cases.sides(others) if others else 1
            holds = np.array([trial.holds(values[:, 0]) for trial in trials])
            sides = holds * np.where(np.isnan(values[:, 0]), np.nan, beside)
            gains = found.sign * self._signed_gains(sides, left)
            if gains.max() > 0:
                good = np.flatnonzero(gains >= _NEARLY_AS_GOOD * gains.max())
                conditions[place] = trials[max(good, key=lambda t: (steps[t], gains[t].round(9)))]
        self.found.append(self._turned(replace(found, conditions=tuple(conditions))))
        return self.found[-1]

    def _task(self, outcome: int) -> tuple[int, np.ndarray, list[np.ndarray]]:
        """An outcome, what is left of it, and the rows that each earlier rule took."""
        taken = [self.cases.sides(found.conditions) == 1 for found in self.found]
        return outcome, self.residuals(self.cases, outcome), taken

    def _best(
        self, outcome: int, left: np.ndarray, taken: Sequence[np.ndarray], properties: bool
    ) -> Found | None:
        columns = np.flatnonzero((properties | ~self.cases.properties) & (self._cuts[:-1] > 0))
        variance, total = self.weights @ left**2, self.weights.sum()
        if not len(columns) or variance <= ROUNDING * total:
            return None
        either_sign = len(self.cases.target.classes or ()) <= 2

        def scored(
            pairs: np.ndarray, tries: int, most_kept: float, charge: float
        ) -> tuple[np.ndarray, ...]:
            grid = self._bins, self._cuts, self._only_above
            gains, choices = pair_gains(
                *grid, pairs, self.weights, self.weights * left, self._least, most_kept, either_sign
            )
            ratios = -total * np.log1p(-np.minimum(gains / variance, 0.99))
            margins = np.where(gains > 0, ratios - chdtri(1, _CHANCE / 2 / tries), -np.inf)
            worth = charge * self._worth[pairs].min(axis=1)
            return pairs, choices, gains, np.where(margins > 0, margins * worth, margins / worth)

        singles = np.column_stack([columns, np.full(len(columns), len(self._cuts) - 1)])
        alone = scored(singles, tries := self._cuts[columns].sum(), np.inf, 1.0)
        paired = np.sort(columns[np.argsort(-alone[3].round(6), kind="stable")[:_MOST_PAIRED]])
        twos = paired[np.column_stack(np.triu_indices(len(paired)))]
        both = scored(twos, tries**2, _MOST_KEPT, _SECOND_CONDITION)
        pairs, choices, gains, scores = map(np.concatenate, zip(alone, both, strict=True))
        ranked = np.argsort(-scores.round(6), kind="stable")
        for pair in ranked[gains[ranked] > 0][:_MOST_TRIED]:
            parts = zip(pairs[pair], choices[pair], strict=True)
            conditions = tuple(self._condition(c, *at) for c, at in parts if c in columns)
            sides = self.cases.sides(conditions)[None]
            new, own = (self._signed_gains(sides, y)[0] for y in (left, self._outcomes[:, outcome]))
            # A rule is stated alone, so it must be true alone, and of other compounds.
            overlaps = (self._overlap(sides[0] == 1, earlier) for earlier in taken)
            if own * np.sign(new) >= abs(new) / 2 and max(overlaps, default=0) <= _MOST_OVERLAP:
                return Found(conditions, outcome, int(np.sign(new)), scores[pair])
        return None

    def _condition(self, column: int, cut: int, above: int) -> Condition:
        name, level = self.cases.keys[column]
        if level is not None:
            return Condition(name, "is", level)
        return Condition(name, ">" if above else "<=", tidy(self._grid[cut, column]))

    def _signed_gains(self, sides: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The variance that each line of ``sides`` explains, negative where its rows are lower."""
        weights = self.weights * ~np.isnan(sides[0])
        whole, sizes = weights.sum(), (sides == 1) @ weights
        excess = (sides == 1) @ (weights * (y - weights @ y / whole))
        spans = np.where(
            np.minimum(sizes, whole - sizes) >= self._least, sizes * (whole - sizes), np.inf
        )
        return np.asarray(excess * abs(excess) * whole / spans)

    def _overlap(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(self.weights @ (first & second) / (self.weights @ (first | second)))

    def _turned(self, found: Found) -> Found:
        """One threshold has two sides. State the higher, unless that holds most compounds."""
        first, *others = found.conditions
        if others or first.relation == "is" or len(self.cases.target.classes or ()) > 2:
            return found
        higher = self.cases.sides([first]) == (found.sign > 0)
        if (np.average(higher, weights=self.weights) <= 2 / 3) == (found.sign > 0):
            return found
        other = replace(first, relation="<=" if first.relation == ">" else ">")
        return replace(found, conditions=(other,), sign=-found.sign)


def _worth(feature: Feature) -> float:
    """The user's own columns and the elements' shares need no explaining."""
    if feature.kind not in ("composition", "dopant", "part"):
        return 1.0
    return float(_DESCRIPTOR * _PER_OBSCURITY ** (feature.obscurity - FAMILIAR))
