"""Columns that are only other names for one label, as an ion's radius and charge are for the ion.

Trees and neighbours can tell the labels apart by one such column. Each further one looks as
important as the first, and takes the place of a column that would add something.
"""

import numpy as np
import pandas as pd

from matlens.selection.pools import Pool

_ROWS_PER_LABEL = 20
# A new group's label must be known already: this share of rows has one that so many groups have.
_SHARED_ROWS, _SHARING_GROUPS = 0.9, 3


def without_aliases(pool: Pool) -> np.ndarray:
    """The places of the columns that no label determines. A label takes its first alias's turn."""
    codes = np.array([pd.factorize(column)[0] for column in pool.X.T])
    levels, stand_for = codes.max(axis=1) + 1, np.full(len(codes), -1)
    for place in np.argsort(-levels, kind="stable"):
        few = 2 < levels[place] <= len(pool.y) / _ROWS_PER_LABEL
        if few and stand_for[place] < 0 and _is_shared(codes[place], pool.groups):
            examples = np.unique(codes[place], return_index=True)[1][codes[place]]
            stand_for[(codes == codes[:, examples]).all(axis=1) & (stand_for < 0)] = place
    return np.asarray(pd.unique(np.where(stand_for < 0, np.arange(len(codes)), stand_for)))


def _is_shared(codes: np.ndarray, groups: np.ndarray) -> bool:
    sharing = pd.Series(groups).groupby(codes).nunique().to_numpy()
    return bool(np.mean(sharing[codes] >= _SHARING_GROUPS) >= _SHARED_ROWS)


def aliases_last(pool: Pool) -> np.ndarray:
    """All places in their order, except that aliases follow the rest."""
    return np.asarray(pd.unique(np.r_[without_aliases(pool), np.arange(len(pool.columns))]))
