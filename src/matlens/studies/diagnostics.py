"""What a random split would have claimed, and what more rows would give.

Both refit one quick forest on all descriptors many times. They compare that forest with itself,
so they describe the table rather than any one model.
"""

import numpy as np
import pandas as pd

from matlens.learners.normalisation import Normalisation
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.parallel import map_threads
from matlens.tables.inputs.samples import Samples
from matlens.validation.scores import row_losses
from matlens.validation.splits import Pairs, fold_pairs, group_folds

_TREES = 24
_COLUMNS_PER_SPLIT = 48
_SHARES = (0.125, 0.25, 0.5, 1.0)


def probe_table(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    pairs: Pairs,
    classify: bool,
    seed: int,
) -> pd.DataFrame:
    """The forest's ``error`` for each ``split`` (the study's, or random) and share of the rows."""
    X, rng = samples.matrix, np.random.default_rng(seed)
    # Centring serves a target and its logarithm alike.
    unit = Normalisation.of(y, log=not classify)
    y = unit.apply(y)
    # New rows come as new groups, so the learning curve adds whole groups.
    order = rng.random(groups.max() + 1)[groups]
    trials = [
        ("study", share, _first_share(train, order, share), test)
        for share in _SHARES
        for train, test in pairs
    ]
    random_folds = group_folds(np.arange(len(y)), len(pairs), seed)
    trials += [("random", 1.0, train, test) for train, test in fold_pairs(random_folds)]

    def run(trial: tuple[str, float, np.ndarray, np.ndarray]) -> tuple[object, ...]:
        split, share, train, test = trial
        fills = column_medians(X[train]) if np.isnan(X).any() else np.zeros(X.shape[1])
        forest = grow_forest(
            fill_missing(X[train], fills),
            y[train],
            kind="extra",
            trees=_TREES,
            seed=seed,
            feature_share=min(1.0, _COLUMNS_PER_SPLIT / X.shape[1]),
            combine="mean" if classify else "median",
        )
        losses = row_losses(y[test], forest.predict(fill_missing(X[test], fills)), classify)
        return split, share, len(train), unit.scale * losses.sum(), len(test)

    runs = pd.DataFrame(
        map_threads(run, trials), columns=["split", "share", "rows", "loss", "tested"]
    )
    table = runs.groupby(["split", "share"], sort=False).agg(
        training_rows=("rows", "mean"), loss=("loss", "sum"), tested=("tested", "sum")
    )
    table["error"] = table.pop("loss") / table.pop("tested")
    return table.reset_index()


def _first_share(train: np.ndarray, order: np.ndarray, share: float) -> np.ndarray:
    count = max(3, round(share * len(train)))
    return np.sort(train[np.argsort(order[train], kind="stable")[:count]])
