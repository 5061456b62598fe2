"""Which model to use."""

from itertools import combinations

import numpy as np
import pandas as pd

from matlens.validation.significance import paired_bootstrap

TOLERANCE = 0.1
# A model must take this share off the baseline's error, however sure a smaller gain is.
LEAST_GAIN = 0.05
BASELINE = "baseline"


def compare_models(losses: pd.DataFrame, groups: np.ndarray, seed: int) -> pd.DataFrame:
    """For each pair, how much more ``model`` errs than ``other``, with a 95% interval."""
    pairs = []
    for model, other in combinations(losses.columns, 2):
        found = paired_bootstrap(losses[model].to_numpy(), losses[other].to_numpy(), groups, seed)
        pairs.append((model, other, found.mean, found.lower, found.upper))
    return pd.DataFrame(pairs, columns=["model", "other", "difference", "lower", "upper"])


def recommend(
    losses: pd.DataFrame, comparisons: pd.DataFrame, chance: float = np.inf
) -> dict[str, object]:
    """The most readable model that is near the best and not significantly worse.

    The columns of ``losses`` run from the most readable model to the least, then the baseline.
    ``chance`` is the loss of a guess, which stands in for a baseline that does worse.
    """
    means = losses.drop(columns=BASELINE).mean()
    best = str(means.idxmin())
    pairs = comparisons.set_index(["model", "other"])
    gains = means < (1 - LEAST_GAIN) * min(losses[BASELINE].mean(), chance)
    recommended = next(
        model
        for model in means.index[gains == gains[best]]
        if model == best
        or (means[model] <= (1 + TOLERANCE) * means[best] and pairs.lower[model, best] <= 0)
    )
    return {
        "recommended": recommended,
        "most_accurate": best,
        "beats_baseline": bool(gains[best] and pairs.upper[best, BASELINE] < 0),
    }
