"""The search of `StabilitySelector`: a ranker and a size, chosen on inner folds."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from matlens.selection.choice import choose, error_table
from matlens.selection.labels import aliases_last
from matlens.selection.pools import Pool, Table, make_pool
from matlens.selection.rank_aggregation import better_subset, borda_count, prune
from matlens.selection.rankers.guided import guided_order
from matlens.selection.rankers.twelve import Ranker, twelve_rankers
from matlens.selection.shortlist import shortlist
from matlens.selection.sweep import Choice, Sweep
from matlens.validation.splits import fold_pairs, group_folds

_TREES, _RANKING_ROWS = 24, 2000
# Up to here a ranking of all rows predicts no better than the folds' votes, and recurs less.
_ROWS_FOR_VOTES_ALONE = 400


@dataclass(frozen=True)
class Selection:
    """A ``choice`` with the ``errors`` behind it, and those ``columns`` that stay, best first."""

    sweep: Sweep
    choice: Choice
    columns: np.ndarray
    errors: pd.DataFrame


def sizes_to_score(wanted: int, longest: int) -> list[int]:
    """A ladder of sizes up to ``wanted``, and one beyond it to compare with."""
    steps = (1, 2, 3, 5, 7, 10, 14, 20, 30, 50, 100, 200)
    sizes = {*(size for size in steps if size < wanted), wanted, wanted + (wanted + 1) // 2}
    return sorted({min(size, longest) for size in sizes})


def search(
    table: Table, learner: str, wanted: int, folds: int, near_copy: float | None
) -> Selection:
    """Score every ranker at sizes up to ``wanted``, and let the folds vote."""

    def prepare(table: Table) -> Pool:
        return shortlist(make_pool(table), near_copy, wanted, _TREES // 2)

    rankers = _rankers(wanted)
    pairs = fold_pairs(group_folds(table.groups, folds, table.seed))
    sweep = Sweep(table, pairs, prepare, rankers, _TREES)
    sizes = sizes_to_score(wanted, sweep.longest)
    choices = [Choice(ranker, learner, size) for ranker in rankers for size in sizes]
    rough = choose(sweep, error_table(sweep, choices, wanted), wanted)
    if rough.size < wanted:
        beside = [rough._replace(size=rough.size + step) for step in (-1, 1)]
        choices += [choice for choice in beside if 0 < choice.size <= sweep.longest]
    choices = sorted(dict.fromkeys(choices), key=lambda choice: choice.size)
    errors = error_table(sweep, choices, wanted)
    choice = choose(sweep, errors, wanted)
    columns = borda_count(table, sweep.rankings[choice.ranker], choice.size, near_copy)
    if len(table.y) > _ROWS_FOR_VOTES_ALONE:
        pool = prepare(table)
        columns = better_subset(sweep, choice, columns, pool.columns[rankers[choice.ranker](pool)])
    return Selection(sweep, choice, prune(sweep, choice, columns), errors)


def _rankers(wanted: int) -> dict[str, Ranker]:
    """The shortlist's own order, and the two papers' rankers."""

    def on_sample(ranker: Ranker) -> Ranker:
        return lambda pool: ranker(pool.sample(_RANKING_ROWS))

    return {
        "elimination by tree importance": aliases_last,
        **{name: on_sample(ranker) for name, ranker in twelve_rankers(_TREES // 2).items()},
        "explanation-guided ranking": partial(guided_order, wanted=wanted),
    }
