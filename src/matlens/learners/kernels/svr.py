"""Support vector regression with an RBF kernel, tuned on a grid by racing."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.svm import SVR
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from matlens.learners.kernels.active_set import solve, workspace
from matlens.learners.kernels.machines import (
    KernelMachine,
    distances,
    machine_from_sklearn,
    writable,
)
from matlens.learners.kernels.racing import Grid, consecutive_folds, race, rbf_kernels
from matlens.learners.preparation import standard_scale
from matlens.validation.splits import group_folds, sample_rows


class _Search(NamedTuple):
    """A grid, its count of folds, and the most rows on which it is searched."""

    grid: Grid
    folds: int
    rows: int


PAPER_GRID = Grid(
    C=np.array([float(f"1e{power}") for power in range(-5, 5)]),
    epsilon=np.array([0.001, 0.005, 0.01]),
    gamma=np.array([float(f"1e{power}") for power in range(-6, 6)]),
)
_PAPER = _Search(PAPER_GRID, folds=10, rows=1000)
# For a target with unit variance, and for γ per mean squared standard distance.
_STANDARD = _Search(
    Grid(
        C=10.0 ** np.arange(-1, 4), epsilon=np.array([0.03]), gamma=10.0 ** np.arange(-3, 1.1, 0.5)
    ),
    folds=5,
    rows=400,
)
# Above this the kernel matrix is too large to hold, and libsvm makes the last fit.
_ACTIVE_SET_ROWS = 5000


class TunedSVR(RegressorMixin, BaseEstimator):
    """RBF support vector regression, tuned as in Lee and Miyamoto, arXiv:2503.04492.

    The grid is C from 1e-5 to 1e4 and γ from 1e-6 to 1e5, by factors of ten, with ε of 0.001,
    0.005 and 0.01. Cells are scored by mean squared error on 10 unshuffled folds. Nothing is
    scaled: standardise the inputs first. Above 1,000 rows the cell is chosen on a fixed sample
    of that many, and then fitted to all.

    Attributes
    ----------
    best_params_ : dict
        ``C``, ``epsilon`` and ``gamma``.
    best_score_ : float
        Minus that cell's mean squared error, as in ``GridSearchCV``.
    machine_ : KernelMachine
        The fitted function.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose a cell and fit it to all rows. Given ``groups``, folds hold whole groups."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        if groups is not None:
            groups = column_or_1d(groups)
            check_consistent_length(y, groups)
        self.machine_, self.best_params_, error = _fit(
            X, writable(y), np.ones(X.shape[1]), groups, _PAPER
        )
        self.best_score_ = -error
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions, (rows,)."""
        check_is_fitted(self)
        return self.machine_.predict(validate_data(self, X, reset=False))


def fit_paper_svr(X: np.ndarray, y: np.ndarray) -> KernelMachine:
    """`TunedSVR` on standardised inputs, as a function of the inputs in their own units."""
    return _fit(X, y, standard_scale(X)[1] ** -2.0, None, _PAPER)[0]


def fit_svr(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> KernelMachine:
    """Tuned support vector regression that depends on neither the inputs' units nor the target's.

    It is tuned on held-out groups among at most 400 rows, and then fitted to all.
    """
    scale = float(y.std()) or 1.0
    rates = standard_scale(X)[1] ** -2.0 / X.shape[1]
    groups = np.arange(len(y)) if groups is None else groups
    machine = _fit(X, y / scale, rates, groups, _STANDARD)[0]
    return replace(
        machine, coefficients=machine.coefficients * scale, intercept=machine.intercept * scale
    )


def _fit(
    X: np.ndarray, y: np.ndarray, rates: np.ndarray, groups: np.ndarray | None, search: _Search
) -> tuple[KernelMachine, dict[str, float], float]:
    """The machine, its parameters and their cross-validated mean squared error."""
    grid, rows, middle = search.grid, sample_rows(len(y), search.rows), float(np.median(y))
    if groups is None or len(np.unique(groups[rows])) < 2:
        folds = consecutive_folds(len(rows), search.folds)
    else:
        folds = group_folds(groups[rows], search.folds)
    kernels = rbf_kernels(distances(X[rows], rates), grid.gamma)
    (c, e, g), error, start = race(kernels, y[rows] - middle, folds, grid)
    cell = {"C": float(grid.C[c]), "epsilon": float(grid.epsilon[e]), "gamma": float(grid.gamma[g])}
    if len(y) > _ACTIVE_SET_ROWS:
        found = machine_from_sklearn(SVR(**cell).fit(X * np.sqrt(rates), y))
        support = found.support / np.sqrt(rates)
        return replace(found, support=support, rates=found.rates * rates), cell, error
    whole = len(rows) == len(y)
    kernel = kernels[g] if whole else rbf_kernels(distances(X, rates), grid.gamma[[g]])[0]
    beta, none = np.zeros(len(y)), np.zeros(len(y), bool)
    beta[rows] = start
    offset = solve(
        kernel, y - middle, none, cell["C"], cell["epsilon"], True, beta, workspace(len(y))
    )
    machine = KernelMachine(X[beta != 0], beta[beta != 0], middle + offset, rates * grid.gamma[g])
    return machine, cell, error
