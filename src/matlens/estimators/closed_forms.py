"""What the estimators of laws and equations share."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from matlens.errors import MatlensError
from matlens.estimators.base import ModelEstimator
from matlens.models.closed_form import Front
from matlens.models.contract import Predictor
from matlens.models.model import held_intervals


class ClosedFormEstimator(ModelEstimator):
    """A model that can be written out, and that keeps other forms to choose from."""

    @property
    def _predictor(self) -> Front[Any]:
        check_is_fitted(self)
        if not isinstance(predictor := self.model_.predictor, Front):
            raise _SeveralForms(
                "Each of three or more classes has a form of its own. Ask for one, as in "
                f"estimators_[{next(iter(self.estimators_))!r}]."
            )
        return predictor

    @property
    def definitions_(self) -> dict[str, str]:
        """What each symbol stands for."""
        return self._predictor.definitions()

    @property
    def guards_(self) -> list[str]:
        """In words, what keeps the form from blowing up far from the training rows."""
        return self._predictor.guards(self.model_.target.log)

    @property
    def front_(self) -> pd.DataFrame:
        """The forms of each size, with their held-out errors; see `choose`."""
        return self._predictor.front_table(self.model_.target.log)

    def text(self) -> str:
        """The form as plain text, which is also a Python expression, without `guards_`.

        Three or more classes have a line each, after their names.
        """
        if each := self.estimators_:
            return "\n".join(f"{label}: {part.text()}" for label, part in each.items())
        return self._predictor.text(self.model_.target.log)

    def latex(self) -> str:
        """The form as LaTeX, without dollar signs and without `guards_`; a line for each class."""
        if each := self.estimators_.values():
            return r" \\ ".join(part._latex_line(n) for n, part in enumerate(each, 1))
        return self._predictor.latex(self.model_.target.log)

    def _latex_line(self, number: int) -> str:
        return f"p_{{{number}}} = {self.latex()}"

    def sympy(self) -> Any:
        """The form as a SymPy expression, with its guards; of several classes, a dict of them."""
        if each := self.estimators_:
            return {label: part.sympy() for label, part in each.items()}
        return self._predictor.sympy(self.model_.target.log)

    def python(self) -> str:
        """The source of a module with a function ``predict``, on the standard library alone."""
        return self._predictor.python(self.model_.layout, self.model_.target.log)

    def variables(self, X: Any) -> pd.DataFrame:
        """The value of each symbol in each row."""
        return pd.DataFrame(self._predictor.inputs(self.encode(X)), columns=list(self.definitions_))

    def choose(self, position: int) -> Self:
        """Predict, explain and export with the form at this index of `front_` from now on."""
        predictor, model = self._predictor.choose(position), self.model_
        intervals = held_intervals(model.target, model.training, predictor.equation.held_out)
        self.model_ = replace(
            model,
            predictor=cast(Predictor, predictor),
            intervals=intervals,
            background=self._background(predictor),
        )
        return self

    def _background(self, predictor: Any) -> np.ndarray:
        """The values of another form's variables in the rows that explanations start from."""
        raise NotImplementedError


class _SeveralForms(MatlensError, AttributeError):
    """An AttributeError too, so that ``hasattr`` can ask for a property that does not apply."""
