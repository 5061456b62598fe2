"""How hard a descriptor is for a chemist to read. Where the data cannot decide, this does."""

import re
from collections.abc import Iterable

import numpy as np

from matlens.chemistry.descriptors.feature import Feature

# The obscurity of the user's own columns; computed descriptors start at zero.
GIVEN = -1
# What a point of obscurity costs: a share of a tree importance, and nats of a kernel's evidence.
IMPORTANCE_COST, EVIDENCE_COST = 0.1, 1.5
_ODD_STATISTIC = re.compile(r"^(lowest|highest|range|sum|skew) | of the .* (element|atom)$")
_ODD_PROPERTY = re.compile(
    "boiling|melting|conductivity|modulus|holes|Mendeleev|momentum|rarity|last-subshell"
    "|per formula unit"
)


def obscurities(features: Iterable[Feature]) -> np.ndarray:
    """`GIVEN`, or a point each for an unfamiliar statistic and an unfamiliar property."""
    return np.array([_obscurity(feature) for feature in features])


def _obscurity(feature: Feature) -> int:
    if feature.kind in ("column", "condition"):
        return GIVEN
    if feature.kind != "composition":
        return 0
    return sum(bool(odd.search(feature.name)) for odd in (_ODD_STATISTIC, _ODD_PROPERTY))
