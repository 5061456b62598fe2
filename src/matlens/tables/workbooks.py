"""A sheet of a workbook as a grid."""

import io
import re
import zipfile
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from matlens.errors import MatlensError, quoted
from matlens.tables.grids import Grid, columns_of
from matlens.tables.limits import check_limit, check_shape

_SAMPLE_ROWS = 200
# The part by which each kind of zipped workbook is known.
_XLSX, _ODS = "xl/workbook.xml", "content.xml"
_VALUE = b"office:value-type"


def sheet_grid(data: bytes, sheet: str | int | None) -> Grid:
    """One sheet of a workbook: the named one, or the only one that holds a table."""
    try:
        has_merges = not data.startswith(b"PK") or _checked_archive(data) == _XLSX
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _only_table(book) if sheet is None else _find_sheet(book.sheet_names, sheet)
        cells = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        last_row, last_column = cells.end or (0, 0)
        check_shape(last_row + 1, last_column + 1)
        rows: list[Any] = cells.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise MatlensError(
            f"it cannot be opened as a workbook ({error}). Save it again as XLSX or CSV."
        ) from None
    for (top, left), (bottom, right) in cells.merged_cell_ranges if has_merges else []:
        # A formula merged down several rows belongs to each; a title merged across does not.
        for row in rows[top + 1 : bottom + 1] if left == right <= last_column else []:
            row[left] = rows[top][left]
    for row in rows:
        row[:] = map(_cell_text, row)
    return Grid(columns_of(rows), np.arange(1, len(rows) + 1))


def _checked_archive(data: bytes) -> str:
    """The workbook's kind. Sheets load as full rectangles, so a far-off cell is refused first."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_limit(sum(member.file_size for member in archive.infolist()), "bytes")
        names = archive.namelist()
        if _ODS in names:
            _check_ods(archive.read(_ODS))
            return _ODS
        if _XLSX not in names:
            raise MatlensError("it is a zip archive, but not XLSX or ODS. Give the table itself.")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
            rows = columns = 0
            with archive.open(name) as member:
                while block := member.read(2**22):
                    filled = re.findall(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>', block)
                    rows = max(rows, int(filled[-1][1]) if filled else 0)
                    columns = max([columns, *map(_column_number, dict(filled))])
                    check_shape(rows, columns)
        return _XLSX


def _check_ods(content: bytes) -> None:
    # calamine would leave all but the first of such rows blank.
    if re.search(rb'number-rows-spanned="(?!1")', content):
        raise MatlensError("it has cells merged down a column. Unmerge them, or save it as XLSX.")
    for sheet in content.split(b"<table:table "):
        rows = columns = 0
        # What repeats after the last value is only formatting.
        for row in sheet[: sheet.rfind(_VALUE) + len(_VALUE)].split(b"<table:table-row")[1:]:
            rows += max(map(int, re.findall(rb'rows-repeated="(\d{1,18})', row)), default=1)
            filled = row.rpartition(_VALUE)[0]
            repeats = re.findall(rb'columns-repeated="(\d{1,18})', filled)
            columns = max(columns, filled.count(b"<table:table-cell") + sum(map(int, repeats)))
        check_shape(rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _only_table(book: Any) -> str:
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
    if isinstance(cell, float):
        # A spreadsheet shows and exports 0.006999999999999999 as 0.007.
        shown = f"{cell:.15g}"
        return shown if shown == f"{cell:.12g}" else repr(cell)
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
