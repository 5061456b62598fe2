"""How hard a descriptor is for a chemist to read. Where the data cannot decide, this does."""

from collections.abc import Iterable

import numpy as np

from matlens.chemistry.descriptors.feature import Feature

# The obscurity of the user's own columns; computed descriptors start at zero.
GIVEN = -1
# What a point of obscurity costs: a share of a tree importance, and nats of a kernel's evidence.
IMPORTANCE_COST, EVIDENCE_COST = 0.1, 1.5


def obscurities(features: Iterable[Feature]) -> np.ndarray:
    """`GIVEN` for the user's numbers, or each feature's own obscurity."""
    return np.array([GIVEN if f.kind in ("column", "condition") else f.obscurity for f in features])
