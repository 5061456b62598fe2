"""The phosphor paper's three learners, tuned on its folds (§2.5)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from matlens.learners.network import fit_network
from matlens.learners.normalisation import fit_normalised
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.selection.contenders import Fitted
from matlens.selection.trials import Fitter, Trials
from matlens.validation.scores import scores
from matlens.validation.splits import Pairs

FOREST, BOOSTING, NETWORK = "random forest", "gradient boosting", "neural network"
LEARNERS: dict[str, Callable[..., Fitted]] = {
    FOREST: partial(grow_forest, kind="random"),
    BOOSTING: fit_boosting,
    NETWORK: fit_network,
}
# The paper's text gives no grids. The first setting of the trees is scikit-learn's default.
GRIDS: dict[str, list[dict[str, Any]]] = {
    FOREST: [{"feature_share": share, "min_leaf": leaf} for share in (1.0, 0.5) for leaf in (1, 3)],
    BOOSTING: [{"depth": depth, "rounds": rounds} for depth in (3, 5) for rounds in (100, 300)],
    NETWORK: [{"steps": steps} for steps in (500, 2000)],
}


@dataclass(frozen=True)
class Tuned:
    """A learner at one ``setting``, with its held-out ``predictions`` and their `fold_scores`."""

    learner: str
    setting: dict[str, Any]
    fit: Callable[[np.ndarray, np.ndarray], Fitted]
    predictions: np.ndarray
    scores: dict[str, float]


def tune(X: np.ndarray, y: np.ndarray, pairs: Pairs, seed: int, most: int | None) -> list[Tuned]:
    """Each learner at the first ``most`` settings of its grid, by rising MAE."""
    tried = []
    for learner, grid in GRIDS.items():
        for setting in grid[:most]:
            fit = partial(
                fit_normalised, partial(LEARNERS[learner], seed=seed, **setting), log=False
            )
            predictions = held_out(fit, X, y, pairs)
            tried.append(
                Tuned(learner, setting, fit, predictions, fold_scores(y, predictions, pairs))
            )
    return sorted(tried, key=lambda tuned: tuned.scores["mae"])


def held_out(fit: Fitter, X: np.ndarray, y: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Each held-out row's prediction; gaps are filled from the training rows."""
    trial, predictions = Trials(X, y, pairs, fit)[range(X.shape[1])], np.full(len(y), np.nan)
    for (_, test), values in zip(pairs, trial.predictions, strict=True):
        predictions[test] = values
    return predictions


def fold_scores(y: np.ndarray, predictions: np.ndarray, pairs: Pairs) -> dict[str, float]:
    """The mean of each fold's scores, as the paper reports them."""
    folds = pd.DataFrame([scores(y[test], predictions[test], False) for _, test in pairs])
    return {str(name): float(value) for name, value in folds.mean().items()}
