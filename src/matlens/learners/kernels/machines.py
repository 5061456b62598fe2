"""A fitted kernel model: support vectors, a Gaussian process or kernel ridge."""

from typing import Any, Literal

import numpy as np

from matlens.compiling import compiled
from matlens.errors import MatlensError
from matlens.parallel import map_threads, row_blocks
from matlens.storage.records import record

_BLOCK_ROWS = 256
_CACHED_NUMBERS = 32_768
# Kernel values stop at 1e-100, so that their products never become slow subnormal numbers.
_LEAST_EXPONENT = -230.0
# Adding this leaves a number's nearest integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@record("kernel_machine")
class KernelMachine:
    """``intercept + Σᵢ coefficients[i] · exp(−Σⱼ rates[j] · |x[j] − support[i, j]| ** power)``.

    Scaling is folded into ``rates`` and ``coefficients``, so inputs and outputs are in their
    own units. Power 2 is the RBF kernel and power 1 the Laplacian. ``slopes`` add ``x @ slopes``.
    """

    support: np.ndarray
    coefficients: np.ndarray
    intercept: float
    rates: np.ndarray
    power: Literal[1, 2] = 2
    slopes: np.ndarray | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions, (rows,), for ``X`` without gaps."""
        X, columns, rates = writable(X), writable(self.support.T), writable(self.rates)
        coefficients = writable(self.coefficients)
        if X.shape[1:] != rates.shape or columns.shape != (len(rates), len(coefficients)):
            raise MatlensError(f"X has the shape {X.shape}. Give rows of {len(rates)} numbers.")
        sums = np.empty(len(X))

        def predict_block(rows: slice) -> None:
            terms = _distances(X[rows], columns, rates, self.power)
            decay(terms, 1.0, terms)
            _weighted_sums(terms, coefficients, sums[rows])

        map_threads(predict_block, row_blocks(len(X), _BLOCK_ROWS))
        trend = 0.0 if self.slopes is None else (X * self.slopes).sum(axis=1)
        return sums + trend + self.intercept


def machine_from_sklearn(svr: Any) -> KernelMachine:
    """The same function as a fitted scikit-learn ``SVR`` or ``NuSVR`` with the RBF kernel."""
    if svr.kernel != "rbf":
        raise MatlensError(f"The model's kernel is {svr.kernel!r}. Fit it with kernel='rbf'.")
    support, coefficients = svr.support_vectors_, svr.dual_coef_
    if hasattr(support, "toarray"):
        support, coefficients = support.toarray(), coefficients.toarray()
    # Only the private attribute holds the number that gamma="scale" came to.
    rates = np.full(svr.n_features_in_, float(svr._gamma))
    return KernelMachine(support, coefficients[0], float(svr.intercept_[0]), rates)


def distances(
    X: np.ndarray, rates: np.ndarray, power: int = 2, others: np.ndarray | None = None
) -> np.ndarray:
    """``Σⱼ rates[j] · |X[a, j] − others[b, j]| ** power``; ``others`` are by default ``X``."""
    columns = (X if others is None else others).T
    return _distances(writable(X), writable(columns), writable(rates), power)


def writable(array: np.ndarray) -> np.ndarray:
    """``array`` in the one layout for which the loops are compiled."""
    return np.require(array, np.float64, ["C", "W", "E"])


@compiled(fastmath={"contract"})
def decay(distance: np.ndarray, rate: float, out: np.ndarray) -> None:
    """Set ``out`` to ``exp(−rate · distance)``. Unlike libm's, this exponential vectorises."""
    exponents = np.empty(distance.shape[1])
    for row in range(len(distance)):
        for i in range(len(exponents)):
            exponent = -rate * distance[row, i]
            exponents[i] = _LEAST_EXPONENT if exponent < _LEAST_EXPONENT else exponent
        for i in range(len(exponents)):
            shifted = exponents[i] * (1 / np.log(2)) + _ROUNDER
            whole = shifted - _ROUNDER
            r = exponents[i] - whole * _LOG2_HIGH - whole * _LOG2_LOW
            series = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600)))
            series = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * series)))
            series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * series))))
            bits = (np.float64(shifted).view(np.int64) + 1023) << 52
            out[row, i] = series * np.int64(bits).view(np.float64)


@compiled(fastmath={"contract"})
def _distances(X: np.ndarray, columns: np.ndarray, rates: np.ndarray, power: int) -> np.ndarray:
    features, others = columns.shape
    out = np.zeros((len(X), others))
    tile = max(1, _CACHED_NUMBERS // (others + 1))
    for first in range(0, features, tile):
        for row in range(len(X)):
            for j in range(first, min(first + tile, features)):
                value, rate = X[row, j], rates[j]
                if power == 2:
                    for i in range(others):
                        gap = value - columns[j, i]
                        out[row, i] += rate * gap * gap
                else:
                    for i in range(others):
                        out[row, i] += rate * abs(value - columns[j, i])
    return out


@compiled(fastmath={"reassoc", "contract"})
def _weighted_sums(terms: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """A matrix product whose rounding, unlike that of BLAS, does not depend on the other rows."""
    for row in range(len(terms)):
        total = 0.0
        for i in range(len(weights)):
            total += terms[row, i] * weights[i]
        out[row] = total
