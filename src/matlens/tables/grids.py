"""Delimited text and workbooks as grids of text cells, before any header is known."""

import csv
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import MatlensError, quoted
from matlens.tables.limits import LIMITS, check_limit, check_shape

# In order of preference: a comma may also be a decimal mark.
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 200
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Grid:
    """Columns of text, and the line on which each row starts.

    ``field_counts`` is the number of cells typed in each row, where rows of text differ in that.
    """

    columns: list[pa.Array]
    lines: np.ndarray
    delimiter: str = ""
    field_counts: np.ndarray | None = None


def text_grid(text: str) -> Grid:
    """Split CSV or TSV text, finding its delimiter."""
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text) if "\r\r\n" in text else text.replace("\r\n", "\n")
        text = text.replace("\r", "\n")
    text = text.rstrip("\n\x1a")
    line_count = text.count("\n") + 1
    check_limit(line_count, "rows")
    delimiter = _find_delimiter(text)
    if re.match(r'"?sep=.', text):
        text = text[text.find("\n") :]
    return _regular_grid(text, delimiter, line_count) or _ragged_grid(text, delimiter)


def _find_delimiter(text: str) -> str:
    """The delimiter that gives the most lines the same number of cells."""
    if stated := re.match(r'"?sep=(.)"?\n', text):
        return stated[1]
    sample = re.sub(r'"[^"]*"', "q", text[:1_000_000])
    lines = [line for line in sample.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    agreement = {}
    for delimiter in _DELIMITERS:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        check_limit(max(counts, default=0) + 1, "columns")
        agreement[delimiter] = max(counts.values(), default=0) + counts.total()
    best = max(agreement, key=agreement.__getitem__)
    # Few lines hold it, so this is one column; a control character keeps its commas whole.
    return best if agreement[best] >= len(lines) else "\x1f"


def _regular_grid(text: str, delimiter: str, line_count: int) -> Grid | None:
    """Arrow's reader is many times faster, but needs each line to be one whole row."""
    from pyarrow import csv as arrow_csv

    first = text[: text.find("\n")]
    width = first.count(delimiter) + 1
    if ' "' in text and re.search(f'[\n{re.escape(delimiter)}] +"', text):
        return None
    if text.count('"') % 2 or width > LIMITS["columns"]:
        return None
    names = [str(number) for number in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != line_count:
        return None
    check_shape(*table.shape)
    columns = [column.combine_chunks() for column in table.columns]
    return Grid(columns, np.arange(1, line_count + 1), delimiter)


def _ragged_grid(text: str, delimiter: str) -> Grid:
    lines: list[int] = []
    counts: list[int] = []

    def rows() -> Iterator[list[str]]:
        # The reader would build a whole line's cells before any could be counted.
        source = (_checked(line, delimiter) for line in io.StringIO(text))
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
        start = 1
        try:
            for row in reader:
                if reader.line_num > start and _swallows_rows(row, delimiter, counts):
                    raise csv.Error
                lines.append(start)
                counts.append(len(row))
                start = reader.line_num + 1
                yield row
        except csv.Error:
            raise MatlensError(
                f'line {start} has a quotation mark (") that is never closed, or a cell that is '
                f"too long (the limit is {csv.field_size_limit():,} characters). Mend that cell."
            ) from None

    columns = _columns_of(rows())
    return Grid(columns, np.array(lines), delimiter, np.array(counts))


def _checked(line: str, delimiter: str) -> str:
    check_limit(line.count(delimiter), "columns")
    return line


def _swallows_rows(row: list[str], delimiter: str, counts: list[int]) -> bool:
    """Whether a cell of several lines holds what look like whole rows of the table."""
    if not counts or counts[-1] < 2:
        return False
    inner = [line for cell in row for line in cell.split("\n")[1:]]
    whole = sum(line.count(delimiter) == counts[-1] - 1 for line in inner)
    return whole > 0 and (len(row) != counts[-1] or 2 * whole >= len(inner) + (counts[-1] < 3))


def _columns_of(rows: Iterator[Sequence[str]]) -> list[pa.Array]:
    """Turn rows into columns a block at a time, as Python's strings take ten times the memory."""
    blocks: list[pa.Array] = []
    total = width = 0
    while block := list(itertools.islice(rows, max(1, _BLOCK_CELLS // max(width, 500)))):
        total, width = total + len(block), max(width, *map(len, block))
        check_shape(total, width)
        blocks.append(pa.array(block, pa.large_list(pa.large_string())))
    if not width:
        return []
    table = pa.concat_arrays(blocks)
    starts, counts = table.offsets.to_numpy()[:-1], pc.list_value_length(table).to_numpy()
    return [
        table.values.take(pa.array(starts + place, mask=counts <= place)).fill_null("")
        for place in range(width)
    ]


def sheet_grid(data: bytes, sheet: str | int | None) -> Grid:
    """One sheet of a workbook: the named one, or the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            _check_archive(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _only_table(book) if sheet is None else _find_sheet(book.sheet_names, sheet)
        cells = book.get_sheet_by_name(name, load_merged_cells=True)
        last_row, last_column = cells.end or (0, 0)
        check_shape(last_row + 1, last_column + 1)
        rows = cells.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise MatlensError(
            f"it cannot be opened as a workbook ({error}). Save it again as XLSX or CSV."
        ) from None
    for (top, left), (bottom, right) in cells.merged_cell_ranges:
        # A formula merged down several rows belongs to each; a title merged across does not.
        for row in rows[top + 1 : bottom + 1] if left == right <= last_column else []:
            row[left] = rows[top][left]
    columns = _columns_of([_cell_text(cell) for cell in row] for row in rows)
    return Grid(columns, np.arange(1, len(rows) + 1))


def _check_archive(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_limit(sum(member.file_size for member in archive.infolist()), "bytes")
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("a zip file, but not XLSX")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                rows = columns = 0
                with archive.open(name) as member:
                    while block := member.read(2**22):
                        filled = re.findall(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>', block)
                        rows = max(rows, int(filled[-1][1]) if filled else 0)
                        columns = max([columns, *map(_column_number, dict(filled))])
                        check_shape(rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _only_table(book: Any) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) < 2:
        return str((names or book.sheet_names)[0])
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    filled = [name for name, sheet in sheets.items() if sheet.height]
    # Notes and cover sheets hold no numbers to speak of.
    tables = [name for name in filled if _numeric_rows(sheets[name]) >= 2] or filled or names[:1]
    if len(tables) > 1:
        raise MatlensError(
            f"the sheets {', '.join(map(quoted, tables))} all hold tables. Choose one, as in "
            f"--sheet {quoted(tables[0])}."
        )
    return str(tables[0])


def _numeric_rows(sheet: Any) -> int:
    rows = sheet.to_python(nrows=_SAMPLE_LINES)
    return sum(any(re.fullmatch(r"-?[\d.,]+", str(cell)) for cell in row) for row in rows)


def _find_sheet(names: list[str], sheet: str | int) -> str:
    wanted = str(sheet).strip().casefold()
    found = [name for name in names if name.strip().casefold() == wanted]
    if found:
        return found[0]
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    raise MatlensError(
        f"there is no sheet {quoted(sheet)}. The sheets are {', '.join(map(quoted, names))}."
    )


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows and exports 0.006999999999999999 as 0.007.
        shown = f"{cell:.15g}"
        return shown if shown == f"{cell:.12g}" else repr(cell)
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
