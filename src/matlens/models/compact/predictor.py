"""The compact model as it is saved: a few descriptors and one learner."""

from typing import Any

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.shapley.exact import exact_shapley
from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.network import Network
from matlens.learners.preparation import fill_missing
from matlens.learners.trees.nodes import Trees
from matlens.models.usage import matrix_sources
from matlens.storage.records import record
from matlens.tables.inputs.samples import Layout, Samples
from matlens.validation.calibration import Platt


@record("compact")
class CompactPredictor:
    """A learner on some columns of `Samples.matrix`.

    Attributes
    ----------
    columns, bases, factors : arrays (features,)
        A feature is the matrix's column in ``columns``, less its factor times that in ``bases``.
        The factor is zero but for a difference of near-copies.
    fills : array (features,)
        What stands in for a blank.
    learner_name : str
        The learner's key in `matlens.selection.contenders.LEARNERS`.
    calibration
        Turns the learner's output into a probability; None where it needs no turning.
    spread_trees
        Trees whose spread measures uncertainty, for a regression whose learner is no forest.
    floor
        No value is predicted below it: zero for a target that is never negative.
    """

    features: tuple[Feature, ...]
    columns: np.ndarray
    bases: np.ndarray
    factors: np.ndarray
    fills: np.ndarray
    learner_name: str
    learner: Trees | KernelMachine | Network
    calibration: Platt | None
    spread_trees: Trees | None
    floor: float

    def inputs(self, samples: Samples) -> np.ndarray:
        """The descriptors, (rows, features), with no gaps."""
        return fill_missing(read_terms(samples, self.columns, self.bases, self.factors), self.fills)

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions, or probabilities of the positive class."""
        outputs = np.maximum(self.learner.predict(inputs), self.floor)
        return outputs if self.calibration is None else self.calibration.apply(outputs)

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions, and how far single trees lie from each."""
        outputs, spread = predict_with_spread(self.learner, self.spread_trees, inputs)
        return np.maximum(outputs, self.floor), spread

    def exact_shapley(self, inputs: np.ndarray, background: np.ndarray) -> np.ndarray | None:
        """The learner's interventional Shapley values, or None where they would not add up."""
        if self.calibration or (
            self.learner.predict(np.vstack([inputs, background])).min() < self.floor
        ):
            return None
        return exact_shapley(self.learner, inputs, background)

    def sources(self, layout: Layout) -> set[str]:
        """The headers of the table's columns that it reads."""
        return matrix_sources(layout, np.r_[self.columns, self.bases])

    def summary(self, log: bool) -> dict[str, Any]:
        """The descriptors' names."""
        return {"features": [feature.key for feature in self.features]}

    def written_out(self, log: bool) -> list[str]:
        """A learner has no closed form."""
        return []


def read_terms(
    samples: Samples, columns: np.ndarray, bases: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """The values of a `CompactPredictor`'s features, with gaps."""
    return np.asarray(samples.matrix[:, columns] - factors * samples.matrix[:, bases])


def predict_with_spread(
    learner: Trees | KernelMachine | Network, spread_trees: Trees | None, X: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs, and the root mean square distance from them of ``spread_trees`` or its own trees."""
    trees = spread_trees or learner
    assert isinstance(trees, Trees)
    per_tree = trees.per_tree(X)
    outputs = learner.predict(X) if spread_trees else trees.combined(per_tree)
    return outputs, np.sqrt(np.mean((per_tree - outputs[:, None]) ** 2, axis=1))
