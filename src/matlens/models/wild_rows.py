"""Rows whose values lie so far out that they would decide a whole fit."""

import numpy as np

from matlens.learners.forests import grow_forest
from matlens.learners.preparation import column_medians, fill_missing
from matlens.tables.samples import Samples
from matlens.validation.splits import fold_pairs, group_folds, sample_rows

_FEWEST_ROWS = 8
# The body of a column is its distinct values, less this share that lies farthest out.
_TAIL = 0.1
# The fence stands this many times farther out than the body reaches.
_LEAST_REACH = 10.0
# A long tail moves it. With this power it stands near 4.5 σ of any log-normal distribution.
_TAIL_POWER = 2.5
# Inputs are often spread over decades by design, so they must be farther out, and rarer.
_INPUT_SLACK, _INPUT_SHARE = 10.0, 0.02
_FEW = 3
# Far targets are real if a forest that lacks their groups gives them this chance of being far.
_FORETOLD = 0.35
_SCOUT_ROWS = 2000


def wild_rows(samples: Samples, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """True for the few rows with a wild number, such as a placeholder or a slip of the unit."""
    wild = np.zeros(len(y), bool)
    if len(y) < _FEWEST_ROWS:
        return wild
    for column in samples.numbers.T:
        wild |= _if_few(_beyond_fence(column) > _INPUT_SLACK, _INPUT_SHARE)
    wild = _if_few(wild, _TAIL)
    excess = _beyond_fence(y)
    for far in (excess > 1, _far_too_small(y)):
        if far.any() and _is_foretold(samples, far, groups):
            far &= excess > max(1, _LEAST_REACH * np.quantile(excess[far], 0.75))
        wild |= _if_few(far, 2 * _TAIL)
    # A fit needs a target that varies: a rare class stays whole.
    return wild & (len(np.unique(y[~wild])) > 1)


def _if_few(far: np.ndarray, share: float) -> np.ndarray:
    return far & (far.sum() <= max(share * len(far), min(_FEW, len(far) // 4)))


def _beyond_fence(values: np.ndarray) -> np.ndarray:
    """Each value's distance from the middle, in units of the distance of the fence."""
    # Counting each value once keeps a mass at zero from shrinking the body.
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 3:
        return np.zeros(len(values))
    middle = np.median(distinct)
    distances = np.sort(abs(distinct - middle))
    tail = max(1, int(_TAIL * len(distinct)), min(_FEW, len(distinct) // 4))
    reach, usual = distances[-1 - tail], distances[(len(distinct) - 1) // 2]
    with np.errstate(over="ignore"):
        fence = reach * max(_LEAST_REACH, (reach / usual) ** _TAIL_POWER)
        return np.asarray(abs(values - middle) / fence)


def _far_too_small(y: np.ndarray) -> np.ndarray:
    """Values decades below a body that has one sign and keeps away from zero."""
    sizes = abs(y)
    if y.min() <= 0 <= y.max():
        return np.zeros(len(y), bool)
    low, middle = np.quantile(sizes, [_TAIL, 0.5])
    return np.asarray(sizes < low * min(_LEAST_REACH**-2, (low / middle) ** (2 * _TAIL_POWER)))


def _is_foretold(samples: Samples, far: np.ndarray, groups: np.ndarray) -> bool:
    """Whether the inputs mark out the ``far`` rows, as they do metals among insulators."""
    sampled = (np.flatnonzero(side) for side in (far, ~far))
    rows = np.concatenate([side[sample_rows(len(side), _SCOUT_ROWS)] for side in sampled])
    if len(np.unique(groups[far])) < 2:
        return False
    X, far = samples.take(rows).matrix, far[rows]
    X, chances = fill_missing(X, column_medians(X)), np.zeros(len(rows))
    for train, test in fold_pairs(group_folds(groups[rows], 10)):
        chances[test] = grow_forest(X[train], 1.0 * far[train], trees=12).predict(X[test])
    return bool(chances[far].mean() - chances[~far].mean() > _FORETOLD)
