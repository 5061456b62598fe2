"""How unlike two rows are. Only measured rows set the scale, so no candidate affects another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from matlens.chemistry.descriptors.feature import FAMILIAR
from matlens.learners.preparation import column_medians, fill_missing
from matlens.planning.row_arrays import RowArrays
from matlens.tables.inputs.samples import Samples

# In conditions: what the atom fractions count for, and what the descriptors do.
_FRACTIONS_WEIGHT, _DESCRIPTORS_WEIGHT = 2.0, 1.0
# Measured compositions that hardly differ must not put every other out of sight.
_LEAST_VARIANCE = 1e-3
_FARTHEST_DESCRIPTOR = 4.0
_ZERO = np.zeros(1, np.float32)


def with_smooth_descriptors(samples: Samples) -> Samples:
    """Without extremes, counts and the like, which cost time and found no more in replays."""
    names = tuple(
        feature.name
        for feature in samples.layout.descriptors
        if feature.kind != "composition"
        or feature.statistic in ("mean", "spread")
        or feature.obscurity <= FAMILIAR
    )
    return replace(samples, layout=replace(samples.layout, descriptor_names=names))


@dataclass(frozen=True)
class Inputs(RowArrays):
    """Rows as arrays, (rows, any).

    ``roots`` are square roots of atom fractions, which give small additions their due.
    ``descriptors`` say which elements are alike. ``labels`` has a column for each label. Trees
    use the whole ``matrix``.
    """

    roots: np.ndarray
    descriptors: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> Self:
        layout, matrix = samples.layout, samples.matrix.astype(np.float32)
        made_of = samples.compositions
        roots = matrix[:, :0] if made_of is None else np.sqrt(made_of.dense(), dtype=np.float32)
        general = [n for n, feature in enumerate(layout.descriptors) if feature.kind != "fraction"]
        labels = matrix[:, len(layout.descriptors) + len(layout.numbers) :]
        return cls(roots, matrix[:, general], samples.numbers, labels, matrix)


class Geometry:
    """Coordinates in which two of the rows that it is made from are typically 1 apart."""

    def __init__(self, inputs: Inputs) -> None:
        self._seen = inputs.roots.any(axis=0)
        self._centres, self._spreads = _standard(inputs.numbers)
        self._typical, spreads = _standard(inputs.descriptors)
        varied = int(np.count_nonzero(spreads))
        self._per_descriptor = np.divide(1, spreads, out=0 * spreads, where=spreads > 0)
        self._descriptors_scale = float(_DESCRIPTORS_WEIGHT / max(varied, 1)) ** 0.5
        roots = self._roots(inputs)
        self._mean_roots, spreads = roots.mean(axis=0), roots.std(axis=0)
        # Halfway to standardised: an element that varies little counts for more, but not as much.
        usual = spreads.sum() / max(np.count_nonzero(spreads), 1)
        weights = np.sqrt((usual + 1e-6) / (np.maximum(spreads, 0.3 * usual) + 1e-6))
        variance = float(((spreads * weights) ** 2).sum())
        weight = _FRACTIONS_WEIGHT / max(variance, _LEAST_VARIANCE)
        self._per_root = weights * weight**0.5
        total = weight * variance + _DESCRIPTORS_WEIGHT * bool(varied)
        total += np.count_nonzero(self._spreads) + 2 * inputs.labels.var(axis=0).sum()
        self._scale = float(2 * max(total, 1.0)) ** -0.5

    def locate(self, inputs: Inputs) -> np.ndarray:
        """Coordinates, (rows, axes). An input that never varied is only the same, more or less."""
        offsets, varied = fill_missing(inputs.numbers - self._centres, _ZERO), self._spreads > 0
        numbers = np.where(varied, offsets / np.where(varied, self._spreads, 1), np.sign(offsets))
        standard = fill_missing((inputs.descriptors - self._typical) * self._per_descriptor, _ZERO)
        parts = [
            (self._roots(inputs) - self._mean_roots) * self._per_root,
            standard.clip(-_FARTHEST_DESCRIPTOR, _FARTHEST_DESCRIPTOR) * self._descriptors_scale,
            # Single precision must hold the square.
            numbers.clip(-1e6, 1e6),
            inputs.labels * 2**0.5,
        ]
        return np.asarray(np.hstack(parts, dtype=np.float32) * self._scale)

    def _roots(self, inputs: Inputs) -> np.ndarray:
        """Elements that no row had share one axis; their descriptors tell them apart."""
        others = np.sqrt(inputs.roots**2 @ (~self._seen).astype(np.float32))
        return np.column_stack([inputs.roots[:, self._seen], others])


def _standard(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its deviation, which is zero if it only differs by rounding."""
    centres = column_medians(table)
    spreads = (fill_missing(table, centres) - centres).std(axis=0)
    return centres, spreads * (spreads > 100 * np.finfo(table.dtype).eps * abs(centres))


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Between each point and each of the others, (points, others)."""
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))
