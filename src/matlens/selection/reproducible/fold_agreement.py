"""The phosphor paper's folds, rankers and choice of a subset, on any table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import KFold

from matlens.learners.kernels.racing import consecutive_folds
from matlens.selection.contenders import Learner
from matlens.selection.narrowing import decade, narrow
from matlens.selection.pools import Pool, Table, make_pool
from matlens.selection.rankers.twelve import twelve_rankers
from matlens.selection.reproducible.tuning import BOOSTING, FOREST, LEARNERS, Tuned, tune
from matlens.selection.sweep import Choice, Sweep
from matlens.validation.significance import paired_bootstrap
from matlens.validation.splits import Pairs

SEED, CANDIDATES = 42, 46
# Every ranker is scored at these sizes. Subsets that recur are also scored at all the small ones.
SIZES = (1, 2, 3, 4, 5, 7, 10, 14, 20, 24, 30, 46)
_SMALL_SIZES = range(1, 11)
# The most rows, the trees of a ranker and of a trial, and the settings tried for each learner.
_PLANS = {
    "quick": (1000, 20, 8, 1),
    "normal": (3000, 100, 30, None),
    "thorough": (10_000, 100, 100, None),
}
_SWEPT = {
    FOREST: Learner(
        FOREST, lambda X, y, _, seed, trees: LEARNERS[FOREST](X, y, trees=trees, seed=seed)
    ),
    BOOSTING: Learner(BOOSTING, lambda X, y, _, seed, trees: LEARNERS[BOOSTING](X, y, seed=seed)),
}


@dataclass(frozen=True)
class SweepRun:
    """A ``choice`` among some ``rows`` and ``columns`` of a table.

    ``places`` are the chosen among ``columns``, and ``tuned`` has the learners on them, best first.
    """

    rows: np.ndarray
    columns: np.ndarray
    names: list[str]
    sweep: Sweep
    choice: Choice
    places: np.ndarray
    tuned: list[Tuned]

    def best(self, learner: str) -> Tuned:
        """A learner at its best setting."""
        return next(tuned for tuned in self.tuned if tuned.learner == learner)


def run_sweep(
    table: Table, names: Sequence[str], effort: str = "normal", most: int | None = None
) -> SweepRun:
    """Rank in twelve ways in ten folds, keep at most ``most`` columns, and tune three learners."""
    most_rows, *_, settings = _PLANS[effort]
    part, rows, columns = narrow(table, most_rows, CANDIDATES)
    sweep = rank_folds(part, effort)
    choice = _choose(sweep, most or CANDIDATES)
    places = sweep.rankings[choice.ranker][0][: choice.size]
    tuned = tune(part.X[:, places], part.y, sweep.pairs, sweep.table.seed, settings)
    return SweepRun(rows, columns, [names[c] for c in columns], sweep, choice, places, tuned)


def rank_folds(table: Table, effort: str = "normal") -> Sweep:
    """Rank all the columns in twelve ways in each fold. The folds of seed 0 are the paper's."""
    _, ranking_trees, trees, _ = _PLANS[effort]
    table = replace(table, seed=(SEED + table.seed) % 2**32)
    pairs = random_folds(len(table.y), table.seed)
    return Sweep(table, pairs, _prepare, twelve_rankers(ranking_trees), trees, _SWEPT)


def random_folds(rows: int, seed: int = SEED) -> Pairs:
    """The paper's ten shuffled folds, or as many as give each two rows."""
    folds = KFold(int(np.clip(rows // 2, 2, 10)), shuffle=True, random_state=seed)
    return list(folds.split(np.arange(rows)))


def _choose(sweep: Sweep, most: int) -> Choice:
    """Of the subsets that all folds choose, the smallest not significantly worse than the best.

    If the folds agree on none, it is the one on which they agree the most.
    """
    measures = sweep.stability(
        sorted({min(n, most, sweep.longest) for n in (*_SMALL_SIZES, *SIZES)})
    )
    steady = (
        measures[measures["recurs"]]
        if measures["recurs"].any()
        else measures.nlargest(1, "Nogueira")
    )
    choices = [
        Choice(ranker, FOREST, int(size)) for ranker, size in steady[["ranker", "size"]].to_numpy()
    ]
    losses, rows = sweep.losses(choices), np.arange(len(sweep.table.y))
    best = losses[losses.mean(axis=1).argmin()]
    by_size = sorted(zip(choices, losses, strict=True), key=lambda c: (c[0].size, c[1].mean()))
    return next(c for c, own in by_size if paired_bootstrap(own, best, rows).lower <= 0)


def _prepare(table: Table) -> Pool:
    """The sequential selectors score three runs of consecutive rows.

    The lasso's penalty is for a target that, like an emission in nm, varies by some tens.
    """
    runs, y = consecutive_folds(len(table.y), 3), 10 * table.y / decade(table.y)
    return replace(make_pool(table), y=y, groups=runs)
