"""Rank columns by how well they bring rows of like target together, across groups.

This is neighbourhood component analysis. Each column has a weight in a city-block distance, and a
row picks a neighbour with a chance that falls exponentially with that distance. The weights lower
the expected difference from the neighbour's target.
"""

import numpy as np
import pandas as pd

from matlens.learners.adam import Adam, adam_step
from matlens.learners.kernels.machines import distances
from matlens.selection.labels import aliases_last, without_aliases
from matlens.selection.pools import Pool
from matlens.selection.rankers.twelve import falling

_NEIGHBOURS = 48
_FEWEST_ROWS = 150
_KEPT_SHARE = 0.72
_STEPS, _STEP_LENGTH = 10, 0.25
_ADAM = Adam(momentum=0.7, square_momentum=0.8, epsilon=1e-7)
# In shares of the error: what a unit of weight costs, and a point of obscurity.
_WEIGHT_COST, _OBSCURITY_COST = 0.004, 0.004
_FAR = 1e6


def neighbour_elimination(pool: Pool, rows: int) -> np.ndarray:
    """Backward elimination from a shortlist, on at most ``rows`` rows."""
    order, count = aliases_last(pool), len(without_aliases(pool))
    # A long series of like rows would fill whole neighbourhoods, so each keeps only a few.
    enough = int(np.sqrt(np.unique(pool.groups, return_counts=True)[1]).sum())
    pool = pool.sample_groups(min(rows, max(enough, _FEWEST_ROWS)))
    # Halfway to ranks: neither a few extreme rows nor a crowd of close ones set a column's scale.
    ranks = pd.DataFrame(pool.X).rank(pct=True).to_numpy()
    X = (np.clip(pool.X, -3, 3) + np.sqrt(12) * ranks).astype(np.float32) / 2
    apart = np.where(pool.groups[:, None] == pool.groups, _FAR, 0.0)
    turns = np.argsort(order)
    weights = np.select([turns < 5, turns < 10], [1.0, 0.5], 0.12)
    discounts = 1 - _OBSCURITY_COST * pool.obscurity
    while count > 1 and len(pool.y) > 2:
        left = order[:count]
        near = _Neighbourhoods(pool, X[:, left], distances(X[:, left], weights[left], 1) + apart)
        weights[left] = near.tune(weights[left])
        order[:count] = left[falling(near.errors_without(weights[left]) * discounts[left])]
        count = int(_KEPT_SHARE * count)
    return order


class _Neighbourhoods:
    """Each row's nearest rows, with their ``gaps`` in each column and ``misses`` in the target."""

    def __init__(self, pool: Pool, X: np.ndarray, distance: np.ndarray) -> None:
        count = min(_NEIGHBOURS, len(X) - 1)
        nearest = np.argpartition(distance, count, axis=1)[:, :count]
        self.gaps = abs(X[nearest] - X[:, None]).reshape(-1, X.shape[1])
        self.barred = np.float32(_FAR) * (pool.groups[nearest] == pool.groups[:, None])
        self.misses = abs(pool.y[nearest] - pool.y[:, None]).astype(np.float32)
        self.worth = pool.weights().astype(np.float32)

    def tune(self, weights: np.ndarray) -> np.ndarray:
        """Some steps of Adam on the logarithms of the weights."""
        mean, square = np.zeros((2, len(weights)))
        for _ in range(_STEPS):
            chances, errors = self._pick(self.gaps @ weights.astype(np.float32))
            pulls = self.worth[:, None] * chances * (errors[:, None] - self.misses)
            of_error = pulls.ravel() @ self.gaps / (self.worth @ errors + 1e-9)
            slope = weights * (of_error + _WEIGHT_COST)
            move, mean, square = adam_step(slope, mean, square, _STEP_LENGTH, _ADAM)
            weights = weights * np.exp(-move)
        return weights

    def errors_without(self, weights: np.ndarray) -> np.ndarray:
        """The error if each column in turn had no weight."""
        parts = self.gaps.T * weights.astype(np.float32)[:, None]
        whole = parts.sum(axis=0)
        return np.array([self.worth @ self._pick(whole - part)[1] for part in parts])

    def _pick(self, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each neighbour's chance, and each row's expected miss."""
        distance = distance.reshape(self.misses.shape) + self.barred
        # Stopping short of zero keeps slow subnormal numbers out.
        chances = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -30))
        chances /= chances.sum(axis=1, keepdims=True)
        return chances, (chances * self.misses).sum(axis=1)
