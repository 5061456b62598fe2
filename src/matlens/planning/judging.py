"""Which candidates are eligible, and how good they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matlens.explain.rules.rule import Condition, meets
from matlens.models.model import Model
from matlens.planning.filters import Filters
from matlens.planning.goals import Goal, RankBy, forecast, ranked_goals
from matlens.planning.row_arrays import RowArrays
from matlens.planning.score import Score
from matlens.planning.spaces.candidates import Candidates, Views, take_views
from matlens.validation.domain import Domain


@dataclass(frozen=True)
class Scored(RowArrays):
    """Candidates' numbers, and their losses, (rows, ranked goals)."""

    numbers: np.ndarray
    losses: np.ndarray


@dataclass(frozen=True)
class Judge:
    """Filters, domains and goals. With ``extrapolate`` no domain sets a candidate aside.

    With a figure of ``merit`` the one goal is its own, and the models only keep their ``limits``.
    ``conditions`` are those of design rules, as the first model sees the candidates.
    """

    models: Sequence[Model]
    candidates: Candidates
    filters: Filters
    goals: tuple[Goal, ...]
    rank_by: RankBy
    extrapolate: bool
    merit: Score | None = None
    limits: tuple[Goal, ...] = ()
    conditions: tuple[Condition, ...] = ()

    @property
    def places(self) -> list[int | None]:
        """For each model of several classes, the place of the class that is wanted, if any."""
        goals = self.limits if self.merit else self.goals
        return [goal.place for goal in goals] or [None] * len(self.models)

    def score(self, numbers: np.ndarray, thorough: bool) -> tuple[Scored, Views, Counter[str]]:
        """The eligible candidates, and how many of the others failed for each reason.

        Unless ``thorough``, the search for a near training composition is left to `in_domain`.
        """
        views, readable = self.candidates.encode(numbers)
        rows, losses, views, tally = self.sift(views, readable, thorough)
        return Scored(numbers[rows], losses), views, tally

    def sift(
        self, views: Views, readable: np.ndarray, thorough: bool
    ) -> tuple[np.ndarray, np.ndarray, Views, Counter[str]]:
        """The positions, losses and views of the eligible rows, and the tally of the others."""
        rows, tally = np.arange(len(readable)), Counter[str]()

        def keep(passed: np.ndarray, reason: str) -> None:
            nonlocal rows, views
            if not passed.all():
                tally[reason] += int((~passed).sum())
                rows, views = rows[passed], take_views(views, passed)

        keep(readable, "unreadable")
        keep(self.passes_filters(views), "filtered")
        keep(self.in_domain(views, thorough), "outside")
        estimates = [
            forecast(model, view, self.rank_by, place)
            for model, view, place in zip(self.models, views, self.places, strict=True)
        ]
        judged = [self.merit.estimate(estimates)] if self.merit else estimates
        pairs = [*zip(self.goals, judged, strict=True), *zip(self.limits, estimates, strict=False)]
        verdicts = [goal.judge(estimate, self.rank_by) for goal, estimate in pairs]
        met = np.logical_and.reduce([in_range for _, in_range in verdicts])
        keep(met, "out of range")
        losses = np.column_stack([verdicts[number][0] for number in ranked_goals(self.goals)])
        return rows, losses[met], views, tally

    def passes_filters(self, views: Views) -> np.ndarray:
        """Whether each row passes. Models may know of different dopants, so the fullest decides."""
        fullest = max(views, key=lambda v: (v.compositions is not None, v.dopant_elements.shape[1]))
        return np.asarray(self.filters.passes(fullest) & meets(self.conditions, views[0]))

    def in_domain(self, views: Views, thorough: bool = True) -> np.ndarray:
        """Whether each row is in every model's domain."""
        inside = np.ones(len(views[0]), bool)
        if not self.extrapolate:
            for model, quick, view in zip(self.models, self._quick, views, strict=True):
                inside &= (model.domain if thorough else quick).contains(view, model.unused)
        return inside

    @cached_property
    def _quick(self) -> list[Domain]:
        """Domains in which no composition is too far: the first training row is near enough."""
        domains = [model.domain for model in self.models]
        return [replace(d, space=d.space and replace(d.space, reach=np.inf)) for d in domains]
