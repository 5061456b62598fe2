"""Proportions that a whole table keeps, such as one group III atom to each of group V."""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.storage.records import record
from matlens.validation.splits import TRACE_FRACTION, fold_pairs, group_folds, sample_rows

_MOST_ROWS = 5000
_FOLDS = 5
_HEADROOM = 1.5


@record("proportions")
class Proportions:
    """Combinations of atom fractions that are all but constant over the training rows.

    ``directions`` is (ELEMENT_SLOTS, combinations), and ``values`` are their means.
    """

    directions: np.ndarray
    values: np.ndarray
    tolerance: float

    def departures(self, compositions: Compositions) -> np.ndarray:
        """How far each row is from keeping them, in atom fractions."""
        gaps = compositions.weighted_means(self.directions) - self.values
        return np.asarray(np.linalg.norm(gaps, axis=1))


def fit_proportions(compositions: Compositions, groups: np.ndarray) -> Proportions:
    """Few rows keep many proportions by accident, so held-out groups set the tolerance."""
    rows = sample_rows(len(compositions), _MOST_ROWS)
    some = compositions.take(rows)
    found = constant_combinations(some)
    departures = [found.departures(compositions)]
    for train, test in fold_pairs(group_folds(groups[rows], _FOLDS)):
        if len(train):
            known, held_out = some.take(train), some.take(test)
            # A new element is outside the domain anyway.
            is_new = (known.element_counts() == 0)[held_out.elements] & (held_out.elements > 0)
            familiar = held_out.take(~is_new.any(axis=1))
            departures.append(constant_combinations(known).departures(familiar))
    tolerance = max(TRACE_FRACTION, _HEADROOM * float(np.concatenate(departures).max()))
    return Proportions(found.directions, found.values, tolerance)


def constant_combinations(compositions: Compositions) -> Proportions:
    fractions = compositions.dense()
    seen, means = fractions.any(axis=0), fractions.mean(axis=0)
    centred = (fractions - means)[:, seen]
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    axes = axes[:, np.ptp(centred @ axes, axis=0) <= TRACE_FRACTION]
    directions = np.zeros((len(means), axes.shape[1]))
    directions[seen] = axes
    return Proportions(directions, means @ directions, TRACE_FRACTION)
