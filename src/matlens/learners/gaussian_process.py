"""Gaussian process regression: a constant, an RBF kernel and noise, by marginal likelihood."""

from typing import Literal

import numpy as np
from numba import njit
from scipy.optimize import minimize

from matlens.learners import cholesky
from matlens.learners.kernels import KernelMachine, decay, distances
from matlens.learners.preparation import standard_scale
from matlens.validation.splits import sample_rows

TUNING_ROWS = 400
# Logarithms of the kernel's rate, per mean squared standard distance, and of noise over signal.
_BOUNDS = [(np.log(1e-4), np.log(1e2)), (np.log(1e-9), np.log(1e2))]
_STARTS = np.log([[0.02, 1e-4], [0.2, 0.01], [2.0, 0.2]])
_RELEVANCE_SPREAD = 1.0


def fit_gaussian_process(X: np.ndarray, y: np.ndarray, per_feature: bool = True) -> KernelMachine:
    """The posterior mean. Time grows with the cube of the rows: keep them to a few thousand.

    The result depends on neither the inputs' units nor the target's. The kernel and the noise
    are tuned on at most `TUNING_ROWS` rows. ``per_feature`` gives each input its own length
    scale, drawn towards the common one; without it a fit is several times quicker.
    """
    means, scales = standard_scale(X)
    rates = 1 / (scales**2 * X.shape[1])
    if np.ptp(y) == 0:
        return KernelMachine(X[:0], np.empty(0), float(y[0]), rates)
    rows = sample_rows(len(y), TUNING_ROWS)
    target = (y[rows] - y.mean()) / y.std()
    logs = tune((X[rows] - means) * np.sqrt(rates), target, per_feature)
    rates = rates * np.exp(logs[0] + (logs[2:] if len(logs) > 2 else 0))
    return ridge_machine(X, y, rates, np.exp(logs[1]), 2)


def ridge_machine(
    X: np.ndarray, y: np.ndarray, rates: np.ndarray, noise: float, power: Literal[1, 2]
) -> KernelMachine:
    """Kernel ridge regression with an unpenalised constant."""
    kernel = distances(X, rates, power)
    decay(kernel, 1.0, kernel)
    coefficients, constant = _solve(kernel, noise, y - y.mean())
    return KernelMachine(X.copy(), coefficients, float(constant + y.mean()), rates, power)


def _solve(kernel: np.ndarray, noise: float, y: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients and the constant. ``kernel`` becomes its Cholesky factor."""
    kernel.flat[:: len(y) + 1] += noise
    cholesky.factorise(kernel)
    of_target, of_ones = cholesky.solve(kernel, np.array([y, np.ones(len(y))]).T).T
    constant = of_target.sum() / of_ones.sum()
    return of_target - constant * of_ones, constant


class Evidence:
    """Minus the log marginal likelihood, with the constant and the signal at their best values.

    Its argument holds the logarithms of the common rate, of the noise and, optionally, of each
    input's rate over the common one.
    """

    def __init__(self, points: np.ndarray, y: np.ndarray) -> None:
        self.points, self.y = points, y
        self.distance = distances(points, np.ones(points.shape[1]))
        self.kernel, self.factor = np.empty((2, len(y), len(y)))

    def value(self, logs: np.ndarray) -> float:
        """The misfit, with the prior's penalty on each input's own rate."""
        own = logs[2:]
        distance = distances(self.points, np.exp(own)) if len(own) else self.distance
        decay(distance, np.exp(logs[0]), self.kernel)
        self.factor[:] = self.kernel
        self.coefficients, _ = _solve(self.factor, np.exp(logs[1]), self.y)
        self.signal = max(self.coefficients @ self.y / len(self.y), 1e-12)
        misfit = len(self.y) * np.log(self.signal) / 2 + np.log(self.factor.diagonal()).sum()
        return float(misfit + own @ own / (2 * _RELEVANCE_SPREAD**2))

    def value_and_gradient(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """`value` and its slope in each of ``logs``."""
        value, own = self.value(logs), logs[2:]
        cholesky.invert(self.factor)
        scaled = self.coefficients / np.sqrt(self.signal)
        of_noise = np.exp(logs[1]) * (self.factor.trace() - scaled @ scaled) / 2
        _weigh_pairs(self.factor, self.kernel, scaled)
        # Σ weight[a, b] · (x[a] − x[b])², expanded so that BLAS does the work.
        totals = self.factor.sum(axis=0) + self.factor.sum(axis=1)
        cross = np.einsum("ij,ij->j", self.points, self.factor @ self.points)
        of_rates = (totals @ self.points**2 - 2 * cross) * np.exp(
            logs[0] + (own if len(own) else 0)
        )
        of_own = of_rates + own / _RELEVANCE_SPREAD**2 if len(own) else own
        return value, np.concatenate([[of_rates.sum(), of_noise], of_own])


def tune(points: np.ndarray, y: np.ndarray, per_feature: bool) -> np.ndarray:
    """The argument that minimises the `Evidence` of scaled ``points`` and a standardised ``y``."""
    evidence = Evidence(points, y)
    own = points.shape[1] if per_feature and points.shape[1] > 1 else 0
    start = np.concatenate([min(_STARTS, key=evidence.value), np.zeros(own)])
    found = minimize(
        evidence.value_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=_BOUNDS + [(-8, 8)] * own,
        options={"gtol": 0.3, "maxfun": 40},
    )
    return np.asarray(found.x)


@njit(cache=True, nogil=True)
def _weigh_pairs(inverse: np.ndarray, kernel: np.ndarray, scaled: np.ndarray) -> None:
    """Turn ``inverse`` into the misfit's slope in each pair's distance, above the diagonal."""
    for a in range(len(scaled)):
        for b in range(len(scaled)):
            slope = (scaled[a] * scaled[b] - inverse[a, b]) * kernel[a, b]
            inverse[a, b] = slope if b > a else 0.0
