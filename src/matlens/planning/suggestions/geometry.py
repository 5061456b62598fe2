"""How unlike two rows are. Only measured rows set the scale, so no candidate affects another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from matlens.learners.preparation import column_medians, fill_missing
from matlens.tables.inputs.samples import Samples

# A composition counts for so many conditions.
_COMPOSITION_WEIGHT = 3.0
# Measured compositions that hardly differ must not put every other out of sight.
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class Inputs:
    """Rows as arrays, (rows, any).

    ``roots`` are square roots of atom fractions, which give small additions their due. ``labels``
    has a column for each label. ``descriptors`` are all that trees may use.
    """

    roots: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray
    descriptors: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> Self:
        layout, matrix = samples.layout, samples.matrix.astype(np.float32)
        made_of = samples.compositions
        roots = matrix[:, :0] if made_of is None else np.sqrt(made_of.dense(), dtype=np.float32)
        labels = matrix[:, len(layout.descriptors) + len(layout.numbers) :]
        return cls(roots, samples.numbers, labels, matrix)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


@dataclass(frozen=True)
class Geometry:
    """Coordinates in which two of the rows that it was fitted on are typically 1 apart."""

    centre: np.ndarray
    fills: np.ndarray
    spreads: np.ndarray
    composition_scale: float
    scale: float

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        fills = column_medians(inputs.numbers)
        numbers = fill_missing(inputs.numbers, fills)
        spreads = numbers.std(axis=0) * (np.ptp(numbers, axis=0) > 0)
        variance = float(inputs.roots.var(axis=0).sum())
        weight = _COMPOSITION_WEIGHT / max(variance, _LEAST_VARIANCE)
        total = weight * variance + np.count_nonzero(spreads) + 2 * inputs.labels.var(axis=0).sum()
        scale = float(2 * max(total, 1.0)) ** -0.5
        return cls(inputs.roots.mean(axis=0), fills, spreads, weight**0.5, scale)

    def locate(self, inputs: Inputs) -> np.ndarray:
        """Coordinates, (rows, axes). An input that never varied is only the same, more or less."""
        offsets, varied = np.nan_to_num(inputs.numbers - self.fills), self.spreads > 0
        numbers = np.where(varied, offsets / np.where(varied, self.spreads, 1), np.sign(offsets))
        roots = (inputs.roots - self.centre) * self.composition_scale
        # Single precision must hold the square.
        parts = [roots, numbers.clip(-1e6, 1e6), inputs.labels * 2**0.5]
        return np.asarray(np.hstack(parts, dtype=np.float32) * self.scale)


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Between each point and each of the others, (points, others)."""
    squares = points @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))
