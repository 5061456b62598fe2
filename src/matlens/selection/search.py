"""The compact model's search: a ranker, a learner and a size, chosen on inner folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from matlens.selection import wrappers
from matlens.selection.choice import choose, difference, error_table, race
from matlens.selection.learners import (
    GAUSSIAN_PROCESS,
    MEAN_TREES,
    MEDIAN_TREES,
)
from matlens.selection.pools import NEAR_COPY, Pool, Table, make_pool
from matlens.selection.rankers import Ranker, falling, twelve_rankers
from matlens.selection.readability import obscurities
from matlens.selection.sweep import Choice, Sweep
from matlens.tables.samples import Samples
from matlens.validation.splits import fold_pairs, group_folds

GUIDED = "explanation-guided ranking"
BY_IMPURITY = "elimination by tree importance"
BY_ERROR = "elimination by held-out error"
BY_EVIDENCE = "elimination by kernel evidence"
_NATIVE = {BY_EVIDENCE: GAUSSIAN_PROCESS}
_SPARE_COLUMNS = 38
_FLATTERY = 1.5


@dataclass(frozen=True)
class Plan:
    """How much work a search does.

    Attributes
    ----------
    wanted : the most columns that may be chosen
    trees : of a trial's forest, and of one that ranks
    ranking_rows : rows that the twelve rankers see
    kernel_rows : rows that elimination by evidence sees; none where that is left out
    forests : of one step of elimination by held-out error; none where that is left out
    """

    wanted: int
    folds: int
    trees: int
    ranking_rows: int
    kernel_rows: int
    forests: int
    near_copy: float | None = NEAR_COPY

    def prepare(self, table: Table) -> Pool:
        """The shortlist that all rankers order."""
        pool = make_pool(table, self.near_copy)
        return wrappers.shortlist(pool, self.wanted + _SPARE_COLUMNS, self.wanted, self.trees // 2)

    def outsiders(self) -> dict[str, Ranker]:
        """The shortlist's own order, and the two papers' rankers."""

        def on_sample(ranker: Ranker) -> Ranker:
            return lambda pool: ranker(pool.sample(self.ranking_rows))

        guided = partial(wrappers.guided_order, wanted=self.wanted)
        twelve = twelve_rankers(self.trees // 2)
        sampled = {name: on_sample(ranker) for name, ranker in twelve.items()}
        return {BY_IMPURITY: wrappers.shortlist_order, **sampled, GUIDED: guided}

    def favourites(self) -> dict[str, Ranker]:
        """The rankers that are likeliest to win."""
        rankers: dict[str, Ranker] = {}
        if self.kernel_rows:
            rankers[BY_EVIDENCE] = partial(
                wrappers.evidence_elimination, wanted=self.wanted, rows=self.kernel_rows
            )
        if self.forests:
            rankers[BY_ERROR] = partial(
                wrappers.held_out_elimination, wanted=self.wanted, forests=self.forests, trees=2
            )
        return rankers or {BY_IMPURITY: wrappers.shortlist_order}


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
    """A ladder of sizes up to ``wanted``, and two beyond it to compare with."""
    steps = (1, 2, 3, 5, 7, 10, 14, 20, 30, 50, 100, 200)
    sizes = {*(size for size in steps if size < wanted), wanted, wanted + 4, 2 * wanted}
    return sorted({min(size, longest) for size in sizes})


def search(
    table: Table, plan: Plan, finalists: Callable[[Sweep, Plan], list[tuple[str, str]]]
) -> Selection:
    """Score the ``finalists`` rankers and learners at each size, and apply the best to all rows."""
    rankers = plan.favourites() | plan.outsiders()
    pairs = fold_pairs(group_folds(table.groups, plan.folds, table.seed))
    sweep = Sweep(table, pairs, plan.prepare, rankers, plan.trees)
    sizes = sizes_to_score(plan.wanted, sweep.longest)
    choices = [Choice(*entry, size) for entry in finalists(sweep, plan) for size in sizes]
    rough = choose(sweep, error_table(sweep, choices, plan.wanted), plan.wanted)
    beside = [rough._replace(size=rough.size + step) for step in (-1, 1)]
    choices += [c for c in beside if 0 < c.size < min(plan.wanted, sweep.longest)]
    choices = sorted(dict.fromkeys(choices), key=lambda choice: choice.size)
    errors = error_table(sweep, choices, plan.wanted)
    choice = choose(sweep, errors, plan.wanted)
    pool = plan.prepare(table)
    columns = _settle(sweep, choice, pool.columns[rankers[choice.ranker](pool)], plan)
    return Selection(sweep, choice, columns, errors)


def _settle(sweep: Sweep, choice: Choice, of_all_rows: np.ndarray, plan: Plan) -> np.ndarray:
    """The columns that the folds vote for, unless the ranking of all rows does clearly better.

    Votes recur and overfit less, but can split between columns that serve one purpose. The
    ranking of all rows has seen the rows that score it, which flatters it more the fewer they are.
    """
    table, orders = sweep.table, sweep.rankings[choice.ranker]
    ballots = (orders, [*orders, of_all_rows, of_all_rows])
    subsets = [_elect(table, ballot, choice.size, plan.near_copy) for ballot in ballots]
    subsets.append(of_all_rows[: choice.size])
    handicaps = 1 + np.array([0, 0.5, 1]) * _FLATTERY / np.sqrt(len(table.y))
    errors = sweep.fixed_losses(choice.learner, subsets) @ table.weights()
    return subsets[int(np.argmin(errors * handicaps))]


def _elect(
    table: Table, orders: Sequence[np.ndarray], size: int, near_copy: float | None
) -> np.ndarray:
    """A Borda count over the head of each order. Near-copies from different folds count once."""
    votes, points = np.zeros(table.X.shape[1]), np.linspace(1, 0.25, size + (size + 1) // 2)
    for order in orders:
        votes[order[: len(points)]] += points[: len(order)]
    nominees = falling(votes)[: np.count_nonzero(votes)]
    nominated = replace(table, X=table.X[:, nominees], obscurity=table.obscurity[nominees])
    return np.asarray(nominees[make_pool(nominated, near_copy).columns[:size]])


def race_winner(sweep: Sweep, plan: Plan, learners: Sequence[str]) -> list[tuple[str, str]]:
    """The best ranker and learner."""
    forest = MEAN_TREES if sweep.table.classify else MEDIAN_TREES
    # Needless columns harm some learners more than others, so they race at a fitting size.
    sizes = [size for size in sizes_to_score(plan.wanted, sweep.longest) if size <= plan.wanted]
    entries = [
        Choice(name, _NATIVE.get(name, forest), size)
        for name in plan.favourites()
        for size in sizes[-4:]
    ]
    leader = race(sweep, entries)[0]
    natives = dict.fromkeys([forest, *(entry.learner for entry in entries)])
    favourite = race(sweep, [leader._replace(learner=name) for name in natives])[0]
    others = [leader._replace(learner=name) for name in learners if name not in natives]
    leader = _defend(sweep, favourite, race(sweep, others)[0])
    favourite = race(sweep, [leader._replace(ranker=name) for name in plan.favourites()])[0]
    others = [
        Choice(name, forest, leader.size) for name in sweep.rankings if name != favourite.ranker
    ]
    winner = _defend(sweep, favourite, race(sweep, others)[0]._replace(learner=leader.learner))
    return [(winner.ranker, winner.learner)]


def _defend(sweep: Sweep, favourite: Choice, outsider: Choice) -> Choice:
    """The best of many outsiders is often lucky, so it must win significantly."""
    return outsider if difference(sweep, outsider, favourite).upper < 0 else favourite
