"""The function that fits each kind of model."""

from pkgutil import resolve_name

import numpy as np

from matlens.models.contract import Fit, Settings
from matlens.models.kinds import KINDS
from matlens.tables.inputs.samples import Samples


def fit_kind(
    kind: str,
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    **options: object,
) -> Fit:
    """Fit one kind. Only its own code is imported."""
    fit = resolve_name(KINDS[kind].fit)
    # Inner folds need some groups to hold out.
    _, codes = np.unique(groups, return_inverse=True)
    found: Fit = fit(
        samples, y, codes if codes.max() >= 2 else _finer(samples), settings, **options
    )
    return found


def _finer(samples: Samples) -> np.ndarray:
    identities = samples.identities()
    return identities if identities.max() >= 2 else np.arange(len(samples))
