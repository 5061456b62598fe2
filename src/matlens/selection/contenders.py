"""The learners that compete for a few columns. All regress; classes are 0 and 1 to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from matlens.errors import MatlensError
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.network import Network, fit_network
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees
from matlens.option_checks import check_whole

Fitted = Trees | KernelMachine | Network
MEAN_TREES, MEDIAN_TREES = "extra trees", "median extra trees"
GAUSSIAN_PROCESS, ROUGH_PROCESS = "Gaussian process", "Laplacian process"
# Leaves grow beyond this many rows, which bounds a saved forest's size.
_ROWS_WITH_SINGLE_LEAVES = 20_000
_FEATURE_SHARE = 0.75
_FEW_COLUMNS = 4
# With this little work, a Gaussian process gives all columns one length scale.
_TREES_FOR_ONE_SCALE = 24


@dataclass(frozen=True)
class Learner:
    """``fit(X, y, groups, seed, trees)``, where ``trees`` is the work that a forest may do.

    ``most_rows`` bounds the tables on which it competes. A ``forest``'s trees each predict alone.
    """

    words: str
    fit: Callable[[np.ndarray, np.ndarray, np.ndarray, int, int], Fitted]
    most_rows: float = np.inf
    forest: bool = False


def _forest(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int, **options: Any
) -> Trees:
    leaf = -(-len(y) // _ROWS_WITH_SINGLE_LEAVES)
    share = _FEATURE_SHARE if X.shape[1] > _FEW_COLUMNS else 1.0
    return grow_forest(X, y, trees=trees, seed=seed, feature_share=share, min_leaf=leaf, **options)


def _boosting(X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int) -> Trees:
    """More work buys shorter steps. Trees deepen with the logarithm of the rows."""
    rounds, depth = 4 * trees, int(np.clip(np.log2(len(y)) - 4, 2, 8))
    rate = min(20 / rounds, 0.25)
    return fit_boosting(
        X, y, seed=seed, rounds=rounds, rate=rate, depth=depth, best_cuts=False, huber=1.5
    )


def _process(X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int) -> Fitted:
    return fit_gaussian_process(X, y, per_feature=trees > _TREES_FOR_ONE_SCALE)


def _rough(X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int) -> Fitted:
    return fit_gaussian_process(X, y, power=1)


def _vectors(X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int) -> Fitted:
    # Only small tables pay for importing scikit-learn.
    from matlens.learners.kernels.svr import fit_svr

    return fit_svr(X, y, groups)


def _network(X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, trees: int) -> Fitted:
    return fit_network(X, y, seed, steps=int(np.clip(len(y), 300, 20 * trees)))


LEARNERS = {
    MEAN_TREES: Learner("a forest of extra trees", _forest, forest=True),
    MEDIAN_TREES: Learner(
        "the median of a forest of extra trees", partial(_forest, combine="median"), forest=True
    ),
    "random forest": Learner("a random forest", partial(_forest, kind="random"), forest=True),
    "gradient boosting": Learner("a sum of boosted trees", _boosting),
    GAUSSIAN_PROCESS: Learner("a Gaussian process", _process, 20_000),
    ROUGH_PROCESS: Learner("a Gaussian process with a Laplacian kernel", _rough, 20_000),
    "support vectors": Learner("a support vector regression", _vectors, 500),
    "neural network": Learner("a small neural network", _network),
}


def suitable_learners(rows: int, classify: bool) -> list[str]:
    """The learners for a table. Of classes, a median or a rough kernel gives poor odds."""
    return [
        name
        for name, learner in LEARNERS.items()
        if rows <= learner.most_rows and not (classify and name in (MEDIAN_TREES, ROUGH_PROCESS))
    ]


def check_options(most: object, learner: object, rows: int, classify: bool) -> None:
    """Refuse a ``max_features`` or a ``learner`` that cannot be used. None is any learner."""
    check_whole("max_features", most, 1)
    suitable = suitable_learners(rows, classify)
    if learner is not None and learner not in suitable:
        reason = ", which does not suit this table's size or target" * (learner in list(LEARNERS))
        raise MatlensError(f"learner is {learner!r}{reason}. Use one of {suitable}.")
