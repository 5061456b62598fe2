"""The rows, groups and seed that an estimator's ``fit`` works on."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from matlens.errors import MatlensError
from matlens.tables.audit.outliers import wild_rows, wild_values
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import wants_logarithm
from matlens.validation.splits import canonical_order, default_groups, label_groups


@dataclass(frozen=True)
class GroupedRows:
    """The ``rows`` of a table to fit, in their canonical order, with what each holds."""

    rows: np.ndarray
    samples: Samples
    groups: np.ndarray


def grouped_rows(
    estimator: Any, frame: pd.DataFrame, y: np.ndarray, groups: Any, log: bool, folds: int = 5
) -> GroupedRows:
    """Encode by the estimator's formula and dopant parameters, and number the groups.

    Wild rows are left out, and with ``log`` so are those whose ``y`` is zero.
    """
    for name, values in (("y", y), ("groups", groups)):
        if values is not None and len(values) != len(frame):
            raise MatlensError(f"X has {len(frame)} rows but {name} has {len(values)}.")
    roles = estimator.formula, estimator.dopant, estimator.dopant_charge, estimator.dopant_amount
    samples = make_samples(frame, *roles)
    kept = np.delete(np.arange(len(y)), list(wild_rows(samples, y, "y")))
    kept = kept[y[kept] > 0] if log else kept
    if len(kept) < len(y):
        # The layout must not list an element or a label that only those rows had.
        samples = make_samples(frame.iloc[kept].reset_index(drop=True), *roles)
    codes = None if groups is None else label_groups(pd.Series(list(groups)))
    order = canonical_order(samples, y[kept], None if codes is None else codes[kept])
    rows, samples = kept[order], samples.take(order)
    return GroupedRows(
        rows, samples, default_groups(samples, folds) if codes is None else codes[rows]
    )


def fits_logarithm(log_target: object, y: np.ndarray) -> bool:
    """What an estimator's ``log_target`` comes to for the values ``y``."""
    if log_target not in (None, True, False):
        raise MatlensError(f"log_target is {log_target!r}. Use True, False or None.")
    y = y[~wild_values(y)]
    if log_target and (y.min() < 0 or np.count_nonzero(y) < 2):
        raise MatlensError(f"y holds {y.min():g}, which has no logarithm. Use log_target=False.")
    return wants_logarithm(y) if log_target is None else bool(log_target)


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """A whole number is its own seed; anything else draws one, as in scikit-learn."""
    if not isinstance(random_state, Integral):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if random_state < 0:
        raise MatlensError(f"random_state is {random_state}. Use 0 or more.")
    return int(random_state)
