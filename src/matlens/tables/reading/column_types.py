"""Deciding whether a column of text holds numbers, truth values or labels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.parallel import map_threads
from matlens.tables.reading.numbers import TypedNumbers, Unreadable, blank_cells, nulled, trimmed
from matlens.tables.writing.csv_text import unguarded

# Whole numbers beyond this are not exact as floats.
_LARGEST_WHOLE = 2**53
_SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Source:
    """A table, and where it came from in its file.

    Attributes
    ----------
    frame : numbers as numbers; an unreadable cell in a numeric column stays text
    lines : each row's line in the file or row in the sheet, from 1
    text : the same rows and columns as they were typed
    faults : by position, why a whole row is unusable; in ``frame`` its cells are all unreadable
    """

    frame: pd.DataFrame
    lines: np.ndarray
    text: pd.DataFrame
    faults: dict[int, str] = field(default_factory=dict)

    def sound_rows(self) -> pd.DataFrame:
        """The frame without the faulty rows, so that they decide no column's type."""
        return self.frame.drop(list(self.faults)).infer_objects() if self.faults else self.frame


def typed_source(
    columns: dict[str, pa.Array],
    lines: np.ndarray,
    faults: dict[int, str],
    stored: dict[str, np.ndarray],
    semicolons: bool = False,
) -> Source:
    """Each column in its own type. Every cell of a row in ``faults`` becomes that row's fault."""
    texts = _by_column(lambda name, cells: unguarded(cells), columns)
    sound = np.delete(np.arange(len(lines)), list(faults))
    columns = {name: cells.take(sound) for name, cells in texts.items()} if faults else texts
    numeric = {name: read for name, read in _by_column(_read_numbers, columns).items() if read}
    for name in numeric.keys() & stored:
        numeric[name] = replace(numeric[name], is_stored=stored[name][sound])
    # Only where commas are about can one column settle the marks of another.
    has_commas = semicolons or any(read.has_commas for read in numeric.values())
    marks = frozenset(mark for read in numeric.values() if has_commas for mark in read.marks)
    typed = _by_column(
        lambda name, cells: (
            _numbers(numeric[name], marks, semicolons) if name in numeric else _labels(cells)
        ),
        columns,
    )
    frame = pd.DataFrame(typed, pd.RangeIndex(len(sound)), copy=False)
    if faults:
        frame = frame.astype(object).set_axis(sound).reindex(range(len(lines)))
        reasons = pd.Series([Unreadable(why, why) for why in faults.values()], dtype=object)
        frame.iloc[list(faults)] = reasons.to_numpy()[:, None].repeat(frame.shape[1], axis=1)
    as_typed = {name: pd.arrays.ArrowStringArray(cells) for name, cells in texts.items()}
    return Source(frame, lines, pd.DataFrame(as_typed, frame.index, copy=False), faults)


def _by_column(
    function: Callable[[str, pa.Array], Any], columns: dict[str, pa.Array]
) -> dict[str, Any]:
    return dict(
        zip(columns, map_threads(lambda item: function(*item), columns.items()), strict=True)
    )


def _read_numbers(header: str, cells: pa.Array) -> TypedNumbers | None:
    """The column's numbers, unless it is mostly words. A sample spares reading long text."""
    sample = cells.take(np.arange(0, len(cells), max(1, len(cells) // _SAMPLE_ROWS)))
    if len(sample) < len(cells) and _is_mostly_words(TypedNumbers.read(sample, header), 0.9):
        return None
    read = TypedNumbers.read(cells, header)
    has_values = np.isfinite(read.values).any() or blank_cells(trimmed(cells)).all()
    return read if has_values and not _is_mostly_words(read, 0.5) else None


def _is_mostly_words(read: TypedNumbers, share: float) -> bool:
    words = sum(reason.endswith("is not a number") for reason in read.reasons.values())
    return bool(words and words > share * (np.isfinite(read.values).sum() + len(read.reasons)))


def _numbers(read: TypedNumbers, marks: frozenset[str], semicolons: bool) -> pd.Series:
    values, reasons = read.settle(marks, semicolons)
    if reasons:
        mixed = values.astype(object)
        texts = read.cells.take(list(reasons)).to_pylist()
        for (row, reason), text in zip(reasons.items(), texts, strict=True):
            mixed[row] = Unreadable(text, reason)
        return pd.Series(mixed, dtype=object)
    return pd.Series(
        values.astype(np.int64) if _is_whole(read.cells, values) else values, copy=False
    )


def _is_whole(cells: pa.Array, values: np.ndarray) -> bool:
    """Whether the values are whole, and none is written as 2.0 or 2e3."""
    if not values.size or any(
        (part != np.round(part)).any() for part in (values[:_SAMPLE_ROWS], values)
    ):
        return False
    marked = cells.filter(pc.invert(pc.ascii_is_decimal(cells)))
    is_float = pc.any(pc.match_substring_regex(marked, r"[.,]0$|[eE]")).as_py()
    return not is_float and bool(abs(values).max() < _LARGEST_WHOLE)


def _labels(typed: pa.Array) -> pd.Series:
    words = nulled(trimmed(typed))
    if (pc.max(pc.binary_length(words)).as_py() or 0) <= len("false"):
        lower = pc.utf8_lower(words)
        if set(pc.unique(lower).to_pylist()) <= {"true", "false", None}:
            return pc.equal(lower, "true").to_pandas()
    return words.to_pandas()
