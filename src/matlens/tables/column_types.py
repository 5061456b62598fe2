"""Deciding whether a column of text holds numbers, truth values or labels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.tables.numbers import TypedNumbers, Unreadable, blank_cells, mask, trimmed

# Whole numbers beyond this are not exact as floats.
_LARGEST_WHOLE = 2**53
_SAMPLE_ROWS = 2000


def typed_columns(
    columns: dict[str, pa.Array], faults: dict[int, str], semicolons: bool
) -> list[pd.Series]:
    """Each column in its own type. Every cell of a row in ``faults`` becomes that row's fault."""
    headers, tidy = list(columns), [trimmed(column) for column in columns.values()]
    if faults:
        faulty = pa.array(np.isin(np.arange(len(tidy[0])), list(faults)))
        tidy = [pc.if_else(faulty, "", column) for column in tidy]
    plain = [_plain_values(column) for column in tidy]
    typed = {
        place: TypedNumbers.read(column, headers[place])
        for place, column in enumerate(tidy)
        if plain[place] is None and _starts_like_numbers(column)
    }
    typed = {place: numbers for place, numbers in typed.items() if _is_numeric(numbers)}
    # Only where commas are about can a point mean thousands, or another column settle a comma.
    if semicolons or any("," in read.marks or read.doubtful[","].size for read in typed.values()):
        others = [place for place, values in enumerate(plain) if values is not None]
        typed |= {place: TypedNumbers.read(tidy[place], headers[place]) for place in others}
    marks = frozenset().union(*(numbers.marks for numbers in typed.values()))
    result = []
    for place, cells in enumerate(tidy):
        if place in typed:
            result.append(_numbers(cells, *typed[place].settle(marks, semicolons)))
        else:
            values = plain[place]
            result.append(_labels(cells) if values is None else _numbers(cells, values, {}))
    return [_with_faults(column, faults) for column in result] if faults else result


def _plain_values(cells: pa.Array) -> np.ndarray | None:
    """The values of a column that holds nothing but plain numbers and empty cells."""
    try:
        # A failed cast is slow, so most text is caught by its first cells.
        for part in (cells[:8], cells):
            values = pc.cast(pc.if_else(pc.equal(part, ""), None, part), pa.float64())
    except pa.ArrowInvalid:
        return None
    finite = pc.all(pc.is_finite(values), min_count=0).as_py()
    return np.array(values.to_numpy(zero_copy_only=False)) if finite else None


def _starts_like_numbers(cells: pa.Array) -> bool:
    filled = cells.filter(pa.array(~blank_cells(cells)))
    sample = filled.take(np.arange(0, len(filled), max(1, len(filled) // _SAMPLE_ROWS)))
    numeric = pc.match_substring_regex(
        sample, r"^(?:[^A-Za-z]{0,3}[0-9０-９]|(?i:nan|none|bal.*)$)"
    )
    return bool(2 * mask(numeric).sum() >= len(sample))


def _is_numeric(numbers: TypedNumbers) -> bool:
    read = int(np.isfinite(numbers.values).sum())
    words = sum(reason.endswith("is not a number") for reason in numbers.reasons.values())
    return read > 0 and 2 * words <= read + len(numbers.reasons)


def _numbers(cells: pa.Array, values: np.ndarray, reasons: dict[int, str]) -> pd.Series:
    if reasons:
        mixed = values.astype(object)
        for row, reason in reasons.items():
            mixed[row] = Unreadable(cells[row].as_py(), reason)
        return pd.Series(mixed, dtype=object)
    whole = values.size > 0 and (values == np.round(values)).all()
    whole = whole and abs(values).max() < _LARGEST_WHOLE
    if whole and not pc.any(pc.match_substring_regex(cells, r"[.,]0$|[eE]")).as_py():
        return pd.Series(values.astype(np.int64))
    return pd.Series(values)


def _labels(cells: pa.Array) -> pd.Series:
    words = pc.if_else(pc.equal(cells, ""), None, cells)
    if len(cells) and pc.max(pc.binary_length(cells)).as_py() <= len("false"):
        lower = pc.utf8_lower(words)
        if set(pc.unique(lower).to_pylist()) <= {"true", "false", None}:
            return pc.equal(lower, "true").to_pandas()
    return words.to_pandas()


def _with_faults(column: pd.Series, faults: dict[int, str]) -> pd.Series:
    cells = np.array(column, dtype=object)
    for row, fault in faults.items():
        cells[row] = Unreadable(fault, fault)
    return pd.Series(cells, dtype=object)
