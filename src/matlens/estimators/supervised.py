"""The parameters that models and selectors share, and the rows that their ``fit`` works on."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.formulas.definitions import Define
from matlens.errors import MatlensError
from matlens.tables.audit.outliers import wild_rows, wild_values
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.estimator_input import training_frame
from matlens.tables.inputs.pairs import Pairs
from matlens.tables.inputs.roles import Names
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import (
    MOST_CLASSES,
    Target,
    numeric_target,
    rare_classes,
    wants_logarithm,
)
from matlens.tables.reading.bound_cells import split_bounds
from matlens.validation.splits import canonical_order, default_groups, label_groups
from matlens.wording import counted, listed

_FEWEST_ROWS = 4


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedEstimator(BaseEstimator):
    """An estimator that learns from a table and a target.

    X is a list of formulas (text or pymatgen compositions), a DataFrame that may mix formulas,
    numbers and categories, or a numeric array. Every column is an input; cells may be blank.

    Parameters
    ----------
    formula, dopant, dopant_charge, dopant_amount, define, pair
        Columns of X and your own short names, as in `Descriptors`.
    log_target : bool, optional
        Whether to fit the logarithm of numbers; by default, if y spans orders of magnitude.
        ``log_target_`` says whether it did. Predictions stay in the unit of y.
    random_state : int
        A seed gives the same result with any ``n_jobs``.
    n_jobs : int, optional
        Cores to use; all by default.
    """

    formula: str | None = None
    dopant: Names = None
    dopant_charge: Names = None
    dopant_amount: Names = None
    define: Define = None
    pair: Pairs = None
    log_target: bool | None = None
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None

    def _table(self, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        if y is None:
            raise MatlensError("fit requires y to be passed, but the target y is None.")
        return training_frame(self, X, _FEWEST_ROWS), column_or_1d(y, warn=True)

    def _grouped_rows(
        self, frame: pd.DataFrame, y: np.ndarray, groups: Any, folds: int = 5
    ) -> tuple[np.ndarray, Samples, np.ndarray]:
        """The rows to fit in their canonical order, with their samples and group numbers.

        Wild rows are left out, and so are those whose ``y`` is NaN.
        """
        for name, values in (("y", y), ("groups", groups)):
            if values is not None and len(values) != len(frame):
                raise MatlensError(f"X has {len(frame)} rows but {name} has {len(values)}.")
        dopants = self.dopant, self.dopant_charge, self.dopant_amount
        roles = self.formula, *dopants, self.define, self.pair
        samples = make_samples(frame, *roles)
        kept = np.delete(np.arange(len(y)), list(wild_rows(samples, y, "y")))
        kept = kept[~np.isnan(y[kept])]
        if len(kept) < len(y):
            # The layout must not list an element or a label that only those rows had.
            samples = make_samples(frame.iloc[kept].reset_index(drop=True), *roles)
        codes = None if groups is None else label_groups(pd.Series(list(groups)))
        order = canonical_order(samples, y[kept], None if codes is None else codes[kept])
        rows, samples = kept[order], samples.take(order)
        return rows, samples, default_groups(samples, folds) if codes is None else codes[rows]

    def _read_numbers(
        self, y: np.ndarray, feature: Feature
    ) -> tuple[Target, np.ndarray, np.ndarray]:
        """The target, its values and their sides. Text such as "<0.1" is a bound."""
        limits, sides = split_bounds(pd.Series(y))
        values = check_array(
            limits.to_numpy(), ensure_2d=False, dtype=np.float64, copy=True, ensure_all_finite=False
        )
        if (unknown := np.flatnonzero(~np.isfinite(values))).size:
            raise MatlensError(
                f"y is NaN or infinite in {counted(unknown.size, 'row')}, from row {unknown[0]} "
                "(counting from 0). Leave out the rows that have no measured value."
            )
        target = numeric_target(feature, values, self._fits_logarithm(values))
        if target.log:
            values, zeros, _ = target.read(pd.Series(values))
            sides = np.where(sides, sides, zeros)
        return target, values, sides

    def _read_classes(
        self, y: np.ndarray, feature: Feature
    ) -> tuple[Target, np.ndarray, np.ndarray]:
        """The same for classes. A row of one that is too rare to learn has the value NaN."""
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise MatlensError(
                f"y has {len(classes)} class(es), such as {classes[:5].tolist()}. Give it from 2 "
                f"to {MOST_CLASSES}."
            )
        if (rare := rare_classes(places, len(classes))).any():
            names = listed([repr(label) for label in classes[rare].tolist()], MOST_CLASSES)
            warnings.warn(f"Too rare to learn, and so never predicted: {names}.", stacklevel=4)
        measured = np.where(rare[places], np.nan, places)
        return Target(feature, tuple(classes.tolist())), measured, np.zeros(len(y), np.int8)

    def _fits_logarithm(self, y: np.ndarray) -> bool:
        if (log := self.log_target) not in (None, True, False):
            raise MatlensError(f"log_target is {log!r}. Use True, False or None.")
        y = y[~wild_values(y)]
        if log and (y.min() < 0 or np.count_nonzero(y) < 2):
            raise MatlensError(
                f"y holds {y.min():g}, which has no logarithm. Use log_target=False."
            )
        return wants_logarithm(y) if log is None else bool(log)

    def _seed(self) -> int:
        """A whole number is its own seed; anything else draws one, as in scikit-learn."""
        if not isinstance(self.random_state, Integral):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.random_state < 0:
            raise MatlensError(f"random_state is {self.random_state}. Use 0 or more.")
        return int(self.random_state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags
