"""Cells whose meaning depends on how a workbook stores or shows them."""

import zipfile
from datetime import time, timedelta

import openpyxl
import pytest
import xlwt

from matlens.errors import MatlensError
from matlens.tables.reading.cells import to_numbers
from matlens.tables.reading.reader import read_table

FORMULAS = ["MgO", "CaO", "SrO"]


@pytest.fixture(params=["xlsx", "xls"])
def saved(request, tmp_path):
    def save(columns, number_format="General", more=()):
        """``more`` holds further (row, column, value), from 0."""
        cells = [
            (row, column, value)
            for column, (name, values) in enumerate({"formula": FORMULAS, **columns}.items())
            for row, value in enumerate([name, *values], 1)
        ]
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            sheet = book.create_sheet("data")
            for row, column, value in [*cells, *more]:
                sheet.cell(row + 1, column + 1, value).number_format = number_format
        else:
            book, style = xlwt.Workbook(), xlwt.easyxf(num_format_str=number_format)
            sheet = book.add_sheet("data")
            for row, column, value in [*cells, *more]:
                is_long = isinstance(value, timedelta)
                sheet.write(row, column, value / timedelta(days=1) if is_long else value, style)
        book.save(tmp_path / f"table.{request.param}")
        return tmp_path / f"table.{request.param}"

    return save


@pytest.mark.parametrize("number_format", ["0%", "0.00%", "0.0 %", "0.0%;[Red]-0.0%"])
@pytest.mark.parametrize("header", ["Cr (wt%)", "porosity"])
def test_percent_cells_are_read_as_shown(saved, header, number_format):
    path = saved({header: [0.07, -0.01234, 9.5]}, number_format)
    assert read_table(path)[header].tolist() == [7, -1.234, 950]


@pytest.mark.parametrize("number_format", ['0.0"%"', r"0.0\%", "0.0_%", "0.00"])
def test_a_percent_sign_that_is_only_a_label_scales_nothing(saved, number_format):
    assert read_table(saved({"Cr": [18, 0.5, 2]}, number_format))["Cr"].tolist() == [18, 0.5, 2]


def test_durations_are_read_in_the_headers_unit(saved):
    cells = [time(2, 20), timedelta(hours=50, minutes=30), timedelta(seconds=90)]
    frame = read_table(saved({"time (min)": cells, "time": cells[::-1]}, "[h]:mm:ss"))
    assert frame["time (min)"].tolist() == [140, 3030, 1.5]
    assert "'50:30:00' is a duration" in to_numbers(frame["time"])[1][1]


def test_stored_numbers_are_never_in_doubt_and_settle_no_text(saved):
    columns = {"T": [950, "1.255", 800.5], "rho": [950, 1.255, "2,5"], "n": ["1,250"] * 3}
    frame = read_table(saved(columns))
    assert frame["T"].tolist() == [950, 1255, 800.5]
    assert frame["rho"].tolist() == [950, 1.255, 2.5]
    frame = read_table(saved({"T": columns["T"], "n": columns["n"]}))
    for name in ("T", "n"):
        assert "ambiguous" in to_numbers(frame[name])[1][1]


@pytest.mark.parametrize(
    ("row", "column", "name"), [(59999, 99, "CV60000"), (29999, 40, "AO30000")]
)
def test_a_stray_cell_is_named(saved, row, column, name):
    with pytest.raises(MatlensError, match=f"cell {name} of the sheet 'data' lies far"):
        read_table(saved({"gap": [7.8, 7, 5.9]}, more=[(row, column, "x")]))


@pytest.mark.parametrize("cell", ["XFD1048576", "A1048576", "XFD2"])
def test_a_stray_cell_spoils_only_its_own_sheet(tmp_path, cell):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("clean")):
        sheet.append(["formula", "gap"])
        sheet.append(["MgO", 7.8])
        sheet["ZZ900000"].number_format = "0.0"
    book.active[cell] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(MatlensError, match=f"cell {cell} of"):
        read_table(tmp_path / "far.xlsx", "Sheet")
    assert read_table(tmp_path / "far.xlsx", "clean").to_numpy().tolist() == [["MgO", 7.8]]


def test_open_document_percents_and_strays(tmp_path):
    def save(last_rows=""):
        cell = '<table:table-row><table:table-cell office:value-type="{}" {}/></table:table-row>'
        rows = cell.format("string", 'office:string-value="Cr"')
        rows += cell.format("percentage", 'office:value="0.07"')
        with zipfile.ZipFile(tmp_path / "table.ods", "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            book.writestr(
                "content.xml", f'<table:table table:name="data">{rows}{last_rows}</table:table>'
            )
        return tmp_path / "table.ods"

    assert read_table(save())["Cr"].tolist() == [7]
    far = (
        '<table:table-row table:number-rows-repeated="899997"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="99"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    with pytest.raises(MatlensError, match="cell CV900000 of the sheet 'data'"):
        read_table(save(far))
