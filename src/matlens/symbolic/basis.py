"""The coordinates in which tables are fitted.

Raw weights are badly conditioned: oxygen is in half of the rows and rhenium in five, and iron is
most of every steel. In these coordinates the data's covariance and the prior are both diagonal, a
unit step moves a variable by about one, and the first coordinate is the variable's mean.
"""

from dataclasses import dataclass

import numpy as np

from matlens.chemistry.elements import ElementTable

_PROPERTIES = (
    "period",
    "group",
    "electronegativity",
    "covalent radius",
    "valence s electrons",
    "valence p electrons",
    "valence d electrons",
    "valence f electrons",
)
_PROPERTY_WEIGHTS = (0.7, 1.0, 1.5, 1.0, 0.4, 1.0, 0.8, 0.3)
_LENGTH_SCALE = 2.5
# The prior variance of a weight that no similar element accounts for.
_OWN_VARIANCE = 0.25
# Directions that the data barely fix take steps as if they had this share of the mean variance.
_DAMPING = 0.3


@dataclass(frozen=True)
class Coordinates:
    """The coordinates of one source, whose members are the elements or a category's levels."""

    seen: np.ndarray  # the members that the rows hold
    to_weights: np.ndarray  # (members, seen); the prior fills in members that were not seen
    from_weights: np.ndarray  # (seen, seen)
    precisions: np.ndarray  # (seen,): of the prior on each coordinate
    spreads: np.ndarray  # (seen,): the standard deviation that each gives a mean variable


def element_similarity(elements: ElementTable) -> np.ndarray:
    """A Matérn kernel on periodic position, electronegativity, radius and valence counts."""
    properties = np.column_stack([elements.column(name) for name in _PROPERTIES])
    points = properties / properties[1:].std(axis=0) * _PROPERTY_WEIGHTS
    distances = np.linalg.norm(points[:, None] - points, axis=2) * (np.sqrt(3) / _LENGTH_SCALE)
    return np.asarray((1 + distances) * np.exp(-distances))


def find_coordinates(shares: np.ndarray, seen: np.ndarray, similarity: np.ndarray) -> Coordinates:
    """Coordinates for the ``seen`` members, from the ``shares`` (rows, members) of some rows."""
    present = shares[:, seen]
    mean = present.mean(axis=0)
    covariance = (present - mean).T @ (present - mean) / len(present)
    # A member that only ever appears in traces needs a large weight to have any effect.
    typical = ((present**2).sum(axis=0) + 1e-9) / (present.sum(axis=0) + 1e-9)
    prior = similarity[:, seen].copy()
    prior[seen, np.arange(len(seen))] += _OWN_VARIANCE * np.maximum(1, 0.1 / typical)
    prior -= mean @ prior[seen]
    prior -= (prior @ mean)[:, None]
    # Centring leaves one direction of no variance, which the first coordinate stands for.
    variances, directions = np.linalg.eigh(prior[seen])
    root = prior @ (directions[:, 1:] / np.sqrt(variances[1:]))
    strengths, rotation = np.linalg.eigh(root[seen].T @ covariance @ root[seen])
    total = strengths.sum() if strengths.sum() > 1e-12 else 1.0
    strengths, rotation = strengths[::-1].clip(0) / total, rotation[:, ::-1]
    precisions = 1 / (strengths + _DAMPING / len(seen))
    to_weights = np.column_stack(
        [np.ones(len(root)), root @ rotation * np.sqrt(precisions / total)]
    )
    return Coordinates(
        seen,
        to_weights,
        np.linalg.inv(to_weights[seen]),
        np.append(0.0, precisions),
        np.append(0.0, np.sqrt(strengths * precisions)),
    )
