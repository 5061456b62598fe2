"""What calamine needs help with in XLSX and ODS: far-off cells, and cells shown as percent."""

import io
import re
import zipfile
from collections.abc import Collection
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from matlens.errors import MatlensError, quoted
from matlens.tables.reading.limits import LIMITS, check_shape

# The part by which each kind of zipped workbook is known.
XLSX, ODS = "xl/workbook.xml", "content.xml"
_STYLES = "xl/styles.xml"
_BUILT_IN_PERCENT = {"9": "0%", "10": "0.00%"}
_GENERAL, _DURATION = "0", "46"
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>(?!</)')
_VALUE = b"office:value-type"
# A rectangle up to this size is read in about a second, however empty it is.
_HARMLESS_CELLS = 1_000_000


def is_percent(number_format: str) -> bool:
    """Whether a format shows a hundred times the value. A % that is quoted is only a label."""
    return "%" in re.sub(r'"[^"]*"|\[[^\]]*\]|[\\_*].', "", number_format)


def percent_text(fraction: float) -> str:
    """0.07 as 7%."""
    return f"{100 * fraction:.15g}%"


def check_reach(sheet: str, rows: Collection[int], columns: dict[int, int]) -> None:
    """Refuse a sheet before it is loaded as a full rectangle.

    ``rows`` are those with a value, and ``columns`` gives the last such row of each, all from 1.
    """
    height, width = max(rows, default=0), max(columns, default=0)
    is_large = height * width > _HARMLESS_CELLS or width > LIMITS["columns"]
    if is_large and height * width > 10 * len(rows) * len(columns):
        is_low = height * len(columns) > width * len(rows)
        column = max(columns, key=columns.__getitem__) if is_low else width
        raise MatlensError(
            f"cell {xl_col_to_name(column - 1)}{columns[column]} of the sheet {quoted(sheet)} lies "
            "far from the rest. Delete that cell, or the empty rows and columns before it."
        )
    check_shape(height, width)


def check_xlsx_sheet(archive: zipfile.ZipFile, sheet: str) -> None:
    """`check_reach` for a sheet of an XLSX file."""
    rows: set[bytes] = set()
    columns: dict[bytes, bytes] = {}
    with archive.open(_sheet_part(archive, sheet)) as member:
        while block := member.read(2**22):
            filled = _FILLED_CELL.findall(block)
            rows.update(row for _, row in filled)
            columns.update(filled)
    last = [xl_cell_to_rowcol((letters + row).decode()) for letters, row in columns.items()]
    check_reach(sheet, [*map(int, rows)], {column + 1: row + 1 for row, column in last})


def _sheet_part(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read(XLSX)).iterfind(".//{*}sheet")
    keys = next(entry.attrib for entry in sheets if entry.get("name") == sheet)
    link = next(value for key, value in keys.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def percents_as_durations(archive: zipfile.ZipFile) -> bytes | None:
    """A copy of an XLSX file whose only durations are its percent cells, if it may have some.

    calamine reports no formats, but it does tell durations from numbers, and reading such a copy
    is several times faster than asking openpyxl for each cell's format.
    """
    if _STYLES not in archive.namelist():
        return None
    root = ElementTree.fromstring(archive.read(_STYLES))
    custom = root.findall("{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_PERCENT | {one.get("numFmtId"): one.get("formatCode", "") for one in custom}
    styles = root.findall("{*}cellXfs/{*}xf")
    marks = [is_percent(codes.get(style.get("numFmtId"), "")) for style in styles]
    for style, is_marked in zip(styles, marks, strict=True):
        style.set("numFmtId", _DURATION if is_marked else _GENERAL)
    return _with_part(archive, _STYLES, ElementTree.tostring(root)) if any(marks) else None


def readable_ods(archive: zipfile.ZipFile) -> bytes:
    """A copy of an ODS file whose percent cells are text, once all its sheets are checked."""
    content = archive.read(ODS)
    # calamine would leave all but the first of such rows blank.
    if re.search(rb'number-rows-spanned="(?!1")', content):
        raise MatlensError("it has cells merged down a column. Unmerge them, or save it as XLSX.")
    for sheet in content.split(b"<table:table ")[1:]:
        _check_ods_sheet(sheet)

    def as_text(found: re.Match[bytes]) -> bytes:
        text = percent_text(float(found[2])).encode()
        return b'%s="string"%s office:string-value="%s"' % (_VALUE, found[1], text)

    percent = _VALUE + rb'="percentage"([^>]*?) office:value="(-?\d+\.?\d*(?:[eE][-+]?\d+)?)"'
    return _with_part(archive, ODS, re.sub(percent, as_text, content))


def _check_ods_sheet(sheet: bytes) -> None:
    rows: list[int] = []
    columns: dict[int, int] = {}
    bottom = 0
    for row in re.split(rb"<table:table-row(?=[ />])", sheet)[1:]:
        top, right = bottom, 0
        bottom += _repeats(row, b"rows")
        # What has no value is only formatting, however often it repeats.
        if _VALUE not in row:
            continue
        for cell in re.split(rb"<table:(?:covered-)?table-cell", row)[1:]:
            left, right = right, right + _repeats(cell, b"columns")
            if _VALUE in cell:
                check_shape(bottom - top, right - left)
                columns.update(dict.fromkeys(range(left + 1, right + 1), bottom))
        rows += range(top + 1, bottom + 1)
        check_shape(len(rows), len(columns))
    name = re.search(rb'table:name="([^"]*)"', sheet)
    check_reach(name[1].decode(errors="replace") if name else "", rows, columns)


def _repeats(markup: bytes, kind: bytes) -> int:
    found = b"-repeated" in markup and re.search(kind + rb'-repeated="(\d{1,18})', markup)
    return int(found[1]) if found else 1


def _with_part(archive: zipfile.ZipFile, name: str, content: bytes) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for part in dict.fromkeys(archive.namelist()):
            target.writestr(part, content if part == name else archive.read(part))
    return copy.getvalue()
