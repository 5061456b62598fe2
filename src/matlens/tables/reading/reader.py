"""The one reader of tables: CSV, TSV, workbooks, Parquet and JSON, gzipped or not."""

import gzip
import io
import json
import os
import re
import zlib
from codecs import BOM_UTF8
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.safe_writing import user_path
from matlens.tables.reading.body import find_body, name_columns
from matlens.tables.reading.cells import as_texts, number_cells
from matlens.tables.reading.column_types import Source, typed_source
from matlens.tables.reading.delimited import count_of, text_grid
from matlens.tables.reading.limits import LIMITS, check_limit, check_shape

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES = 2**18
# With any further code page, a header's lone ° or Å is taken for another script.
_ENCODINGS = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


def read_table(
    path: str | os.PathLike[str], sheet: str | int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a table as it was saved; docs/inputs.md lists what is understood.

    Parameters
    ----------
    path : path
        Text, a workbook, Parquet or pandas JSON, gzipped or not. The content decides which.
    sheet : str or int, optional
        A workbook's sheet, by name or position from 0. Needed if several hold tables.
    encoding : str, optional
        For text that is not UTF-8, UTF-16, Windows-1252 or GB18030: a codec, such as "cp1251".

    Raises
    ------
    MatlensError
        If the file cannot be read as a table, or is beyond the limits.
    """
    return read_source(path, sheet, encoding, data_only=True).frame


def read_source(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    encoding: str | None = None,
    *,
    data_only: bool = False,
) -> Source:
    """`read_table`, with each row's line and cells as typed, and with totals and comments."""
    try:
        data = _read_bytes(user_path(path))
        if data.startswith(_WORKBOOKS):
            from matlens.tables.reading.workbooks import sheet_grid

            return find_body(sheet_grid(data, sheet), data_only)
        if sheet is not None:
            raise MatlensError(
                f"it is not a workbook, so it has no sheets. Leave out {option('sheet')}."
            )
        if data.startswith(_PARQUET):
            return _from_parquet(data)
        data = _as_utf8(data, encoding)
        start = b"".join(data[:200].split())
        if start.startswith((b'{"', b"[{", b"[[")) or {".json", ".jsonl"} & set(
            Path(path).suffixes
        ):
            return _from_frame(_json_frame(data.decode()))
        grid = text_grid(data)
        del data
        return find_body(grid, data_only)
    except MatlensError as error:
        raise MatlensError(f"{path}: {error}", **error.asks) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MatlensError(f"{path}: the file is damaged ({error}). Copy it again.") from None
    except OSError as error:
        raise MatlensError(f"{path}: {error.strerror or error}. Check the path.") from None


def _read_bytes(path: Path) -> bytes:
    check_limit(path.stat().st_size, "bytes")
    with path.open("rb") as opened:
        # A pipe can be read only once.
        file: IO[bytes] = (
            opened if opened.seekable() else io.BytesIO(opened.read(LIMITS["bytes"] + 1))
        )
        is_packed = file.read(len(_GZIP)) == _GZIP
        file.seek(0)
        content = gzip.GzipFile(fileobj=file) if is_packed else file
        _check_size(content)
        content.seek(0)
        return content.read()


def _check_size(file: Any) -> None:
    """Measure a file without keeping it, so that a refusal takes no memory."""
    size = lines = unbroken = 0
    while block := file.read(min(_BLOCK_BYTES, LIMITS["bytes in a line"])):
        if not size:
            is_delimited = not block.lstrip().startswith((*_WORKBOOKS, _PARQUET, b"{", b"["))
        size += len(block)
        check_limit(size, "bytes")
        if is_delimited:
            ends = count_of(block, "\n") or count_of(block, "\r")
            lines, unbroken = lines + ends, 0 if ends else unbroken + len(block)
            check_limit(lines, "rows")
            check_limit(unbroken + 1, "bytes in a line")


def _recode() -> str:
    return (
        f"save it as UTF-8, or name its encoding, as in {option('encoding', 'cp1251')} or "
        f"{option('encoding', 'shift_jis')}."
    )


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    import chardet

    # The ASCII with which most large files end says nothing of their encoding.
    starts = range(0, len(data), _BLOCK_BYTES)
    last = max((at for at in starts if not data[at : at + _BLOCK_BYTES].isascii()), default=0)
    telling = data[: last + 2 * _BLOCK_BYTES]
    encoding = (
        encoding
        or chardet.detect(
            telling, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, no_match_encoding=None
        )["encoding"]
    )
    if encoding is None:
        raise MatlensError(
            "it is not a table. Save it as CSV, TSV, XLSX, Parquet or JSON. If it is text, "
            + _recode(),
            encoding=(),
        )
    try:
        is_utf8 = encoding.lower() in ("ascii", "utf-8") and telling.decode(encoding)
        return (data if is_utf8 else data.decode(encoding).encode()).removeprefix(BOM_UTF8)
    except (LookupError, UnicodeError) as error:
        raise MatlensError(
            f"it cannot be read as {encoding} ({error}): {_recode()}", encoding=()
        ) from None


def _from_frame(frame: pd.DataFrame) -> Source:
    """A table whose format has types of its own. Its text columns are read like any other."""
    check_shape(*frame.shape)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.reset_index(drop=True)
    texts = [as_texts(column) for _, column in frame.items()]
    places = name_columns(dict(enumerate(zip(map(str, frame), texts, strict=True))))
    named = {name: texts[place] for name, place in places.items()}
    stored = {name: number_cells(frame.iloc[:, place]) for name, place in places.items()}
    source = typed_source(named, np.arange(1, len(frame) + 1), {}, stored)
    for name, place in places.items():
        column = frame.iloc[:, place]
        if column.dtype.kind == "f" or any(isinstance(cell, dict) for cell in column.head()):
            source.frame[name] = column.astype(float) if column.dtype.kind == "f" else column
    return source


def _from_parquet(data: bytes) -> Source:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.py_buffer(data))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        # Repeated text is stored once, so only the rows themselves show its size.
        batches, size = [], 0
        for batch in file.iter_batches(2048, use_threads=False):
            size += batch.nbytes
            check_limit(size, "bytes")
            batches.append(batch)
        return _from_frame(pa.Table.from_batches(batches, file.schema_arrow).to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise MatlensError(f"the Parquet file is damaged ({error}). Save it again.") from None


def _json_frame(text: str) -> pd.DataFrame:
    """Any layout that pandas writes. Its own reader would round numbers and guess dates."""
    check_limit(text.count(","), "cells")
    try:
        lines = [line for line in re.split("[\r\n]", text) if line.strip()]
        is_lines = len(lines) > 1 and lines[0].startswith("{") and lines[0].rstrip().endswith("}")
        return _frame_of([json.loads(line) for line in lines] if is_lines else json.loads(text))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise MatlensError(
            f"it is not a table in JSON ({error}). Save it with DataFrame.to_json, or as CSV."
        ) from None


def _frame_of(content: Any) -> pd.DataFrame:
    match content:
        case {"columns": list(columns), "data": list(rows)}:
            return _without_row_numbers(pd.DataFrame(rows, content.get("index"), columns))
        case {"data": [dict(), *_] as rows} if "schema" not in content:
            return pd.DataFrame(rows)
        case {"schema": dict(schema), "data": list(rows)}:
            frame = pd.DataFrame(rows)
            return frame.drop(columns="index") if schema.get("primaryKey") == ["index"] else frame
        case dict() if all(isinstance(value, dict) for value in content.values()):
            by_row = all(key.isdigit() for key in content)
            orient = "index" if by_row else "columns"
            return _without_row_numbers(pd.DataFrame.from_dict(content, orient=orient))
        case dict() if not any(isinstance(value, list | dict) for value in content.values()):
            return pd.DataFrame([content])
    return pd.DataFrame(content)


def _without_row_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """An index is worth keeping only if it holds labels, such as formulas."""
    numbered = pd.to_numeric(frame.index, errors="coerce").notna().all()
    return frame.reset_index(drop=True) if numbered else frame
