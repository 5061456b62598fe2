"""Columns that are only other names for one label, as an ion's radius and charge are for the ion.

Trees and neighbours can tell the labels apart by one such column. Each further one looks as
important as the first, and takes the place of a column that would add something.
"""

import numpy as np
import pandas as pd

from matlens.selection.pools import Pool

_ROWS_PER_LABEL, _FIRST_ROWS = 20, 200
# A new group's label must be known already: this share of rows has one that so many groups have.
_SHARED_ROWS, _SHARING_GROUPS = 0.9, 3


def without_aliases(pool: Pool) -> np.ndarray:
    """The places of the columns that no label determines. A label takes its first alias's turn."""
    lines = np.ascontiguousarray(pool.X.T)
    levels, stand_for = (np.diff(np.sort(lines)) != 0).sum(axis=1) + 1, np.full(len(lines), -1)
    for place in np.argsort(-levels, kind="stable"):
        if 2 < levels[place] <= len(pool.y) / _ROWS_PER_LABEL and stand_for[place] < 0:
            _, firsts, codes = np.unique(lines[place], return_index=True, return_inverse=True)
            examples, aliases = firsts[codes], np.flatnonzero(stand_for < 0)
            # A few rows rule out nearly all columns.
            for rows in (slice(_FIRST_ROWS), slice(None)):
                own = lines[aliases, rows] == lines[np.ix_(aliases, examples[rows])]
                aliases = aliases[own.all(axis=1)]
            if len(aliases) > 1 and _is_shared(codes, pool.groups):
                stand_for[aliases] = place
    return np.asarray(pd.unique(np.where(stand_for < 0, np.arange(len(lines)), stand_for)))


def _is_shared(codes: np.ndarray, groups: np.ndarray) -> bool:
    levels = codes.max() + 1
    sharing = np.bincount(np.unique(groups * levels + codes) % levels)
    return bool(np.mean(sharing[codes] >= _SHARING_GROUPS) >= _SHARED_ROWS)


def aliases_last(pool: Pool) -> np.ndarray:
    """All places in their order, except that aliases follow the rest."""
    return np.asarray(pd.unique(np.r_[without_aliases(pool), np.arange(len(pool.columns))]))
