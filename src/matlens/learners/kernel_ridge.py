"""Kernel ridge regression, tuned on held-out groups in closed form."""

from typing import Literal

import numpy as np

from matlens.learners.gaussian_process import TUNING_ROWS, ridge_machine
from matlens.learners.kernels import KernelMachine, decay, distances
from matlens.learners.preparation import standard_scale
from matlens.validation.splits import fold_pairs, group_folds, sample_rows

_FOLDS = 20
# Rates are per mean distance between rows.
_RATES = (0.05, 0.3, 1.0, 3.0)
_PENALTIES = 10.0 ** np.arange(-5, 1.1, 0.5)


def fit_kernel_ridge(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None, power: Literal[1, 2] = 1
) -> KernelMachine:
    """Fit a Laplacian (``power`` 1) or RBF (2) kernel to at most a few thousand rows.

    Inputs are standardised inside. The kernel's width and the penalty give the least absolute
    error on held-out groups, among at most `TUNING_ROWS` rows.
    """
    rates = standard_scale(X)[1] ** -float(power)
    rows = sample_rows(len(y), TUNING_ROWS)
    distance = distances(X[rows], rates, power)
    typical = distance.mean() or 1.0
    folds = group_folds(rows if groups is None else groups[rows], _FOLDS)
    if not folds.any():
        folds = group_folds(rows, _FOLDS)
    held_out = [test for _, test in fold_pairs(folds)]
    target = y[rows] - y.mean()
    errors = np.array([_errors(distance, rate / typical, target, held_out) for rate in _RATES])
    rate, penalty = np.unravel_index(errors.argmin(), errors.shape)
    return ridge_machine(X, y, rates * _RATES[rate] / typical, _PENALTIES[penalty], power)


def _errors(
    distance: np.ndarray, rate: float, y: np.ndarray, held_out: list[np.ndarray]
) -> np.ndarray:
    """The summed held-out error for each penalty, from one eigendecomposition."""
    kernel = np.empty_like(distance)
    decay(distance, rate, kernel)
    # A large constant term stands for the unpenalised intercept.
    values, vectors = np.linalg.eigh(kernel + 100)
    shrinkage = 1 / (values + _PENALTIES[:, None])
    coefficients = (shrinkage * (y @ vectors)) @ vectors.T
    errors = np.zeros(len(_PENALTIES))
    for rows in held_out:
        blocks = (vectors[rows] * shrinkage[:, None]) @ vectors[rows].T
        errors += abs(np.linalg.solve(blocks, coefficients[:, rows, None])).sum(axis=(1, 2))
    return errors
