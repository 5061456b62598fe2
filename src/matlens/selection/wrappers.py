"""Rankers that ask a non-linear learner. They take a `shortlist`, whose best columns come first."""

import numpy as np

from matlens.learners.forests import grow_forest
from matlens.learners.gaussian_process import Evidence, fit_gaussian_process, tune
from matlens.learners.trees import impurity_importance, row_medians
from matlens.parallel import map_threads
from matlens.selection.guided import guided_ranking
from matlens.selection.paths import forward_order
from matlens.selection.pools import Pool
from matlens.selection.rankers import falling
from matlens.selection.readability import GIVEN
from matlens.validation.scores import row_losses
from matlens.validation.splits import fold_pairs, group_folds

# Columns that a shortlist takes from a linear model, and at most from the user's own.
_LINEAR_PICKS = 8
_GIVEN_PICKS = 8
_LINEAR_ROWS = 1000
_ROWS_TO_THIN = 500
# Backward elimination starts from this many columns more than are wanted.
_SPARE_COLUMNS = 14
_GUIDED_SPARE_COLUMNS = 4
_GUIDED_ROWS = 200
# What a point of obscurity costs: a share of the importance, a share of the error, and nats.
_IMPORTANCE_COST = 0.1
_ERROR_COST = 0.002
_EVIDENCE_COST = 1.5
# Each small forest lacks one column in this many.
_TURNS = 4
_MOST_SAFE = 0.7
_FOLDS = 3
_RETRIED = 4


def shortlist(pool: Pool, length: int, wanted: int, trees: int) -> Pool:
    """The ``length`` most promising columns, best first.

    The first ``wanted`` are those that survive recursive elimination by extra trees. A linear
    model's choices and the user's own columns come next, as trees overlook small, smooth effects.
    """
    merit = np.argsort(_forest_order(pool, wanted, trees)).astype(float)
    few = pool.sample(_LINEAR_ROWS)
    linear = forward_order(few.X, few.y, few.groups, _LINEAR_PICKS)
    merit[linear] = np.minimum(merit[linear], wanted + np.arange(len(linear)))
    given = np.flatnonzero(pool.obscurity == GIVEN)
    if len(given) <= _GIVEN_PICKS:
        merit[given] = np.minimum(merit[given], wanted)
    return pool.keep(falling(-merit)[:length])


def _forest_order(pool: Pool, wanted: int, trees: int) -> np.ndarray:
    if len(pool.y) > _ROWS_TO_THIN:
        # A long series of like rows would otherwise make whatever marks it out look important.
        chances = pool.weights() / np.quantile(pool.weights(), 0.75)
        pool = pool.take(
            np.flatnonzero(np.random.default_rng(pool.seed).random(len(chances)) < chances)
        )
    X, order = pool.X.astype(np.float32), np.arange(len(pool.columns))
    weights, count = (1 - _IMPORTANCE_COST) ** pool.obscurity, len(order)
    while True:
        left = order[:count]
        forest = grow_forest(X, pool.y, trees=trees, seed=pool.seed + count, columns=left)
        order[:count] = left[falling((impurity_importance(forest, len(order)) * weights)[left])]
        if count <= wanted:
            return order
        count = max(wanted, count // 2 if count > 5 * wanted else count * 4 // 5)


def shortlist_order(pool: Pool) -> np.ndarray:
    """The order that recursive elimination by extra trees gave the shortlist."""
    return np.arange(len(pool.columns))


def held_out_elimination(pool: Pool, wanted: int, forests: int, trees: int) -> np.ndarray:
    """Backward elimination by the error of extra trees on held-out groups.

    Each step makes the best two more columns safe. Leaving those out of some trees would only
    drown the small differences among the rest.
    """
    order = shortlist_order(pool)
    count, safe = min(len(order), wanted + _SPARE_COLUMNS), 0
    while count > 1:
        # The last step orders the survivors, all of them.
        safe = min(safe, int(_MOST_SAFE * wanted)) if count > wanted else 0
        left = pool.keep(order[:count])
        worth = _worth_to_trees(left, safe, forests, trees) - _ERROR_COST * left.obscurity[safe:]
        order[safe:count] = order[safe + falling(worth)]
        count, safe = max(wanted, int(0.85 * count)) if count > wanted else 0, safe + 2
    return order


def _worth_to_trees(pool: Pool, safe: int, forests: int, trees: int) -> np.ndarray:
    """The relative rise in held-out error without each column but the first ``safe``.

    Each of many small forests lacks a random few of the columns. Those that lack a given column
    make up one forest without it, and the others one with it, so every tree serves every column.
    """
    (rows, count), weights = pool.X.shape, pool.weights()
    random = np.random.default_rng([pool.seed, count])
    # In each round the columns take turns, so that no forest lacks all.
    rounds = [random.permutation(count - safe) % _TURNS for _ in range(forests // _TURNS)]
    absent = np.array([turns == turn for turns in rounds for turn in range(_TURNS)])
    seeds = random.integers(2**31, size=len(absent)).tolist()
    outputs, X = np.zeros((rows, len(absent), trees), np.float32), pool.X.astype(np.float32)

    def fill(pair: tuple[np.ndarray, np.ndarray]) -> None:
        train, test = pair
        inputs, y, held = X[train], pool.y[train], X[test]
        for number, seed in enumerate(seeds if len(train) else []):
            columns = np.r_[:safe, safe + np.flatnonzero(~absent[number])]
            forest = grow_forest(inputs, y, trees=trees, seed=seed, columns=columns)
            outputs[test, number] = forest.per_tree(held)

    def error(members: np.ndarray) -> float:
        votes = outputs[:, members].reshape(rows, -1)
        predictions = votes.mean(axis=1) if pool.classify else row_medians(votes)
        return float(weights @ row_losses(pool.y, predictions, pool.classify))

    map_threads(fill, fold_pairs(group_folds(pool.groups, _FOLDS, seeds[0])))
    errors = np.array([(error(lacking), error(~lacking)) for lacking in absent.T])
    return np.asarray((errors[:, 0] - errors[:, 1]) / (errors.mean() or 1.0))


def evidence_elimination(pool: Pool, wanted: int, rows: int) -> np.ndarray:
    """Backward elimination by a Gaussian process's marginal likelihood."""
    pool, order = pool.sample(rows), shortlist_order(pool)
    count = min(len(order), wanted + _SPARE_COLUMNS)
    for rest in (wanted + 6, wanted, 1):
        if count > rest:
            order[:count] = order[_drop_by_evidence(pool.keep(order[:count]), rest)]
            count = rest
    return order


def _drop_by_evidence(pool: Pool, rest: int) -> list[int]:
    """Tune the kernel once, and move columns to the end until ``rest`` are left."""
    count, y = len(pool.columns), (pool.y - pool.y.mean()) / (pool.y.std() or 1.0)
    logs = tune(pool.X / np.sqrt(count), y, True)
    points = pool.X * np.sqrt(np.exp(logs[0] + logs[2:]) / count)
    kept, dropped = list(range(count)), list[int]()

    def misfit_without(place: int) -> float:
        others = [other for other in kept if other != place]
        misfit = Evidence(points[:, others], y).value(np.array([0.0, logs[1]]))
        return float(misfit - _EVIDENCE_COST * pool.obscurity[place])

    queue = sorted(kept, key=misfit_without)
    while len(kept) > rest:
        # A loss seldom makes a needed column needless, so only the least needed are tried again.
        worst = min(queue[:_RETRIED], key=misfit_without) if dropped else queue[0]
        queue.remove(worst)
        kept.remove(worst)
        dropped.insert(0, worst)
    return kept + dropped


def guided_order(pool: Pool, wanted: int) -> np.ndarray:
    """The band-gap paper's ranking: a Gaussian process's permutation and Shapley importances."""
    pool, order = pool.sample(_GUIDED_ROWS), shortlist_order(pool)
    count = min(len(order), wanted + _GUIDED_SPARE_COLUMNS)
    train, test = fold_pairs(group_folds(pool.groups, 4, pool.seed))[0]
    split = (train if len(train) else test, test)
    found = guided_ranking(pool.X[:, :count], pool.y, [split], fit_gaussian_process, seed=pool.seed)
    order[:count] = found.ranking
    return order
