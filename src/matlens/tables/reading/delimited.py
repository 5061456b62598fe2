"""Text as a grid: cells between delimiters, or lined up with spaces."""

import csv
import re
from collections import Counter
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import MatlensError
from matlens.parallel import map_threads, row_blocks
from matlens.tables.reading.grids import Grid, columns_of
from matlens.tables.reading.headers import has_number
from matlens.tables.reading.limits import check_limit, check_shape

# In order of preference: a comma may also be a decimal mark.
_DELIMITERS = "\t;,|"
# No text holds this, so a single column keeps its commas.
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES, _BLOCK_BYTES = 200, 2**20
# With the rest of its last line, a piece is mostly one block.
_PIECE_BYTES = _BLOCK_BYTES - 2**12
# Cells between spaces: those that may hold single spaces, then words with their units and errors.
_PHRASE = re.compile(r"(?:# +)?\S+(?:\s\S+)*")
_WORD = re.compile(r"(?:# +)?\S+(?:\s[(\[]\S*[)\]]|\s±\s\S+)?")


def text_grid(data: bytes) -> Grid:
    """Split UTF-8 text into cells, finding what separates them."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removesuffix(b"\x1a")
    start = data[:_BLOCK_BYTES].decode(errors="ignore")
    sample = re.sub(r'"[^"]*"', "q", start).split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = [line for line in sample if line.strip()]
    # Semicolons that only end the lines part no cells.
    if all(line.rstrip().endswith(";") and line.count(";") == 1 for line in lines):
        data, lines = re.sub(b"(?m); *$", b"", data), [line.rstrip()[:-1] for line in lines]
    counts = {mark: [line.count(mark) + 1 for line in lines] for mark in _DELIMITERS}
    delimiter = max(counts, key=lambda mark: _agreement(counts[mark]))
    if stated := re.match(rb'"?sep=([\t -~])"?(?=\n)', data):
        data, delimiter = data[stated.end() :], stated[1].decode()
    elif spaced := _spaced_cells(lines, _agreement(counts[delimiter])):
        return _spaced_grid(data.decode(), *spaced)
    elif _agreement(counts[delimiter]) < len(lines):
        delimiter = _NO_DELIMITER
    return _delimited_grid(data, delimiter, _usual([line.count(delimiter) + 1 for line in lines]))


def _agreement(counts: list[int]) -> int:
    """How many lines have several cells, and how many of those have the same number."""
    several = Counter(count for count in counts if count > 1)
    return several.total() + max(several.values(), default=0)


def _usual(counts: list[int]) -> int:
    """The commonest number of cells in the later lines, which are past any titles."""
    return max(Counter(counts[len(counts) // 3 :]).most_common(1), default=(1, 0))[0]


def _delimited_grid(data: bytes, delimiter: str, width: int) -> Grid:
    edge = b"\n" + re.escape(delimiter).encode()
    has_quotes = b'"' in data
    if has_quotes and b' "' in data and re.search(b'[%b] +"' % edge, data):
        # After a space, Arrow would take a quotation mark for part of the cell.
        data = re.sub(b'(?<![^%b]) *("[^"]*(?:""[^"]*)*")' % edge, rb"\1", data)
    line_count = count_of(data, "\n") + (not data.endswith(b"\n"))
    check_shape(line_count, width)
    columns, odd = _columns(data, delimiter, width, has_quotes)
    widths = np.full(len(columns[0]) + len(odd), width)
    if odd:
        rows = [_split(row, delimiter) for row in odd.values()]
        widths[list(odd)] = [len(row) for row in rows]
        check_shape(len(widths), widths.max())
        columns = _with_rows(columns, list(odd), rows)
    grid = Grid(columns, np.arange(1, len(widths) + 1), delimiter, widths)
    return grid if len(widths) == line_count else _with_long_cells(grid, width)


def count_of(data: bytes, character: str) -> int:
    """``bytes.count`` takes three times as long."""
    codes = np.frombuffer(data, np.uint8)
    blocks = row_blocks(len(codes), _BLOCK_BYTES // 4)
    return int(sum(np.count_nonzero(codes[block] == ord(character)) for block in blocks))


def _columns(
    data: bytes, delimiter: str, width: int, has_quotes: bool
) -> tuple[list[pa.Array], dict[int, str]]:
    """The columns of the rows that have ``width`` cells, and each other row by its position."""
    # Without quotation marks every line is a row, so the cores can share the lines.
    starts = [] if has_quotes else range(_PIECE_BYTES, len(data), _PIECE_BYTES)
    ends = sorted({0, *(data.find(b"\n", start) + 1 for start in starts), len(data)})
    pieces = [memoryview(data)[start:end] for start, end in pairwise(ends)] or [memoryview(b"\n")]
    parsed = map_threads(partial(_parse, delimiter=delimiter, width=width), pieces)
    firsts = accumulate((len(table) + len(own) for table, own in parsed), initial=0)
    odd = {
        first + place: row
        for first, (_, own) in zip(firsts, parsed, strict=False)
        for place, row in own.items()
    }
    chunked = dict(enumerate(pa.concat_tables([table for table, _ in parsed]).columns))
    # Each column's blocks are let go as they are joined.
    parsed.clear()
    return map_threads(lambda place: chunked.pop(place).combine_chunks(), range(width)), odd


def _parse(
    data: memoryview, delimiter: str, width: int, block: int = _BLOCK_BYTES
) -> tuple[pa.Table, dict[int, str]]:
    from pyarrow import csv as arrow_csv

    odd: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    types = {str(place): pa.large_string() for place in range(width)}
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=list(types), use_threads=False, block_size=block),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                ignore_empty_lines=False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        if block > len(data):
            raise
        # Blocks that fit the processor's cache are twice as quick, but a row may be longer.
        return _parse(data, delimiter, width, len(data) + 1)
    return table, odd


def _split(row: str, delimiter: str) -> list[str]:
    """The cells of a row that has more or fewer than the others."""
    check_limit(row.count(delimiter), "columns")
    try:
        return next(csv.reader([row], delimiter=delimiter))
    except csv.Error:
        return [row]


def _with_rows(columns: list[pa.Array], places: list[int], rows: list[list[str]]) -> list[pa.Array]:
    """The columns with ``rows`` put in at ``places``."""
    count, extra = len(columns[0]), columns_of(rows, len(columns))
    blank = pa.repeat(pa.scalar("", pa.large_string()), count)
    order = np.insert(np.arange(count), places - np.arange(len(rows)), count + np.arange(len(rows)))
    columns = columns + [blank] * (len(extra) - len(columns))
    return [pa.concat_arrays(pair).take(order) for pair in zip(columns, extra, strict=True)]


def _with_long_cells(grid: Grid, width: int) -> Grid:
    """Count the lines inside quoted cells, and refuse a cell that has swallowed rows."""
    breaks, marks = (_count_in_rows(grid, character) for character in ("\n", grid.delimiter))
    lines = grid.lines + np.cumsum(breaks) - breaks
    for row in np.flatnonzero((breaks > 0) & (marks >= width - 1)):
        texts = [column[row].as_py() for column in grid.columns]
        inner = [line for text in texts for line in text.split("\n")[1:] if line]
        whole = sum(line.count(grid.delimiter) == width - 1 for line in inner)
        if whole and (grid.widths[row] != width or 2 * whole >= len(inner) + (width == 2)):
            raise MatlensError(
                f'line {lines[row]} has a quotation mark (") that is never closed. Mend that cell.'
            )
    return Grid(grid.columns, lines, grid.delimiter, grid.widths)


def _count_in_rows(grid: Grid, character: str) -> np.ndarray:
    counts = np.zeros(len(grid.lines), int)
    for column in grid.columns:
        if count_of(column.buffers()[2] or b"", character):
            counts += pc.count_substring(column, character).to_numpy()
    return counts


def _spaced_cells(lines: list[str], rival: int) -> tuple[re.Pattern, str] | None:
    """What a cell is, and a line that has them all, if spaces part the cells better than a mark."""
    counts = {cell: [len(cell.findall(line)) for line in lines] for cell in (_PHRASE, _WORD)}
    cell = max(counts, key=lambda cell: _agreement(counts[cell]))
    width = _usual(counts[cell])
    full = [line for line, count in zip(lines, counts[cell], strict=True) if count == width]
    if width < 2 or 2 * len(full) <= len(lines) or _agreement(counts[cell]) <= rival:
        return None
    # Formulas and notes hold spaces too, but only a decimal comma is at home in such a table.
    if any(re.search(r"(?<!\d),|,(?!\d)|[\t;|]", line) for line in full[1:]):
        return None
    # Single spaces must part a header's words, then numbers, and never give a line more cells.
    numbered = [bool(re.search(r"(?:^|\s)[-+−.]?\d", line)) for line in full]
    is_even = max(counts[cell][len(lines) // 3 :]) == width
    has_header = is_even and any(numbered) and not numbered[0]
    is_table = cell is _PHRASE or has_header or all(map(_is_spaced_data, lines))
    return (cell, full[len(full) // 2]) if is_table else None


def _is_spaced_data(line: str) -> bool:
    """Whether a line is like "MgO 7.8", and not a formula such as "Ti Al 3" or "Fe 2 O 3"."""
    words = line.split()
    symbols = sum(bool(re.fullmatch(r"[A-Z][a-z]?[0-9.]*", word)) for word in words)
    return line.startswith("#") or (symbols < 2 and has_number(words[1:]))


def _spaced_grid(text: str, cell: re.Pattern, full_line: str) -> Grid:
    spans = [found.span() for found in cell.finditer(full_line)]
    lines = text.split("\n")
    check_shape(len(lines), len(spans))
    rows = []
    for line in lines:
        cells = cell.findall(line)
        check_limit(len(cells), "columns")
        rows.append(cells if len(cells) == len(spans) else _lined_up(line, spans) or cells)
    return Grid(columns_of(rows), np.arange(1, len(rows) + 1), " ", np.array([*map(len, rows)]))


def _lined_up(line: str, spans: list[tuple[int, int]]) -> list[str] | None:
    """The cells of a line with blanks, or spaces within cells, if their places are clear."""
    for cell in (_PHRASE, _WORD):
        found = list(cell.finditer(line))
        if len(found) == len(spans):
            return [one[0] for one in found]
        above = [[one[0] for one in found if one.start() < b and a < one.end()] for a, b in spans]
        if "  " in line and [text for texts in above for text in texts] == [f[0] for f in found]:
            return [" ".join(texts) for texts in above]
    return None
