"""The models as scikit-learn estimators."""

from pathlib import Path
from typing import Any, ClassVar, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.models.contract import Effort, Settings
from matlens.models.file import save_model
from matlens.models.fitting import fit_kind
from matlens.models.model import Explanation, Model, assemble_model, training_rows
from matlens.models.neighbours import nearest_rows
from matlens.parallel import cores
from matlens.tables.audit.findings import counted
from matlens.tables.inputs.estimator_input import new_frame, new_samples, training_frame
from matlens.tables.inputs.roles import Names
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.tables.inputs.units import unit_of
from matlens.validation.estimator_groups import fits_logarithm, grouped_rows, seed_of

_FEWEST_ROWS = 4


class ModelEstimator(BaseEstimator):
    """What all kinds of model share.

    X is a list of formulas (text or pymatgen compositions), a DataFrame that may mix formulas,
    numbers and categories, or a numeric array. Every column is an input; cells may be blank.

    Parameters
    ----------
    effort : {"quick", "normal", "thorough"}
        How much work a fit does. It counts work, not seconds.
    formula, dopant, dopant_charge, dopant_amount
        Columns of X, as in `Descriptors`.
    log_target : bool, optional
        Whether a regressor fits the logarithm; by default, if y spans orders of magnitude.
        Predictions stay in the unit of y.
    random_state : int
        A seed gives the same model with any ``n_jobs``.
    n_jobs : int, optional
        Cores to use; all by default.

    Attributes
    ----------
    features_ : list of str
        What the model uses, in the order of its Shapley values.
    log_target_ : bool
        Whether the logarithm was fitted. Rows whose y is zero then count among ``wild_rows_``.
    wild_rows_ : list of int
        After `fit`, the few rows that it left out, as a value of theirs lies far from all others.
    """

    kind: ClassVar[str]
    model_: Model

    def __init__(
        self,
        *,
        effort: Effort = "normal",
        formula: str | None = None,
        dopant: Names = None,
        dopant_charge: Names = None,
        dopant_amount: Names = None,
        log_target: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.formula = formula
        self.dopant = dopant
        self.dopant_charge = dopant_charge
        self.dopant_amount = dopant_amount
        self.log_target = log_target
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit. Inner folds keep ``groups`` whole; by default these are chemical systems."""
        if self.effort not in get_args(Effort):
            raise MatlensError(f"effort is {self.effort!r}. Use quick, normal or thorough.")
        if y is None:
            raise MatlensError("fit requires y to be passed, but the target y is None.")
        frame = training_frame(self, X, _FEWEST_ROWS)
        header = str(getattr(y, "name", None) or "target")
        target, measured = self._read_target(
            column_or_1d(y, warn=True), Feature(*unit_of(header), column=header)
        )
        with cores(self.n_jobs):
            used = grouped_rows(self, frame, measured, groups, target.log)
            samples, groups, measured = used.samples, used.groups, measured[used.rows]
            settings = Settings.of(target, self.effort, seed_of(self.random_state))
            fit = fit_kind(
                self.kind, samples, target.to_fitted(measured), groups, settings, **self._options()
            )
            training = training_rows(frame.iloc[used.rows], samples, measured)
            self.model_ = assemble_model(self.kind, fit, samples, groups, target, training)
        self.wild_rows_ = np.setdiff1d(np.arange(len(frame)), used.rows).tolist()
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
        samples = self.encode(X)
        with cores(self.n_jobs):
            return self.model_.explain(samples)

    def nearest(self, X: Any, count: int = 5) -> pd.DataFrame:
        """The ``count`` nearest training compounds of each ``row``, with their measured values."""
        samples = self.encode(X)
        return nearest_rows(self.model_, samples, count)

    def save(self, path: str | Path) -> None:
        """Write a ``.matlens`` file, which `matlens.load` reads."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _values(self, X: Any) -> np.ndarray:
        samples = self.encode(X)
        with cores(self.n_jobs):
            return self.model_.predict(samples)

    def _options(self) -> dict[str, Any]:
        """Further keywords for this kind's fit function."""
        return {}

    def _read_target(self, y: np.ndarray, feature: Feature) -> tuple[Target, np.ndarray]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ModelRegressor(RegressorMixin, ModelEstimator):
    """A model of a number."""

    def predict(self, X: Any) -> np.ndarray:
        """Predictions in the target's unit."""
        return self._values(X)

    def predict_interval(self, X: Any) -> np.ndarray:
        """The lower and upper ends of each 90% interval, of shape (rows, 2)."""
        samples = self.encode(X)
        with cores(self.n_jobs):
            return np.asarray(self.model_.estimate(samples)[["lower", "upper"]])

    def _read_target(self, y: np.ndarray, feature: Feature) -> tuple[Target, np.ndarray]:
        values = check_array(
            y, ensure_2d=False, dtype=np.float64, copy=True, ensure_all_finite=False
        )
        if (unknown := np.flatnonzero(~np.isfinite(values))).size:
            raise MatlensError(
                f"y is NaN or infinite in {counted(unknown.size, 'row')}, from row {unknown[0]} "
                "(counting from 0). Leave out the rows that have no measured value."
            )
        return Target(feature, log=fits_logarithm(self.log_target, values)), values


class ModelClassifier(ClassifierMixin, ModelEstimator):
    """A model of two classes, with calibrated probabilities."""

    @property
    def classes_(self) -> np.ndarray:
        """The negative class, then the positive."""
        return np.array(self.model_.target.classes)

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class; but a class under a third of the rows is called above its share."""
        probabilities = self._values(X)
        return self.model_.target.labels(probabilities)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, of shape (rows, 2)."""
        positive = self._values(X)
        return np.column_stack([1 - positive, positive])

    def _read_target(self, y: np.ndarray, feature: Feature) -> tuple[Target, np.ndarray]:
        if self.log_target:
            raise MatlensError("Classes have no logarithm. Leave out log_target.")
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise MatlensError(
                f"Only binary classification is supported. y has {len(classes)} class(es): "
                f"{classes[:5].tolist()}. Give it two."
            )
        return Target(feature, tuple(classes.tolist())), codes.astype(float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class CompactRegressor(ModelRegressor):
    """A regression on at most ten named descriptors, which ``features_`` lists.

    See `ModelEstimator` for the parameters.
    """

    kind = "compact"


class CompactClassifier(ModelClassifier):
    """A two-class model on at most ten named descriptors, which ``features_`` lists.

    See `ModelEstimator` for the parameters.
    """

    kind = "compact"


class EnsembleRegressor(ModelRegressor):
    """The most accurate regression: a blend of forests, boosting and kernels.

    See `ModelEstimator` for the parameters.
    """

    kind = "ensemble"


class EnsembleClassifier(ModelClassifier):
    """The most accurate two-class model: a blend of forests, boosting and kernels.

    See `ModelEstimator` for the parameters.
    """

    kind = "ensemble"
