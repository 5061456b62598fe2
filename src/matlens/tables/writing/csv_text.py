"""Writing CSV that a spreadsheet opens safely and `read_table` reads back.

On a table of descriptors pandas takes 20 times as long, and pyarrow 3 times, writing 1.0 as 1.
"""

import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.parallel import row_blocks
from matlens.tables.reading.cells import as_texts

_BLOCK_CELLS = 250_000
# Text that already starts with the guard gets another, so that reading can always take one off.
_FORMULA_START = r"'*[\s]*[-=+@＝＋－＠]"
_HARMLESS = r"^\s*(?:-+|[-+](?:[0-9.,]+(?:[eE][-+]?[0-9]+)?|inf))\s*$"


def write_csv(
    frame: pd.DataFrame,
    file: str | os.PathLike[str] | IO[Any],
    header: bool = True,
    delimiter: str = ",",
) -> None:
    """Write UTF-8 CSV to a path or an open stream, without the index.

    Numbers keep every digit, booleans are true or false, and missing cells are empty. Text that a
    spreadsheet would run as a formula gets an apostrophe in front.
    """
    if isinstance(file, str | os.PathLike):
        with Path(file).open("wb") as stream:
            return write_csv(frame, stream, header, delimiter)
    is_binary = isinstance(file, io.RawIOBase | io.BufferedIOBase)
    for block in _blocks(frame, header, delimiter.encode()):
        file.write(block if is_binary else block.decode())
    return None


def unguarded(cells: pa.Array) -> pa.Array:
    """The cells without the apostrophe that `write_csv` puts before a would-be formula."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA_START})", r"\1")


def _blocks(frame: pd.DataFrame, header: bool, delimiter: bytes) -> Iterator[bytes]:
    if frame.columns.empty:
        return
    if header:
        names = _fields(pd.Series([str(name) for name in frame.columns], dtype=object))
        yield delimiter.join(name.encode() for name in names.to_pylist()) + b"\n"
    # Each run of columns of floats is written in one call.
    is_float = [dtype == np.float64 for dtype in frame.dtypes]
    parts: list[np.ndarray | pa.Array] = []
    for floats, places in itertools.groupby(range(frame.shape[1]), is_float.__getitem__):
        run = frame.iloc[:, list(places)]
        # JSON has no infinity.
        if floats and not np.isinf(values := run.to_numpy()).any():
            parts.append(values)
        else:
            parts += [_fields(column) for _, column in run.items()]
    for rows in row_blocks(len(frame), max(1, _BLOCK_CELLS // frame.shape[1])):
        fields = [
            _joined_floats(part[rows], delimiter)
            if isinstance(part, np.ndarray)
            else part[rows].cast(pa.large_binary()).to_pylist()
            for part in parts
        ]
        yield b"\n".join([*map(delimiter.join, zip(*fields, strict=True)), b""])


def _joined_floats(values: np.ndarray, delimiter: bytes) -> list[bytes]:
    """Each row's numbers, delimited. orjson finds the shortest exact digits the fastest."""
    rows = np.ascontiguousarray(values)
    text = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    lines = (text.replace(b"null", b"") if np.isnan(rows).any() else text).split(b"],[")
    return lines if delimiter == b"," else [line.replace(b",", delimiter) for line in lines]


def _fields(column: pd.Series) -> pa.Array:
    cells = as_texts(column)
    if column.dtype.kind == "f":
        # 1.0 would come back as a whole number.
        return _wrap(cells, pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")), "", ".0")
    if column.dtype.kind in "biu":
        return cells
    risky = pc.match_substring_regex(cells, f"^{_FORMULA_START}")
    if pc.any(risky).as_py():
        cells = _wrap(cells, pc.and_not(risky, pc.match_substring_regex(cells, _HARMLESS)), "'", "")
    # A spreadsheet may split on semicolons or tabs, which would start a new cell.
    special = pc.match_substring_regex(cells, r'[",;\t\r\n]')
    if pc.any(special).as_py():
        cells = _wrap(pc.replace_substring(cells, '"', '""'), special, '"', '"')
    return cells


def _wrap(cells: pa.Array, chosen: pa.Array, before: str, after: str) -> pa.Array:
    if not pc.any(chosen).as_py():
        return cells
    start, end, between = (pa.scalar(text, pa.large_string()) for text in (before, after, ""))
    return pc.if_else(chosen, pc.binary_join_element_wise(start, cells, end, between), cells)
