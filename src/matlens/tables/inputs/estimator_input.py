"""scikit-learn's conventions for X, extended to formulas and mixed tables."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError
from matlens.tables.inputs.encoding import (
    as_frame,
    encode,
    from_arrow,
    is_formula_list,
    raise_first,
)
from matlens.tables.inputs.samples import Layout, Samples


def training_frame(estimator: BaseEstimator, X: Any, min_rows: int = 1) -> pd.DataFrame:
    """``X`` as a DataFrame. Sets ``columns_``, ``n_features_in_`` and ``feature_names_in_``."""
    X = _gathered(X)
    frame = _any_frame(X)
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
    X = _gathered(X, estimator.columns_)
    if isinstance(X, list) and not X:
        return pd.DataFrame(columns=estimator.columns_)
    if is_formula_list(X) or (isinstance(X, pd.DataFrame) and _has_headers(estimator, X)):
        return as_frame(X)
    frame = _any_frame(X)
    if frame.shape[1] != estimator.n_features_in_:
        raise MatlensError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return frame.set_axis(estimator.columns_, axis=1)


def new_samples(
    estimator: BaseEstimator, X: Any, layout: Layout, unused: Collection[str] = ()
) -> Samples:
    """Encode ``X`` for a fitted estimator; a row that cannot be read is an error."""
    samples, problems = encode(new_frame(estimator, X), layout, unused)
    raise_first(problems)
    return samples


def _gathered(X: Any, columns: Sequence[str] = ()) -> Any:
    """An iterator as a list, and a row or dicts by column as a DataFrame. Dicts by element stay."""
    X = from_arrow(X)
    if hasattr(X, "get_el_amt_dict"):
        return [X]
    if isinstance(X, pd.Series) and set(X.index) >= set(columns) > set():
        return pd.DataFrame([X.to_dict()])
    if isinstance(X, Iterator):
        X = list(X)
    first = X[0] if isinstance(X, list) and X else X
    if type(first) is not dict or all(str(key) in ATOMIC_NUMBERS for key in first):
        return X
    is_one_row = first is X and not any(map(pd.api.types.is_list_like, first.values()))
    return pd.DataFrame([X] if is_one_row else X)


def _any_frame(X: Any) -> pd.DataFrame:
    return as_frame(X if _is_table(X) else check_array(X, ensure_all_finite="allow-nan"))


def _has_headers(estimator: BaseEstimator, X: pd.DataFrame) -> bool:
    if set(map(str, X.columns)) == set(estimator.columns_):
        return True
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
