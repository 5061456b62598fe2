"""Find the best cell of a support vector grid without finishing the others.

Each cell has a floor: its error on the folds that it has run, plus a lower bound for the rest.
The cell with the least floor runs its next fold, so the first to finish beats all the others.
"""

from typing import NamedTuple

import numpy as np

from matlens.compiling import compiled
from matlens.learners.kernels.active_set import JITTER, Workspace, solve, workspace
from matlens.learners.kernels.machines import decay


class Grid(NamedTuple):
    """Rising values of each parameter."""

    C: np.ndarray
    epsilon: np.ndarray
    gamma: np.ndarray


def consecutive_folds(rows: int, folds: int) -> np.ndarray:
    """Each row's fold number as in an unshuffled ``KFold``; one row a fold where rows are fewer."""
    return np.repeat(np.arange(folds), rows // folds + (np.arange(folds) < rows % folds))


def rbf_kernels(distance: np.ndarray, gammas: np.ndarray) -> np.ndarray:
    """The kernel matrix of each γ, as the solver takes it."""
    kernels = np.empty((len(gammas), *distance.shape))
    for kernel, gamma in zip(kernels, gammas, strict=True):
        decay(distance, float(gamma), kernel)
        kernel.flat[:: len(kernel) + 1] += JITTER
    return kernels


def race(
    kernels: np.ndarray, y: np.ndarray, folds: np.ndarray, grid: Grid
) -> tuple[tuple[int, int, int], float, np.ndarray]:
    """The cell with the least mean squared error over ``folds``, that error, and a fold's β.

    ``y`` is centred, and ``folds`` holds each row's fold number. Of equal cells, the first in
    the order C, ε, γ wins, as in ``GridSearchCV``.
    """
    held_out = np.unique(folds)[:, None] == folds
    bounds = _error_bounds(kernels, y, held_out, grid.C)
    errors = np.repeat(bounds[:, None], len(grid.epsilon), axis=1)
    betas = np.empty((*errors.shape, len(y)))
    done = np.zeros(errors.shape[:3], np.int64)
    state = errors, errors.mean(axis=3), done, betas
    cell = _race(kernels, y, held_out, grid, *state, workspace(len(y)))
    return cell, float(errors[cell].mean()), betas[cell][-1].copy()


def _error_bounds(
    kernels: np.ndarray, y: np.ndarray, held_out: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Lower bounds of the mean squared error, (C, γ, folds), found without a fit.

    As |β| ≤ C and Σβ = 0, a prediction is within ``C·Σ|K − c|`` of the intercept, for any c.
    Two rows whose ranges of fitting intercepts are ``gap`` apart cost at least gap² / 2.
    This rules out a small C, and a γ so large that rows have no neighbours.
    """
    about_mean = [abs(kernel - kernel.mean(axis=0)).sum(axis=0) for kernel in kernels]
    reach = penalties[:, None, None] * np.minimum(about_mean, kernels.sum(axis=1) - 1)
    bounds = []
    for rows in held_out:
        gaps = np.sort(y[rows] - reach[..., rows])[..., ::-1] - np.sort(y[rows] + reach[..., rows])
        bounds.append((np.maximum(gaps, 0) ** 2).mean(axis=2) / 2)
    return np.stack(bounds, axis=2)


@compiled()
def _race(
    kernels: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
    grid: Grid,
    errors: np.ndarray,
    floors: np.ndarray,
    done: np.ndarray,
    betas: np.ndarray,
    work: Workspace,
) -> tuple[int, int, int]:
    folds = len(held_out)
    while True:
        c, e, g = _next_cell(floors, done, grid.epsilon, folds)
        fold = done[c, e, g]
        if fold == folds:
            return c, e, g
        beta, rows = betas[c, e, g, fold], held_out[fold]
        _warm_start(betas, done, grid.C, c, e, g)
        intercept = solve(kernels[g], y, rows, grid.C[c], grid.epsilon[e], np.bool_(1), beta, work)
        squares = count = 0.0
        for row in range(len(y)):
            squares += rows[row] * (work.residuals[row] - intercept) ** 2
            count += rows[row]
        floors[c, e, g] += (squares / count - errors[c, e, g, fold]) / folds
        errors[c, e, g, fold] = squares / count
        done[c, e, g] += 1


@compiled()
def _next_cell(
    floors: np.ndarray, done: np.ndarray, epsilons: np.ndarray, folds: int
) -> tuple[int, int, int]:
    """The cell with the least floor. The middle ε scouts for the others.

    Changing ε moves each training target by at most that change, so the RMSE is taken to improve
    by no more. This is the race's one assumption.
    """
    scout = len(epsilons) // 2
    least, best = np.inf, (0, 0, 0)
    for c in range(floors.shape[0]):
        for e in range(floors.shape[1]):
            margin = abs(epsilons[e] - epsilons[scout])
            for g in range(floors.shape[2]):
                if floors[c, e, g] >= least:
                    continue
                inferred = max(np.sqrt(max(floors[c, scout, g], 0.0)) - margin, 0.0) ** 2
                if e == scout or done[c, e, g] == folds or inferred <= floors[c, e, g]:
                    least, best = floors[c, e, g], (c, e, g)
                elif inferred < least:
                    least, best = inferred, (c, e if done[c, scout, g] == folds else scout, g)
    return best


@compiled()
def _warm_start(
    betas: np.ndarray, done: np.ndarray, penalties: np.ndarray, c: int, e: int, g: int
) -> None:
    """Start a cell's next fold from another ε, else from its last fold, else from the nearest C."""
    fold = done[c, e, g]
    from_c, from_e, from_fold = -1, e, 0
    for other in range(len(penalties)):
        if done[other, e, g] and (from_c < 0 or abs(other - c) < abs(from_c - c)):
            from_c = other
    if fold:
        from_fold = fold - 1
    for other in range(done.shape[1]):
        if done[c, other, g] > fold:
            from_c, from_e, from_fold = c, other, fold
    beta, source = betas[c, e, g, fold], betas[from_c, from_e, g, from_fold]
    old, new, pinned = penalties[from_c], penalties[c], 0
    for row in range(len(beta)):
        beta[row] = source[row] if from_c >= 0 else 0.0
        pinned += abs(beta[row]) == old
    # Rows at the bound mostly stay there when C changes.
    scale = new / old if 4 * pinned > len(beta) else 1.0
    for row in range(len(beta)):
        at_bound = abs(beta[row]) * scale >= new * (1 - 1e-12)
        beta[row] = np.copysign(new, beta[row]) if at_bound else beta[row] * scale
