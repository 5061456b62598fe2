"""The rows that an equation is fitted to: measured ones, and nearby ones that a teacher labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matlens.models.contract import Predictor, Settings
from matlens.models.equation.augmentation import nearby_compositions
from matlens.models.equation.search_inputs import Encoding
from matlens.models.model import predict_rows
from matlens.symbolic.basis import element_similarity
from matlens.symbolic.interpreter import Loss
from matlens.symbolic.space import Space
from matlens.symbolic.weight_fitting import Objective
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

# Scaled errors under this count by their square.
_SMOOTHING = 0.02
# A prediction that the floor has cut off keeps this share of its pull, and so can come back.
_LEAK = 0.05
_TEACHER_ROWS = 8000
# Beyond this, a bound on a scaled target is as good as infinite, and still fits float32.
_FAR = 1e30


class Labelled(NamedTuple):
    """Rows and their targets, which are normalised within a fit."""

    samples: Samples
    y: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Labelled":
        """The given rows."""
        return Labelled(self.samples.take(rows), self.y[rows])


def train_teacher(measured: Labelled, settings: Settings) -> Predictor:
    """A cheap ensemble that has seen these rows alone."""
    from matlens.models.ensemble.training import fit_teacher

    return fit_teacher(*measured.take(sample_rows(len(measured.y), _TEACHER_ROWS)), settings)


def taught_rows(teacher: Predictor, samples: Samples, count: int, seed: int) -> Labelled:
    """Compositions near those of ``samples``, under their conditions, labelled by the teacher."""
    assert samples.compositions is not None
    similarity, rng = element_similarity(samples.layout.elements), np.random.default_rng(seed)
    rows, compositions = nearby_compositions(samples.compositions, similarity, count, rng)
    nearby = samples.take(rows).with_compositions(compositions)
    return Labelled(nearby, predict_rows(teacher, nearby, False)[0])


@dataclass(frozen=True)
class Objectives:
    """Turns mixtures of rows into what the kernels minimise."""

    encoding: Encoding
    space: Space
    seed: int

    def training(self, *parts: tuple[Labelled, float], prior: float) -> Objective:
        """A loss to descend, in which each part has the given share."""
        return self._objective(parts, _SMOOTHING, _LEAK, prior)

    def exact(self, rows: Labelled, prior: float) -> Objective:
        """A loss whose gradient is exact, as L-BFGS needs."""
        return self._objective(((rows, 1.0),), _SMOOTHING, 0.0, prior)

    def scoring(self, *parts: tuple[Labelled, float]) -> Objective:
        """The scaled mean absolute error, or the log loss."""
        return self._objective(parts, 1e-6, 0.0, 0.0)

    def _objective(
        self, parts: tuple[tuple[Labelled, float], ...], smoothing: float, leak: float, prior: float
    ) -> Objective:
        lightest = min(share / len(rows.y) for rows, share in parts)
        pieces, weights = [], []
        for rows, share in parts:
            # Repeating the heavier rows, rather than weighting them, keeps the batches alike.
            repeats = round(share / len(rows.y) / lightest) if leak else 1
            pieces.append(rows.take(np.tile(np.arange(len(rows.y)), repeats)))
            weights.append(np.full(len(rows.y) * repeats, share / len(rows.y) / repeats))
        samples, targets = zip(*pieces, strict=True)
        points = self.encoding.points(Samples.concatenate(samples), np.concatenate(targets))
        packed = self.space.pack(points, np.concatenate(weights), np.random.default_rng(self.seed))
        scaling = self.encoding.scaling
        floor = max(scaling.scaled(scaling.floor), -_FAR)
        loss = Loss(scaling.classify, floor, _FAR, smoothing, leak)
        return Objective(self.space, packed, loss, prior)
