"""Stability selection as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.estimators.supervised import SupervisedEstimator
from matlens.learners.preparation import column_medians, fill_missing
from matlens.models.bounds import fill_bounds
from matlens.parallel import cores
from matlens.selection.contenders import LEARNERS, MEAN_TREES, suitable_learners
from matlens.selection.inner_search import search
from matlens.selection.pools import GIVEN, NEAR_COPY, search_table
from matlens.selection.summary import selection_tables
from matlens.tables.inputs.estimator_input import new_samples
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

_MOST_ROWS = 5000


@dataclass(eq=False, repr=False)
class StabilitySelector(TransformerMixin, SupervisedEstimator):
    """Keep a few descriptors that predict well and that are chosen again from other rows.

    Each fold fills, scales and prunes the candidates, and ranks them in fourteen ways. One learner
    scores every ranker at several sizes. The ranker and size that weigh best in error, stability
    and size are then applied to all rows, or to 5,000 of them.

    y holds numbers or two classes. See `SupervisedEstimator` for X and the other parameters.

    Parameters
    ----------
    max_features : int
    learner : str
        "extra trees", "median extra trees", "random forest", "gradient boosting",
        "Gaussian process", "support vectors" or "neural network".
    folds : int
    near_copy : float or None
        Of two candidates that correlate this strongly, one is dropped. None keeps both.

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

    max_features: int = 10
    _: KW_ONLY
    learner: str = MEAN_TREES
    folds: int = 10
    near_copy: float | None = NEAR_COPY

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select. Folds keep ``groups`` whole; by default these are chemical systems."""
        self._check_parameters()
        frame, y = self._table(X, y)
        y, classify = _read_target(y)
        target, y, sides = (self._read_classes if classify else self._read_numbers)(y, Feature("y"))
        self.log_target_ = target.log
        with cores(self.n_jobs):
            rows, samples, groups = self._grouped_rows(frame, y, groups, self.folds)
            y = fill_bounds(samples, target.to_fitted(y[rows]), sides[rows], target.log)
            self._select(samples, y, groups, classify)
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
        # scikit-learn checks their number and their names.
        input_features = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        given = dict(zip(self.columns_, input_features, strict=True))
        return np.array([given.get(name, name) for name in names], dtype=object)

    def _select(self, samples: Samples, y: np.ndarray, groups: np.ndarray, classify: bool) -> None:
        seed = self._seed()
        rows = sample_rows(len(y), _MOST_ROWS, seed)
        if self.learner not in (suitable := suitable_learners(len(rows), classify)):
            raise MatlensError(
                f"The learner {self.learner!r} does not suit this table's size or target. "
                f"Use one of {suitable}."
            )
        table = search_table(samples.take(rows), y[rows], groups[rows], classify, seed)
        # Here the user's columns are favoured, but may be dropped as near-copies like any other.
        table = replace(table, obscurity=table.obscurity - GIVEN)
        selection = search(table, self.learner, self.max_features, self.folds, self.near_copy)
        self.layout_ = samples.layout
        names = [feature.key for feature in self.layout_.features]
        self.candidates_ = np.array(names, dtype=object)
        self.features_ = [names[column] for column in selection.columns]
        self.support_ = np.isin(np.arange(len(names)), selection.columns)
        self.fills_ = column_medians(selection.sweep.table.X[:, self.support_])
        self.ranker_ = selection.choice.ranker
        scale = 1.0 if classify else float(y[rows].std())
        for name, found in selection_tables(selection, names, scale).items():
            setattr(self, f"{name}_", found)

    def _check_parameters(self) -> None:
        for name, least in (("max_features", 1), ("folds", 2)):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise MatlensError(f"{name} is {value!r}. Give a whole number from {least} up.")
        if self.learner not in LEARNERS:
            raise MatlensError(f"learner is {self.learner!r}. Use one of {list(LEARNERS)}.")
        limit: object = self.near_copy
        if limit is not None and not (isinstance(limit, Real) and 0 < float(limit) <= 1):
            raise MatlensError(f"near_copy is {limit!r}. Give a number above 0, up to 1, or None.")


def _read_target(y: np.ndarray) -> tuple[np.ndarray, bool]:
    """The target as floats, and whether it has two classes."""
    codes, labels = pd.factorize(y, sort=True)
    if len(labels) == 2 and codes.min() == 0:
        return codes.astype(float), True
    if any(isinstance(label, str) for label in labels):
        raise MatlensError(
            f"y has {len(labels)} labels, such as {labels[0]!r}, and {(codes < 0).sum()} blanks. "
            "Give numbers or two classes, with no blanks."
        )
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), False
