"""Whether a difference between two models is more than luck."""

import numpy as np

from matlens.storage.records import record

_RESAMPLES = 1000
_MOST_BUNDLES = 2000


@record("difference")
class Difference:
    """A mean with its 95% interval."""

    mean: float
    lower: float
    upper: float


def paired_bootstrap(
    losses_a: np.ndarray, losses_b: np.ndarray, groups: np.ndarray, seed: int = 0
) -> Difference:
    """The mean of ``losses_a − losses_b``, with an interval from resampling whole groups."""
    rng = np.random.default_rng(seed)
    _, codes = np.unique(groups, return_inverse=True)
    # Random bundles of groups have the variance of the groups, at a bounded cost.
    bundles = rng.permutation(codes.max() + 1)[codes] % _MOST_BUNDLES
    sums, sizes = np.bincount(bundles, losses_a - losses_b), np.bincount(bundles)
    draws = rng.integers(len(sums), size=(_RESAMPLES, len(sums)))
    lower, upper = np.quantile(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
    return Difference(float(sums.sum() / sizes.sum()), float(lower), float(upper))
