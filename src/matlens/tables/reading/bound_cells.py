"""Cells such as <1E-10 or >2000, which say on which side of a limit a value lies."""

import re
import unicodedata

import numpy as np
import pandas as pd

from matlens.tables.reading.numbers import BOUND, SPACES

_BELOW = re.compile(r"(?i)[<≤⩽]|below|under|less")


def split_bounds(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The column with each bound as its bare limit, and each row's side: −1 below, 1 above or 0."""
    sides = np.zeros(len(column), np.int8)
    if column.dtype.kind in "biuf":
        return column, sides
    cells = column.to_numpy(dtype=object, copy=True)
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and (found := BOUND.match(text := _narrow(cell.strip(SPACES)))):
            cells[row], sides[row] = text[found.end() :], -1 if _BELOW.match(text) else 1
    return pd.Series(cells, column.index, object, column.name) if sides.any() else column, sides


def bound_signs(sides: np.ndarray) -> np.ndarray:
    """Each side as it is typed: "<", ">", or empty for a measured value."""
    return np.asarray(np.array(["<", "", ">"], dtype=object)[sides + 1])


def _narrow(text: str) -> str:
    """A full-width sign as the usual one. Later characters may be raised, and must stay so."""
    return unicodedata.normalize("NFKC", text[:1]) + text[1:]
