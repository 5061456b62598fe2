"""Error against the number of leading columns, and the choice of that number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.selection.trials import Trial, Trials, paired_test
from matlens.validation.scores import rmse, scores

# The inputs and the target of a test table.
Test = tuple[np.ndarray, np.ndarray]


def choose_size(trials: Trials, ranking: list[int], full: Trial) -> int:
    """The fewest leading columns that are not significantly worse than the ``full`` model."""
    for size in range(1, len(ranking)):
        if not paired_test(trials[ranking[:size]].errors, full.errors).worse:
            return size
    return len(ranking)


def size_curve(
    trials: Trials, subsets: list[list[int]], names: Sequence[str], test: Test | None = None
) -> pd.DataFrame:
    """A row of scores for each subset; the last is the full model, against which all are tested.

    Scores are means over the splits. ``gap`` is the held-out RMSE less the training RMSE, and
    ``spread`` the standard deviation of a row's prediction across splits, averaged over rows.
    ``difference``, ``lower``, ``upper`` and ``p`` are the `paired_test` of the RMSE.
    """
    tried = trials.run(subsets)
    rows, before = [], set[int]()
    for trial in tried:
        added = ", ".join(names[column] for column in trial.columns if column not in before)
        before = set(trial.columns)
        rows.append({"features": len(before), "added": added} | _inside(trials, trial, tried[-1]))
    if test is not None:
        full = rmse(test[1], trials.predict(tried[-1], test[0]))
        for row, trial in zip(rows, tried, strict=True):
            predictions = trials.predict(trial, test[0])
            found = _summary([test[1]] * len(predictions), list(predictions), full)
            found["spread"] = predictions.std(axis=0).mean()
            row |= {f"test_{name}": value for name, value in found.items()}
    return pd.DataFrame(rows)


def random_controls(
    trials: Trials,
    ranking: list[int],
    sizes: Sequence[int],
    names: Sequence[str],
    test: Test | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The RMSE of a random subset of ``ranking`` for each of ``sizes``.

    Each holds the leading column: without it the ranking would be too easy to beat.
    """
    rng = np.random.default_rng(seed)
    subsets = [[ranking[0], *rng.choice(ranking[1:], size - 1, replace=False)] for size in sizes]
    tried = trials.run(subsets)
    table = pd.DataFrame(
        {
            "features": np.array(sizes, dtype=np.int64),
            "members": [", ".join(names[column] for column in trial.columns) for trial in tried],
            "rmse": [trial.errors.mean() for trial in tried],
        }
    )
    if test is not None:
        table["test_rmse"] = [rmse(test[1], trials.predict(t, test[0])).mean() for t in tried]
    return table


def _inside(trials: Trials, trial: Trial, full: Trial) -> dict[str, float]:
    found = _summary([trials.y[test] for _, test in trials.splits], trial.predictions, full.errors)
    everywhere = trials.predict(trial, trials.X)
    held_out, training = np.full(everywhere.shape, np.nan), []
    for split, (train, test) in enumerate(trials.splits):
        held_out[split, test] = everywhere[split, test]
        training.append(rmse(trials.y[train], everywhere[split, train]))
    repeated = held_out[:, np.isfinite(held_out).sum(axis=0) > 1]
    return found | {
        "training_rmse": float(np.mean(training)),
        "gap": found["rmse"] - float(np.mean(training)),
        "spread": np.nanstd(repeated, axis=0).mean() if repeated.size else np.nan,
    }


def _summary(
    measured: list[np.ndarray], predictions: list[np.ndarray], full_errors: np.ndarray
) -> dict[str, float]:
    each = [scores(y, predicted, False) for y, predicted in zip(measured, predictions, strict=True)]
    errors = np.array([split["rmse"] for split in each])
    against_full = paired_test(errors, full_errors)
    return {
        "rmse": errors.mean(),
        "rmse_sd": errors.std(),
        "mae": float(np.mean([split["mae"] for split in each])),
        "r2": float(np.mean([split["r2"] for split in each])),
        "difference": against_full.mean,
        "lower": against_full.lower,
        "upper": against_full.upper,
        "p": against_full.p,
    }
