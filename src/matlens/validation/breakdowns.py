"""Where a model errs: by range of the target, by element, and in its probabilities."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.symbols import SYMBOLS
from matlens.validation.scores import fold_roc_auc

_RANGES = 6
_PROBABILITY_BINS = 10
_ROWS_PER_BIN = 8


def error_by_range(
    measured: np.ndarray, losses: pd.DataFrame, edges: np.ndarray | None = None
) -> pd.DataFrame:
    """Mean of each column of ``losses`` within ranges of the target, by default equally full.

    A value that fills a whole range, such as the zero gap of metals, gets one to itself.
    """
    if edges is None:
        count = int(np.clip(len(measured) // _ROWS_PER_BIN, 2, _RANGES))
        lowest = measured == measured.min()
        rest = measured[~lowest] if lowest.mean() > 1 / count else measured
        edges = np.unique(np.quantile(rest, np.linspace(0, 1, count + 1)[:-1]))
    bins = np.searchsorted(edges, measured, side="right")
    ranges = pd.Series(measured).groupby(bins).agg(lowest="min", highest="max", rows="size")
    return ranges.join(losses.groupby(bins).mean()).reset_index(drop=True)


def error_by_element(compositions: Compositions, losses: pd.DataFrame) -> pd.DataFrame:
    """Mean of each column of ``losses`` over the rows that hold each element."""
    rows, slots = compositions.elements.nonzero()
    by_element = losses.iloc[rows].groupby(compositions.elements[rows, slots])
    table = by_element.mean()
    table.insert(0, "rows", by_element.size())
    table.insert(0, "element", [SYMBOLS[z] for z in table.index])
    return table.reset_index(drop=True)


def probability_columns(model: str, classes: Iterable[object]) -> list[str]:
    """The headers of a model's probabilities of several classes, among a study's predictions."""
    return [f"{model}_probability_{label}" for label in classes]


def confusion_counts(
    predictions: pd.DataFrame, models: list[str], classes: np.ndarray
) -> pd.DataFrame:
    """For each ``model``, the ``rows`` of each ``measured`` class that it ``predicted`` as each."""
    cells = pd.MultiIndex.from_product(
        [models, classes, classes], names=["model", "measured", "predicted"]
    )
    calls = predictions.melt("measured", models, "model", "predicted")
    counts = calls.groupby(list(cells.names), sort=False).size()
    return counts.reindex(cells, fill_value=0).reset_index(name="rows")


def class_breakdowns(
    predictions: pd.DataFrame, models: list[str], classes: np.ndarray
) -> dict[str, pd.DataFrame]:
    """``confusion``, ``class_scores`` and ``reliability``, from predictions of several classes.

    The last of ``models`` is the baseline, whose reliability is of no interest.
    """
    is_of, folds = (
        predictions["measured"].to_numpy()[:, None] == classes,
        predictions["fold"].to_numpy(),
    )
    chances = {m: predictions[probability_columns(m, classes)].to_numpy() for m in models}
    lines = []
    for model in models:
        for label, own, chance in zip(classes, is_of.T, chances[model].T, strict=True):
            called, area = predictions[model] == label, fold_roc_auc(1.0 * own, chance, folds)
            lines.append(
                (
                    model,
                    label,
                    own.sum(),
                    called[own].mean(),
                    (called & own).sum() / (called.sum() or np.nan),
                    area,
                )
            )
    pooled = pd.DataFrame({model: chances[model].ravel() for model in models[:-1]})
    headers = ["model", "class", "rows", "recall", "precision", "roc_auc"]
    return {
        "confusion": confusion_counts(predictions, models, classes),
        "class_scores": pd.DataFrame(lines, columns=headers),
        "reliability": reliability(1.0 * is_of.ravel(), pooled),
    }


def reliability(measured: np.ndarray, probabilities: pd.DataFrame) -> pd.DataFrame:
    """For each model, the share of positives among rows given a similar probability."""
    count = int(np.clip(len(measured) // (2 * _ROWS_PER_BIN), 2, _PROBABILITY_BINS))
    rows = probabilities.assign(measured=measured).melt("measured", var_name="model")
    bins = np.minimum(rows["value"] * count, count - 1).astype(int).rename("bin")
    table = rows.groupby(["model", bins], sort=True).agg(
        probability=("value", "mean"), observed=("measured", "mean"), rows=("value", "size")
    )
    return table.reset_index().drop(columns="bin")
