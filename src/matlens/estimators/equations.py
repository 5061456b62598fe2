"""Equations as scikit-learn estimators."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from matlens.estimators.base import ModelClassifier, ModelRegressor
from matlens.estimators.closed_forms import ClosedFormEstimator
from matlens.models.equation.predictor import EquationPredictor
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows


@dataclass(eq=False, repr=False)
class _EquationEstimator(ClosedFormEstimator):
    kind = "equation"
    max_variables: int = 8
    teacher: bool = True
    spreads: bool = True

    @property
    def weights_(self) -> pd.DataFrame:
        """The element tables, from H to Lr, with a column for each of x1, x2, ..., s1, s2, ..."""
        return cast(EquationPredictor, self._predictor).element_tables()

    @property
    def category_weights_(self) -> pd.DataFrame:
        """The weight of each label of the categories that the equation uses."""
        return cast(EquationPredictor, self._predictor).category_tables()

    def _background(self, predictor: EquationPredictor) -> np.ndarray:
        model, training = self.model_, self.model_.training
        # An equation reads dopants through the numbers and categories alone.
        none = np.empty((len(training.measured), 0))
        columns = training.compositions, training.numbers, training.categories, none
        rows = sample_rows(len(none), len(model.background))
        return predictor.inputs(Samples(model.layout, *columns).take(rows))


class EquationRegressor(ModelRegressor, _EquationEstimator):
    """A closed form over a few learned element tables, and any numeric columns and categories.

    Parameters
    ----------
    max_variables : int
        The most distinct tables and columns in the equation. At most eight are tables.
    teacher : bool
        Whether an ensemble may label compositions near the training rows, to steady the weights.
    spreads : bool
        Whether a table may enter by its spread as well as by its mean.

    See `ModelEstimator` for the others.

    Attributes
    ----------
    weights_ : DataFrame
        The element tables. x1, x2, ... are their means over atom fractions, and s1, s2, ...
        their spreads; `definitions_` spells out each.
    front_ : DataFrame
        Accuracy against size. `choose` switches to another of its equations.
    """


class EquationClassifier(ModelClassifier, _EquationEstimator):
    """A closed form for the probability of the positive class. See `EquationRegressor`."""
