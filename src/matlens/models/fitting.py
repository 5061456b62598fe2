"""The function that fits each kind of model."""

from pkgutil import resolve_name
from typing import cast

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
    # Inner folds need some groups to hold out.
    groups = np.unique(groups, return_inverse=True)[1]
    groups = groups if groups.max() >= 2 else samples.identities()
    groups = groups if groups.max() >= 2 else np.arange(len(samples))
    return cast(Fit, resolve_name(KINDS[kind].fit)(samples, y, groups, settings, **options))
