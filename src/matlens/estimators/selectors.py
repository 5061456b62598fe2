"""Stability selection as a scikit-learn transformer."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from matlens.errors import MatlensError
from matlens.learners.preparation import column_medians, fill_missing
from matlens.parallel import cores
from matlens.selection.contenders import LEARNERS, MEAN_TREES, suitable_learners
from matlens.selection.inner_search import Plan, Selection, search, search_table
from matlens.selection.pools import NEAR_COPY
from matlens.selection.readability import GIVEN
from matlens.selection.summary import selection_tables
from matlens.tables.inputs.estimator_input import new_samples, training_frame
from matlens.tables.inputs.roles import Names
from matlens.tables.inputs.samples import Samples
from matlens.validation.estimator_groups import fits_logarithm, grouped_rows, seed_of
from matlens.validation.splits import sample_rows

_FEWEST_ROWS = 4
_MOST_ROWS = 5000


class StabilitySelector(TransformerMixin, BaseEstimator):
    """Keep a few descriptors that predict well and that are chosen again from other rows.

    Each fold fills, scales and prunes the candidates, and ranks them in fourteen ways. One learner
    scores every ranker at several sizes. The ranker and size that weigh best in error, stability
    and size are then applied to all rows, or to 5,000 of them.

    X is a list of formulas, a DataFrame that may mix formulas, numbers and categories, or a numeric
    array. y holds numbers or two classes.

    Parameters
    ----------
    max_features : int
    learner : str
        "extra trees", "median extra trees", "random forest", "gradient boosting",
        "Gaussian process", "support vectors" or "neural network".
    folds : int
    near_copy : float or None
        Of two candidates that correlate this strongly, one is dropped. None keeps both.
    formula, dopant, dopant_charge, dopant_amount
        Columns of X, as in `Descriptors`.
    log_target : bool, optional
        Whether to select for the logarithm of y, without its zeros; by default, if y spans orders
        of magnitude. ``log_target_`` says whether it did.
    random_state : int
        A seed gives the same result with any ``n_jobs``.
    n_jobs : int, optional
        Cores to use; all by default.

    Attributes
    ----------
    features_ : list of str
        The chosen descriptors, best first. `transform` keeps the order of ``candidates_``.
    candidates_ : array of str
    ranker_ : str
    descriptors_, stability_, consensus_, recurring_, errors_, larger_ : DataFrame
        See `matlens.selection.summary.selection_tables`. Errors are mean absolute errors, or Brier
        scores for classes.
    """

    def __init__(
        self,
        max_features: int = 10,
        *,
        learner: str = MEAN_TREES,
        folds: int = 10,
        near_copy: float | None = NEAR_COPY,
        formula: str | None = None,
        dopant: Names = None,
        dopant_charge: Names = None,
        dopant_amount: Names = None,
        log_target: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_features = max_features
        self.learner = learner
        self.folds = folds
        self.near_copy = near_copy
        self.formula = formula
        self.dopant = dopant
        self.dopant_charge = dopant_charge
        self.dopant_amount = dopant_amount
        self.log_target = log_target
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select. Folds keep ``groups`` whole; by default these are chemical systems."""
        self._check_parameters()
        frame, (target, classify) = training_frame(self, X, _FEWEST_ROWS), _read_target(y)
        self.log_target_ = log = not classify and fits_logarithm(self.log_target, target)
        with cores(self.n_jobs):
            used = grouped_rows(self, frame, target, groups, log, self.folds)
            target = target[used.rows]
            self._select(used.samples, np.log(target) if log else target, used.groups, classify)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The chosen descriptors in their own units; a blank takes the training median."""
        check_is_fitted(self)
        return fill_missing(
            new_samples(self, X, self.layout_).matrix[:, self.support_], self.fills_
        )

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask over ``candidates_``, which for a numeric table are its columns; or the places."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each output column. ``input_features`` names the columns of an array."""
        check_is_fitted(self)
        names = self.candidates_[self.support_]
        if input_features is None:
            return np.asarray(names)
        if len(input_features) != self.n_features_in_:
            raise MatlensError(
                f"input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(input_features)}."
            )
        if hasattr(self, "feature_names_in_") and list(input_features) != self.columns_:
            raise MatlensError("input_features is not equal to feature_names_in_. Leave it out.")
        given = dict(zip(self.columns_, input_features, strict=True))
        return np.array([given.get(name, name) for name in names], dtype=object)

    def _select(self, samples: Samples, y: np.ndarray, groups: np.ndarray, classify: bool) -> None:
        seed = seed_of(self.random_state)
        rows = sample_rows(len(y), _MOST_ROWS, seed)
        if self.learner not in (suitable := suitable_learners(len(rows), classify)):
            raise MatlensError(
                f"The learner {self.learner!r} does not suit this table's size or target. "
                f"Use one of {suitable}."
            )
        table = search_table(samples.take(rows), y[rows], groups[rows], classify, seed)
        # Here the user's columns are favoured, but may be dropped as near-copies like any other.
        table = replace(table, obscurity=table.obscurity - GIVEN)
        plan = Plan(self.max_features, self.folds, 24, 2000, 0, 0, self.near_copy)
        selection = search(
            table, plan, lambda sweep, _: [(r, self.learner) for r in sweep.rankings]
        )
        self.layout_ = samples.layout
        self._keep(selection, 1.0 if classify else float(y[rows].std()))

    def _keep(self, selection: Selection, scale: float) -> None:
        names = [feature.key for feature in self.layout_.features]
        self.candidates_ = np.array(names, dtype=object)
        self.features_ = [names[column] for column in selection.columns]
        self.support_ = np.isin(np.arange(len(names)), selection.columns)
        self.fills_ = column_medians(selection.sweep.table.X[:, self.support_])
        self.ranker_ = selection.choice.ranker
        for name, table in selection_tables(selection, names, scale).items():
            setattr(self, f"{name}_", table)

    def _check_parameters(self) -> None:
        for name, value, least in (
            ("max_features", self.max_features, 1),
            ("folds", self.folds, 2),
        ):
            if not isinstance(value, Integral) or int(value) < least:
                raise MatlensError(f"{name} is {value!r}. Give a whole number from {least} up.")
        if self.learner not in LEARNERS:
            raise MatlensError(f"learner is {self.learner!r}. Use one of {list(LEARNERS)}.")
        limit: object = self.near_copy
        if limit is not None and not (isinstance(limit, Real) and 0 < float(limit) <= 1):
            raise MatlensError(f"near_copy is {limit!r}. Give a number above 0, up to 1, or None.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _read_target(y: Any) -> tuple[np.ndarray, bool]:
    """The target as floats, and whether it has two classes."""
    if y is None:
        raise MatlensError("fit requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    codes, labels = pd.factorize(y, sort=True)
    if len(labels) == 2 and codes.min() == 0:
        return codes.astype(float), True
    if any(isinstance(label, str) for label in labels):
        raise MatlensError(
            f"y has {len(labels)} labels, such as {labels[0]!r}, and {(codes < 0).sum()} blanks. "
            "Give numbers or two classes, with no blanks."
        )
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), False
