"""Two ways to select descriptors, as scikit-learn transformers."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain, zip_longest
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.estimators.supervised import SupervisedEstimator
from matlens.learners.preparation import column_medians, fill_missing
from matlens.models.bounds import fill_bounds
from matlens.option_checks import check_choice, check_whole
from matlens.parallel import cores
from matlens.selection.contenders import LEARNERS, MEAN_TREES, check_options
from matlens.selection.guided.analysis import importance_table
from matlens.selection.guided.protocol import SPLITS, run_guided
from matlens.selection.inner_search import Selection, search
from matlens.selection.pools import GIVEN, NEAR_COPY, Table, obscurities, search_table
from matlens.selection.summary import selection_tables
from matlens.tables.inputs.estimator_input import new_samples
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.tables.reading.bound_cells import split_bounds
from matlens.tables.reading.cells import holds_numbers
from matlens.validation.scores import against_rest
from matlens.validation.splits import sample_rows

_MOST_ROWS = 5000


class _Selector(TransformerMixin, SupervisedEstimator):
    """A transformer that keeps some of a table's descriptors."""

    def _rows(
        self, X: Any, y: Any, groups: Any = None, folds: int = 5
    ) -> tuple[np.ndarray, Samples, np.ndarray, np.ndarray, Target]:
        """The `_grouped_rows`, with the values to fit and their target."""
        frame, y = self._table(X, y)
        classify = _holds_classes(y)
        # Any two values are classes here, even those that scikit-learn takes for continuous.
        y = np.unique(y, return_inverse=True)[1] if classify and y.dtype.kind == "f" else y
        target, y, sides = (self._read_classes if classify else self._read_numbers)(y, Feature("y"))
        self.log_target_ = target.log
        rows, samples, groups = self._grouped_rows(frame, y, groups, folds)
        y = fill_bounds(samples, target.to_fitted(y[rows]), sides[rows], target.log)
        return rows, samples, y, groups, target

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

    def _keep(self, samples: Samples, orders: Iterable[np.ndarray], most: int | None) -> None:
        """Let the ``orders``, one for each class, take turns to add their best columns."""
        turns = chain.from_iterable(zip_longest(*orders))
        columns = [column for column in dict.fromkeys(turns) if column is not None][:most]
        self.layout_ = samples.layout
        names = [feature.key for feature in self.layout_.features]
        self.candidates_ = np.array(names, dtype=object)
        self.features_ = [names[column] for column in columns]
        self.support_ = np.isin(np.arange(len(names)), columns)
        self.fills_ = column_medians(samples.matrix[:, self.support_])

    def _publish(self, tables: dict[str, dict[str, pd.DataFrame]], target: Target) -> None:
        """Make attributes of each class's tables."""
        for name, first in next(iter(tables.values())).items():
            by_class = {label: own[name] for label, own in tables.items()}
            table = pd.concat(by_class, names=["class"]) if target.multiclass else first
            setattr(self, f"{name}_", table)


@dataclass(eq=False, repr=False)
class StabilitySelector(_Selector):
    """Keep a few descriptors that predict well and that are chosen again from other rows.

    Each fold fills, scales and prunes the candidates, and ranks them in fourteen ways. One learner
    scores every ranker at several sizes. The ranker and size that weigh best in error, stability
    and size are then applied to all rows, or to 5,000 of them.

    y holds numbers, which may be bounds, or classes; of three or more, give their names as text.
    Those take turns to add the best descriptors that part them from the rest.
    See `SupervisedEstimator` for X and the other parameters.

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
        scores for classes. With three or more classes, each table is indexed by class.
    """

    max_features: int = 10
    _: KW_ONLY
    learner: str = MEAN_TREES
    folds: int = 10
    near_copy: float | None = NEAR_COPY

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select. Folds keep ``groups`` whole; by default these are chemical systems."""
        self._check_parameters()
        with cores(self.n_jobs):
            self._select(*self._rows(X, y, groups, self.folds)[1:])
        return self

    def _select(self, samples: Samples, y: np.ndarray, groups: np.ndarray, target: Target) -> None:
        seed, classify = self._seed(), target.classify
        rows = sample_rows(len(y), _MOST_ROWS, seed)
        check_options(self.max_features, self.learner, len(rows), classify)
        samples, y, groups = samples.take(rows), y[rows], groups[rows]

        def select(own: np.ndarray) -> Selection:
            table = search_table(samples, own, groups, classify, seed)
            # Here the user's columns are favoured, but may be dropped as near-copies like others.
            table = replace(table, obscurity=table.obscurity - GIVEN)
            return search(table, self.learner, self.max_features, self.folds, self.near_copy)

        found = {name: select(own) for name, own in _each_class(y, target).items()}
        self._keep(samples, (part.columns for part in found.values()), self.max_features)
        self.ranker_ = "; ".join(dict.fromkeys(part.choice.ranker for part in found.values()))
        scale, names = 1.0 if classify else float(y.std()), self.candidates_.tolist()
        tables = {label: selection_tables(part, names, scale) for label, part in found.items()}
        self._publish(tables, target)

    def _check_parameters(self) -> None:
        check_whole("folds", self.folds, 2)
        check_choice("learner", self.learner, LEARNERS)
        limit: object = self.near_copy
        if limit is not None and not (isinstance(limit, Real) and 0 < float(limit) <= 1):
            raise MatlensError(f"near_copy is {limit!r}. Give a number above 0, up to 1, or None.")


@dataclass(eq=False, repr=False)
class GuidedSelector(_Selector):
    """Keep the descriptors that the method of Lee and Miyamoto (arXiv:2503.04492) chooses.

    It removes correlated descriptors while a tuned support vector regression does not suffer,
    ranks the rest by permutation and Shapley importance, and keeps the fewest leading ones that
    are not significantly worse than all. As in the paper, the splits are of rows in the order
    given. It searches at most 400 rows and the 18 most promising candidates.

    y is as for `StabilitySelector`. See `SupervisedEstimator` for X and the other parameters.

    Parameters
    ----------
    max_features : int, optional
    splits : int
        Random splits, each of which holds out a quarter of the rows.

    Attributes
    ----------
    features_ : list of str
        The chosen descriptors, best first. `transform` keeps the order of ``candidates_``.
    candidates_ : array of str
    elimination_, importances_ : DataFrame
        Each step of the elimination, and the importances of what it left.
    """

    max_features: int | None = None
    _: KW_ONLY
    splits: int = SPLITS

    def fit(self, X: Any, y: Any) -> Self:
        """Select."""
        check_whole("splits", self.splits, 2)
        if self.max_features is not None:
            check_whole("max_features", self.max_features, 1)
        with cores(self.n_jobs):
            rows, samples, y, groups, target = self._rows(X, y)
            features, seed = samples.layout.features, self._seed()
            names, obscurity = [feature.key for feature in features], obscurities(features)
            runs = {}
            for label, own in _each_class(y, target).items():
                table = Table(samples.matrix, own, groups, obscurity, seed=seed)
                runs[label] = run_guided(table.take(np.argsort(rows)), names, splits=self.splits)
        self._keep(samples, (run.chosen for run in runs.values()), self.max_features)
        tables = {
            label: {
                "elimination": run.selection.steps,
                "importances": importance_table(run.selection.importances, run.names),
            }
            for label, run in runs.items()
        }
        self._publish(tables, target)
        return self


def _each_class(y: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    """Of three or more classes, each that has rows against the rest; otherwise ``y`` alone."""
    each = zip(target.multiclass or [""], against_rest(y, len(target.multiclass)), strict=True)
    return {name: own for name, own in each if own.any() or not name}


def _holds_classes(y: np.ndarray) -> bool:
    """Whether ``y`` has two values, or words."""
    limits, _ = split_bounds(pd.Series(y))
    if limits.isna().any() and limits.dtype.kind != "f":
        raise MatlensError(f"y has {limits.isna().sum()} blanks. Leave out those rows.")
    has_words = any(isinstance(label, str) for label in y) and not holds_numbers(limits)
    return has_words or (limits.nunique() == 2 and limits.notna().all())
