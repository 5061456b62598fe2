"""Giving each bounded row its expected value, so that any kind of model can learn from it.

The limit itself would flatten a model along it, and lift the predictions beside it. A censored
regression (Tobit's, on a Gaussian process's basis) says how far beyond the limit a row lies.
"""

from collections.abc import Callable

import numpy as np
from sklearn.kernel_approximation import Nystroem

from matlens.learners.censoring import mean_beyond, mills_ratio
from matlens.learners.kernels.gaussian_process import Evidence, tune
from matlens.learners.normalisation import Normalisation
from matlens.learners.preparation import column_medians, fill_missing, standard_scale
from matlens.models.ensemble.members import Task, leading_columns
from matlens.parallel import row_blocks
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

_MOST_ROWS, _BASIS_ROWS, _COLUMNS = 3000, 250, 12
_FEWEST_MEASURED = 8
_NEWTON_STEPS = 25
# Without any noise, the likelihood of a bound would be a step.
_LEAST_NOISE = 0.02
# A target that is never negative stays above this share of its limit.
_LEAST_SHARE = 0.01


def fill_bounds(samples: Samples, y: np.ndarray, sides: np.ndarray, log: bool) -> np.ndarray:
    """``y`` with each limit replaced by the value to expect beyond it, judging by these rows."""
    bounded, rows = np.flatnonzero(sides), sample_rows(len(y), _MOST_ROWS)
    measured = y[rows][sides[rows] == 0]
    if not len(bounded) or len(measured) < _FEWEST_MEASURED or np.ptp(measured) == 0:
        return y
    unit = Normalisation(float(measured.std()), float(measured.mean()), log=True)
    limits, filled = unit.apply(y), y.copy()
    predict, noise = _censored_regression(samples.take(rows).matrix, limits[rows], sides[rows])
    for block in (bounded[part] for part in row_blocks(len(bounded), _MOST_ROWS)):
        means = predict(samples.take(block).matrix)
        filled[block] = unit.restore(mean_beyond(limits[block], sides[block], means, noise))
    if not log and y.min() >= 0:
        filled = np.where(y > 0, np.maximum(filled, _LEAST_SHARE * y), filled)
    return filled


def _censored_regression(
    X: np.ndarray, y: np.ndarray, sides: np.ndarray
) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """The function from descriptors to the mean, and the standard deviation of the noise."""
    fills = column_medians(X)
    X = fill_missing(X, fills)
    columns, _ = leading_columns(Task(X, y, np.arange(len(y)), False, 0), _COLUMNS)
    means, scales = standard_scale(X[:, columns])
    scales = scales * np.sqrt(len(columns))
    points = (X[:, columns] - means) / scales
    tuning = np.flatnonzero(sides == 0)[sample_rows(int((sides == 0).sum()), _BASIS_ROWS)]
    logs, evidence = tune(points[tuning], y[tuning], True), Evidence(points[tuning], y[tuning])
    evidence.misfit(logs)
    (rate, noise, trend), own = np.exp(logs[:3]), np.exp(logs[3:] / 2) if len(logs) > 3 else 1.0
    basis = Nystroem(gamma=rate, n_components=min(len(y), _BASIS_ROWS), random_state=0)
    basis.fit(own * points)

    def design(table: np.ndarray) -> np.ndarray:
        at = (fill_missing(table, fills)[:, columns] - means) / scales
        terms = np.sqrt(evidence.signal) * np.hstack([basis.transform(own * at), trend**0.5 * at])
        # The constant is all but free of the prior.
        return np.column_stack([terms, np.full(len(at), 10.0)])

    deviation = max(float(np.sqrt(noise * evidence.signal)), _LEAST_NOISE)
    weights = _likeliest_weights(design(X) / deviation, y / deviation, sides)
    return lambda table: design(table) @ weights, deviation


def _likeliest_weights(design: np.ndarray, y: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """By Newton's method, where the noise and each weight's prior are standard normal."""
    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        misses = design @ weights - y
        ratios = mills_ratio(sides * misses)
        slopes = np.where(sides, -sides * ratios, misses)
        curvatures = np.where(sides, ratios * (ratios + sides * misses), 1.0)
        hessian = (design.T * curvatures) @ design + np.eye(len(weights))
        step = np.linalg.solve(hessian, slopes @ design + weights)
        weights -= step
        if abs(design @ step).max() < 1e-3:
            break
    return weights
