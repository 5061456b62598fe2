"""A target without its unit, so that a change of unit changes no fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast

import numpy as np

from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.network import Network
from matlens.learners.trees.nodes import Trees

# About eight digits: far finer than a measurement, and far coarser than rounding errors.
_BITS = 28
Learner = TypeVar("Learner")


@dataclass(frozen=True)
class Normalisation:
    """The target is ``offset + scale × normalised``.

    A new unit multiplies a target, so it is divided by its range, which keeps its zeros and signs.
    A new unit shifts a logarithm, so that is centred too.
    """

    scale: float = 1.0
    offset: float = 0.0
    log: bool = False

    @classmethod
    def of(cls, y: np.ndarray, log: bool = False) -> Self:
        """The normalisation of ``y``. It leaves classes as 0 and 1."""
        if log:
            return cls(float(np.ptp(y)) or 1.0, float(y.mean()), log)
        return cls(float(np.ptp(y) or abs(y).max()) or 1.0)

    def apply(self, y: np.ndarray) -> np.ndarray:
        """Values that are equal in any unit, to the last bit, which can break a tie in a tree."""
        values = (y - self.offset) / self.scale
        exponents = 0 if self.log else np.minimum(np.frexp(values)[1], 0)
        return np.asarray(np.ldexp(np.rint(np.ldexp(values, _BITS - exponents)), exponents - _BITS))

    def restore(self, values: np.ndarray) -> np.ndarray:
        """Normalised values in the target's unit."""
        return self.offset + self.scale * values


def fit_normalised(
    fit: Callable[[np.ndarray, np.ndarray], Learner], X: np.ndarray, y: np.ndarray, log: bool
) -> Learner:
    """The learner that ``fit`` gives for the normalised target, turned to predict ``y`` itself."""
    # Measuring from the least value also undoes a shift, as from °C to K, and keeps zeros exact.
    unit = replace(Normalisation.of(y, log), offset=float(y.min()))
    return cast(Learner, _restored(fit(X, unit.apply(y)), unit))


def _restored(learner: Any, unit: Normalisation) -> Trees | KernelMachine | Network:
    match learner:
        case Trees(combine="sum"):
            offset = unit.offset + unit.scale * learner.offset
            return replace(learner, value=unit.scale * learner.value, offset=offset)
        case Trees():
            return replace(learner, value=unit.restore(learner.value))
        case KernelMachine():
            return replace(
                learner,
                coefficients=unit.scale * learner.coefficients,
                intercept=unit.offset + unit.scale * learner.intercept,
                slopes=None if learner.slopes is None else unit.scale * learner.slopes,
            )
    assert isinstance(learner, Network)
    bias = unit.offset + unit.scale * learner.output_bias
    return replace(learner, output_weights=unit.scale * learner.output_weights, output_bias=bias)
