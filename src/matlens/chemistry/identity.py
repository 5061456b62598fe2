"""When two rows are the same compound, and 64-bit keys that find them among millions.

Unlike the numbers of `equal_rows`, keys can be compared between tables that never meet.
"""

import numpy as np
from pandas.util import hash_array

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.rounding import unrounded

_DECIMALS = 6


def compound_fractions(compositions: Compositions) -> np.ndarray:
    """Atom fractions that are equal for one compound, at any scale, whole or rounded."""
    # A fraction on the edge between two values must not be tipped by its last bits.
    return unrounded(compositions)[0].fractions.round(12).round(_DECIMALS)


def fingerprint(*tables: np.ndarray) -> np.ndarray:
    """A number for each row of tables of numbers, (rows, any); blanks equal each other."""
    keys = np.zeros(len(tables[0]), np.uint64)
    for table in tables:
        if table.dtype.kind == "f":
            table = np.where(np.isnan(table), np.inf, table + 0.0).view(np.uint64)
        for column in table.T:
            # The hash of zero is zero, so without the one a leading zero would not count.
            keys = hash_array(keys + column.astype(np.uint64) + np.uint64(1))
    return keys


def system_keys(compositions: Compositions) -> np.ndarray:
    """A column that is equal where the elements are, (rows, 1)."""
    return _summed(compositions, compositions.elements.astype(np.uint64))


def compound_keys(compositions: Compositions) -> np.ndarray:
    """A column that is equal where the compound is, (rows, 1)."""
    shares = np.rint(compound_fractions(compositions) * 10**_DECIMALS).astype(np.uint64)
    return _summed(compositions, shares << np.uint64(8) | compositions.elements)


def _summed(compositions: Compositions, terms: np.ndarray) -> np.ndarray:
    """A sum, unlike a chain, does not depend on how wide the rows are padded."""
    hashes = hash_array(terms.ravel()).reshape(terms.shape)
    return np.asarray((hashes * (compositions.elements > 0)).sum(axis=1, keepdims=True))
