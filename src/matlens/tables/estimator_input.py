"""scikit-learn's conventions for X, extended to formulas and mixed tables."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from matlens.errors import MatlensError
from matlens.tables.inputs import as_frame, encode, is_formula_list, raise_first
from matlens.tables.samples import Layout, Samples


def training_frame(estimator: BaseEstimator, X: Any, min_rows: int = 1) -> pd.DataFrame:
    """``X`` as a DataFrame. Sets ``columns_``, ``n_features_in_`` and ``feature_names_in_``."""
    frame = as_frame(X if _is_table(X) else check_array(X, ensure_all_finite="allow-nan"))
    if len(frame) < min_rows or frame.columns.empty:
        raise MatlensError(
            f"X has {len(frame)} sample(s) of {frame.shape[1]} column(s). "
            f"Give at least {min_rows} rows and one column."
        )
    named = X if isinstance(X, pd.DataFrame) else np.empty((0, frame.shape[1]))
    validate_data(estimator, named, skip_check_array=True)
    estimator.columns_ = list(frame.columns)
    return frame


def new_frame(estimator: BaseEstimator, X: Any) -> pd.DataFrame:
    """``X`` with the training table's headers. Where either has none, columns go by position."""
    if is_formula_list(X) or (isinstance(X, pd.DataFrame) and _has_headers(estimator, X)):
        return as_frame(X)
    frame = as_frame(X if _is_table(X) else check_array(X, ensure_all_finite="allow-nan"))
    if frame.shape[1] != estimator.n_features_in_:
        raise MatlensError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return frame.set_axis(estimator.columns_, axis=1)


def new_samples(estimator: BaseEstimator, X: Any, layout: Layout) -> Samples:
    """Encode ``X`` for a fitted estimator; a row that cannot be read is an error."""
    samples, problems = encode(new_frame(estimator, X), layout)
    raise_first(problems)
    return samples


def _has_headers(estimator: BaseEstimator, X: pd.DataFrame) -> bool:
    named = all(isinstance(name, str) for name in X.columns)
    return named and (hasattr(estimator, "feature_names_in_") or estimator.columns_ == ["formula"])


def _is_table(X: Any) -> bool:
    """Whether ``X`` holds more than plain numbers."""
    if isinstance(X, pd.DataFrame) or is_formula_list(X):
        return True
    if not (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype.kind in "OU")):
        return False
    cells = np.asarray(X, dtype=object)
    return cells.ndim == 2 and any(
        isinstance(c, str) or hasattr(c, "get_el_amt_dict") for c in cells.flat
    )
