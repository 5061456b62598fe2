"""The models as scikit-learn estimators."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, get_args

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted, column_or_1d

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.estimators.supervised import SupervisedEstimator
from matlens.models.classes import Absent
from matlens.models.contract import Effort, Settings
from matlens.models.file import save_model
from matlens.models.fitting import fit_kind
from matlens.models.model import Explanation, Model, assemble_model, training_rows
from matlens.models.neighbours import nearest_rows
from matlens.option_checks import check_choice
from matlens.parallel import cores
from matlens.tables.inputs.estimator_input import new_frame, new_samples
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.bound_cells import split_bounds
from matlens.validation.scores import called_classes, credit_bounds

Answer = TypeVar("Answer")


@dataclass(eq=False, repr=False, kw_only=True)
class ModelEstimator(SupervisedEstimator):
    """What all kinds of model share. See `SupervisedEstimator` for X and the other parameters.

    Parameters
    ----------
    effort : {"quick", "normal", "thorough"}
        How much work a fit does. It counts work, not seconds.

    Attributes
    ----------
    features_ : list of str
        What the model uses, in the order of its Shapley values.
    wild_rows_ : list of int
        After `fit`, the few rows that it left out, as a value of theirs lies far from all others
        or is a class too rare to learn.
    """

    kind: ClassVar[str]
    effort: Effort = "normal"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Inner folds keep ``groups`` whole; by default these are chemical systems."""
        check_choice("effort", self.effort, get_args(Effort))
        header = str(getattr(y, "name", None) or "target")
        frame, y = self._table(X, y)
        target, measured, sides = self._read_target(y, Feature(*unit_of(header), column=header))
        with cores(self.n_jobs):
            rows, samples, groups = self._grouped_rows(frame, measured, groups)
            y, settings = (
                target.to_fitted(measured[rows]),
                Settings.of(target, self.effort, self._seed()),
            )
            fit = fit_kind(self.kind, samples, y, groups, settings, sides[rows], **self._options())
            training = training_rows(frame.iloc[rows], samples, measured[rows], sides[rows])
            self.model_: Model = assemble_model(self.kind, fit, samples, groups, target, training)
        self.wild_rows_ = np.setdiff1d(np.arange(len(frame)), rows).tolist()
        return self

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator around a model from a file or a study."""
        estimator = cls()
        estimator.model_ = model
        estimator.columns_ = list(model.layout.columns)
        estimator.feature_names_in_ = np.array(estimator.columns_, dtype=object)
        estimator.n_features_in_ = len(estimator.columns_)
        return estimator

    @property
    def features_(self) -> list[str]:
        return [feature.key for feature in self.model_.predictor.features]

    @property
    def log_target_(self) -> bool:
        return self.model_.target.log

    @property
    def estimators_(self) -> dict[Any, Self]:
        """Of three or more classes, each one's own two-class estimator against the rest."""
        check_is_fitted(self)
        model, each = self.model_, {}
        for label, part in zip(model.target.classes or (), model.by_class(), strict=False):
            if part is not model and not isinstance(part.predictor, Absent):
                each[label] = copy(self)
                each[label].model_ = part
        return each

    def encode(self, X: Any) -> Samples:
        """``X`` as the model sees it."""
        check_is_fitted(self)
        return new_samples(self, X, self.model_.layout, self.model_.unused)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The columns of ``matlens predict``. A row that cannot be read has only its note."""
        check_is_fitted(self)
        with cores(self.n_jobs):
            table = self.model_.predict_table(new_frame(self, X))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else table

    def explain(self, X: Any) -> Explanation:
        """What each of `features_` contributed to each prediction."""
        return self._ask(Model.explain, X)

    def nearest(self, X: Any, count: int = 5) -> pd.DataFrame:
        """The ``count`` nearest training compounds of each ``row``, with their measured values."""
        return self._ask(partial(nearest_rows, count=count), X)

    def save(self, path: str | Path) -> None:
        """Write a ``.matlens`` file, which `matlens.load` reads."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _ask(self, question: Callable[[Model, Samples], Answer], X: Any) -> Answer:
        samples = self.encode(X)
        with cores(self.n_jobs):
            return question(self.model_, samples)

    def _options(self) -> dict[str, Any]:
        """The parameters of this kind alone, which its fit function takes."""
        shared = {field.name for field in fields(ModelEstimator)}
        return {name: v for name, v in self.get_params(deep=False).items() if name not in shared}

    def _read_target(
        self, y: np.ndarray, feature: Feature
    ) -> tuple[Target, np.ndarray, np.ndarray]:
        raise NotImplementedError


class ModelRegressor(RegressorMixin, ModelEstimator):
    """A model of a number. y may hold bounds, as text such as "<1e-10" or ">2000"."""

    def predict(self, X: Any) -> np.ndarray:
        """Predictions in the target's unit."""
        return self._ask(Model.predict, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², where a prediction on the right side of a bound has no error."""
        limits, sides = split_bounds(pd.Series(column_or_1d(y)))
        values = limits.to_numpy(float)
        predictions = credit_bounds(values, sides, self.predict(X))
        return float(r2_score(values, predictions, sample_weight=sample_weight))

    def predict_interval(self, X: Any) -> np.ndarray:
        """The lower and upper ends of each 90% interval, of shape (rows, 2)."""
        return np.asarray(self._ask(Model.estimate, X)[["lower", "upper"]])

    def _read_target(
        self, y: np.ndarray, feature: Feature
    ) -> tuple[Target, np.ndarray, np.ndarray]:
        return self._read_numbers(y, feature)


class ModelClassifier(ClassifierMixin, ModelEstimator):
    """A model of two or more classes, with calibrated probabilities."""

    @property
    def classes_(self) -> np.ndarray:
        """In the order of `predict_proba`: of two, the negative class and then the positive."""
        target = self.model_.target
        return target.labels(np.arange(len(target.classes or ())))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class; of uneven classes, that which most exceeds its share of the rows."""
        return self._ask(
            lambda m, rows: m.target.labels(called_classes(m.predict(rows), m.target.cut)), X
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, of shape (rows, classes)."""
        found = self._ask(Model.predict, X)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])

    def _read_target(
        self, y: np.ndarray, feature: Feature
    ) -> tuple[Target, np.ndarray, np.ndarray]:
        if self.log_target:
            raise MatlensError("Classes have no logarithm. Leave out log_target.")
        return self._read_classes(y, feature)


@dataclass(eq=False, repr=False)
class _CompactEstimator(ModelEstimator):
    kind = "compact"
    max_features: int = 10
    learner: str | None = None


class CompactRegressor(_CompactEstimator, ModelRegressor):
    """A `ModelEstimator` of a number, on a few named descriptors that recur: its ``features_``.

    Parameters
    ----------
    max_features : int
        The most descriptors to keep. Fewer are kept where more would not clearly help.
    learner : str, optional
        "extra trees", "median extra trees", "random forest", "gradient boosting",
        "Gaussian process", "support vectors" or "neural network". By default inner folds choose.
    """


class CompactClassifier(_CompactEstimator, ModelClassifier):
    """A `ModelEstimator` of classes, with the parameters of `CompactRegressor`."""


class EnsembleRegressor(ModelRegressor):
    """The most accurate `ModelEstimator` of a number: a blend of forests, boosting and kernels."""

    kind = "ensemble"


class EnsembleClassifier(ModelClassifier):
    """The most accurate `ModelEstimator` of classes: a blend of forests, boosting and kernels."""

    kind = "ensemble"
