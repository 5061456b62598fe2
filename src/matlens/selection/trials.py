"""One learner, tried on subsets of a table's columns over fixed splits of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import stdtr, stdtrit

from matlens.learners.preparation import column_medians, fill_missing
from matlens.parallel import map_threads
from matlens.validation.splits import Pairs

SIGNIFICANCE = 0.01


class Predicting(Protocol):
    """What a learner returns."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions, (rows,)."""


Fitter = Callable[[np.ndarray, np.ndarray], Predicting]


@dataclass(frozen=True)
class Trial:
    """A model on ``columns`` (rising) for each split, with its held-out predictions and RMSE."""

    columns: list[int]
    models: list[Predicting]
    predictions: list[np.ndarray]
    errors: np.ndarray


class Trials:
    """Fits each subset of columns once per split. Gaps take the training rows' medians."""

    def __init__(self, X: np.ndarray, y: np.ndarray, splits: Pairs, fit: Fitter) -> None:
        self.X, self.y, self.splits, self.fit = X, y, splits, fit
        gaps = np.isnan(X).any()
        self._fills = [column_medians(X[train]) if gaps else X[0] * 0 for train, _ in splits]
        self._done: dict[tuple[int, ...], Trial] = {}

    def __getitem__(self, columns: Iterable[int]) -> Trial:
        return self.run([columns])[0]

    def run(self, subsets: Iterable[Iterable[int]]) -> list[Trial]:
        """The trial of each subset; those not yet known are fitted in parallel."""
        keys = [tuple(sorted(map(int, subset))) for subset in subsets]
        new = [key for key in dict.fromkeys(keys) if key not in self._done]
        count = len(self.splits)
        jobs = [(list(key), split) for key in new for split in range(count)]
        fits = map_threads(lambda job: self._fit_split(*job), jobs)
        for number, key in enumerate(new):
            models, predictions, errors = zip(*fits[number * count :][:count], strict=True)
            self._done[key] = Trial(list(key), list(models), list(predictions), np.array(errors))
        return [self._done[key] for key in keys]

    def inputs(self, X: np.ndarray, columns: list[int], split: int) -> np.ndarray:
        """Rows of the table, or of one like it, as a split's model takes them."""
        return fill_missing(X[:, columns], self._fills[split][columns])

    def predict(self, trial: Trial, X: np.ndarray) -> np.ndarray:
        """Each split's predictions for another table, (splits, rows)."""
        return np.array(
            [
                model.predict(self.inputs(X, trial.columns, split))
                for split, model in enumerate(trial.models)
            ]
        )

    def _fit_split(self, columns: list[int], split: int) -> tuple[Predicting, np.ndarray, float]:
        train, test = self.splits[split]
        inputs = self.inputs(self.X, columns, split)
        model = self.fit(inputs[train], self.y[train])
        predictions = model.predict(inputs[test])
        return model, predictions, float(rmse(self.y[test], predictions))


def rmse(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The root mean squared error along the last axis."""
    return np.asarray(np.sqrt(np.mean((predictions - y) ** 2, axis=-1)))


@dataclass(frozen=True)
class PairedTest:
    """A mean difference, its 99% confidence interval and its two-sided p-value."""

    mean: float
    lower: float
    upper: float
    p: float

    @property
    def significant(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.p < SIGNIFICANCE

    @property
    def worse(self) -> bool:
        """Whether the first errors are significantly larger."""
        return self.significant and self.mean > 0


def paired_test(errors: np.ndarray, others: np.ndarray) -> PairedTest:
    """Student's paired t-test of ``errors − others``."""
    differences, freedom = errors - others, len(errors) - 1
    mean = float(differences.mean())
    if not freedom:
        return PairedTest(mean, -np.inf, np.inf, 1.0)
    # Differences of rounding alone, as between exact copies of a column, are no evidence.
    error = max(differences.std() / np.sqrt(freedom), 1e-7 * abs(others).mean(), 1e-300)
    margin = float(error * stdtrit(freedom, 1 - SIGNIFICANCE / 2))
    p = float(2 * stdtr(freedom, -abs(mean) / error))
    return PairedTest(mean, mean - margin, mean + margin, p)
