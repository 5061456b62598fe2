"""The learners that the ensemble may blend, and how large each is grown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from matlens.chemistry.features import Feature
from matlens.learners.boosting import fit_boosting
from matlens.learners.forests import grow_forest
from matlens.learners.gaussian_process import fit_gaussian_process, ridge_machine
from matlens.learners.kernel_ridge import fit_kernel_ridge
from matlens.learners.kernels import distances
from matlens.learners.preparation import standard_scale
from matlens.learners.trees import Trees, impurity_importance
from matlens.models.contract import Effort
from matlens.models.ensemble import Forest, Kernel
from matlens.validation.splits import sample_rows

# The user's own columns are few beside the descriptors but matter more, so they are repeated
# until they make up this share of what a tree tries.
_OWN_SHARE = 0.25
_MAX_REPEATS = 12
# A forest's leaves grow in proportion once it has more rows than this.
_FULLY_GROWN_ROWS = 45_000
_LEAST_TREES = 16
# Beyond this many rows a booster has fewer rounds, each on fewer of the rows.
_LARGE_ROWS = 12_000
# With more rows than this, trees find what matters among all the descriptors.
_DIRECT_ROWS = 3000
_SCOUT_TREES = 24
_MAX_KERNEL_COLUMNS = 128
_LEADING_COLUMNS = 24
_WIDE_COLUMNS, _FITTEST_COLUMNS = 40, 8


@dataclass(frozen=True)
class Budget:
    """The work that one fit may do.

    Attributes
    ----------
    rows, held_rows : the most rows to fit on, and how many to hold out for blending
    kernel_rows : the largest table that gets a kernel model
    trees, rounds : the size of the forest and of each booster
    nodes : the most nodes in the forest, which bounds the size of a model file
    """

    rows: int
    held_rows: int
    kernel_rows: int
    trees: int
    rounds: int
    nodes: int

    def for_trials(self) -> Self:
        """Smaller members for the inner folds. Boosters take longer steps to get as far."""
        return replace(self, trees=self.trees // 6, rounds=self.rounds // 4, nodes=self.nodes // 6)


BUDGETS: dict[Effort, Budget] = {
    "quick": Budget(150_000, 1200, 600, 120, 300, 800_000),
    "normal": Budget(400_000, 2000, 2500, 240, 1000, 1_800_000),
    "thorough": Budget(1_000_000, 10_000, 6000, 600, 3000, 3_600_000),
}


@dataclass(frozen=True)
class _Style:
    """A booster for some thousands of rows. ``distance`` is its rate times its rounds."""

    best_cuts: bool
    depth: int
    feature_share: float
    row_share: float
    distance: float
    round_share: float


_SMOOTH = _Style(False, 6, feature_share=0.12, row_share=0.7, distance=40, round_share=1.0)
_DEEP = _Style(True, 10, feature_share=0.025, row_share=0.9, distance=30, round_share=0.6)
_SHALLOW = _Style(True, 4, feature_share=0.04, row_share=0.7, distance=80, round_share=1.0)


@dataclass(frozen=True)
class Task:
    """Rows to learn from."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    classify: bool
    seed: int

    def take(self, rows: np.ndarray) -> Self:
        """The given rows."""
        return replace(self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows])


@dataclass(frozen=True)
class Views:
    """Column numbers: ``broad`` has all, ``direct`` only the table's own and the atom fractions.

    Descriptors carry what is learned over to other elements, but drown the few inputs that matter
    in a narrow family of materials. Which is better shows on the inner folds.
    """

    broad: np.ndarray
    direct: np.ndarray | None

    @classmethod
    def of(cls, features: tuple[Feature, ...]) -> Self:
        """The views of these inputs; ``direct`` is None where it would be the same, or empty."""
        kinds = np.array([feature.kind for feature in features])
        direct = np.flatnonzero(kinds != "composition")
        if len(direct) in (0, len(kinds)):
            return cls(np.arange(len(kinds)), None)
        own = direct[kinds[direct] != "fraction"]
        wanted = _OWN_SHARE / (1 - _OWN_SHARE) * (len(kinds) - len(own)) / max(len(own), 1)
        repeats = min(max(round(wanted), 1), _MAX_REPEATS)
        return cls(np.concatenate([np.arange(len(kinds)), np.tile(own, repeats - 1)]), direct)


@dataclass(frozen=True)
class Candidates:
    """Functions that fit members, by name. The number is the share of the full size to grow."""

    forests: dict[str, Callable[[Task, Budget, float], Forest]]
    boosters: dict[str, Callable[[Task, Budget, float], Trees]]
    kernels: dict[str, Callable[[Task], Kernel]]


def candidates(views: Views, rows: int, classify: bool, budget: Budget) -> Candidates:
    """The members worth trying on so many rows."""
    found = Candidates(
        {"extra trees": partial(fit_forest, views.broad)},
        {"boosting": partial(_fit_booster, views.broad, _SMOOTH)},
        {},
    )
    if classify:
        found.boosters["deep boosting"] = partial(_fit_booster, views.broad, _DEEP)
        found.boosters["shallow boosting"] = partial(_fit_booster, views.broad, _SHALLOW)
    if rows <= budget.kernel_rows:
        found.kernels["an importance-weighted Laplacian kernel"] = _fit_weighted_kernel
    # Kernels that tune themselves cost more, and gain on descriptors only when rows are few.
    tuned = rows <= budget.kernel_rows * (1.0 if views.direct is None else 0.45)
    if tuned:
        found.kernels["a Gaussian process on the leading inputs"] = _fit_leading_process
    if views.direct is None and len(views.broad) > _WIDE_COLUMNS:
        found.forests["extra trees on the fittest inputs"] = _fit_narrow_forest
    if views.direct is not None and rows <= _DIRECT_ROWS:
        found.forests["extra trees on direct inputs"] = partial(fit_forest, views.direct)
        found.boosters["boosting on direct inputs"] = partial(_fit_booster, views.direct, _SMOOTH)
        if tuned and len(views.direct) <= _MAX_KERNEL_COLUMNS:
            found.kernels["a Laplacian kernel on direct inputs"] = partial(_fit_ridge, views.direct)
            found.kernels["a Gaussian process on direct inputs"] = partial(
                _fit_process, views.direct
            )
    return found


def fit_forest(columns: np.ndarray, task: Task, budget: Budget, share: float) -> Forest:
    """Extra trees on ``columns``: ``share`` of as many as the budget allows."""
    min_leaf = -(-len(task.y) // _FULLY_GROWN_ROWS)
    # On a small table more trees cost little.
    wanted = budget.trees * np.clip(1000 / len(task.y), 1, 2.5)
    affordable = max(_LEAST_TREES, budget.nodes * min_leaf / (2 * len(task.y)))
    trees = grow_forest(
        task.X,
        task.y,
        trees=max(1, round(share * min(wanted, affordable))),
        seed=task.seed,
        feature_share=_feature_share(len(columns), 0.2 if task.classify else 0.33),
        columns=columns,
        min_leaf=min_leaf,
    )
    return Forest(trees, trimmed=False)


def _fit_narrow_forest(task: Task, budget: Budget, share: float) -> Forest:
    """A forest on the columns that survive repeated halving. Idle ones hide how they interact."""
    scout = task.take(sample_rows(len(task.y), _DIRECT_ROWS, task.seed))
    columns = np.arange(task.X.shape[1])
    while len(columns) > _FITTEST_COLUMNS:
        trees = grow_forest(scout.X, scout.y, trees=_SCOUT_TREES, seed=task.seed, columns=columns)
        gains = impurity_importance(trees, task.X.shape[1])[columns]
        kept = max(_FITTEST_COLUMNS, len(columns) // 2)
        columns = columns[np.argsort(-gains, kind="stable")[:kept]]
    return fit_forest(columns, task, budget, share)


def _feature_share(columns: int, of_many: float) -> float:
    """The share ``of_many`` for some hundreds of columns, rising towards all of a few."""
    return min(1.0, of_many * (350 / columns) ** 0.4)


def _fit_booster(
    columns: np.ndarray, style: _Style, task: Task, budget: Budget, share: float
) -> Trees:
    rows = len(task.y)
    growth, excess = max(1.0, rows / 4000), max(1.0, rows / _LARGE_ROWS)
    rounds = budget.rounds * style.round_share / excess**0.55
    return fit_boosting(
        task.X,
        task.y,
        classify=task.classify,
        seed=task.seed,
        rounds=max(1, round(share * rounds)),
        rate=min(style.distance / rounds, 0.4),
        depth=min(style.depth + round(0.7 * np.log2(growth)), 10) - (rows < 500),
        feature_share=_feature_share(len(columns), style.feature_share),
        row_share=style.row_share / excess**0.3,
        columns=columns,
        min_leaf=int(excess),
        best_cuts=style.best_cuts,
        huber=1.5,
    )


def leading_columns(task: Task, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that a small forest finds most useful, and their importances."""
    columns = task.X.shape[1]
    share = _feature_share(columns, 0.25)
    scout = grow_forest(task.X, task.y, trees=_SCOUT_TREES, seed=task.seed, feature_share=share)
    importance = impurity_importance(scout, columns)
    leading = np.argsort(-importance, kind="stable")[:count]
    return leading, importance[leading]


def _fit_weighted_kernel(task: Task) -> Kernel:
    columns, importance = leading_columns(task, _MAX_KERNEL_COLUMNS)
    X = task.X[:, columns]
    rates = importance / standard_scale(X)[1]
    typical = distances(X[sample_rows(len(X), 200)], rates, 1).mean() or 1.0
    # Classes change more abruptly than values do.
    rate, noise = (4.0, 0.05) if task.classify else (1.5, 0.02)
    return Kernel(ridge_machine(X, task.y, rates * rate / typical, noise, 1), columns)


def _fit_leading_process(task: Task) -> Kernel:
    return _fit_process(leading_columns(task, _LEADING_COLUMNS)[0], task)


def _fit_process(columns: np.ndarray, task: Task) -> Kernel:
    return Kernel(fit_gaussian_process(task.X[:, columns], task.y), columns)


def _fit_ridge(columns: np.ndarray, task: Task) -> Kernel:
    return Kernel(fit_kernel_ridge(task.X[:, columns], task.y, task.groups), columns)
