"""A sheet of a workbook as a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cache, partial
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.tables.reading.grids import Grid, columns_of
from matlens.tables.reading.limits import check_limit, check_shape
from matlens.tables.reading.sheet_markup import (
    ODS,
    XLSX,
    check_reach,
    check_xlsx_sheet,
    is_percent,
    percent_text,
    percents_as_durations,
    readable_ods,
)

_SAMPLE_ROWS = 200
Rows = list[list[Any]]


class _Percent(float):
    """A fraction that its sheet shows as percent."""


_NUMBERS = {float, int, _Percent}


def sheet_grid(data: bytes, sheet: str | int | None) -> Grid:
    """One sheet of a workbook: the named one, or the only one that holds a table."""
    try:
        rows = _zipped_rows(data, sheet) if data.startswith(b"PK") else _xls_rows(data, sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError) as error:
        raise _unopened(error) from None
    is_stored = np.array([[type(cell) in _NUMBERS for cell in row] for row in rows], bool)
    for row in rows:
        row[:] = map(_cell_text, row)
    return Grid(columns_of(rows), np.arange(1, len(rows) + 1), stored=list(is_stored.T))


def _unopened(error: Exception) -> MatlensError:
    return MatlensError(
        f"it cannot be opened as a workbook ({error}). Save it again as XLSX or CSV, without a "
        "password."
    )


def _zipped_rows(data: bytes, sheet: str | int | None) -> Rows:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_limit(sum(member.file_size for member in archive.infolist()), "bytes")
        if ODS in archive.namelist():
            return _rows(_chosen_sheet(readable_ods(archive), sheet, has_merges=False), [])
        if XLSX not in archive.namelist():
            raise MatlensError("it is a zip archive, but not XLSX or ODS. Give the table itself.")
        cells = _chosen_sheet(data, sheet, check=partial(check_xlsx_sheet, archive))
        marked = percents_as_durations(archive)
    marks = _chosen_sheet(marked, cells.name).to_python(skip_empty_area=False) if marked else []
    percents = (
        (row, column)
        for row, values in enumerate(marks)
        for column, value in enumerate(values)
        if type(value) is timedelta
    )
    return _rows(cells, cells.merged_cell_ranges, percents)


def _xls_rows(data: bytes, sheet: str | int | None) -> Rows:
    cells = _chosen_sheet(data, sheet)
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        )
        styled = book.sheet_by_name(cells.name)
        marks = [is_percent(book.format_map[xf.format_key].format_str or "") for xf in book.xf_list]
    except Exception as error:  # xlrd has no one class for a damaged file.
        raise _unopened(error) from None
    filled = [
        (row, column)
        for row in range(styled.nrows)
        for column, value in enumerate(styled.row_values(row))
        if value != ""
    ]
    check_reach(cells.name, {r + 1 for r, _ in filled}, {c + 1: r + 1 for r, c in filled})
    percents = (cell for cell in filled if marks[styled.cell_xf_index(*cell)])
    return _rows(cells, cells.merged_cell_ranges, percents)


def _rows(cells: Any, merges: Iterable[Any], percents: Iterable[tuple[int, int]] = ()) -> Rows:
    """A sheet's values. ``percents`` are the places of those that it shows as percent."""
    last_row, last_column = cells.end or (0, 0)
    check_shape(last_row + 1, last_column + 1)
    rows: Rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    for row, column in percents:
        if type(rows[row][column]) in _NUMBERS:
            rows[row][column] = _Percent(rows[row][column])
    for (top, left), (bottom, right) in merges:
        # A formula merged down several rows belongs to each; a title merged across does not.
        for below in rows[top + 1 : bottom + 1] if left == right <= last_column else []:
            below[left] = rows[top][left]
    return rows


def _chosen_sheet(
    data: bytes,
    sheet: str | int | None,
    has_merges: bool = True,
    check: Callable[[str], None] = lambda name: None,
) -> Any:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    @cache
    def load(name: str) -> Any:
        check(name)
        return book.get_sheet_by_name(name, load_merged_cells=has_merges)

    return load(_only_table(book, load) if sheet is None else _find_sheet(book.sheet_names, sheet))


def _only_table(book: Any, load: Callable[[str], Any]) -> str:
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(names) < 2:
        return str((names or book.sheet_names)[0])
    filled = [name for name in names if load(name).height]
    # Notes and cover sheets hold no numbers to speak of.
    tables = [name for name in filled if _numeric_rows(load(name)) >= 2] or filled or names[:1]
    if len(tables) > 1:
        raise MatlensError(
            f"the sheets {', '.join(map(quoted, tables))} all hold tables. Choose one, as in "
            f"{option('sheet', tables[0], quoted(tables[0]))}. A table for {option('test')} needs "
            "a file of its own.",
            sheet=tables,
        )
    return str(tables[0])


def _numeric_rows(sheet: Any) -> int:
    rows = sheet.to_python(nrows=_SAMPLE_ROWS)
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
    if type(cell) is str:
        return cell
    if type(cell) is _Percent:
        return percent_text(cell)
    if isinstance(cell, float):
        # A spreadsheet shows and exports 0.006999999999999999 as 0.007.
        shown = f"{cell:.15g}"
        return shown if shown == f"{cell:.12g}" else repr(cell)
    if isinstance(cell, timedelta) and cell.days > 0:
        hours, _, rest = str(cell % timedelta(days=1)).partition(":")
        return f"{24 * cell.days + int(hours)}:{rest}"
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
