"""The cells of any DataFrame column, as numbers or as blanks."""

from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from matlens.tables.reading.numbers import TypedNumbers, Unreadable, blank_cells, trimmed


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
        numeric = number_cells(column)
        if numeric.any():
            cells = column.to_numpy(dtype=object, copy=True)
            cells[numeric] = cells[numeric].astype(float)
            column = pd.Series(cells, dtype=object, name=column.name)
        typed = TypedNumbers.read(as_texts(column), str(column.name))
        values, reasons = replace(typed, is_stored=numeric).settle()
        for row, cell in enumerate(column.tolist() if column.dtype == object else []):
            if isinstance(cell, Unreadable):
                values[row], reasons[row] = np.nan, cell.reason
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
        rows = np.flatnonzero(~blank & ~number_cells(column))
        blank[rows] = blank_cells(trimmed(as_texts(column.iloc[rows])))
    return blank


def label_texts(column: pd.Series) -> np.ndarray:
    """Labels as text without stray spaces, "" where blank; 1.0 and 1 are the same label."""
    codes, distinct = pd.factorize(column.mask(is_blank(column)))
    texts = [
        f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())
        for cell in distinct
    ]
    return np.array([*texts, ""], dtype=object)[codes]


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


def number_cells(column: pd.Series) -> np.ndarray:
    """Which cells are numbers, and not text that spells one."""
    if column.dtype.kind in "biuf" or isinstance(column.dtype, pd.StringDtype):
        return np.full(len(column), column.dtype.kind in "biuf")
    kinds = list(map(type, column.tolist()))
    numeric = {kind: issubclass(kind, Real | Decimal | np.bool_) for kind in set(kinds)}
    return np.fromiter(map(numeric.get, kinds), bool, len(kinds))
