"""What changing one descriptor goes with, judged on rows that each fold's model did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import standard_scale
from matlens.tables.inputs.samples import Samples

# On standardised columns, per row: enough to share a slope between near-copies.
_RIDGE = 1e-3
# Below this share of its variance, a descriptor is fixed by the others and has no slope of its own.
_LEAST_FREEDOM = 1e-4
# Others are held fixed only while they explain less of the changed descriptor's variance than this.
_MOST_TIED = 0.6
# As a share of an effect: how far the trend in the errors usually departs from a straight line.
_BEND = 0.25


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
    the trend in the held-out measurements themselves, net of the descriptors held fixed.
    ``companions`` are the columns that are not held fixed, the most closely tied first.
    """

    companions: tuple[int, ...]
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
        self.X = _without_rounding_noise(final.inputs(samples))
        self._fold_inputs = [model.inputs(samples) for model in folds]
        self.predictions = np.full(len(y), np.nan)
        for number, (model, inputs) in enumerate(zip(folds, self._fold_inputs, strict=True)):
            held = fold_numbers == number
            if held.any():
                self.predictions[held] = model.evaluate(inputs[held])

    def siblings(self, column: int) -> np.ndarray:
        """Which of the final model's features are labels of the same category as this one."""
        features = self.final.features
        categories = np.array([feature.family for feature in features])
        labels = np.array([feature.kind == "category" for feature in features])
        return np.asarray(labels & labels[column] & (categories == categories[column]))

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
        companions = _companions(X, change.column, self.siblings(change.column))
        for number in np.unique(numbers):
            ends[:, numbers == number] = pair = self._predict_ends(number, change, companions)
            by_fold[number] = np.mean(pair[1] - pair[0])
        others, shift = (
            np.delete(X, [change.column, *companions], axis=1),
            np.mean(ends[1] - ends[0]),
        )
        steps = (X[:, change.column] - change.start) / (change.end - change.start)
        # A few extreme rows must not set the trend between the two ends.
        low, high = np.quantile(steps, [0.05, 0.95])
        steps = np.clip(steps, min(low, 0), max(high, 1))
        missed = _missed(y - self.predictions[rows], steps, others, groups, _BEND * abs(shift))
        # The folds share most of their rows, so their spread does not shrink with their number.
        error = float(np.hypot(missed.error, np.nanstd(by_fold)))
        size = Estimate(float(shift) + missed.value, error, missed.freedom)
        support = _trend(y - ends.mean(axis=0), steps, others, groups)
        return Effect(companions, by_fold, size, support)

    def _predict_ends(self, number: int, change: Change, companions: tuple[int, ...]) -> np.ndarray:
        """A fold's predictions at both ends of a change, (2, its held-out rows among those).

        The fold may have chosen other descriptors than the final model. Like the companions, they
        follow the changed one as they do in the table.
        """
        model, everywhere, rows = self.folds[number], self._fold_inputs[number], change.rows
        steering = [change.column, *np.delete(range(self.X.shape[1]), [change.column, *companions])]
        names = np.array([feature.name for feature in model.features])
        changed, *fixed = (self.final.features[column].name for column in steering)
        free, values = ~np.isin(names, fixed), self.X[:, change.column]
        held, ends = rows & (self.fold_numbers == number), [change.start, change.end]
        if np.isin(values[rows], ends).all():
            # Half a label means nothing, so the followers come from real rows at each end.
            pools = [np.flatnonzero(rows & (values == end)) for end in ends]
            donors = [
                np.resize(np.random.default_rng(number).permutation(pool), held.sum())
                for pool in pools
            ]
            moved = np.where(free, everywhere[np.array(donors)], everywhere[held])
        else:
            slopes = _ridge_slopes(self.X[rows][:, steering], everywhere[rows])[0]
            moves = np.subtract.outer(ends, values[held])[:, :, None]
            moved = everywhere[held] + moves * np.where(names == changed, 1, slopes * free)
            moved = np.clip(moved, everywhere.min(axis=0), everywhere.max(axis=0))
        return model.evaluate(moved.reshape(-1, len(names))).reshape(2, -1)


def _without_rounding_noise(X: np.ndarray) -> np.ndarray:
    """Make values equal that differ only in their last bits, as weighted means do."""
    spans = np.ptp(X, axis=0)
    decimals = 9 - np.log10(np.where(spans > 0, spans, 1)).astype(int)
    return np.column_stack([column.round(d) for column, d in zip(X.T, decimals, strict=True)])


def _companions(X: np.ndarray, column: int, siblings: np.ndarray) -> tuple[int, ...]:
    """The columns too closely tied to ``column`` to stay fixed while it changes.

    No material has such a combination, so neither a model nor the table can speak for it. Columns
    are held fixed one by one, from the least correlated up, for as long as they leave it room.
    """
    means, scales = standard_scale(X)
    standard = (X - means) / scales
    gram = standard.T @ standard / len(X) + _RIDGE * np.eye(X.shape[1])
    fixed: list[int] = []
    companions: list[int] = []
    for other in np.argsort(abs(gram[column]), kind="stable").tolist():
        trial = [*fixed, other]
        explained = gram[column, trial] @ np.linalg.solve(
            gram[np.ix_(trial, trial)], gram[trial, column]
        )
        if other != column:
            (fixed if explained < _MOST_TIED and not siblings[other] else companions).append(other)
    return tuple(reversed(companions))


def _ridge_slopes(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The slope of each target on each column of ``X``, (columns, targets)."""
    means, scales = standard_scale(X)
    standard = (X - means) / scales
    gram = standard.T @ standard + _RIDGE * len(X) * np.eye(X.shape[1])
    slopes = np.linalg.solve(gram, standard.T @ (targets - targets.mean(axis=0)))
    return np.asarray(slopes / scales[:, None])


def _missed(
    errors: np.ndarray, steps: np.ndarray, others: np.ndarray, groups: np.ndarray, bend: float
) -> Estimate:
    """How much the held-out errors rise as ``steps`` goes from 0 to 1.

    The trend over all rows is the more precise, but the one between the two ends is what is asked,
    and forests flatten out beyond them. The two are taken to differ by about ``bend``.
    """
    overall = _trend(errors, steps, others, groups)
    beside = np.column_stack([others, np.minimum(steps, 0), np.maximum(steps, 1)])
    between = _trend(errors, np.clip(steps, 0, 1), beside, groups)
    if not overall.error < between.error < np.inf:
        return overall
    extra = between.error**2 - overall.error**2
    trust = bend**2 / (bend**2 + extra)
    value = overall.value + trust * (between.value - overall.value)
    return Estimate(value, (overall.error**2 + trust * extra) ** 0.5, overall.freedom)


def _trend(y: np.ndarray, x: np.ndarray, others: np.ndarray, groups: np.ndarray) -> Estimate:
    """The slope of ``y`` on ``x`` beside ``others``, with an error that keeps groups whole."""
    means, scales = standard_scale(others)
    # A long series on one material repeats its error, so its rows count for less.
    weights = np.bincount(groups)[groups, None] ** -0.25
    design = weights * np.column_stack([np.ones(len(x)), (others - means) / scales])
    both = weights * np.column_stack([x, y])
    fitted, _, rank, _ = np.linalg.lstsq(design, both, rcond=1e-8)
    free, left = (both - design @ fitted).T
    spare, information = len(x) - rank - 1, np.bincount(groups, free**2)
    if (
        spare < 2
        or np.ptp(x) == 0
        or information.sum() <= _LEAST_FREEDOM * np.sum(weights**2) * x.var()
    ):
        return Estimate(0.0, np.inf, 1.0)
    slope, shares = free @ left / information.sum(), information / information.sum()
    # A group that sets the slope hides part of its own error, and leaves few degrees of freedom.
    pulls = np.bincount(groups, free * (left - slope * free)) / np.sqrt(
        np.maximum(1 - shares, 1e-9)
    )
    error = np.sqrt(pulls @ pulls * len(x) / spare) / information.sum()
    return Estimate(float(slope), float(error), float(np.clip(1 / (shares @ shares), 1, spare)))
