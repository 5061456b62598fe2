"""How much a model's error depends on each of its inputs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from matlens.parallel import map_threads
from matlens.validation.scores import rmse, row_losses, scores
from matlens.validation.significance import paired_bootstrap
from matlens.validation.splits import Pairs

Predict = Callable[[np.ndarray], np.ndarray]


def permutation_importance(
    predict: Predict,
    X: np.ndarray,
    y: np.ndarray,
    repeats: int = 10,
    seed: int = 0,
) -> np.ndarray:
    """The mean rise in RMSE, (features,), over ``repeats`` shuffles of each column.

    All columns get the same shuffles, so that luck does not decide their order.
    """
    X = np.asarray(X, float)
    random = np.random.default_rng(seed)
    shuffles = np.concatenate([random.permutation(len(X)) for _ in range(repeats)])

    def error(table: np.ndarray) -> float:
        return float(rmse(y, predict(table).reshape(-1, len(y))).mean())

    def shuffled_error(column: int) -> float:
        table = np.tile(X, (repeats, 1))
        table[:, column] = X[shuffles, column]
        return error(table)

    return np.array(map_threads(shuffled_error, range(X.shape[1]))) - error(X)


def refitted_importances(
    fit: Callable[[np.ndarray, np.ndarray], Predict],
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    pairs: Pairs,
    names: Sequence[str],
    classify: bool = False,
    seed: int = 0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """The ablation table, and permutation importances (features,), both on held-out rows.

    ``fit(X, y)`` gives a function that predicts. The table's first row is for all features, with
    an empty ``removed``. It has the pooled scores, and the ``rise`` in the mean loss (absolute
    error, or the Brier score) with a 95% interval from ``lower`` to ``upper``.
    """
    held = np.concatenate([test for _, test in pairs])

    def predict_without(column: int) -> np.ndarray:
        rest = np.delete(X, column, axis=1)
        if not rest.size:
            return np.concatenate([np.full(len(test), y[train].mean()) for train, test in pairs])
        return np.concatenate([fit(rest[train], y[train])(rest[test]) for train, test in pairs])

    def predict_and_shuffle(pair: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        predict, test = fit(X[pair[0]], y[pair[0]]), pair[1]
        return predict(X[test]), permutation_importance(predict, X[test], y[test], 3, seed)

    parts, shuffled = zip(*map_threads(predict_and_shuffle, pairs), strict=True)
    runs = [np.concatenate(parts), *map_threads(predict_without, range(X.shape[1]))]
    losses, rows = [row_losses(y[held], predictions, classify) for predictions in runs], []
    for name, predictions, loss in zip(["", *names], runs, losses, strict=True):
        rise = paired_bootstrap(loss, losses[0], groups[held], seed)
        interval = {"rise": rise.mean, "lower": rise.lower, "upper": rise.upper}
        rows.append({"removed": name, **scores(y[held], predictions, classify), **interval})
    return pd.DataFrame(rows), np.average(shuffled, axis=0, weights=[len(part) for part in parts])


def importance_shares(names: Sequence[str], importances: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A ``feature`` column, then each method's importances as shares of their positive total."""
    shares = pd.DataFrame(dict(importances))
    shares /= shares.clip(lower=0).sum().replace(0, 1)
    order = np.argsort(-shares.mean(axis=1).to_numpy(), kind="stable")
    shares.insert(0, "feature", list(names))
    return shares.iloc[order].reset_index(drop=True)


def agreement(shares: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation between the methods in `importance_shares`, a ``method`` a row."""
    return shares.drop(columns="feature").rank().corr().rename_axis("method").reset_index()
