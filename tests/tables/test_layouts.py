"""Tables whose header, spacing or last rows could mislead a reader."""

import zipfile

import numpy as np
import pytest

from matlens.errors import MatlensError
from matlens.tables.reading.reader import read_source, read_table

ROWS = "GaN,3.19,3.4\nZnO,3.25,3.3\nAlN,3.11,6.2\n"
VALUES = [["GaN", 3.19, 3.4], ["ZnO", 3.25, 3.3], ["AlN", 3.11, 6.2]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.txt").write_text(text, encoding="utf-8")
        return tmp_path / "table.txt"

    return save


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Compound,Sizes (Å),\n,a,c\n", ["Compound", "a (Å)", "c (Å)"]),
        ("Alloy,Content (wt%),\n,W,S\n", ["Alloy", "W (wt%)", "S (wt%)"]),
        ("Compound,Lattice,Band\n,constant,gap\n,Å,eV\n",
         ["Compound", "Lattice constant (Å)", "Band gap (eV)"]),
        (",Gap,Lattice\nformula,PBE,PBE\n", ["formula", "Gap PBE", "Lattice PBE"]),
        ("Table 1 (eV),,\n,a,gap\n", ["Unnamed: 0", "a", "gap"]),
        ("Sample,T,Seebeck\n,K,uV/K\n", ["Sample", "T (K)", "Seebeck (uV/K)"]),
        ('My gaps\nformula,a,"Band gap\n(eV)"\n', ["formula", "a", "Band gap (eV)"]),
        ("Operator,Kim,lab\nLoad,500,g\nDwell,10,s\n\nformula,a,gap\n", ["formula", "a", "gap"]),
        ("[Header]\nTITLE,run\nMASS,12.3\n[Data]\nSample,a,gap\n", ["Sample", "a", "gap"]),
    ],
)  # fmt: skip
def test_headers_of_several_lines(saved, header, names):
    frame = read_table(saved(header + ROWS))
    assert list(frame) == names
    assert frame.to_numpy().tolist() == VALUES


@pytest.mark.parametrize("header", ["formula,a,gap\n", ",a,gap\n"])
def test_a_first_row_of_words_is_still_data(saved, header):
    assert read_table(saved(header + "GaP,high,low\n" + ROWS)).iloc[0].tolist()[1] == "high"


@pytest.mark.parametrize(
    "text",
    [
        "formula a gap\n" + ROWS.replace(",", " "),
        "# Made by hand\n# formula a gap\n" + ROWS.replace(",", " "),
        "formula    a     gap\n-------  ----  -----\n" + ROWS.replace(",", "    "),
        "formula  a  gap\n" + ROWS.replace(",", "  ").replace(".", ","),
        "```\n| formula | a | gap |\n|---|---:|:-:|\n"
        + "".join(f"| {line.replace(',', ' | ')} |\n" for line in ROWS.split())
        + "```\n",
    ],
)
def test_text_tables(saved, text):
    frame = read_table(saved(text))
    assert list(frame) == ["formula", "a", "gap"]
    assert frame.to_numpy().tolist() == VALUES


def test_a_blank_between_spaces_is_placed_or_refused(saved):
    lines = ["Compound      T (K)   Band gap", "Pb Te           300       0.31"]
    lines += ["Li Fe P O4                 3.7", "Bi2Te3           77       0.15"]
    frame = read_table(saved("\n".join(lines)))
    assert frame["Compound"].tolist() == ["Pb Te", "Li Fe P O4", "Bi2Te3"]
    np.testing.assert_array_equal(frame[["T (K)", "Band gap"]].iloc[1], [np.nan, 3.7])
    source = read_source(saved("formula a gap\nGaP 2.26\n" + ROWS.replace(",", " ")))
    assert list(source.faults) == [0]


@pytest.mark.parametrize(
    "lines", [["formula", "Ba Fe 2", "Ni Al 3", "Ti Al 3"], ["chemical formula", "Pb Te", "Ga As"]]
)
def test_spaced_formulas_stay_one_column(saved, lines):
    assert read_table(saved("\n".join(lines)))[lines[0]].tolist() == lines[1:]


def test_totals_and_comments_are_not_data_but_keep_their_lines(saved):
    tail = "# GaP,5.45,2.26\n\nMean,3.18,4.3\nSD,0.07,1.6\n* measured in air\n"
    path = saved("formula,a,gap\n" + ROWS + tail)
    assert read_table(path).to_numpy().tolist() == VALUES
    source = read_source(path)
    assert source.lines[sorted(source.faults)].tolist() == [5, 7, 8, 9]
    assert source.text["formula"].tolist()[4] == "Mean"
    assert source.sound_rows().to_numpy().tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "MgO 7.8\nCaO 7.0\nSrO 5.9\n",
        "MgO cubic 7.8\nZnO wurtzite 3.3\nSrO cubic 5.9\n",
        "300 1.5\n400 1.7\n500 1.8\n",
        "300,15\n400,17\n500,18\n",
        "Al,1.18\nIn,3.41\nSn,3.72\n",
        "S1,7.8\nS2,7.0\nS3,5.9\n",
        "MgO,insulator\nCu,metal\nSrO,insulator\n",
        "Cu,metal\nMgO,insulator\nFe,metal\n",
    ],
)
def test_a_first_row_of_data_is_never_taken_for_the_header(saved, text):
    with pytest.raises(MatlensError, match=r"line 1 holds data .* Add a first row"):
        read_table(saved(text))
    mark = "," if "," in text else " "
    header = mark.join(["name", "y", "z"][: text.split("\n")[0].count(mark) + 1])
    assert len(read_table(saved(f"{header}\n{text}"))) == 3


@pytest.mark.parametrize(
    "text",
    [
        "A,B,X\nCs,Pb,I\nRb,B,Br\n",
        "SiO2,Na2O,Tg\n70,30,750\n80,20,760\n",
        "Sample,300,400\nSample 1,1.5,1.6\nSample 2,1.7,1.8\n",
        "0,1\n1.5,1.6\n1.7,1.8\n",
    ],
)
def test_a_header_may_hold_symbols_formulas_and_numbers(saved, text):
    assert ",".join(read_table(saved(text))) == text.split()[0]


@pytest.mark.parametrize("lines", [["Si", "Ge", "GaAs"], ["Ti Al 3", "Ni Al 3", "Ba Fe 2"]])
def test_a_list_without_a_header_is_read_whole(saved, lines):
    assert read_table(saved("\n".join(lines)))["formula"].tolist() == lines


@pytest.mark.parametrize("header", ["formula,a,gap\n", "formula,a,gap;\n"])
def test_semicolons_that_end_the_lines_are_dropped(saved, header):
    frame = read_table(saved(header + ROWS.replace("\n", ";\n")))
    assert list(frame) == ["formula", "a", "gap"]
    assert frame.to_numpy().tolist() == VALUES


def test_grades_and_sample_numbers_are_data(saved):
    text = "finish,y\n#1,5\naverage,1\ngood,2\npoor,3\naverage,4\n"
    assert read_table(saved(text))["y"].tolist() == [5, 1, 2, 3, 4]


def test_a_row_without_numbers_starts_no_new_table(saved):
    text = "Sample,kind,y\ns1,alloy,1\ns2,compound,broke\ns3,alloy,2\n\ns4,compound,\ns5,alloy,3\n"
    assert read_table(saved(text))["Sample"].tolist() == ["s1", "s2", "s3", "s4", "s5"]
    assert read_table(saved("formula\nGaAs\n-\nZnO\n"))["formula"].tolist() == ["GaAs", "-", "ZnO"]


def test_rows_under_a_different_header_are_not_taken_for_the_first_tables(saved):
    text = f"formula,a,gap\n{ROWS}formula,gap,a\nGaP,2.26,5.45\nformula,a,gap\nInN,3.54,0.7\n"
    source = read_source(saved(text))
    assert source.lines[sorted(source.faults)].tolist() == [5, 6]
    assert source.sound_rows()["gap"].tolist() == [3.4, 3.3, 6.2, 0.7]


def test_a_quotation_mark_after_a_space_still_quotes(saved):
    frame = read_table(saved('formula, note, gap\nSi, "a, ""b""", 1.1\nGe, "c", 0.7\n'))
    assert frame["note"].tolist() == ['a, "b"', "c"]


def test_an_open_quotation_mark_in_the_last_column_loses_no_row(saved):
    with pytest.raises(MatlensError, match="line 2 has a quotation mark"):
        read_table(saved('formula,gap\nSi,"1.1\nGe,0.7\n'))


def open_document(path, last_rows=""):
    def cell(value):
        kind, key = ("string", "string-value") if isinstance(value, str) else ("float", "value")
        return f'<table:table-cell office:value-type="{kind}" office:{key}="{value}"/>'

    rows = ["".join(map(cell, row)) for row in [["formula", "a", "gap"], *VALUES]]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows) + last_rows
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="gaps">{body}</table:table>')
    return path


def test_open_document_sheets(tmp_path):
    rest = (
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024" {}/></table:table-row>'
    )
    path, value = tmp_path / "gaps.ods", 'office:value-type="float" office:value="1"'
    assert read_table(open_document(path, rest.format(""))).to_numpy().tolist() == VALUES
    with pytest.raises(MatlensError, match="too large"):
        read_table(open_document(path, rest.format(value)))
    with pytest.raises(MatlensError, match="merged down"):
        read_table(open_document(path, rest.format('table:number-rows-spanned="2"')))


def test_a_sheets_error_cell_is_no_blank(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["formula", "gap"], ["Si", 1.1], ["Ge", "#DIV/0!"], ["C", 5.5]):
        book.active.append(row)
    book.save(tmp_path / "gaps.xlsx")
    assert read_table(tmp_path / "gaps.xlsx")["gap"].tolist() == [1.1, "#DIV/0!", 5.5]
