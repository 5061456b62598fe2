"""Inputs that nearly are the target."""

from itertools import combinations

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.spelling import option
from matlens.tables.audit.findings import Finding, named
from matlens.tables.inputs.samples import Samples
from matlens.wording import listed

_MOST_ROWS = 5000
_FEWEST_ROWS = 8
# A cheaper calculation of the same quantity, which is a fair input, reaches about 0.98.
_CLOSE = 0.99
_SAME = 0.998


def find_leaks(
    samples: Samples, identities: np.ndarray, y: np.ndarray, target: Feature, classify: bool
) -> list[Finding]:
    """The user's columns that give the target away, in any unit or on any rising scale."""
    # Sorted by what they hold, so that the table's order does not choose the sample.
    places = np.linspace(0, len(y) - 1, min(len(y), _MOST_ROWS), dtype=int)
    rows = np.lexsort((identities, y))[places]
    roles, y = samples.layout.roles, y[rows]
    # Of several classes, an input must part each from each.
    pairs = list(combinations(np.unique(y), 2)) if classify else []
    parts = [(np.isin(y, pair), 1.0 * (y == pair[1])) for pair in pairs] or [
        (np.ones(len(y), bool), y)
    ]
    agreements = {
        name: min(_number_agreement(column[own], values[own], classify) for own, values in parts)
        for name, column in zip(roles.numbers, samples.numbers[rows].T, strict=False)
    }
    agreements |= {
        name: min(_label_agreement(codes[own], values[own]) for own, values in parts)
        for name, codes in zip(roles.categories, samples.categories[rows].T, strict=False)
    }
    close = pd.Series(agreements, dtype=float).sort_values(ascending=False, kind="stable")
    close = close[close >= _CLOSE]
    if close.empty:
        return []
    serious = bool(close.iloc[0] >= _SAME)
    names = listed([named(name) for name in close.index])
    text = (
        f"{names} {'follows' if len(close) == 1 else 'follow'} {target.name} almost exactly "
        f"({'separation' if classify else 'correlation'} {close.iloc[0]:.3f}). If that is the "
        "target in another form, or is unknown for a new material, the scores will leak: leave "
        f"it out of {option('feature')}, or name it with {option('ignore')}."
    )
    details = close.rename_axis("column").reset_index(name="agreement with the target")
    return [Finding("leak", "An input nearly is the target", text, details, serious)]


def _number_agreement(values: np.ndarray, y: np.ndarray, classify: bool) -> float:
    known = np.isfinite(values)
    values, y = values[known], y[known]
    if len(y) < _FEWEST_ROWS or np.ptp(y) == 0 or np.ptp(values) == 0:
        return 0.0
    ranks = pd.Series(values).rank().to_numpy()
    if classify:
        positive = y > 0
        if min(positive.sum(), (~positive).sum()) < _FEWEST_ROWS / 2:
            return 0.0
        # Twice the ROC AUC, less one.
        return float(abs(ranks[positive].mean() - ranks[~positive].mean()) * 2 / len(y))
    by_rank = abs(np.corrcoef(ranks, pd.Series(y).rank().to_numpy())[0, 1])
    by_value = abs(np.corrcoef(values / abs(values).max(), y / abs(y).max())[0, 1])
    # One far-off row can make a straight line by itself.
    return float(max(by_rank, by_value if by_rank > 0.9 else 0.0))


def _label_agreement(codes: np.ndarray, y: np.ndarray) -> float:
    """The correlation of the target with the mean of each label, adjusted for their number."""
    codes, y = pd.factorize(codes[codes >= 0])[0], y[codes >= 0]
    if len(y) < _FEWEST_ROWS or np.ptp(y) == 0 or 2 * (codes.max() + 1) > len(y):
        return 0.0
    residuals = y - (np.bincount(codes, y) / np.bincount(codes))[codes]
    unexplained = (residuals @ residuals) / (len(y) - codes.max() - 1) / y.var(ddof=1)
    return float(np.sqrt(max(0.0, 1 - unexplained)))
