"""The coordinates in which tables are fitted.

Raw weights are badly conditioned: oxygen is in half of the rows and rhenium in five, and iron is
most of every steel. The coordinates are a constant, then the directions in which the data's
covariance and the prior are both diagonal, strongest first. A step costs less if only the first few
are kept, and each member gets one coordinate of its own for the rest of its prior variance.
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
# Steps are sized as if each direction had this many times the mean variance more than it has.
_DAMPING = 5.0


@dataclass(frozen=True)
class Coordinates:
    """The coordinates of one source, whose members are the elements or a category's levels.

    The last ``len(seen)`` coordinates are the members' own.
    """

    seen: np.ndarray  # the members that the rows hold
    to_weights: np.ndarray  # (members, coordinates); the prior fills in those not seen
    from_weights: np.ndarray  # (coordinates, members): the coordinates that the prior likes best
    precisions: np.ndarray  # (coordinates,): of the prior
    variances: np.ndarray  # (coordinates,): of the mean variable that a unit of each makes


def element_similarity(elements: ElementTable) -> np.ndarray:
    """A Matérn kernel on periodic position, electronegativity, radius and valence counts."""
    properties = np.column_stack([elements.column(name) for name in _PROPERTIES])
    points = properties / properties[1:].std(axis=0) * _PROPERTY_WEIGHTS
    distances = np.linalg.norm(points[:, None] - points, axis=2) * (np.sqrt(3) / _LENGTH_SCALE)
    return np.asarray((1 + distances) * np.exp(-distances))


def find_coordinates(
    shares: np.ndarray, seen: np.ndarray, similarity: np.ndarray, rank: int
) -> Coordinates:
    """Coordinates, at most ``rank`` of them shared, from some rows' ``shares`` of each member."""
    present = shares[:, seen]
    mean = present.mean(axis=0)
    covariance = (present - mean).T @ (present - mean) / len(present)
    root = _prior_root(present, seen, similarity)
    strengths, rotation = np.linalg.eigh(root[seen].T @ covariance @ root[seen])
    # The prior is scaled so that it gives a mean variable a variance of one.
    total = strengths.sum() if strengths.sum() > 1e-12 else 1.0
    strengths, root = strengths[::-1].clip(0) / total, root @ rotation[:, ::-1] / np.sqrt(total)
    own = (root[seen, rank - 1 :] ** 2).sum(axis=1)
    strengths = np.append(strengths[: rank - 1], own * (present**2).mean(axis=0))
    precisions = 1 / (strengths + _DAMPING / len(seen))
    directions = np.hstack([root[seen, : rank - 1], np.diag(np.sqrt(own))]) * np.sqrt(precisions)
    directions = np.column_stack([np.ones(len(seen)), directions])
    # Kriging: the exact directions fix the weights of all members from those of the seen ones.
    exact = np.column_stack([np.ones(len(root)), root])
    weighted = directions.T * np.append(1e3, 1 / precisions)[:, None]
    from_weights = np.zeros((directions.shape[1], len(root)))
    from_weights[:, seen] = np.linalg.solve(directions @ weighted, weighted.T).T
    return Coordinates(
        seen,
        exact @ np.linalg.solve(exact[seen], directions),
        from_weights,
        np.append(0.0, precisions),
        np.append(0.0, strengths * precisions),
    )


def _prior_root(present: np.ndarray, seen: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """A root, (members, seen − 1), of the prior covariance of weights less their mean over rows."""
    # A member that only ever appears in traces needs a large weight to have any effect.
    typical = ((present**2).sum(axis=0) + 1e-9) / (present.sum(axis=0) + 1e-9)
    prior, mean = similarity[:, seen].copy(), present.mean(axis=0)
    prior[seen, np.arange(len(seen))] += _OWN_VARIANCE * np.maximum(1, 0.15 / typical) ** 1.5
    prior -= mean @ prior[seen]
    prior -= (prior @ mean)[:, None]
    # Centring leaves one direction of no variance, which the constant coordinate stands for.
    variances, directions = np.linalg.eigh(prior[seen])
    return np.asarray(prior @ (directions[:, 1:] / np.sqrt(variances[1:])))
