"""Rank columns by what a fitted model makes of them: permutation and Shapley importance."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from matlens.explain.importances import permutation_importance
from matlens.explain.shapley.exact import exact_shapley
from matlens.explain.shapley.sampling import sampled_shapley
from matlens.parallel import map_threads
from matlens.selection.redundancy import pearson, similarity
from matlens.selection.trials import Trial, Trials
from matlens.validation.splits import sample_rows

# The luck of the shuffles can move one score past another that is this close.
_TIE = 0.02


@dataclass(frozen=True)
class Bounds:
    """Limits on the work of `importances`. The defaults are the paper's.

    ``repeats`` counts the shuffles of a column. Shapley values are those of at most ``rows``
    held-out rows against at most ``background`` training rows; shuffles use five times ``rows``.
    """

    repeats: int = 10
    rows: int = 200
    background: int = 400


PAPER = Bounds()


@dataclass(frozen=True)
class Importances:
    """What each split's model makes of ``columns``. The first three are (splits, columns).

    ``permutation`` is the rise in RMSE, ``shapley`` the mean absolute Shapley value, and
    ``directions`` the sign of the correlation between a column and its Shapley values.
    ``values`` holds each split's Shapley values for its ``rows`` of the table, and
    ``relevance`` each column's `similarity` to the target.
    """

    permutation: np.ndarray
    shapley: np.ndarray
    directions: np.ndarray
    columns: list[int]
    rows: list[np.ndarray]
    values: list[np.ndarray]
    relevance: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        """The plain mean of the two importances, (columns,)."""
        return np.asarray((self.permutation + self.shapley).mean(axis=0) / 2)

    @property
    def ranking(self) -> list[int]:
        """``columns`` by falling score. Of two that tie, the more relevant comes first."""
        scores = self.scores
        order = np.argsort(-scores, kind="stable")
        for place in range(len(order) - 1):
            first, second = order[place : place + 2]
            tied = scores[first] - scores[second] <= _TIE * abs(scores[first])
            if tied and self.relevance[second] > self.relevance[first]:
                order[place : place + 2] = second, first
        return [self.columns[place] for place in order]


def importances(
    trials: Trials, columns: Iterable[int], bounds: Bounds = PAPER, seed: int = 0
) -> Importances:
    """Explain each split's model of ``columns`` on its held-out rows. Near-copies distort this."""
    trial = trials[columns]
    splits = range(len(trials.splits))
    parts = map_threads(lambda split: _explain(trials, trial, split, bounds, seed + split), splits)
    permutation, directions, explained, values = map(list, zip(*parts, strict=True))
    shapley = np.array([abs(part).mean(axis=0) for part in values])
    filled = trials.inputs(trials.X, trial.columns, 0)
    relevance = similarity(np.column_stack([filled, trials.y]))[-1, :-1]
    measures = np.array(permutation), shapley, np.array(directions)
    return Importances(*measures, trial.columns, explained, values, relevance)


def steady_signs(signs: np.ndarray) -> np.ndarray:
    """From (splits, columns), +1 or −1 where every split agrees, and 0 elsewhere."""
    return np.asarray(np.trunc(np.sign(signs).mean(axis=0)), dtype=np.int64)


def _explain(
    trials: Trials, trial: Trial, split: int, bounds: Bounds, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    model, (train, test) = trial.models[split], trials.splits[split]
    inputs = trials.inputs(trials.X, trial.columns, split)
    shuffled = test[sample_rows(len(test), 5 * bounds.rows, seed)]
    rises = permutation_importance(
        model.predict, inputs[shuffled], trials.y[shuffled], bounds.repeats, seed
    )
    explained = test[sample_rows(len(test), bounds.rows, seed)]
    points = inputs[explained]
    reference = inputs[train[sample_rows(len(train), bounds.background, seed)]]
    values = exact_shapley(model, points, reference)
    if values is None:
        values = sampled_shapley(model.predict, points, reference, seed)
    directions = pearson(np.hstack([points, values])).diagonal(len(trial.columns))
    return rises, np.sign(directions), explained, values
