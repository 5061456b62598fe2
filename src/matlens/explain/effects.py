"""What changing one descriptor goes with, judged on rows that each fold's model did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from matlens.chemistry.features import Feature
from matlens.learners.preparation import standard_scale
from matlens.tables.samples import Samples

# On standardised columns, per row: enough to share a slope between near-copies.
_RIDGE = 1e-3
# Below this share of its variance, a descriptor is fixed by the others and has no slope of its own.
_LEAST_FREEDOM = 1e-4


class DescriptorModel(Protocol):
    """A fitted function of named descriptors."""

    @property
    def features(self) -> tuple[Feature, ...]:
        """The columns of `inputs`."""

    def inputs(self, samples: Samples) -> np.ndarray:
        """The descriptors, (rows, features), with no gaps."""

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions on the fitted scale, (rows,)."""


@dataclass(frozen=True, eq=False)
class Change:
    """Raising the final model's ``column`` from ``start`` to ``end``, in the ``rows`` marked."""

    column: int
    start: float
    end: float
    rows: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """A number with its standard error and that error's degrees of freedom."""

    value: float
    error: float
    freedom: float

    def margin(self, chance: float) -> float:
        """The distance that luck exceeds, in either direction, with that ``chance``."""
        from scipy.special import stdtrit

        return float(-stdtrit(self.freedom, chance / 2) * self.error)


@dataclass(frozen=True, eq=False)
class Effect:
    """A `Change`'s effect on the fitted scale.

    ``by_fold`` is each fold model's mean shift on its held-out rows, NaN where it has none.
    ``size`` is their mean, corrected by the trend left in the held-out errors. ``support`` is
    the trend in the held-out measurements themselves, net of the other descriptors.
    """

    by_fold: np.ndarray
    size: Estimate
    support: Estimate


class HeldOutRows:
    """Rows of a table, each with the fold model that did not see it."""

    def __init__(
        self,
        final: DescriptorModel,
        folds: Sequence[DescriptorModel],
        samples: Samples,
        y: np.ndarray,
        groups: np.ndarray,
        fold_numbers: np.ndarray,
    ) -> None:
        self.final, self.folds, self.y, self.groups = final, folds, y, groups
        self.fold_numbers = fold_numbers
        self.X = final.inputs(samples)
        self._fold_inputs = [model.inputs(samples) for model in folds]
        self.predictions = np.full(len(y), np.nan)
        for number, (model, inputs) in enumerate(zip(folds, self._fold_inputs, strict=True)):
            held = fold_numbers == number
            if held.any():
                self.predictions[held] = model.evaluate(inputs[held])

    def effect(self, change: Change) -> Effect:
        """Put a change to every fold's model, and to the measurements."""
        rows = np.flatnonzero(change.rows)
        X, y, groups, numbers = (
            self.X[rows],
            self.y[rows],
            self.groups[rows],
            self.fold_numbers[rows],
        )
        ends, by_fold = np.empty((2, len(rows))), np.full(len(self.folds), np.nan)
        for number in np.unique(numbers):
            ends[:, numbers == number] = pair = self._predict_ends(number, change, rows)
            by_fold[number] = np.mean(pair[1] - pair[0])
        values, others = X[:, change.column], np.delete(X, change.column, axis=1)
        # A few extreme rows must not set the trend between the two ends.
        low, high = np.quantile(values, [0.05, 0.95])
        steps = np.clip(values, min(low, change.start), max(high, change.end))
        steps /= change.end - change.start
        missed = _trend(y - self.predictions[rows], steps, others, groups)
        size = Estimate(
            float(np.mean(ends[1] - ends[0])) + missed.value,
            # The folds share most of their rows, so their spread does not shrink with their number.
            float(np.hypot(missed.error, np.nanstd(by_fold))),
            missed.freedom,
        )
        return Effect(by_fold, size, _trend(y - ends.mean(axis=0), steps, others, groups))

    def _predict_ends(self, number: int, change: Change, rows: np.ndarray) -> np.ndarray:
        """A fold's predictions at both ends, (2, its held-out rows among ``rows``).

        The fold may have chosen other descriptors than the final model. Those of the final model
        stay fixed; the rest follow the changed one as they do in the table.
        """
        model, inputs, X = self.folds[number], self._fold_inputs[number][rows], self.X[rows]
        names, final = (np.array([f.name for f in m.features]) for m in (model, self.final))
        slopes = _ridge_slopes(X, inputs)[change.column] * ~np.isin(names, final)
        slopes[names == final[change.column]] = 1
        held = self.fold_numbers[rows] == number
        moves = np.array([[change.start], [change.end]]) - X[held, change.column]
        moved = inputs[held] + moves[:, :, None] * slopes
        everywhere = self._fold_inputs[number]
        moved = np.clip(moved, everywhere.min(axis=0), everywhere.max(axis=0))
        return model.evaluate(moved.reshape(-1, len(names))).reshape(2, -1)


def _ridge_slopes(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The slope of each target on each column of ``X``, (columns, targets)."""
    means, scales = standard_scale(X)
    standard = (X - means) / scales
    gram = standard.T @ standard + _RIDGE * len(X) * np.eye(X.shape[1])
    slopes = np.linalg.solve(gram, standard.T @ (targets - targets.mean(axis=0)))
    return np.asarray(slopes / scales[:, None])


def _trend(y: np.ndarray, x: np.ndarray, others: np.ndarray, groups: np.ndarray) -> Estimate:
    """The slope of ``y`` on ``x`` beside ``others``, with an error that keeps groups whole."""
    means, scales = standard_scale(others)
    design = np.column_stack([np.ones(len(x)), (others - means) / scales])
    both = np.column_stack([x, y])
    fitted, _, rank, _ = np.linalg.lstsq(design, both, rcond=1e-8)
    free, left = (both - design @ fitted).T
    spare, information = len(x) - rank - 1, np.bincount(groups, free**2)
    if spare < 2 or np.ptp(x) == 0 or information.sum() <= _LEAST_FREEDOM * len(x) * x.var():
        return Estimate(0.0, np.inf, 1.0)
    slope, shares = free @ left / information.sum(), information / information.sum()
    # As if each group were left out in turn: a group that sets the slope hides its own error.
    pulls = np.bincount(groups, free * (left - slope * free)) / np.maximum(1 - shares, 1e-9)
    error = np.sqrt(pulls @ pulls * len(x) / spare) / information.sum()
    return Estimate(float(slope), float(error), float(np.clip(1 / (shares @ shares), 1, spare)))
