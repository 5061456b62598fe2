"""One learner, tried on subsets of a table's columns over fixed splits of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Protocol, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from matlens.learners.preparation import column_medians, fill_missing
from matlens.parallel import map_threads
from matlens.validation.scores import rmse
from matlens.validation.splits import Pairs

SIGNIFICANCE = 0.01
Job = TypeVar("Job")
Result = TypeVar("Result")


def run_once(run: Callable[[Job], Result], jobs: Iterable[Job], done: dict[Job, Result]) -> None:
    """Add to ``done`` the result of each job that it lacks, in parallel."""
    new = [job for job in dict.fromkeys(jobs) if job not in done]
    done.update(zip(new, map_threads(run, new), strict=True))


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
        self._done: dict[tuple[tuple[int, ...], int], tuple[Predicting, np.ndarray, float]] = {}

    def __getitem__(self, columns: Iterable[int]) -> Trial:
        return self.run([columns])[0]

    def run(self, subsets: Iterable[Iterable[int]]) -> list[Trial]:
        """The trial of each subset; those not yet known are fitted in parallel."""
        keys = [tuple(sorted(map(int, subset))) for subset in subsets]
        splits, trials = range(len(self.splits)), []
        run_once(
            lambda job: self._fit_split(list(job[0]), job[1]), product(keys, splits), self._done
        )
        for key in keys:
            models, predictions, errors = zip(*(self._done[key, s] for s in splits), strict=True)
            trials.append(Trial(list(key), list(models), list(predictions), np.array(errors)))
        return trials

    def inputs(self, X: np.ndarray, columns: list[int], split: int) -> np.ndarray:
        """Rows of the table, or of one like it, as a split's model takes them."""
        return fill_missing(X[:, columns], self._fills[split][columns])

    def predict(self, trial: Trial, X: np.ndarray) -> np.ndarray:
        """Each split's predictions for another table, (splits, rows)."""
        inputs = (self.inputs(X, trial.columns, split) for split in range(len(trial.models)))
        return np.array([m.predict(x) for m, x in zip(trial.models, inputs, strict=True)])

    def _fit_split(self, columns: list[int], split: int) -> tuple[Predicting, np.ndarray, float]:
        train, test = self.splits[split]
        inputs = self.inputs(self.X, columns, split)
        model = self.fit(inputs[train], self.y[train])
        predictions = model.predict(inputs[test])
        return model, predictions, float(rmse(self.y[test], predictions))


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
