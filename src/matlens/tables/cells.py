"""The cells of any DataFrame column, as numbers or as blanks."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from matlens.tables.numbers import TypedNumbers, Unreadable, blank_cells, trimmed


def to_numbers(column: pd.Series) -> tuple[np.ndarray, dict[int, str]]:
    """A column's values, and the reason for each cell that is neither a number nor blank.

    Returns
    -------
    values : float array, NaN where a cell is blank or unreadable
    reasons : dict from position to text such as "'<1E-10' is a bound, not a value"
    """
    reasons: dict[int, str] = {}
    if column.dtype.kind in "biuf":
        values = np.array(column.to_numpy(dtype=float, na_value=np.nan))
    else:
        numeric = _number_cells(column)
        values = np.full(len(column), np.nan)
        if numeric.any():
            values[numeric] = column.to_numpy(dtype=object)[numeric].astype(float)
        rows = np.flatnonzero(~numeric)
        texts = column.iloc[rows]
        beside_numbers = bool(np.isfinite(values).any())
        typed = TypedNumbers.read(as_texts(texts), str(column.name), beside_numbers)
        values[rows], faults = typed.settle()
        for place, cell in enumerate(texts.tolist() if texts.dtype == object else []):
            if isinstance(cell, Unreadable):
                values[rows[place]], faults[place] = np.nan, cell.reason
        reasons = {int(rows[place]): reason for place, reason in faults.items()}
    for row in np.isinf(values).nonzero()[0].tolist():
        values[row], reasons[row] = np.nan, f"'{values[row]}' is infinite"
    return values, dict(sorted(reasons.items()))


def holds_numbers(column: pd.Series) -> bool:
    """Whether most of the cells that are filled are numbers, in whatever unit."""
    filled = column[~is_blank(column)].head(2000).rename(None)
    return column.dtype.kind in "biuf" or 2 * len(to_numbers(filled)[1]) < len(filled)


def is_blank(column: pd.Series) -> np.ndarray:
    """Which cells are missing, empty, or marked so ("n/a", "-"). The text NaN is a formula."""
    blank = np.array(column.isna(), dtype=bool)
    if column.dtype.kind not in "biufcmM":
        rows = np.flatnonzero(~blank & ~_number_cells(column))
        blank[rows] = blank_cells(trimmed(as_texts(column.iloc[rows])))
    return blank


def as_texts(column: pd.Series) -> pa.Array:
    """Every cell as text: empty where missing, and true or false for booleans."""
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.StringDtype):
        cells = pa.array(column)
    else:
        missing = column.isna().tolist()
        pairs = zip(column.tolist(), missing, strict=True)
        cells = pa.array([None if gone else _text(cell) for cell, gone in pairs], pa.large_string())
    cells = cells.cast(pa.large_string()).fill_null("")
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _text(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def _number_cells(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.StringDtype):
        return np.zeros(len(column), dtype=bool)
    kinds = list(map(type, column.tolist()))
    numeric = {kind: issubclass(kind, Real | Decimal | np.bool_) for kind in set(kinds)}
    return np.fromiter(map(numeric.get, kinds), bool, len(kinds))
