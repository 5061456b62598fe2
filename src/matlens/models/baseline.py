"""The score to beat: the best of a constant, a line on one input and a median per category."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from matlens.learners.preparation import column_medians, fill_missing, standard_scale
from matlens.models.classes import adding_to_one
from matlens.tables.inputs.samples import Samples
from matlens.validation.calibration import fit_platt
from matlens.validation.scores import against_rest, row_losses
from matlens.validation.splits import fold_pairs, group_folds, sample_rows
from matlens.wording import counted, listed

_INNER_FOLDS = 3
_MOST_ROWS = 10_000
_LINE = "a line on "
# A description, and the function from samples to predictions.
Simple = tuple[str, Callable[[Samples], np.ndarray]]


def fit_baseline(
    samples: Samples, y: np.ndarray, groups: np.ndarray, classify: bool, classes: int = 0
) -> Simple:
    """The simple model that does best on inner folds; of several ``classes``, one for each."""
    if classes:
        names, parts = zip(
            *(fit_baseline(samples, own, groups, True) for own in against_rest(y, classes)),
            strict=True,
        )
        name = names[0] if len(set(names)) == 1 else "the best simple model of each class"
        return name, lambda new: adding_to_one([predict(new) for predict in parts])
    rows = sample_rows(len(y), _MOST_ROWS)
    samples, y, groups = samples.take(rows), y[rows], groups[rows]
    candidates = _candidates(samples, y, classify)
    losses = np.zeros(len(candidates))
    for train, test in fold_pairs(group_folds(groups, _INNER_FOLDS)):
        if len(train):
            held_out = samples.take(test)
            fitted = _candidates(samples.take(train), y[train], classify)
            losses += [row_losses(y[test], fit(held_out), classify).sum() for _, fit in fitted]
    return candidates[int((losses <= (1 + 1e-9) * losses.min()).argmax())]


def name_baselines(names: list[str]) -> str:
    """One name for the simple models that the folds chose."""
    if len(set(names)) == 1:
        return names[0]
    if len({name for name in names if name.startswith(_LINE)}) > 1:
        names = [f"{_LINE}one input" if name.startswith(_LINE) else name for name in names]
    counts = Counter(names).most_common()
    parts = [f"{name} in {counted(count, 'fold')}" for name, count in counts]
    return listed(parts) if len(parts) > 1 else names[0]


def _candidates(samples: Samples, y: np.ndarray, classify: bool) -> list[Simple]:
    typical = "mean" if classify else "median"
    constant = float(pd.Series(y).agg(typical))

    def per_category(column: int) -> Simple:
        category = samples.layout.categories[column]
        by_code = pd.Series(y).groupby(samples.categories[:, column]).agg(typical)
        # The last entry serves the code -1.
        table = by_code.reindex([*range(len(category.levels)), -1]).fillna(constant).to_numpy()
        name = f"the {'share' if classify else 'median'} per {category.name}"
        return name, lambda new: table[new.categories[:, column]]

    return [
        ("a constant", lambda new: np.full(len(new), constant)),
        _best_line(samples, y, classify),
        *map(per_category, range(len(samples.layout.categories))),
    ]


def _best_line(samples: Samples, y: np.ndarray, classify: bool) -> Simple:
    fills = column_medians(samples.matrix)
    X = fill_missing(samples.matrix, fills)
    means, scales = standard_scale(X)
    slopes = (y - y.mean()) @ ((X - means) / scales) / len(y)
    # Of inputs that serve equally, the first is taken in any unit.
    best = int((abs(slopes) >= (1 - 1e-9) * abs(slopes).max()).argmax())

    def line(new: Samples) -> np.ndarray:
        values = fill_missing(new.matrix[:, best], fills[best])
        return np.asarray(y.mean() + slopes[best] * (values - means[best]) / scales[best])

    name = f"{_LINE}{samples.layout.features[best].name}"
    if not classify:
        return name, line
    platt = fit_platt(line(samples), y)
    return name, lambda new: platt.apply(line(new))
