"""Rankers, learners and sizes, tried on fixed folds. Each fold ranks by its training rows alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from matlens.learners.preparation import column_medians, fill_missing
from matlens.parallel import map_threads
from matlens.selection.contenders import LEARNERS, Learner
from matlens.selection.pools import Pool, Table
from matlens.selection.rankers.twelve import Ranker
from matlens.selection.stability import stability_table
from matlens.selection.trials import run_once
from matlens.validation.scores import row_losses
from matlens.validation.splits import Pairs


class Choice(NamedTuple):
    """A learner on the first ``size`` columns of a ranker."""

    ranker: str
    learner: str
    size: int


class _Trial(NamedTuple):
    learner: str
    columns: tuple[int, ...]
    fold: int


class Sweep:
    """Ranks every fold at once, and then fits each distinct subset at most once.

    Parameters
    ----------
    prepare
        Makes the pool of a fold's training rows.
    trees
        The work of one trial; see `Learner`.

    Attributes
    ----------
    rankings : dict
        For each ranker, each fold's column numbers, best first.
    """

    def __init__(
        self,
        table: Table,
        pairs: Pairs,
        prepare: Callable[[Table], Pool],
        rankers: Mapping[str, Ranker],
        trees: int,
        learners: Mapping[str, Learner] = LEARNERS,
    ) -> None:
        self.table, self.pairs, self.trees, self.learners = table, pairs, trees, learners
        pools = map_threads(lambda pair: prepare(table.take(pair[0])), pairs)
        jobs = [(ranker, pool) for ranker in rankers.values() for pool in pools]
        orders = iter(map_threads(lambda job: job[1].columns[job[0](job[1])], jobs))
        self.rankings = {name: [next(orders) for _ in pools] for name in rankers}
        self.longest = min(len(pool.columns) for pool in pools)
        self._outputs: dict[_Trial, np.ndarray] = {}

    def predictions(self, choices: Sequence[Choice], folds: int | None = None) -> np.ndarray:
        """Held-out predictions, (choices, rows); NaN beyond the first ``folds`` folds."""
        numbers = range(len(self.pairs))[:folds]
        return self._predict(
            [[self._trial(choice, fold) for fold in numbers] for choice in choices]
        )

    def losses(self, choices: Sequence[Choice], folds: int | None = None) -> np.ndarray:
        """`row_losses` of `predictions`."""
        return row_losses(self.table.y, self.predictions(choices, folds), self.table.classify)

    def fixed_losses(self, learner: str, subsets: Sequence[np.ndarray]) -> np.ndarray:
        """`losses` of subsets that are the same in every fold, times the rows' weights."""
        keys, folds = [tuple(sorted(subset.tolist())) for subset in subsets], range(len(self.pairs))
        predictions = self._predict(
            [[_Trial(learner, key, fold) for fold in folds] for key in keys]
        )
        losses = row_losses(self.table.y, predictions, self.table.classify)
        return np.asarray(losses * self.table.weights())

    def stability(self, sizes: Sequence[int]) -> pd.DataFrame:
        """The `stability_table` of all rankers."""
        return stability_table(self.rankings, sizes, self.table.X.shape[1])

    def inputs(self, choice: Choice, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The filled columns of a fold's training rows and of its held-out rows."""
        return self._inputs(self._trial(choice, fold))

    def _trial(self, choice: Choice, fold: int) -> _Trial:
        columns = np.sort(self.rankings[choice.ranker][fold][: choice.size])
        return _Trial(choice.learner, tuple(columns.tolist()), fold)

    def _predict(self, trials: list[list[_Trial]]) -> np.ndarray:
        run_once(self._run, (trial for line in trials for trial in line), self._outputs)
        predictions = np.full((len(trials), len(self.table.y)), np.nan)
        for line, out in zip(trials, predictions, strict=True):
            for trial in line:
                out[self.pairs[trial.fold][1]] = self._outputs[trial]
        return np.clip(predictions, 0, 1) if self.table.classify else predictions

    def _inputs(self, trial: _Trial) -> tuple[np.ndarray, np.ndarray]:
        X, (train, test) = self.table.X[:, trial.columns], self.pairs[trial.fold]
        if np.isnan(X).any():
            X = fill_missing(X, column_medians(X[train]))
        return X[train], X[test]

    def _run(self, trial: _Trial) -> np.ndarray:
        table, train, (known, held) = self.table, self.pairs[trial.fold][0], self._inputs(trial)
        fit = self.learners[trial.learner].fit
        return fit(known, table.y[train], table.groups[train], table.seed, self.trees).predict(held)
