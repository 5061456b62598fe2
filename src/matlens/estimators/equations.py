"""Equations as scikit-learn estimators."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from matlens.estimators.base import ModelClassifier, ModelEstimator, ModelRegressor
from matlens.models.equation.predictor import EquationPredictor
from matlens.models.model import held_intervals
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows


@dataclass(eq=False, repr=False)
class _EquationEstimator(ModelEstimator):
    kind = "equation"
    max_variables: int = 8
    teacher: bool = True
    spreads: bool = True

    @property
    def _predictor(self) -> EquationPredictor:
        check_is_fitted(self)
        return cast(EquationPredictor, self.model_.predictor)

    @property
    def weights_(self) -> pd.DataFrame:
        """The element tables, from H to Lr, with a column for each of x1, x2, ..., s1, s2, ..."""
        return self._predictor.element_tables()

    @property
    def category_weights_(self) -> pd.DataFrame:
        """The weight of each label of the categories that the equation uses."""
        return self._predictor.category_tables()

    @property
    def definitions_(self) -> dict[str, str]:
        """What each symbol stands for."""
        return self._predictor.definitions()

    @property
    def guards_(self) -> list[str]:
        """In words, what keeps the equation from blowing up far from the training rows."""
        return self._predictor.guards(self.model_.target.log)

    @property
    def front_(self) -> pd.DataFrame:
        """The equations that beat all smaller ones on held-out rows; see `choose`."""
        return self._predictor.front_table(self.model_.target.log)

    def text(self) -> str:
        """The equation as plain text, which is also a Python expression, without `guards_`."""
        return self._predictor.text(self.model_.target.log)

    def latex(self) -> str:
        """The equation as LaTeX, without dollar signs and without `guards_`."""
        return self._predictor.latex(self.model_.target.log)

    def sympy(self) -> Any:
        """The equation as a SymPy expression, with its guards."""
        return self._predictor.sympy(self.model_.target.log)

    def python(self) -> str:
        """The source of a module with a function ``predict``, on the standard library alone."""
        return self._predictor.python(self.model_.layout, self.model_.target.log)

    def variables(self, X: Any) -> pd.DataFrame:
        """The value of each symbol in each row."""
        return pd.DataFrame(self._predictor.inputs(self.encode(X)), columns=list(self.definitions_))

    def choose(self, position: int) -> Self:
        """Predict, explain and export with the equation at this index of `front_` from now on."""
        predictor, model = self._predictor.choose(position), self.model_
        training = model.training
        intervals = held_intervals(model.target, training, predictor.equation.held_out)
        # An equation reads dopants through the numbers and categories alone.
        none = np.empty((len(training.measured), 0))
        columns = training.compositions, training.numbers, training.categories, none
        rows = sample_rows(len(none), len(model.background))
        background = predictor.inputs(Samples(model.layout, *columns).take(rows))
        self.model_ = replace(
            model, predictor=predictor, intervals=intervals, background=background
        )
        return self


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
