"""A Gaussian process with one Matérn-5/2 length, which five rows are enough to fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack

from matlens.planning.suggestions.geometry import distances
from matlens.validation.splits import sample_rows

_TUNING_ROWS = 150
# Each with the median and the deviation of its log-normal prior.
_LENGTHS, _LENGTH_PRIOR = np.geomspace(0.25, 4, 5), (1.0, 1.0)
_NOISES, _NOISE_PRIOR = np.geomspace(1e-3, 3, 8), (0.01, 2.0)


def correlation(gaps: np.ndarray, length: float) -> np.ndarray:
    """Matérn's 5/2 at these distances."""
    scaled = np.minimum(gaps * (5**0.5 / length), 40)
    values = scaled * (1 / 3)
    values += 1
    values *= scaled
    values += 1
    values *= np.exp(np.negative(scaled, out=scaled), out=scaled)
    return np.asarray(values)


@dataclass(frozen=True)
class Process:
    """``noise`` is a share of the ``signal``'s variance. ``whitener`` inverts a Cholesky factor."""

    points: np.ndarray
    length: float
    noise: float
    signal: float
    constant: float
    whitener: np.ndarray
    residuals: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, y: np.ndarray, repeats: np.ndarray) -> Self:
        """Each ``y`` is the mean of so many ``repeats``."""
        gaps = distances(*[points.astype(float)] * 2)
        some = sample_rows(len(y), _TUNING_ROWS)
        length, noise = _likeliest(gaps[np.ix_(some, some)], y[some], repeats[some])
        factor = cholesky(correlation(gaps, length) + np.diag(noise / repeats), lower=True)
        whitener = lapack.dtrtri(factor, lower=True)[0]
        ones, values = whitener.sum(axis=1), whitener @ y
        constant = float(ones @ values / (ones @ ones))
        residuals = values - constant * ones
        signal = float(residuals @ residuals / max(len(y) - 1, 1))
        single = (array.astype(np.float32) for array in (whitener.T, residuals))
        return cls(points, length, noise, signal, constant, *single)

    def loadings(self, points: np.ndarray) -> np.ndarray:
        """What the measured rows say of these, (rows, measured); see `mean` and `unknown`."""
        return np.asarray(correlation(distances(points, self.points), self.length) @ self.whitener)

    def mean(self, loadings: np.ndarray) -> np.ndarray:
        return np.asarray(self.constant + (loadings @ self.residuals).astype(float))

    @staticmethod
    def unknown(loadings: np.ndarray) -> np.ndarray:
        """The share of the signal's variance that is left."""
        return np.asarray(np.maximum(1 - np.einsum("ij,ij->i", loadings, loadings), 1e-5), float)


class Beliefs:
    """What would be left unknown of some points if others were measured, whatever came out."""

    def __init__(self, process: Process, points: np.ndarray, most: int) -> None:
        self._process, self._used = process, len(process.points)
        self._loadings = np.pad(process.loadings(points), ((0, 0), (0, most)))
        self._before = process.unknown(self._loadings)
        self._now = self._before.copy()

    @property
    def shrinkage(self) -> np.ndarray:
        """Each point's variance, over what it was."""
        return np.asarray(self._now / self._before)

    def assume_measured(self, row: int, gaps: np.ndarray) -> None:
        """``gaps`` are every point's distances from the one in this ``row``."""
        known = self._loadings[:, : self._used]
        shared = correlation(gaps, self._process.length) - known @ known[row]
        self._loadings[:, self._used] = new = shared / np.sqrt(self._now[row] + self._process.noise)
        self._now = np.maximum(self._now - new**2, 1e-6)
        self._used += 1


def _likeliest(gaps: np.ndarray, y: np.ndarray, repeats: np.ndarray) -> tuple[float, float]:
    """The length and the noise, by restricted likelihood under their priors."""
    roots = np.sqrt(repeats)
    kernels = np.array([correlation(gaps, length) for length in _LENGTHS])
    values, vectors = np.linalg.eigh(kernels * np.outer(roots, roots))
    # From here on, arrays are (lengths, noises) and then rows.
    variances = values.clip(0)[:, None] + _NOISES[:, None]
    ones, targets = ((part @ vectors)[:, None] for part in (roots, roots * (y - y.mean())))
    weight, cross, total = (
        (a * b / variances).sum(axis=2) for a, b in ((ones, ones), (ones, targets), (targets,) * 2)
    )
    left = np.maximum(total - cross**2 / weight, 1e-300)
    costs = (len(y) - 1) * np.log(left) + np.log(variances).sum(axis=2) + np.log(weight)
    for grid, (median, spread) in ((_LENGTHS[:, None], _LENGTH_PRIOR), (_NOISES, _NOISE_PRIOR)):
        costs += (np.log(grid / median) / spread) ** 2
    length, noise = np.unravel_index(costs.argmin(), costs.shape)
    return float(_LENGTHS[length]), float(_NOISES[noise])
