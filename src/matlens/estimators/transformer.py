"""The descriptors as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from matlens.chemistry.descriptors.matrix import PART_FAMILIES
from matlens.chemistry.formulas.definitions import Define
from matlens.learners.preparation import column_medians, fill_missing
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.estimator_input import new_samples, training_frame
from matlens.tables.inputs.pairs import Pairs
from matlens.tables.inputs.roles import Names
from matlens.tables.inputs.samples import Samples


@dataclass(eq=False, repr=False)
class Descriptors(TransformerMixin, BaseEstimator):
    """Named descriptors of formulas, followed by any other columns.

    Numbers pass through, blank ones as NaN; each label of a category becomes a 0/1 column.
    Where a row lacks a site or another part, that part's descriptors are the training medians.

    Parameters
    ----------
    formula : str, optional
        The column of formulas (with a dopant, of hosts). By default it is found by its content.
    dopant, dopant_charge, dopant_amount : str or list of str, optional
        The columns that give the dopant; lists give co-dopants too.
    pair : list of (str, str), optional
        Columns of names, each with its column of amounts; by default found by their headers.
    define : dict, optional
        Your own short names in formulas, as in ``{"PZT": "PbZr0.52Ti0.48O3"}``.

    Attributes
    ----------
    units_ : list of str
        The unit of each output column.
    """

    formula: str | None = None
    dopant: Names = None
    dopant_charge: Names = None
    dopant_amount: Names = None
    define: Define = None
    pair: Pairs = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the columns, elements and labels of ``X``."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit` and `transform`, reading the formulas once."""
        return self._filled(self._learn(X))

    def transform(self, X: Any) -> np.ndarray:
        """The matrix of shape (rows, descriptors)."""
        check_is_fitted(self)
        return self._filled(new_samples(self, X, self.layout_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The name of each output column."""
        check_is_fitted(self)
        return np.array([feature.key for feature in self.layout_.features], dtype=object)

    def _learn(self, X: Any) -> Samples:
        samples = make_samples(training_frame(self, X), **self.get_params())
        self.layout_ = samples.layout
        self.units_ = [feature.unit for feature in samples.layout.features]
        families = [feature.family for feature in samples.layout.descriptors]
        self._of_parts = np.flatnonzero(np.isin(families, PART_FAMILIES))
        self._fills = (
            column_medians(samples.matrix[:, self._of_parts]) if samples.parts else np.zeros(0)
        )
        return samples

    def _filled(self, samples: Samples) -> np.ndarray:
        matrix, places = samples.matrix, self._of_parts
        matrix[:, places] = fill_missing(matrix[:, places], self._fills)
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
