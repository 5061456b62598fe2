"""How the compounds that meet a rule differ from the rest, with whole groups as the evidence."""

from dataclasses import dataclass

import numpy as np

from matlens.explain.rules.cases import Cases

_RESAMPLES, _RESAMPLED_CELLS = 400, 4_000_000


@dataclass(frozen=True)
class Contrast:
    """The medians or means ``inside`` and ``outside`` a rule, and the ``change`` between them.

    ``lower`` and ``upper`` bound the change's 95% interval. It is a ratio for a log target.
    """

    inside: float
    outside: float
    change: float
    lower: float
    upper: float


def contrast(cases: Cases, sides: np.ndarray, y: np.ndarray, median: bool) -> Contrast:
    """Compare ``y`` where ``sides`` is 1 with where it is 0. All is NaN if a side is empty."""
    if not {0, 1} <= set(np.unique(sides)):
        return Contrast(*[np.nan] * 5)
    codes, weights = np.unique(cases.groups, return_inverse=True)[1], cases.weights
    shape = min(_RESAMPLES, max(100, _RESAMPLED_CELLS // len(y))), codes.max() + 1
    # The first line is the table itself; the others weigh its groups at random (Rubin's bootstrap).
    draws = np.vstack([np.ones(shape[1]), np.random.default_rng(0).exponential(size=shape)])
    y, centres = cases.target.to_fitted(y), []
    for side in (1, 0):
        rows = np.flatnonzero(sides == side)
        rows = rows[np.argsort(y[rows], kind="stable")]
        centres.append(_centres(y[rows], weights[rows] * draws[:, codes[rows]], median))
    changes = centres[0] - centres[1]
    figures = [centres[0][0], centres[1][0], changes[0], *np.quantile(changes[1:], [0.025, 0.975])]
    return Contrast(*cases.target.to_shown(np.array(figures)).tolist())


def _centres(ordered: np.ndarray, weights: np.ndarray, median: bool) -> np.ndarray:
    """One for each line of ``weights``."""
    totals = weights.sum(axis=1)
    if not median:
        return np.asarray(weights @ ordered / totals)
    below = np.cumsum(weights, axis=1, out=weights)
    middles = [(below < half * totals[:, None]).sum(axis=1) for half in (0.5 - 1e-9, 0.5 + 1e-9)]
    return np.asarray(ordered[middles].mean(axis=0))


def trend_score(cases: Cases, x: np.ndarray, y: np.ndarray, strata: np.ndarray) -> float:
    """The slope of ``y`` on ``x`` within ``strata``, in standard errors. NaN rows are left out.

    The error is that of leaving out one group at a time, or that of independent compounds if it
    is larger, as when one side of a rule happens to hold no member of a rare class.
    """
    known = ~np.isnan(x + y)
    weights, (x, y) = cases.weights[known], (x[known], y[known])
    strata = np.unique(strata[known], return_inverse=True)[1]
    groups, sizes = cases.groups[known], np.bincount(strata, weights)
    x, y = (v - (np.bincount(strata, weights * v) / sizes)[strata] for v in (x, y))
    information = np.bincount(groups, weights * x * x)
    if (total := information.sum()) < 1e-9 or weights @ y**2 < 1e-12:
        return 0.0
    slope = weights @ (x * y) / total
    pulls = np.bincount(groups, weights * x * (y - slope * x)) / np.maximum(
        total - information, 1e-12
    )
    if information.max() > (1 - 1e-6) * total:
        return 0.0
    independent = weights @ y**2 / max(weights.sum() - len(sizes), weights.sum() / 2) / total
    return float(slope / np.sqrt(max(pulls @ pulls, independent)))
