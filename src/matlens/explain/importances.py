"""How much a model's error depends on each of its inputs."""

from collections.abc import Callable

import numpy as np

from matlens.parallel import map_threads


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray],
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

    def rmse(table: np.ndarray) -> float:
        errors = predict(table).reshape(-1, len(y)) - y
        return float(np.sqrt(np.mean(errors**2, axis=1)).mean())

    def shuffled_rmse(column: int) -> float:
        table = np.tile(X, (repeats, 1))
        table[:, column] = X[shuffles, column]
        return rmse(table)

    return np.array(map_threads(shuffled_rmse, range(X.shape[1]))) - rmse(X)
