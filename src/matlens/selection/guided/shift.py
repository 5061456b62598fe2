"""How a test table differs from the training table, and whether it has rows enough."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from matlens.selection.guided.size_curve import Test
from matlens.selection.trials import SIGNIFICANCE, Trials
from matlens.validation.scores import rmse

_SHARES = (0.5, 0.625, 0.75, 0.875, 1.0)
_DRAWS = 20


def feature_shift(X: np.ndarray, others: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """The Kolmogorov–Smirnov test of each column that both tables fill, by falling distance."""
    rows = []
    for name, ours, theirs in zip(names, X.T, others.T, strict=True):
        ours, theirs = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
        if len(ours) and len(theirs):
            # SciPy's exact p-value fails, with a warning, on some samples of equal size.
            result = ks_2samp(ours, theirs, method="asymp" if len(ours) == len(theirs) else "auto")
            rows.append((name, result.statistic, result.pvalue, result.pvalue < SIGNIFICANCE))
    table = pd.DataFrame(rows, columns=["feature", "distance", "p", "shifted"])
    return table.sort_values("distance", ascending=False, kind="stable", ignore_index=True)


def subsampling(trials: Trials, subsets: list[list[int]], test: Test) -> pd.DataFrame:
    """Each subset's RMSE on random parts of the test table, over all splits and draws."""
    X, y = test
    rng = np.random.default_rng(0)
    orders = np.array([rng.permutation(len(y)) for _ in range(_DRAWS)])
    counts = np.unique(np.ceil(len(y) * np.array(_SHARES)).astype(int))
    rows = []
    for trial in trials.run(subsets):
        predictions = trials.predict(trial, X)
        for count in counts:
            errors = rmse(y[orders[:, :count]], predictions[:, orders[:, :count]])
            rows.append((len(trial.columns), count, errors.mean(), errors.std()))
    return pd.DataFrame(rows, columns=["features", "rows", "rmse", "rmse_sd"])
