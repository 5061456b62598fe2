"""Near-copies among the user's columns, recast as one of them and the others' differences from it.

Two such columns in one model look like large, opposing effects, and yet what they disagree on is
often the signal, as with two DFT gaps.
"""

from collections.abc import Sequence

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import median_filled
from matlens.selection.pools import GIVEN, NEAR_COPY, STAND_IN, obscurities
from matlens.selection.redundancy import pearson

# Two columns this alike differ by little more than their rounding.
_SAME = 1 - 1e-5
# A column is clearly more like the target if it leaves this share of what another leaves.
_CLEARLY = 0.5
# A plain difference reads like any descriptor; one with a fitted factor does not.
_PLAIN_OBSCURITY, _SCALED_OBSCURITY = 1, 3


def recast_near_copies(
    X: np.ndarray, y: np.ndarray, features: Sequence[Feature]
) -> tuple[list[Feature], np.ndarray, np.ndarray]:
    """The new features, and the ``bases`` and ``factors`` that make them.

    Their values are ``X − factors × X[:, bases]``. The base of a set of near-copies is the first,
    unless another is clearly more like the target: a near-tie would fall another way on other rows.
    """
    features, bases, factors = list(features), np.arange(X.shape[1]), np.zeros(X.shape[1])
    given = np.flatnonzero(obscurities(features) == GIVEN)
    filled = median_filled(X[:, given])
    alike, free = pearson(np.column_stack([filled, y])), np.ones(len(given), bool)
    unexplained = 1 - alike[-1, :-1] ** 2
    while free.any():
        near = free & (abs(alike[free.argmax(), :-1]) >= NEAR_COPY)
        near[free.argmax()] = True
        base = np.flatnonzero(near & (_CLEARLY * unexplained <= unexplained[near].min()))[0]
        copies = np.flatnonzero(free & (abs(alike[base, :-1]) >= NEAR_COPY))
        free[base] = free[copies] = False
        for copy in copies[abs(alike[base, copies]) < _SAME]:
            column, other = given[copy], given[base]
            same_unit = features[column].unit == features[other].unit
            bases[column] = other
            factors[column] = _factor(filled[:, copy], filled[:, base], same_unit)
            features[column] = _difference(features[column], features[other], factors[column])
    return features, bases, factors


def _factor(copy: np.ndarray, base: np.ndarray, same_unit: bool) -> float:
    """1, unless the units differ or the difference would be one more near-copy; else the slope."""
    alike = abs(pearson(np.column_stack([copy - base, copy, base]))[0, 1:])
    if same_unit and alike.max() < STAND_IN:
        return 1.0
    return float(f"{np.cov(copy, base)[0, 1] / base.var(ddof=1):.3g}")


def _difference(copy: Feature, base: Feature, factor: float) -> Feature:
    times = "" if abs(factor) == 1 else f"{abs(factor):g} × "
    return Feature(
        f"{copy.name} {'−' if factor > 0 else '+'} {times}{base.name}",
        copy.unit,
        definition=f"How far {copy.name} departs from {base.name}, which is nearly a copy of it.",
        obscurity=_PLAIN_OBSCURITY if factor == 1 else _SCALED_OBSCURITY,
    )
