"""The rows, groups and seed that an estimator's ``fit`` works on."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from matlens.errors import MatlensError
from matlens.tables.inputs import make_samples
from matlens.tables.samples import Samples
from matlens.validation.splits import default_groups, label_groups


def grouped_samples(
    estimator: Any, frame: pd.DataFrame, y: np.ndarray, groups: Any, folds: int = 5
) -> tuple[Samples, np.ndarray]:
    """Encode by the estimator's formula and dopant parameters, and number the groups."""
    for name, values in (("y", y), ("groups", groups)):
        if values is not None and len(values) != len(frame):
            raise MatlensError(f"X has {len(frame)} rows but {name} has {len(values)}.")
    samples = make_samples(
        frame, estimator.formula, estimator.dopant, estimator.dopant_charge, estimator.dopant_amount
    )
    if groups is None:
        return samples, default_groups(samples, folds)
    return samples, label_groups(pd.Series(list(groups)))


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """A whole number is its own seed; anything else draws one, as in scikit-learn."""
    if not isinstance(random_state, Integral):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if random_state < 0:
        raise MatlensError(f"random_state is {random_state}. Use 0 or more.")
    return int(random_state)
