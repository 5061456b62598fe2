"""Scores of predictions.

For two classes ``y`` is 0 or 1, and a prediction is a probability. For more, ``y`` is the class's
place, and predictions have a column for each class.
"""

import numpy as np
import pandas as pd


def class_cut(training_y: np.ndarray, classes: int = 2) -> float | np.ndarray:
    """The probability above which a row is positive; for more classes, what each is measured by.

    The likeliest class would hardly ever be a rare one. So where one class has over twice the rows
    of another, the cuts are the classes' shares, which gives the best balanced accuracy.
    """
    sizes = np.bincount(training_y.astype(int), minlength=classes)
    even = sizes.max() <= 2 * sizes[sizes > 0].min()
    shares = np.full(classes, 1 / classes) if even else sizes / sizes.sum()
    return float(shares[1]) if classes == 2 else np.where(sizes > 0, shares, 1.0)


def called_classes(probabilities: np.ndarray, cut: float | np.ndarray) -> np.ndarray:
    """The place of the class whose probability is the greatest multiple of its cut."""
    if probabilities.ndim == 1:
        return np.asarray(probabilities > cut, dtype=int)
    return np.asarray((probabilities / cut).round(12).argmax(axis=1))


def against_rest(y: np.ndarray, classes: int) -> list[np.ndarray]:
    """For each of several classes, 1 where a row is of it and else 0; given none, ``y`` alone."""
    return [1.0 * (y == place) for place in range(classes)] or [y]


def credit_bounds(y: np.ndarray, sides: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Predictions as they are scored: one on the right side of a bound counts as the limit."""
    return np.where(sides * (predictions - y) > 0, y, predictions) if sides.any() else predictions


def scores(
    y: np.ndarray, predictions: np.ndarray, classify: bool, cut: float | np.ndarray = 0.5
) -> dict[str, float]:
    """The scores that a study reports; NaN where the rows cannot give one."""
    if classify:
        right = pd.Series(called_classes(predictions, cut) == y)
        return {
            "roc_auc": pd.Series([roc_auc(*pair) for pair in _each_class(y, predictions)]).mean(),
            "balanced_accuracy": float(right.groupby(y).mean().mean()),
            "brier": float(summed_losses(y, predictions, True).mean()),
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
    if predictions.ndim == 2:
        areas = [fold_roc_auc(*pair, folds) for pair in _each_class(y, predictions)]
        return found | {"roc_auc": pd.Series(areas).mean()}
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


def fold_roc_auc(y: np.ndarray, predictions: np.ndarray, folds: np.ndarray) -> float:
    """The ROC AUC of `fold_scores`, for two classes."""
    return fold_scores(y, predictions, np.full(len(y), 0.5), folds)["roc_auc"]


def row_losses(y: np.ndarray, predictions: np.ndarray, classify: bool) -> np.ndarray:
    """The loss by which models are compared: absolute error, or the Brier score for classes."""
    return np.asarray((y - predictions) ** 2 if classify else abs(y - predictions))


def summed_losses(y: np.ndarray, predictions: np.ndarray, classify: bool) -> np.ndarray:
    """The `row_losses` of one model, summed over any columns of several classes."""
    return np.asarray(sum(row_losses(*pair, classify) for pair in _each_class(y, predictions)))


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


def _each_class(y: np.ndarray, predictions: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    if predictions.ndim == 1:
        return [(y, predictions)]
    return list(zip(against_rest(y, predictions.shape[1]), predictions.T, strict=True))
