"""What stands on a law's left side: the target, its logarithm, or the log-odds of a class."""

from typing import NamedTuple

import numpy as np

from matlens.learners.normalisation import Normalisation
from matlens.models.contract import Settings
from matlens.models.law.predictor import Link
from matlens.symbolic.expressions import FUNCTIONS


class Scale(NamedTuple):
    """A left side's ``values`` without their unit, and the ``unit`` that restores it.

    With ``exponential``, the side is the logarithm of the target that the fit was given. With
    ``floored``, it is a target that is never negative.
    """

    link: Link
    values: np.ndarray
    unit: Normalisation
    exponential: bool = False
    floored: bool = False

    def predictions(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of the target ``y``. They stop half its range beyond it, so that no one row decides."""
        if self.link == "logit":
            return np.asarray(FUNCTIONS["logistic"](outputs))
        side, margin = self.unit.restore(outputs), np.ptp(y) / 2
        least = 0.0 if self.floored else y.min() - margin
        return np.asarray(
            (np.exp(side) if self.exponential else side).clip(least, y.max() + margin)
        )


def possible_scales(y: np.ndarray, settings: Settings) -> list[Scale]:
    """The target as it was given, and its logarithm too if it is positive."""
    if settings.classify:
        return [Scale("logit", y, Normalisation())]
    unit = Normalisation.of(y, settings.log)
    values = unit.apply(y)
    if settings.log:
        return [Scale("log", values, unit)]
    scales = [Scale("identity", values, unit, floored=bool(y.min() >= 0))]
    if y.min() > 0:
        shift = Normalisation(1.0, float(np.log(unit.scale)), True)
        scales.append(Scale("log", np.log(values), shift, exponential=True))
    return scales
