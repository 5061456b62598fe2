"""Gaussian process regression: a linear trend, a kernel and noise, by marginal likelihood."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import minimize

from matlens.compiling import compiled
from matlens.learners.kernels import cholesky
from matlens.learners.kernels.machines import KernelMachine, decay, distances
from matlens.learners.preparation import standard_scale
from matlens.validation.splits import sample_rows

TUNING_ROWS, _ROWS_FOR_ONE_SCALE = 400, 250
# The kernel's rate per mean squared standard distance; the noise and the trend over its signal.
_BOUNDS = np.log([(1e-4, 1e2), (1e-8, 1e2), (1e-3, 1e3)]).tolist()
_STARTS = {1: ((0.2, 0.01), (0.5, 0.1), (1.0, 1.0)), 2: ((0.2, 0.01), (1.0, 0.03))}
_RELEVANCE_SPREAD = 1.0


def fit_gaussian_process(
    X: np.ndarray, y: np.ndarray, per_feature: bool = True, power: Literal[1, 2] = 2
) -> KernelMachine:
    """The posterior mean. On a large table only a sample of the rows carries the kernel.

    Far from the rows it follows the trend. The result depends on neither the inputs' units nor
    the target's. It is tuned on at most `TUNING_ROWS` rows. ``per_feature`` gives each input its
    own length scale, drawn towards the common one; without it a fit is several times quicker.
    ``power`` is `KernelMachine`'s. The Laplacian kernel always has one length scale.
    """
    (means, scales), per_feature = standard_scale(X), per_feature and power == 2
    scales = scales * np.sqrt(X.shape[1])
    if np.ptp(y) == 0:
        return KernelMachine(X[:0], np.empty(0), float(y[0]), scales**-2.0)
    points, rows = (
        (X - means) / scales,
        sample_rows(len(y), TUNING_ROWS if per_feature else _ROWS_FOR_ONE_SCALE),
    )
    logs = tune(points[rows], (y[rows] - y.mean()) / y.std(), per_feature, power)
    (rate, noise, trend), own = np.exp(logs[:3]), np.exp(logs[3:]) if len(logs) > 3 else 1
    rates, points = rate * own / scales**power, points * np.sqrt(trend)
    if len(y) > 4 * len(rows):
        machine, slopes = _sparse_machine(X, y, rows, rates, noise, power, points)
    else:
        machine = ridge_machine(X, y, rates, noise, power, points @ points.T)
        slopes = machine.coefficients @ points
    slopes = slopes * np.sqrt(trend) / scales
    return replace(machine, intercept=float(machine.intercept - slopes @ means), slopes=slopes)


def _sparse_machine(
    X: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    rates: np.ndarray,
    noise: float,
    power: Literal[1, 2],
    points: np.ndarray,
) -> tuple[KernelMachine, np.ndarray]:
    """Nyström's approximation on some ``rows``, and the weights of the trend's ``points``."""
    kernel = distances(X, rates, power, X[rows])
    decay(kernel, 1.0, kernel)
    values, vectors = np.linalg.eigh(kernel[rows])
    basis = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
    design = np.hstack([kernel @ basis, points])
    means = design.mean(axis=0)
    design -= means
    weights = np.linalg.solve(
        design.T @ design + noise * np.eye(len(means)), (y - y.mean()) @ design
    )
    of_basis, of_points = np.split(weights, [basis.shape[1]])
    constant = float(y.mean() - means @ weights)
    return KernelMachine(X[rows], basis @ of_basis, constant, rates, power), of_points


def ridge_machine(
    X: np.ndarray,
    y: np.ndarray,
    rates: np.ndarray,
    noise: float,
    power: Literal[1, 2],
    beside: np.ndarray | float = 0.0,
) -> KernelMachine:
    """Kernel ridge regression with an unpenalised constant.

    ``beside`` is the covariance of a second part of ``y``, which the result leaves out.
    """
    kernel = distances(X, rates, power)
    decay(kernel, 1.0, kernel)
    kernel += beside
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

    Its argument holds the logarithms of the common rate, the noise, the trend and, optionally,
    each input's rate over the common one.
    """

    def __init__(self, points: np.ndarray, y: np.ndarray, power: int = 2) -> None:
        self.points, self.y, self.power = points, y, power
        self.products = points @ points.T.copy()
        self.kernel, self.factor = np.empty((2, len(y), len(y)))

    @cached_property
    def distance(self) -> np.ndarray:
        """Between the rows, where all inputs have the common rate."""
        return distances(self.points, np.ones(self.points.shape[1]), self.power)

    def misfit(self, logs: np.ndarray) -> float:
        """The value, in nats."""
        (rate, noise, trend), own = np.exp(logs[:3]), np.exp(logs[3:])
        decay(distances(self.points, own) if len(own) else self.distance, rate, self.kernel)
        np.multiply(self.products, trend, out=self.factor)
        self.factor += self.kernel
        self.coefficients, _ = _solve(self.factor, noise, self.y)
        self.signal = max(self.coefficients @ self.y / len(self.y), 1e-12)
        return float(len(self.y) * np.log(self.signal) / 2 + np.log(self.factor.diagonal()).sum())

    def cost_and_gradient(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """`misfit` with the prior's penalty on each input's own rate, and the slope of that."""
        own = logs[3:]
        cost = self.misfit(logs) + own @ own / (2 * _RELEVANCE_SPREAD**2)
        cholesky.invert(self.factor)
        scaled = self.coefficients / np.sqrt(self.signal)
        of_noise = np.exp(logs[1]) * (self.factor.trace() - scaled @ scaled) / 2
        of_trend = np.exp(logs[2]) * _weigh_pairs(self.factor, self.kernel, self.products, scaled)
        slopes = self._rate_slopes(self.points) if len(own) else np.vdot(self.factor, self.distance)
        of_rates = slopes * np.exp(logs[0] + (own if len(own) else 0))
        of_own = of_rates + own / _RELEVANCE_SPREAD**2 if len(own) else own
        return cost, np.concatenate([[of_rates.sum(), of_noise, of_trend], of_own])

    def _rate_slopes(self, points: np.ndarray) -> np.ndarray:
        """``Σ weight[a, b] · (x[a] − x[b])²`` of each column, expanded so that BLAS does it."""
        totals = self.factor.sum(axis=0) + self.factor.sum(axis=1)
        cross = np.einsum("ij,ij->j", points, self.factor @ points)
        return np.asarray(totals @ points**2 - 2 * cross)


def tune(points: np.ndarray, y: np.ndarray, per_feature: bool, power: int = 2) -> np.ndarray:
    """The argument that minimises the `Evidence` of scaled ``points`` and a standardised ``y``."""
    evidence = Evidence(points, y, power)
    own = points.shape[1] if per_feature and points.shape[1] > 1 else 0
    starts = np.log([(*start, _first_trend(points, y)) for start in _STARTS[power]])
    start = np.concatenate([min(starts, key=evidence.misfit), np.zeros(own)])
    found = minimize(
        evidence.cost_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=_BOUNDS + [(-8, 8)] * own,
        options={"gtol": 0.5, "maxfun": 40},
    )
    return np.asarray(found.x)


def _first_trend(points: np.ndarray, y: np.ndarray) -> float:
    """Strong only where a line fits well: otherwise the search settles for a line and noise."""
    centred = points - points.mean(axis=0)
    left = y - centred @ np.linalg.lstsq(centred, y, rcond=None)[0]
    variance = left.var() * len(y) / max(len(y) - points.shape[1], 1)
    return float(np.clip(0.1 / (variance + 0.01) - 0.1, 0.03, 10))


@compiled(fastmath={"reassoc"})
def _weigh_pairs(
    inverse: np.ndarray, kernel: np.ndarray, products: np.ndarray, scaled: np.ndarray
) -> float:
    """Turn ``inverse`` into the misfit's slope in each pair's distance, above the diagonal.

    The result is the slope in the trend.
    """
    of_trend = 0.0
    for a in range(len(scaled)):
        of_trend += (inverse[a, a] - scaled[a] ** 2) * products[a, a] / 2
        for b in range(len(scaled)):
            slope = scaled[a] * scaled[b] - inverse[a, b] if b > a else 0.0
            of_trend -= slope * products[a, b]
            inverse[a, b] = slope * kernel[a, b]
    return of_trend
