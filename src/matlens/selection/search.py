"""The compact model's search: a ranker, a learner and a size, chosen on inner folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from matlens.selection import wrappers
from matlens.selection.choice import choose, difference, error_table, race
from matlens.selection.learners import (
    GAUSSIAN_PROCESS,
    MEAN_TREES,
    MEDIAN_TREES,
    suitable_learners,
)
from matlens.selection.pools import NEAR_COPY, Pool, Table, make_pool
from matlens.selection.rankers import Ranker, twelve_rankers
from matlens.selection.readability import obscurities
from matlens.selection.sweep import Choice, Sweep
from matlens.tables.samples import Samples
from matlens.validation.splits import fold_pairs, group_folds

GUIDED = "explanation-guided ranking"
BY_IMPURITY = "elimination by tree importance"
BY_ERROR = "elimination by held-out error"
BY_EVIDENCE = "elimination by kernel evidence"
_SPARE_COLUMNS = 38


@dataclass(frozen=True)
class Plan:
    """How much work a search does.

    Attributes
    ----------
    wanted : the most columns that may be chosen
    trees : of a trial's forest, and of one that ranks
    ranking_rows : rows that the twelve rankers see
    kernel_rows : rows that the guided ranking and elimination by evidence see
    forests : of one step of elimination by held-out error; none where that is left out
    evidence : whether elimination by evidence takes part
    """

    wanted: int
    folds: int
    trees: int
    ranking_rows: int
    kernel_rows: int
    forests: int
    evidence: bool
    near_copy: float | None = NEAR_COPY

    def prepare(self, table: Table) -> Pool:
        """The shortlist that all rankers order."""
        pool = make_pool(table, self.near_copy)
        return wrappers.shortlist(pool, self.wanted + _SPARE_COLUMNS, self.wanted, self.trees // 2)

    def outsiders(self) -> dict[str, Ranker]:
        """The two papers' rankers."""

        def on_sample(ranker: Ranker) -> Ranker:
            return lambda pool: ranker(pool.sample(self.ranking_rows))

        guided = partial(wrappers.guided_order, wanted=self.wanted, rows=self.kernel_rows)
        twelve = twelve_rankers(self.trees // 2)
        return {name: on_sample(ranker) for name, ranker in twelve.items()} | {GUIDED: guided}

    def favourites(self) -> dict[str, Ranker]:
        """The rankers that see how columns work together in a non-linear learner."""
        rankers: dict[str, Ranker] = {}
        if self.evidence:
            rankers[BY_EVIDENCE] = partial(
                wrappers.evidence_elimination, wanted=self.wanted, rows=self.kernel_rows
            )
        if self.forests:
            rankers[BY_ERROR] = partial(
                wrappers.held_out_elimination, wanted=self.wanted, forests=self.forests, trees=2
            )
        return rankers | {BY_IMPURITY: wrappers.shortlist_order}


@dataclass(frozen=True)
class Selection:
    """A ``choice`` with its ``columns`` from all rows, best first, and the ``errors`` behind it."""

    sweep: Sweep
    choice: Choice
    columns: np.ndarray
    errors: pd.DataFrame


def search_table(
    samples: Samples, y: np.ndarray, groups: np.ndarray, classify: bool, seed: int
) -> Table:
    """The rows as a search takes them. A regression's errors are in standard deviations."""
    if not classify:
        # Rounding makes every later tie fall the same way in any unit.
        y = ((y - np.median(y)) / (y.std() or 1.0)).astype(np.float32).astype(float)
    if len(np.unique(groups)) < 2:
        groups = np.arange(len(y))
    return Table(samples.matrix, y, groups, obscurities(samples.layout.features), classify, seed)


def sizes_to_score(wanted: int, longest: int) -> list[int]:
    """Most sizes up to ``wanted``, and a few beyond it to compare with."""
    steps = (1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30, 50, 100, 200)
    sizes = {*(size for size in steps if size < wanted), wanted - 1, wanted, wanted + 4, 2 * wanted}
    return sorted({min(size, longest) for size in sizes} - {0})


def search(
    table: Table, plan: Plan, finalists: Callable[[Sweep, Plan], list[tuple[str, str]]]
) -> Selection:
    """Score the ``finalists`` rankers and learners at each size, and apply the best to all rows."""
    rankers = plan.favourites() | plan.outsiders()
    pairs = fold_pairs(group_folds(table.groups, plan.folds, table.seed))
    sweep = Sweep(table, pairs, plan.prepare, rankers, plan.trees)
    sizes = sizes_to_score(plan.wanted, sweep.longest)
    choices = [Choice(*entry, size) for entry in finalists(sweep, plan) for size in sizes]
    errors = error_table(sweep, choices)
    choice = choose(sweep, errors, plan.wanted)
    pool = plan.prepare(table)
    columns = pool.columns[rankers[choice.ranker](pool)][: choice.size]
    return Selection(sweep, choice, columns, errors)


def race_winner(sweep: Sweep, plan: Plan) -> list[tuple[str, str]]:
    """The best of many outsiders is often lucky, so it must beat the favourite significantly."""
    table, size = sweep.table, min(plan.wanted, sweep.longest)
    learners = suitable_learners(len(table.y), table.classify)
    forest = MEAN_TREES if table.classify else MEDIAN_TREES
    native = {BY_EVIDENCE: GAUSSIAN_PROCESS}
    entries = [Choice(name, native.get(name, forest), size) for name in plan.favourites()]
    leader = race(sweep, entries)[0]
    learner = race(sweep, [leader._replace(learner=name) for name in learners])[0].learner
    favourite = race(sweep, [entry._replace(learner=learner) for entry in entries])[0]
    outsider = race(sweep, [Choice(name, learner, size) for name in plan.outsiders()])[0]
    winner = outsider if difference(sweep, outsider, favourite).upper < 0 else favourite
    return [(winner.ranker, winner.learner)]
