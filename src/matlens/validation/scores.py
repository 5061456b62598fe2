"""Scores of predictions. For classes, ``y`` is 0 or 1 and a prediction is a probability."""

import numpy as np
import pandas as pd


def class_cut(training_y: np.ndarray) -> float:
    """The probability above which a row is called positive.

    At one half a rare class would hardly ever be called, so where one class has over two thirds
    of the rows the cut is the share of positives, which gives the best balanced accuracy.
    """
    share = float(training_y.mean())
    return 0.5 if 1 / 3 <= share <= 2 / 3 else share


def scores(
    y: np.ndarray, predictions: np.ndarray, classify: bool, cut: float | np.ndarray = 0.5
) -> dict[str, float]:
    """The scores that a study reports; NaN where the rows cannot give one."""
    if classify:
        return {
            "roc_auc": roc_auc(y, predictions),
            "balanced_accuracy": _balanced_accuracy(y, predictions > cut),
            "brier": float(np.mean((y - predictions) ** 2)),
        }
    squared, variance = float(np.mean((y - predictions) ** 2)), float(np.var(y))
    return {
        "mae": float(np.mean(abs(y - predictions))),
        "rmse": squared**0.5,
        "r2": 1 - squared / variance if variance else np.nan,
    }


def fold_scores(
    y: np.ndarray, predictions: np.ndarray, cuts: np.ndarray, folds: np.ndarray
) -> dict[str, float]:
    """The `scores` of out-of-fold probabilities, with the two classes compared within each fold.

    A fold rich in one class was predicted by a model that saw little of it, so across folds
    even a constant would seem to rank the classes the wrong way round.
    """
    found = scores(y, predictions, True, cuts)
    sides = [folds == fold for fold in np.unique(folds)]
    # Pairs of a positive and a negative row, per row.
    weights = [rows.sum() * y[rows].var() for rows in sides]
    each = [scores(y[rows], predictions[rows], True, cuts[rows]) for rows in sides]
    for key in ("roc_auc", "balanced_accuracy"):
        if any(weights):
            found[key] = float(np.average(np.nan_to_num([s[key] for s in each]), weights=weights))
        elif not any(np.ptp(predictions[rows]) for rows in sides):
            # No fold has both classes, and each has one prediction.
            found[key] = max(found[key], 0.5)
    return found


def row_losses(y: np.ndarray, predictions: np.ndarray, classify: bool) -> np.ndarray:
    """The loss by which models are compared: absolute error, or the Brier score for classes."""
    return np.asarray((y - predictions) ** 2 if classify else abs(y - predictions))


def rmse(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The root mean squared error along the last axis."""
    return np.asarray(np.sqrt(np.mean((predictions - y) ** 2, axis=-1)))


def roc_auc(y: np.ndarray, predictions: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one, ties counting half."""
    positives, negatives = int((y == 1).sum()), int((y != 1).sum())
    if not positives or not negatives:
        return np.nan
    ranks = pd.Series(predictions).rank().to_numpy()
    return float((ranks[y == 1].sum() - positives * (positives + 1) / 2) / positives / negatives)


def _balanced_accuracy(y: np.ndarray, called: np.ndarray) -> float:
    return float(np.mean([np.mean(called[y == label] == label) for label in np.unique(y)]))
