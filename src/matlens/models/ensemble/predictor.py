"""The fitted ensemble: a forest, boosted trees and kernel models, blended."""

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.linear import Plane
from matlens.learners.preparation import fill_missing
from matlens.learners.trees.nodes import Trees
from matlens.models.contract import Predictor
from matlens.models.law.predictor import LawPredictor
from matlens.models.usage import matrix_sources
from matlens.storage.records import record
from matlens.tables.inputs.samples import Layout, Samples
from matlens.validation.calibration import Platt

# Probabilities are kept this far from 0 and 1, where log odds are infinite.
_PROBABILITY_MARGIN = 0.005


@record("ensemble_inputs")
class Inputs:
    """The ``columns`` of `Samples.matrix` with gaps filled, then a flag for each of ``gapped``.

    The terms of any ``law`` come last.
    """

    features: tuple[Feature, ...]
    columns: np.ndarray
    fills: np.ndarray
    gapped: np.ndarray
    law: LawPredictor | None = None

    def read(self, samples: Samples) -> np.ndarray:
        """The inputs, (rows, features)."""
        matrix = samples.matrix
        filled = fill_missing(matrix.take(self.columns, axis=1), self.fills)
        terms = [self.law.term_columns(samples)] if self.law else []
        if not (terms or len(self.gapped)):
            return filled
        return np.hstack([filled, np.isnan(matrix[:, self.gapped]), *terms])


@record("ensemble_forest")
class Forest:
    """Trees that vote: by their mean, or if ``trimmed`` by the mean of their middle half."""

    trees: Trees
    trimmed: bool

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The vote."""
        return self.trees.summarise(inputs, self.vote)

    def vote(self, outputs: np.ndarray) -> np.ndarray:
        """The vote, given each tree's output."""
        if self.trimmed:
            count = outputs.shape[1]
            outputs = np.sort(outputs, axis=1)[:, count // 4 : count - count // 4]
        return np.asarray(outputs.mean(axis=1))


@record("ensemble_pair_sums")
class PairSums:
    """Weighted sums of two inputs. ``columns`` and ``slopes`` have the shape (2, sums)."""

    columns: np.ndarray
    slopes: np.ndarray

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        """The sums, (rows, sums)."""
        first, second = (inputs.take(columns, axis=1) for columns in self.columns)
        return np.asarray(first * self.slopes[0] + second * self.slopes[1])


@record("ensemble_oblique_forest")
class ObliqueForest:
    """Trees that read sums of two inputs, so that their cuts slant."""

    sums: PairSums
    trees: Trees

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The mean of the trees."""
        return self.trees.predict(self.sums.apply(inputs))


@record("ensemble_kernel")
class Kernel:
    """A kernel model on some columns."""

    machine: KernelMachine
    columns: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The model's output."""
        return self.machine.predict(inputs.take(self.columns, axis=1))


# Bare trees are boosted ones.
Member = Forest | ObliqueForest | Trees | Kernel | Plane


def member_outputs(member: Member, inputs: np.ndarray, classify: bool) -> np.ndarray:
    """What is blended: values, or for classes log odds, which boosting and planes give as such."""
    outputs = member.predict(inputs)
    if not classify or isinstance(member, Trees | Plane):
        return outputs
    # A kernel may overshoot 0 or 1; what is cut off is added back, to keep the rows' order.
    bounded = np.clip(outputs, 0, 1)
    odds = (bounded + _PROBABILITY_MARGIN) / (1 - bounded + _PROBABILITY_MARGIN)
    return np.asarray(np.log(odds) + (outputs - bounded))


@record("ensemble_blend")
class Blend:
    """A weighted mean of a forest and other members, plus any trend, or calibrated for classes.

    Trees cannot extrapolate, so with a ``trend`` the members fit what it leaves. No value is
    predicted below ``floor``.
    """

    forest: Forest
    others: tuple[Member, ...]
    weights: tuple[float, ...]
    trend: Plane | None = None
    calibration: Platt | None = None
    floor: float | None = None

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Values or probabilities."""
        if self.calibration is not None:
            return self.calibration.apply(self.log_odds(inputs))
        return self._values(inputs, self.forest.predict(inputs))

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        """The scores of classes, before calibration."""
        return self._mix(inputs, member_outputs(self.forest, inputs, True), classify=True)

    def with_scatter(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values, and the mean distance of the forest's trees from them."""
        outputs = self.forest.trees.per_tree(inputs)
        values = self._values(inputs, self.forest.vote(outputs))
        return values, abs(outputs - (values - self._base(inputs))[:, None]).mean(axis=1)

    def _values(self, inputs: np.ndarray, votes: np.ndarray) -> np.ndarray:
        values = self._base(inputs) + self._mix(inputs, votes, classify=False)
        return np.asarray(values if self.floor is None else np.maximum(values, self.floor))

    def _mix(self, inputs: np.ndarray, of_forest: np.ndarray, classify: bool) -> np.ndarray:
        total = self.weights[0] * of_forest
        for member, weight in zip(self.others, self.weights[1:], strict=True):
            total += weight * member_outputs(member, inputs, classify)
        return total

    def _base(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros(len(inputs)) if self.trend is None else self.trend.predict(inputs)


@record("ensemble_gate")
class Gate:
    """For a target with a mass at zero: the chance of any other value, and what follows from it.

    The gate gives zero up to a chance of ``shut``, and the full value from ``open``. That follows
    the median of the two outcomes, which has the least absolute error. The median of a ``forest``
    of all rows, zeros included, errs in other places, and makes up ``share`` of the prediction.
    """

    chance: Blend
    shut: float
    open: float
    forest: Trees | None
    share: float

    def apply(self, inputs: np.ndarray, chances: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Predictions from the chances and the values given that they are not zero."""
        medians = 0.0 if self.forest is None else self.forest.predict(inputs)
        return self.combine(chances, values, medians)

    def combine(
        self, chances: np.ndarray, values: np.ndarray, medians: np.ndarray | float
    ) -> np.ndarray:
        """`apply`, given the forest's predictions."""
        opening = np.clip((chances - self.shut) / (self.open - self.shut), 0, 1)
        # Adding zero turns -0.0 into 0.0.
        return np.asarray((1 - self.share) * opening * values + self.share * medians + 0.0)


@record("ensemble")
class Ensemble(Predictor):
    """With a ``gate``, ``blend`` was fitted to the rows that are not zero.

    ``typical_error`` is the mean absolute error on the inner folds. Inputs count as if they lay
    within ``bounds``, (2, features), so that a wild one cannot make a trend as wild. The
    parts and ``typical_error`` are of a normalised target, which ``scale`` and ``offset`` restore.
    """

    reader: Inputs
    bounds: np.ndarray
    blend: Blend
    gate: Gate | None = None
    typical_error: float = 1.0
    scale: float = 1.0
    offset: float = 0.0

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.reader.features

    def sources(self, layout: Layout) -> set[str]:
        return matrix_sources(layout, np.append(self.reader.columns, self.reader.gapped))

    def inputs(self, samples: Samples) -> np.ndarray:
        """Every descriptor and column that varied in training, with no gaps."""
        return self.reader.read(samples)

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        inputs = inputs.clip(*self.bounds)
        values = self.blend.predict(inputs)
        if self.gate is not None:
            values = self.gate.apply(inputs, self.gate.chance.predict(inputs), values)
        return self.offset + self.scale * values

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions, and the absolute errors to expect if the truth were one of the trees."""
        inputs = inputs.clip(*self.bounds)
        values, scatter = self.blend.with_scatter(inputs)
        if self.gate is None:
            # The trees' scatter is a noisy guide, and taken at its word it wastes width.
            shown, spreads = values, np.sqrt(scatter) * np.sqrt(self.typical_error)
        else:
            chances = self.gate.chance.predict(inputs)
            shown = self.gate.apply(inputs, chances, values)
            spreads = (1 - chances) * abs(shown) + chances * np.hypot(values - shown, scatter)
        return self.offset + self.scale * shown, self.scale * spreads
