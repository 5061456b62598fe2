"""The learners that the ensemble may blend, and how large each is grown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.kernels.gaussian_process import fit_gaussian_process, ridge_machine
from matlens.learners.kernels.machines import distances
from matlens.learners.linear import fit_plane
from matlens.learners.preparation import standard_scale
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees, impurity_importance
from matlens.models.contract import Effort
from matlens.models.ensemble.predictor import Forest, Kernel, Member, ObliqueForest, PairSums
from matlens.validation.splits import sample_rows

# The user's own columns are few beside the descriptors but matter more, so they are repeated
# until they make up this share of what a tree tries.
_OWN_SHARE = 0.25
# A column of labels or parts becomes many inputs, whose few cuts are soon all tried, while a
# number's one random cut is seldom its best. So without a formula the numbers make up this share.
_NUMBERS_SHARE = 2 / 3
_MAX_REPEATS = 12
# A forest's leaves grow in proportion once it has more rows than this.
_FULLY_GROWN_ROWS = 45_000
_LEAST_TREES = 16
# Beyond this many rows a booster has fewer rounds, each on fewer of the rows.
_LARGE_ROWS = 12_000
# With more rows than this, trees find what matters among all the descriptors.
_DIRECT_ROWS = 3000
# The share of some hundreds of columns that a node tries.
_VALUE_TRIES, _CLASS_TRIES, _LOOSE_TRIES = 0.33, 0.2, 0.1
_SCOUT_TREES = 24
_MAX_KERNEL_COLUMNS = 128
_LEADING_COLUMNS = 24
_WIDE_COLUMNS, _FITTEST_COLUMNS = 40, 8
_PAIRED_COLUMNS, _SUMS_PER_COLUMN = 100, 4


@dataclass(frozen=True)
class Budget:
    """The work that one fit may do.

    Attributes
    ----------
    rows, held_rows : the most rows to fit on, and how many to hold out for blending
    kernel_rows : the largest table that gets a kernel model
    trees, rounds : the size of the forest and of each booster
    oblique_rows : the largest table of classes that gets an oblique forest
    nodes : the most nodes in the forest, which bounds the size of a model file
    tuned_share : the share of ``kernel_rows`` up to which a kernel may also tune itself
    """

    rows: int
    held_rows: int
    kernel_rows: int
    trees: int
    rounds: int
    nodes: int
    oblique_rows: int = 0
    tuned_share: float = 1.0

    def scaled(self, work: float) -> Self:
        """A share of this budget."""
        sizes = {name: round(work * getattr(self, name)) for name in ("trees", "rounds", "nodes")}
        return replace(self, **sizes, tuned_share=work)

    def for_trials(self) -> Self:
        """Smaller members for the inner folds. Boosters take longer steps to get as far."""
        return replace(self, trees=self.trees // 6, rounds=self.rounds // 4, nodes=self.nodes // 6)


BUDGETS: dict[Effort, Budget] = {
    "quick": Budget(150_000, 700, 600, 120, 300, 800_000),
    "normal": Budget(400_000, 1400, 2500, 240, 1000, 1_800_000, 12_000),
    "thorough": Budget(1_000_000, 10_000, 6000, 600, 3000, 3_600_000, 50_000),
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
_STEPS = _Style(True, 4, feature_share=0.3, row_share=1.0, distance=10, round_share=0.2)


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
    in a narrow family of materials. Which is better shows on the inner folds. ``trends`` are the
    user's numbers, then those with the labels and ``fractions``.
    """

    broad: np.ndarray
    direct: np.ndarray
    fractions: np.ndarray
    trends: list[np.ndarray]

    @classmethod
    def of(cls, features: tuple[Feature, ...]) -> Self:
        """The views of these inputs; ``direct`` is empty where it would be the same."""
        kinds = np.array([feature.kind for feature in features])
        broad, direct = np.arange(len(kinds)), np.flatnonzero(kinds != "composition")
        fractions = np.flatnonzero(kinds == "fraction")
        numbers = np.flatnonzero(np.isin(kinds, ["column", "condition"]))
        wider = np.flatnonzero(np.isin(kinds, ["column", "condition", "category", "fraction"]))
        trends = [numbers] * (len(numbers) > 0) + [wider] * (len(wider) > len(numbers))
        if len(direct) in (0, len(kinds)):
            return cls(_repeated(broad, numbers, _NUMBERS_SHARE), direct[:0], fractions, trends)
        own = np.setdiff1d(direct, fractions)
        return cls(_repeated(broad, own, _OWN_SHARE), direct, fractions, trends)


def _repeated(columns: np.ndarray, few: np.ndarray, share: float) -> np.ndarray:
    """The ``columns``, with a ``few`` of them repeated until they make up about this share."""
    wanted = share / (1 - share) * (len(columns) - len(few)) / max(len(few), 1)
    return np.concatenate([columns, np.tile(few, np.clip(round(wanted), 1, _MAX_REPEATS) - 1)])


# Fits a member. The number is the share of the full size to grow, where the member has a size.
Learner = Callable[[Task, Budget, float], Member]


def candidates(views: Views, rows: int, classify: bool, budget: Budget) -> dict[str, Learner]:
    """The members worth trying on so many rows, by name. Forests come first."""
    broad, direct = views.broad, views.direct
    plain, small, wide = len(direct) == 0, rows <= _DIRECT_ROWS, broad.max() >= _WIDE_COLUMNS
    # Kernels that tune themselves cost more, and gain on descriptors only when rows are few.
    tuned = rows <= budget.tuned_share * budget.kernel_rows * (1.0 if plain else 0.45)
    tuned_direct = tuned and 0 < len(direct) <= _MAX_KERNEL_COLUMNS
    table: list[tuple[str, bool, Learner]] = [
        ("extra trees", True, partial(fit_forest, broad)),
        ("extra trees on direct inputs", not plain and small, partial(_fit_loose_forest, direct)),
        ("extra trees on the fittest inputs", plain and wide, _fit_narrow),
        ("oblique extra trees", classify and rows <= budget.oblique_rows, _fit_oblique_forest),
        ("boosting", True, partial(_fit_booster, broad, _SMOOTH)),
        ("boosting on direct inputs", not plain and small, partial(_fit_booster, direct, _SMOOTH)),
        ("deep boosting", classify, partial(_fit_booster, broad, _DEEP)),
        ("shallow boosting", classify, partial(_fit_booster, broad, _SHALLOW)),
        ("short boosting", not classify and plain and small, partial(_fit_booster, broad, _STEPS)),
        ("logistic regression", classify and plain, _fit_logistic),
        ("an importance-weighted Laplacian kernel", rows <= budget.kernel_rows, _fit_laplacian),
        ("a Gaussian process on the leading inputs", tuned, _fit_leading_process),
        ("a Gaussian process on direct inputs", tuned_direct, partial(_fit_process, direct)),
    ]
    return {name: learner for name, wanted, learner in table if wanted}


def fit_forest(columns: np.ndarray, task: Task, budget: Budget, share: float) -> Forest:
    """Extra trees whose cuts are chosen on the target's ranks, which no long tail dominates."""
    if task.classify:
        return Forest(_grow(columns, task, budget, share, _CLASS_TRIES), trimmed=False)
    values, codes, counts = np.unique(task.y, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    trees = _grow(columns, replace(task, y=ranks[codes]), budget, share, _VALUE_TRIES)
    return Forest(replace(trees, value=np.interp(trees.value, ranks, values)), trimmed=False)


def _fit_loose_forest(columns: np.ndarray, task: Task, budget: Budget, share: float) -> Forest:
    """Few tries at each node make these trees unlike the others, which is their use."""
    return Forest(_grow(columns, task, budget, share, _LOOSE_TRIES), trimmed=False)


def _grow(columns: np.ndarray, task: Task, budget: Budget, share: float, tries: float) -> Trees:
    """``share`` of as many extra trees as the budget allows."""
    min_leaf = -(-len(task.y) // _FULLY_GROWN_ROWS)
    # On a small table more trees cost little.
    wanted = budget.trees * np.clip(1000 / len(task.y), 1, 2.5)
    affordable = max(_LEAST_TREES, budget.nodes * min_leaf / (2 * len(task.y)))
    return grow_forest(
        task.X,
        task.y,
        trees=max(1, round(share * min(wanted, affordable))),
        seed=task.seed,
        feature_share=_feature_share(len(columns), tries),
        columns=columns,
        min_leaf=min_leaf,
    )


def _fit_oblique_forest(task: Task, budget: Budget, _: float) -> ObliqueForest:
    """Sums and differences of standardised inputs, each drawn as often as it is useful."""
    leading, importance = leading_columns(task, _PAIRED_COLUMNS)
    random, shape = np.random.default_rng(task.seed), (2, _SUMS_PER_COLUMN * len(leading))
    chances = importance / importance.sum() if importance.any() else None
    columns = random.choice(leading, shape, p=chances)
    sums = PairSums(columns, random.choice([-1, 1], shape) / standard_scale(task.X)[1][columns])
    slanted = replace(task, X=sums.apply(task.X))
    return ObliqueForest(sums, _grow(np.arange(shape[1]), slanted, budget, 0.6, _CLASS_TRIES))


def _fit_narrow(task: Task, budget: Budget, share: float) -> Forest:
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


def _fit_laplacian(task: Task, *_: object) -> Kernel:
    columns, importance = leading_columns(task, _MAX_KERNEL_COLUMNS)
    X = task.X[:, columns]
    rates = importance / standard_scale(X)[1]
    typical = distances(X[sample_rows(len(X), 200)], rates, 1).mean() or 1.0
    # Classes change more abruptly than values do.
    rate, noise = (4.0, 0.05) if task.classify else (1.5, 0.02)
    return Kernel(ridge_machine(X, task.y, rates * rate / typical, noise, 1), columns)


def _fit_leading_process(task: Task, *_: object) -> Kernel:
    return _fit_process(leading_columns(task, _LEADING_COLUMNS)[0], task)


def _fit_process(columns: np.ndarray, task: Task, *_: object) -> Kernel:
    return Kernel(fit_gaussian_process(task.X[:, columns], task.y), columns)


def _fit_logistic(task: Task, *_: object) -> Member:
    columns = np.arange(task.X.shape[1])
    return fit_plane(task.X, task.y, columns, columns[:0], classify=True)
