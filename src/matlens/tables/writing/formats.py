"""Saving a table in the format that its file's name asks for."""

import gzip
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import MatlensError
from matlens.storage.safe_writing import behind_links, replacing
from matlens.tables.reading.cells import as_texts
from matlens.tables.reading.numbers import nulled
from matlens.tables.writing.csv_text import write_csv

Parts = Iterable[pd.DataFrame]
SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767
# Anything else, such as 007 or an identifier of 20 digits, would not survive as a number.
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"
_PATTERNS = {
    pa.bool_(): "true|false",
    pa.int64(): _WHOLE,
    pa.float64(): _WHOLE + r"(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?",
}


def save_table(parts: Parts, path: Path) -> None:
    """Write tables with the same columns as one file. An earlier file stays whole if this fails."""
    check_table_name(path)
    ending, is_packed = _format(path)
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if is_packed else nullcontext(file) as stream,
    ):
        _WRITERS[ending](parts, stream)


def check_table_name(path: Path, others: str = "") -> None:
    """Refuse an ending that names no format of a table, or a link to a file of another format."""
    if not names_table(path):
        raise MatlensError(
            f"{path} names no format that matlens writes. End it in .csv, .tsv, .json or .jsonl "
            f"(each may have .gz added), or in .xlsx or .parquet{others}."
        )
    real = behind_links(path)
    if real.suffix and _format(real) != _format(path):
        raise MatlensError(f"{path} is a link to {real}, of another format. Name another file.")


def names_table(path: Path) -> bool:
    """Whether `save_table` knows a file's ending."""
    ending, is_packed = _format(path)
    return ending in _WRITERS and not (is_packed and ending in (".xlsx", ".parquet"))


def write_delimited(parts: Parts, file: IO[bytes], delimiter: str = ",") -> None:
    """Write each part as it comes, under one header."""
    for number, part in enumerate(parts):
        write_csv(part, file, number == 0, delimiter)


def _format(path: Path) -> tuple[str, bool]:
    name = path.name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    return ".csv" if ending in ("", ".txt", ".dat") else ending, name.endswith(".gz")


def _write_json_lines(parts: Parts, file: IO[bytes]) -> None:
    file.writelines(row + b"\n" for row in _json_rows(parts))


def _write_json(parts: Parts, file: IO[bytes]) -> None:
    file.write(b"[")
    file.writelines((b",\n" if n else b"\n") + row for n, row in enumerate(_json_rows(parts)))
    file.write(b"\n]\n")


def _json_rows(parts: Parts) -> Iterator[bytes]:
    return (orjson.dumps(row) for table in _typed(parts) for row in _rows(table))


def _write_parquet(parts: Parts, file: IO[bytes]) -> None:
    from pyarrow import parquet

    tables = _typed(parts)
    first = next(tables)
    with parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(parts: Parts, file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, line = book.add_worksheet(), 0
        sheet.add_write_handler(str, write_text_cell)
        sheet.freeze_panes(1, 0)
        for number, table in enumerate(_typed(_within_sheet(parts))):
            if number == 0:
                sheet.write_row(0, 0, table.column_names, book.add_format({"bold": True}))
                for column, name in enumerate(table.column_names):
                    sheet.set_column(column, column, min(max(len(name) + 2, 12), 40))
            for row in _rows(table):
                sheet.write_row(line := line + 1, 0, row.values())


def write_text_cell(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    """Never a formula or a link."""
    if len(text) > _CELL_CHARACTERS:
        raise _beyond_sheet(f"{_CELL_CHARACTERS:,} characters in a cell")
    if text.startswith("<r>"):
        # xlsxwriter would take the whole for its own markup.
        return int(sheet.write_rich_string(row, column, text[0], text[1], text[2:]))
    return int(sheet.write_string(row, column, text, style))


def _within_sheet(parts: Parts) -> Iterator[pd.DataFrame]:
    rows = 0
    for part in parts:
        if (rows := rows + len(part)) > SHEET_ROWS or part.shape[1] > _SHEET_COLUMNS:
            raise _beyond_sheet(f"{SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns")
        yield part


def _beyond_sheet(limit: str) -> MatlensError:
    return MatlensError(f"A sheet holds at most {limit}. Save the table as .csv or .parquet.")


def _rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    return (row for batch in table.to_batches(1000) for row in batch.to_pylist())


def _typed(parts: Parts) -> Iterator[pa.Table]:
    """The parts with one type for each column: cells as typed become numbers if all of them are.

    The last part can decide a type, so the others wait on disk.
    """
    possible: dict[Any, list[pa.DataType]] = {}
    with tempfile.TemporaryFile() as waiting:
        count = 0
        for part in parts:
            pickle.dump(part, waiting)
            count += 1
            for name, column in part.items():
                if (types := _types(column)) is not None:
                    possible[name] = [kind for kind in possible.get(name, types) if kind in types]
        waiting.seek(0)
        for _ in range(count):
            columns = pickle.load(waiting).items()
            yield pa.table({str(name): _cast(cells, possible.get(name)) for name, cells in columns})


def _types(column: pd.Series) -> list[pa.DataType] | None:
    """The types besides text that hold every cell, the narrowest first; None if any would."""
    if column.dtype.kind == "f":
        return [pa.float64()]
    cells = nulled(as_texts(column)).drop_null()
    if not len(cells):
        return None
    return [
        kind
        for kind, pattern in _PATTERNS.items()
        if pc.all(pc.match_substring_regex(cells, f"^(?:{pattern})$")).as_py()
    ]


def _cast(column: pd.Series, kinds: list[pa.DataType] | None) -> pa.Array:
    cells = pa.array(column) if column.dtype.kind == "f" else nulled(as_texts(column))
    return cells.cast(kinds[0] if kinds else pa.string())


_WRITERS: dict[str, Callable[[Parts, Any], None]] = {
    ".csv": write_delimited,
    ".tsv": partial(write_delimited, delimiter="\t"),
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
