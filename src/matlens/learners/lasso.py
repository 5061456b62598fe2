"""LASSO on standardised inputs, with its penalty chosen by cross-validation.

scikit-learn's ``LassoCV`` takes over 100 times as long, and a study makes dozens of these fits.
"""

from dataclasses import dataclass

import numpy as np

from matlens.compiling import compiled
from matlens.learners.kernels.active_set import JITTER, NO_BOUND, Workspace, solve, workspace
from matlens.learners.kernels.racing import consecutive_folds
from matlens.learners.preparation import standard_scale

# In standard deviations of the target.
PENALTIES = np.geomspace(1e2, 1e-6, 200)
_FOLDS = 10


@dataclass(frozen=True)
class Lasso:
    """A line. ``coefficients`` are in the target's unit per standard deviation of an input."""

    coefficients: np.ndarray
    intercept: float
    means: np.ndarray
    scales: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions, (rows,)."""
        return np.asarray((X - self.means) / self.scales @ self.coefficients + self.intercept)


def fit_lasso(X: np.ndarray, y: np.ndarray) -> Lasso:
    """As ``LassoCV`` with `PENALTIES` and 10 unshuffled folds."""
    means, scales = standard_scale(X)
    scale = float(y.std()) or 1.0
    table = np.column_stack([(X - means) / scales, (y - y.mean()) / scale])
    products, errors = table.T @ table, np.zeros(len(PENALTIES))
    folds, work = consecutive_folds(len(y), _FOLDS), workspace(X.shape[1])
    for held_out in np.split(table, np.flatnonzero(np.diff(folds)) + 1) if len(y) > 1 else []:
        count = len(y) - len(held_out)
        # All rows sum to zero, so the held-out ones give the training rows' means.
        centre = -held_out.sum(axis=0) / count
        covariance = (products - held_out.T @ held_out) / count - centre[:, None] * centre
        points = held_out - centre
        misses = _path(covariance, work) @ points[:, :-1].T - points[:, -1]
        errors += np.einsum("ij,ij->i", misses, misses) / len(held_out)
    coefficients = _path(products / len(y), work)[errors.argmin()]
    return Lasso(coefficients * scale, float(y.mean()), means, scales)


def _path(covariance: np.ndarray, work: Workspace) -> np.ndarray:
    """Coefficients (penalties, inputs), from the covariance of the inputs and, last, the target."""
    inputs = len(covariance) - 1
    gram = covariance[:-1, :-1] + JITTER * np.eye(inputs)
    path = np.zeros((len(PENALTIES), inputs))
    _fill_path(gram, covariance[-1, :-1], np.zeros(inputs, bool), PENALTIES, path, work)
    return path


@compiled()
def _fill_path(
    gram: np.ndarray,
    links: np.ndarray,
    excluded: np.ndarray,
    penalties: np.ndarray,
    path: np.ndarray,
    work: Workspace,
) -> None:
    """Bisect. Between two solutions with the same signs the path is straight, and needs no fit."""
    last = len(penalties) - 1
    for at in (0, last):
        solve(gram, links, excluded, NO_BOUND, penalties[at], np.bool_(0), path[at], work)
    stride = 1
    while 2 * stride < last:
        stride *= 2
    while stride:
        for at in range(stride, last, 2 * stride):
            left, right = at - stride, min(at + stride, last)
            share = (penalties[at] - penalties[left]) / (penalties[right] - penalties[left])
            straight = True
            for j in range(len(links)):
                straight &= np.sign(path[left, j]) == np.sign(path[right, j])
                path[at, j] = path[left, j] + share * (path[right, j] - path[left, j])
            if not straight:
                solve(gram, links, excluded, NO_BOUND, penalties[at], np.bool_(0), path[at], work)
        stride //= 2
