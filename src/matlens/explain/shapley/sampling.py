"""Shapley values of any function, from its predictions on mixtures of rows."""

from collections.abc import Callable

import numpy as np

from matlens.explain.shapley.games import coalitions, shapley_from_coalitions
from matlens.parallel import map_threads, row_blocks

Function = Callable[[np.ndarray], np.ndarray]

# Predictions spent on one row.
EVALUATIONS = 4096
# An exact answer is worth this many times the work.
_EXACT_PREMIUM = 4
_FEWEST_WALKS = 8
_BATCH_CELLS = 2**18


def sampled_shapley(
    function: Function,
    X: np.ndarray,
    background: np.ndarray,
    seed: int = 0,
    evaluations: int = EVALUATIONS,
) -> np.ndarray:
    """Interventional Shapley values (rows, features), at about ``evaluations`` predictions a row.

    A row's values sum to its prediction less the background's mean prediction, and do not depend
    on the other rows. They are exact where `enumerates` holds. Otherwise features change from a
    background row's values to the row's own in a random order, and again in the reverse order.
    """
    X, background = np.asarray(X, float), np.asarray(background, float)
    features = X.shape[1]
    if not X.size:
        return np.zeros(X.shape)
    if enumerates(features, len(background), evaluations):
        cost = 2**features * len(background)

        def explain(rows: slice) -> np.ndarray:
            return shapley_from_coalitions(_mixtures(function, X[rows], background).mean(axis=2))
    else:
        walks = max(_FEWEST_WALKS, evaluations // (2 * features))
        starts, weights = _starting_rows(function(background), walks)
        ranks = np.random.default_rng(seed).random((len(starts), features)).argsort(axis=1)
        ranks = np.concatenate([ranks, features - 1 - ranks])
        starts, weights, cost = np.tile(starts, 2), np.tile(weights / 2, 2), ranks.size

        def explain(rows: slice) -> np.ndarray:
            steps = _walk(function, X[rows], background[starts], ranks)
            return np.asarray((steps * weights[:, None]).sum(axis=1))

    blocks = row_blocks(len(X), max(1, _BATCH_CELLS // (cost * features)))
    return np.concatenate(map_threads(explain, blocks))


def enumerates(features: int, background_rows: int, evaluations: int = EVALUATIONS) -> bool:
    """Whether `sampled_shapley` tries every coalition on every background row."""
    return bool(2**features * background_rows <= _EXACT_PREMIUM * evaluations)


def sampled_worths(function: Function, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The worth of every coalition, (rows, 2 ** features); exact where `enumerates` holds."""
    if enumerates(X.shape[1], len(background)):
        return np.asarray(_mixtures(function, X, background).mean(axis=2))
    kept = max(_FEWEST_WALKS, _EXACT_PREMIUM * EVALUATIONS // 2 ** X.shape[1])
    starts, weights = _starting_rows(function(background), kept)
    return np.asarray((_mixtures(function, X, background[starts]) * weights).sum(axis=2))


def _mixtures(function: Function, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Predictions (rows, coalitions, background rows), with each coalition taken from the row."""
    members = coalitions(X.shape[1])
    mixed = np.where(members[:, None], X[:, None, None], background)
    return function(mixed.reshape(-1, X.shape[1])).reshape(mixed.shape[:3])


def _starting_rows(predictions: np.ndarray, walks: int) -> tuple[np.ndarray, np.ndarray]:
    """At most ``walks`` background rows, with weights that keep the mean of all ``predictions``.

    Of too many rows, some are taken at even steps through the sorted predictions. Each of the
    others hands its weight to its two neighbours, as in linear interpolation.
    """
    count = len(predictions)
    if count <= walks:
        starts = np.tile(np.arange(count), walks // count)
        return starts, np.full(len(starts), 1 / len(starts))
    order = np.argsort(predictions, kind="stable")
    kept, ordered = np.linspace(0, count - 1, walks).round().astype(int), predictions[order]
    below = np.searchsorted(kept[:-1], np.arange(count), side="right") - 1
    low, gap = ordered[kept[below]], np.diff(ordered[kept])[below]
    upward = np.divide(ordered - low, gap, out=np.full(count, 0.5), where=gap > 0)
    weights = np.bincount(below, 1 - upward, walks) + np.bincount(below + 1, upward, walks)
    return order[kept], weights / count


def _walk(function: Function, X: np.ndarray, starts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """What each feature's change adds on each walk, (rows, walks, features).

    ``ranks`` (walks, features) gives the step at which each feature changes.
    """
    # A step that changes nothing needs no prediction; most element fractions are 0 in both rows.
    changes = np.take_along_axis(X[:, None] != starts, ranks.argsort(axis=1)[None], axis=2)
    needed = np.concatenate([np.ones((*changes.shape[:2], 1), bool), changes], axis=2)
    row, walk, step = np.nonzero(needed)
    predictions = np.concatenate(
        [
            function(np.where(ranks[walk[at]] < step[at, None], X[row[at]], starts[walk[at]]))
            for at in row_blocks(len(row), max(1024, _BATCH_CELLS // X.shape[1]))
        ]
    )
    levels = predictions[np.cumsum(needed) - 1].reshape(needed.shape)
    return np.take_along_axis(np.diff(levels, axis=2), ranks[None], axis=2)
