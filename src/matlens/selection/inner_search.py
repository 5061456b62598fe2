"""The compact model's search: a ranker, a learner and a size, chosen on inner folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from matlens.selection.choice import choose, difference, error_table, race
from matlens.selection.contenders import GAUSSIAN_PROCESS, MEAN_TREES, MEDIAN_TREES
from matlens.selection.labels import aliases_last
from matlens.selection.pools import NEAR_COPY, Pool, Table, make_pool, obscurities
from matlens.selection.rank_aggregation import better_subset, borda_count, prune
from matlens.selection.rankers import wrappers
from matlens.selection.rankers.neighbourhood import neighbour_elimination
from matlens.selection.rankers.twelve import Ranker, twelve_rankers
from matlens.selection.shortlist import shortlist
from matlens.selection.sweep import Choice, Sweep
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import fold_pairs, group_folds

GUIDED = "explanation-guided ranking"
BY_IMPURITY = "elimination by tree importance"
BY_NEIGHBOURS = "elimination by nearest neighbours"
BY_EVIDENCE = "elimination by kernel evidence"
# Up to here a ranking of all rows predicts no better than the folds' votes, and recurs less.
_ROWS_FOR_VOTES_ALONE = 400


@dataclass(frozen=True)
class Plan:
    """How much work a search does.

    Attributes
    ----------
    wanted : the most columns that may be chosen
    trees : of a trial's forest, and of one that ranks
    ranking_rows : rows that the twelve rankers see
    kernel_rows : rows that elimination by evidence sees; none where that is left out
    neighbour_rows : the same for elimination by nearest neighbours
    """

    wanted: int
    folds: int
    trees: int
    ranking_rows: int
    kernel_rows: int
    neighbour_rows: int
    near_copy: float | None = NEAR_COPY

    def prepare(self, table: Table) -> Pool:
        """The shortlist that all rankers order."""
        kernel = bool(self.kernel_rows or self.neighbour_rows)
        return shortlist(make_pool(table), self.near_copy, self.wanted, self.trees // 2, kernel)

    def outsiders(self) -> dict[str, Ranker]:
        """The shortlist's own order, and the two papers' rankers."""

        def on_sample(ranker: Ranker) -> Ranker:
            return lambda pool: ranker(pool.sample(self.ranking_rows))

        guided = partial(wrappers.guided_order, wanted=self.wanted)
        twelve = twelve_rankers(self.trees // 2)
        sampled = {name: on_sample(ranker) for name, ranker in twelve.items()}
        return {BY_IMPURITY: aliases_last, **sampled, GUIDED: guided}

    def favourites(self) -> dict[str, Ranker]:
        """The rankers likeliest to win: a Gaussian process's own first, and a forest's last."""
        rankers: dict[str, Ranker] = {}
        if self.kernel_rows:
            rankers[BY_EVIDENCE] = partial(
                wrappers.evidence_elimination, wanted=self.wanted, rows=self.kernel_rows
            )
        if self.neighbour_rows:
            rankers[BY_NEIGHBOURS] = partial(neighbour_elimination, rows=self.neighbour_rows)
        return rankers or {BY_IMPURITY: aliases_last}


@dataclass(frozen=True)
class Selection:
    """A ``choice`` with the ``errors`` behind it, and those ``columns`` that stay, best first."""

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
    """A ladder of sizes up to ``wanted``, and one beyond it to compare with."""
    steps = (1, 2, 3, 5, 7, 10, 14, 20, 30, 50, 100, 200)
    sizes = {*(size for size in steps if size < wanted), wanted, wanted + (wanted + 1) // 2}
    return sorted({min(size, longest) for size in sizes})


def search(
    table: Table, plan: Plan, finalists: Callable[[Sweep, Plan], list[tuple[str, str]]]
) -> Selection:
    """Score the ``finalists`` rankers and learners at each size, and let the folds vote."""
    rankers = plan.favourites() | plan.outsiders()
    pairs = fold_pairs(group_folds(table.groups, plan.folds, table.seed))
    sweep = Sweep(table, pairs, plan.prepare, rankers, plan.trees)
    sizes = sizes_to_score(plan.wanted, sweep.longest)
    choices = [Choice(*entry, size) for entry in finalists(sweep, plan) for size in sizes]
    rough = choose(sweep, error_table(sweep, choices, plan.wanted), plan.wanted)
    if rough.size < plan.wanted:
        beside = [rough._replace(size=rough.size + step) for step in (-1, 1)]
        choices += [choice for choice in beside if 0 < choice.size <= sweep.longest]
    choices = sorted(dict.fromkeys(choices), key=lambda choice: choice.size)
    errors = error_table(sweep, choices, plan.wanted)
    choice = choose(sweep, errors, plan.wanted)
    columns = borda_count(table, sweep.rankings[choice.ranker], choice.size, plan.near_copy)
    if len(table.y) > _ROWS_FOR_VOTES_ALONE:
        pool = plan.prepare(table)
        columns = better_subset(sweep, choice, columns, pool.columns[rankers[choice.ranker](pool)])
    return Selection(sweep, choice, prune(sweep, choice, columns), errors)


def race_winner(sweep: Sweep, plan: Plan, learners: Sequence[str]) -> list[tuple[str, str]]:
    """The best ranker and learner."""
    forest = MEAN_TREES if sweep.table.classify else MEDIAN_TREES
    favourites = list(plan.favourites())
    own = {forest: favourites[-1], GAUSSIAN_PROCESS: favourites[0]}
    # Needless columns harm some learners more than others, so they race at a fitting size.
    sizes = [size for size in sizes_to_score(plan.wanted, sweep.longest) if size <= plan.wanted]
    entries = [
        Choice(own[name], name, size) for name in own if name in learners for size in sizes[-4:]
    ]
    leader = race(sweep, entries)[0]
    others = [leader._replace(learner=name) for name in learners if name not in own]
    leader = _defend(sweep, leader, race(sweep, others)[0])
    others = [Choice(name, forest, leader.size) for name in sweep.rankings if name != leader.ranker]
    winner = _defend(sweep, leader, race(sweep, others)[0]._replace(learner=leader.learner))
    return [(winner.ranker, winner.learner)]


def _defend(sweep: Sweep, favourite: Choice, outsider: Choice) -> Choice:
    """The best of many outsiders is often lucky, so it must win significantly."""
    return outsider if difference(sweep, outsider, favourite).upper < 0 else favourite
