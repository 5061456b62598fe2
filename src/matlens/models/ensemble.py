"""The fitted ensemble: a forest, boosted trees and kernel models, blended."""

import numpy as np

from matlens.chemistry.features import Feature
from matlens.learners.kernels import KernelMachine
from matlens.learners.preparation import fill_missing
from matlens.learners.trees import Trees
from matlens.records import record
from matlens.tables.samples import Samples
from matlens.validation.calibration import Platt

# Probabilities are kept this far from 0 and 1, where log odds are infinite.
_PROBABILITY_MARGIN = 0.005


@record("ensemble_inputs")
class Inputs:
    """The ``columns`` of `Samples.matrix` with gaps filled, then a flag for each of ``gapped``."""

    features: tuple[Feature, ...]
    columns: np.ndarray
    fills: np.ndarray
    gapped: np.ndarray

    def read(self, samples: Samples) -> np.ndarray:
        """The inputs, (rows, features)."""
        matrix = samples.matrix
        filled = fill_missing(matrix.take(self.columns, axis=1), self.fills)
        return np.hstack([filled, np.isnan(matrix[:, self.gapped])]) if len(self.gapped) else filled


@record("ensemble_trend")
class Trend:
    """A plane through some columns. Trees cannot extrapolate, so they fit what it leaves."""

    columns: np.ndarray
    slopes: np.ndarray
    intercept: float

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The plane's height, summed so that no row depends on another."""
        return np.asarray((inputs.take(self.columns, 1) * self.slopes).sum(axis=1) + self.intercept)


@record("ensemble_forest")
class Forest:
    """Trees that vote: by their mean, or if ``trimmed`` by the mean of their middle half."""

    trees: Trees
    trimmed: bool

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The vote."""
        return (
            self.trees.summarise(inputs, _midmeans) if self.trimmed else self.trees.predict(inputs)
        )


@record("ensemble_kernel")
class Kernel:
    """A kernel model on some columns."""

    machine: KernelMachine
    columns: np.ndarray

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The model's output."""
        return self.machine.predict(inputs.take(self.columns, axis=1))


# Bare trees are boosted ones.
Member = Forest | Trees | Kernel


def member_outputs(member: Member, inputs: np.ndarray, classify: bool) -> np.ndarray:
    """What is blended: values, or for classes log odds, which boosted trees give directly."""
    outputs = member.predict(inputs)
    if not classify or isinstance(member, Trees):
        return outputs
    # A kernel may overshoot 0 or 1; what is cut off is added back, to keep the rows' order.
    bounded = np.clip(outputs, 0, 1)
    odds = (bounded + _PROBABILITY_MARGIN) / (1 - bounded + _PROBABILITY_MARGIN)
    return np.asarray(np.log(odds) + (outputs - bounded))


@record("ensemble_blend")
class Blend:
    """A weighted mean of a forest and other members, plus any trend, or calibrated for classes.

    No value is predicted below ``floor``.
    """

    forest: Forest
    others: tuple[Member, ...]
    weights: tuple[float, ...]
    trend: Trend | None = None
    calibration: Platt | None = None
    floor: float | None = None

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Values or probabilities."""
        if self.calibration is not None:
            return self.calibration.apply(self.mix(inputs, classify=True))
        values = self.mix(inputs, classify=False)
        return values if self.floor is None else np.maximum(values, self.floor)

    def mix(self, inputs: np.ndarray, classify: bool) -> np.ndarray:
        """Values, or log odds before calibration."""
        total = self._base(inputs)
        for member, weight in zip((self.forest, *self.others), self.weights, strict=True):
            total += weight * member_outputs(member, inputs, classify)
        return total

    def scatter(self, inputs: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """The mean distance of the forest's trees from the blend's ``predictions``."""
        centres = predictions - self._base(inputs)
        return np.asarray(abs(self.forest.trees.per_tree(inputs) - centres[:, None]).mean(axis=1))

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
class Ensemble:
    """The `Predictor`. With a ``gate``, ``blend`` was fitted to the rows that are not zero.

    ``typical_error`` is the mean absolute error on the inner folds.
    """

    reader: Inputs
    blend: Blend
    gate: Gate | None = None
    typical_error: float = 1.0

    @property
    def features(self) -> tuple[Feature, ...]:
        """The columns of `inputs`."""
        return self.reader.features

    def inputs(self, samples: Samples) -> np.ndarray:
        """Every descriptor and column that varied in training, with no gaps."""
        return self.reader.read(samples)

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions, or probabilities of the positive class."""
        values = self.blend.predict(inputs)
        if self.gate is None:
            return values
        return self.gate.apply(inputs, self.gate.chance.predict(inputs), values)

    def spread(self, samples: Samples, inputs: np.ndarray) -> np.ndarray:
        """The absolute error to expect if the truth were drawn from the trees' outputs."""
        values = self.blend.predict(inputs)
        scatter = self.blend.scatter(inputs, values)
        if self.gate is None:
            # The trees' scatter is a noisy guide, and taken at its word it wastes width.
            return np.asarray(np.sqrt(scatter) * np.sqrt(self.typical_error))
        chances = self.gate.chance.predict(inputs)
        shown = self.gate.apply(inputs, chances, values)
        return np.asarray((1 - chances) * abs(shown) + chances * np.hypot(values - shown, scatter))

    def exact_shapley(self, inputs: np.ndarray, background: np.ndarray) -> None:
        """No exact routine fits trimmed means, gates or calibration."""


def _midmeans(outputs: np.ndarray) -> np.ndarray:
    count = outputs.shape[1]
    return np.asarray(np.sort(outputs, axis=1)[:, count // 4 : count - count // 4].mean(axis=1))
