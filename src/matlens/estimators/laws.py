"""Laws as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from matlens.estimators.base import ModelClassifier, ModelRegressor
from matlens.estimators.closed_forms import ClosedFormEstimator
from matlens.models.law.predictor import LawPredictor


@dataclass(eq=False, repr=False)
class _LawEstimator(ClosedFormEstimator):
    kind = "law"
    max_terms: int = 6
    units: Mapping[str, str] | None = None

    @property
    def _predictor(self) -> LawPredictor:
        return cast(LawPredictor, super()._predictor)

    @property
    def constants_(self) -> np.ndarray:
        """The fitted numbers, in the order in which the law has them."""
        return np.array(list(self._predictor.equation.constants.values()))

    @property
    def constant_units_(self) -> list[str]:
        """The unit of each of `constants_`; empty for a pure number."""
        return list(self._predictor.equation.units.values())

    def statement(self) -> str:
        """The law as a paper would print it: with its left side, and each constant's unit."""
        if each := self.estimators_:
            return "\n".join(f"{label}: {part.statement()}" for label, part in each.items())
        return self._predictor.statement()

    def terms(self, X: Any) -> pd.DataFrame:
        """The value of each term in each row, without its coefficient."""
        return self._predictor.term_columns(self.encode(X))

    def _latex_line(self, number: int) -> str:
        return rf"\text{{class {number}:}}\quad {self.latex()}"

    def _background(self, predictor: LawPredictor) -> np.ndarray:
        return predictor.equation.background


class LawRegressor(ModelRegressor, _LawEstimator):
    """A constant plus a few products of named quantities, to work out with a calculator.

    Parameters
    ----------
    max_terms : int
        The most terms. A law has at most 7 fitted numbers, or one more than this if that is more.
    units : dict, optional
        The unit of each of some columns; by default from headers such as "r (Å)".

    See `ModelEstimator` for the others. No ``random_state`` changes a law.

    Attributes
    ----------
    constants_ : array
        The fitted numbers, whose units are in `constant_units_`.
    front_ : DataFrame
        The best law of each size. `choose` switches to another.
    """


class LawClassifier(ModelClassifier, _LawEstimator):
    """A law for the log-odds of the positive class. See `LawRegressor`."""

    @property
    def threshold_(self) -> str:
        """If the law has one term, the inequality under which that class is called; else ""."""
        return self._predictor.threshold()
