import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens.errors import MatlensError
from matlens.tables.reading import delimited, limits
from matlens.tables.reading.cells import to_numbers
from matlens.tables.reading.reader import read_source, read_table
from matlens.tables.writing.csv_text import write_csv

CLEAN = pd.DataFrame(
    {
        "formula": ["GaAs", "NaN", "Al0.3Ga0.7As", "Si"],
        "gap (eV)": [1.42, -0.35, 1.798, np.nan],
        "T (°C)": [25, -40, 1200, 12500],
        "note": ["grown, then cut", "Müller", np.nan, "ok"],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()
IPOP = "Inorganic_Phosphor_Optical_Properties_DB_20230908_IPOP_ver3"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


def old_workbook():
    import xlwt

    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([list(CLEAN), *CLEAN.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell if cell == cell else None)
    book.save(buffer)
    return buffer.getvalue()


SPELLINGS = {
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": CSV.replace("1200", '"1,200"').replace("12500", '"12,500"'),
    "thousands points": CLEAN.to_csv(index=False, sep=";", decimal=",").replace("1200", "1.200"),
    "thousands spaces": CSV.replace("12500", "12\u202f500"),
    "minus": CSV.replace("-", "−"),
    "uncertainty": CSV.replace("1.42", "1.42 ± 0.01").replace("1.798", "1.798(3)"),
    "CR": CSV.replace("\n", "\r"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Windows": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "stated delimiter": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "title": "Table 1, band gaps\nDate:,2024\n\n" + CSV,
    "padded title": "Band gaps,,,\n,,,\n" + CSV,
    "group names": "What,Measured,,\n" + CSV,
    "blank rows and columns": "\n\n".join(f",{line}," for line in CSV.splitlines()),
    "spaces": CSV.replace("formula,", " formula , ").replace("1.42", " 1.42\u00a0"),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "units row": "\n".join(["formula,gap,T,note", ",eV,[°C],", *ROWS]),
    "totals": CSV + "Total,2.868,13685,\n",
    "xlsx": workbook(notes=pd.DataFrame({"About": ["Gaps"]}), data=CLEAN),
    "xls": old_workbook(),
    "parquet": CLEAN.to_parquet(),
    "indexed parquet": CLEAN.set_index("formula").to_parquet(),
    "json lines": CLEAN.to_json(orient="records", lines=True),
    "json lines, CR": CLEAN.to_json(orient="records", lines=True).replace("\n", "\r"),
    "wrapped records": f'{{"data": {CLEAN.to_json(orient="records")}, "meta": {{"n": 4}}}}',
    **{o: CLEAN.to_json(orient=o) for o in ("split", "records", "columns", "index", "table")},
}


@pytest.mark.parametrize("way", SPELLINGS)
def test_every_way_of_saving_gives_the_clean_table(saved, way):
    frame = read_table(saved(SPELLINGS[way]))
    assert list(frame) == list(CLEAN)
    pd.testing.assert_frame_equal(frame.iloc[:, 1:3], CLEAN.iloc[:, 1:3])
    for name in ("formula", "note"):
        assert frame[name].fillna("").tolist() == CLEAN[name].fillna("").tolist()


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["T (°C)", "d (µm)"], "cp1252"),
        (["a (Å)", "j (mA/cm²)"], "cp1252"),
        (["温度", "硬度"], "gbk"),
        *((["κ", "a (Å)"], name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")),
    ],
)
def test_a_few_special_characters_keep_their_meaning(saved, names, encoding):
    text = f"formula,{','.join(names)}\nMgO,1,2\nCaO,3,4\n"
    assert list(read_table(saved(text.encode(encoding)))) == ["formula", *names]


@pytest.mark.parametrize(("name", "encoding"), [("твёрдость", "cp1251"), ("硬さ", "shift_jis")])
def test_any_other_encoding_can_be_named(saved, name, encoding):
    path = saved(f"formula,{name}\nMgO,1\n".encode(encoding))
    assert list(read_table(path, encoding=encoding)) == ["formula", name]
    for wrong in ("utf-8", "klingon", "hex"):
        with pytest.raises(MatlensError, match=f'read as {wrong} .* encoding="{encoding}"'):
            read_table(path, encoding=wrong)


def test_rows_keep_their_lines_and_their_text(saved):
    source = read_source(
        saved('Title\n\nformula,gap,note\nGaAs,1.420,"a\nb"\n\nSi, <1E-10,\nGe,.7,')
    )
    assert source.lines.tolist() == [4, 7, 8]
    assert source.text["gap"].tolist() == ["1.420", " <1E-10", ".7"]
    assert source.frame["gap"].tolist() == [1.42, "<1E-10", 0.7]
    assert read_source(saved(workbook(data=CLEAN))).lines.tolist() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("formula;ys\nFe;1.200\nNi;950\nCo;875\n", "ambiguous"),
        ('formula,ys\nFe,"1,200"\nNi,2\nCo,3\n', "ambiguous"),
        ("formula,ys\nFe,300 K\nNi,25\nCo,30\n", "has a unit"),
        ("formula,ys\nFe,1,5\nNi,2\nCo,3\n", "3 cells under 2 headers"),
    ],
)
def test_a_doubtful_cell_is_not_guessed(saved, text, words):
    column = read_table(saved(text))["ys"]
    assert list(to_numbers(column)[1]) == [0]
    assert words in to_numbers(column.head(1))[1][0]


def test_namesakes_are_told_apart_and_copies_dropped(saved):
    frame = read_table(saved("formula,gap,gap,T,T\nSi,1.1,1.2,5,5\nGe,0.7,0.6,6,6\n"))
    assert list(frame) == ["formula", "gap #1", "gap #2", "T"]


def test_a_bare_list_of_formulas_loses_no_row(saved):
    frame = read_table(saved("GaAs\nTiC0,8\nNaN\nInP\nZnO\n"))
    assert frame["formula"].tolist() == ["GaAs", "TiC0,8", "NaN", "InP", "ZnO"]


def test_sheets_are_chosen_by_name(saved):
    path = saved(workbook(First=CLEAN, Second=CLEAN.head(3)))
    assert len(read_table(path, sheet=" second")) == 3
    with pytest.raises(MatlensError, match='sheet="First"'):
        read_table(path)
    with pytest.raises(MatlensError, match="The sheets are 'First', 'Second'"):
        read_table(path, sheet="Third")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("GaAs,1.42\nSi,1.12\n", "line 1 holds data"),
        ('formula,gap\nSi,1.1\n"GaAs,1.4\nGe,0.7\nInP,1.3\n', "line 3 has a quotation mark"),
        (gzip.compress(CSV.encode())[:-9], "damaged"),
        (workbook(data=CLEAN)[:500], "cannot be opened as a workbook"),
        (CLEAN.to_parquet()[:500], "damaged"),
        ('{"columns": ["a"], "data": [[1', "not a table in JSON"),
        (b"\x89PNG\r\n\x1a\n" + bytes(200), "not a table"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_a_message(saved, content, words):
    with pytest.raises(MatlensError, match=words):
        read_table(saved(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MatlensError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("way", ["CRLF", "gzip", "title", "xlsx", "xls", "parquet", "split"])
@pytest.mark.parametrize(("unit", "limit"), [("rows", 3), ("columns", 3), ("cells", 15)])
def test_limits_hold_in_every_format(saved, monkeypatch, way, unit, limit):
    monkeypatch.setitem(limits.LIMITS, unit, limit)
    with pytest.raises(MatlensError, match=f"the limit is {limit} {unit}"):
        read_table(saved(SPELLINGS[way]))


def test_the_unpacked_size_is_limited(saved, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", 1_000_000)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(2_000_000))
    for content in (gzip.compress(b"Fe,1\n" * 400_000), archive.getvalue()):
        with pytest.raises(MatlensError, match="1 MB, unpacked"):
            read_table(saved(content))


def test_the_phosphor_csv_and_workbook_agree(data_file):
    text, sheet = (read_source(data_file(f"{IPOP}.{suffix}")) for suffix in ("csv", "xlsx"))
    np.testing.assert_array_equal(text.lines, sheet.lines)
    # The CSV rounds later columns to ten figures.
    pd.testing.assert_frame_equal(
        text.frame.iloc[:, :20], sheet.frame.iloc[:, :20], check_exact=True
    )


def test_spreadsheet_formulas_are_written_as_text():
    stream = io.StringIO()
    frame = pd.DataFrame({"=A1": ["=1+1", "@x", "-2.5", "-x", " +y"], "n": -1.0, "ok": True})
    write_csv(frame, stream)
    firsts = ["'=1+1", "'@x", "-2.5", "'-x", "' +y"]
    assert stream.getvalue().splitlines() == ["'=A1,n,ok", *(f"{a},-1.0,true" for a in firsts)]


def test_blank_and_infinite_numbers_are_written_in_place():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"a": [np.nan, 2], "b": 0.1, "c": "null", "d": [-np.inf, 1]}), stream)
    assert stream.getvalue() == "a,b,c,d\n,0.1,null,-inf\n2.0,0.1,null,1.0\n"


@given(
    st.lists(
        st.tuples(
            st.floats(allow_infinity=False),
            st.integers(-(10**12), 10**12),
            st.booleans(),
            st.from_regex(r"\A['=+@\"-]{0,2}[xyé,;\" ]{0,4}z\Z"),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_a_written_table_reads_back(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["=value", "count", "flag", "a, note"])
    frame["a, note"] = frame["a, note"].str.strip()
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(frame, path)
    pd.testing.assert_frame_equal(read_table(path), frame, check_exact=True)


def test_a_cell_merged_down_belongs_to_each_row(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["Title"], ["formula", "T"], ["GaAs", 4], [None, 300], [None, 77]):
        book.active.append(row)
    for cells in ("A1:B1", "A3:A4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert read_table(tmp_path / "merged.xlsx")["formula"].fillna("").tolist() == [
        "GaAs",
        "GaAs",
        "",
    ]


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes in a line", 100)
    assert len(read_table(saved(SPELLINGS["split"]))) == 4
    with pytest.raises(MatlensError, match="100 bytes in a line"):
        read_table(saved(CSV + "x" * 300))


@pytest.mark.parametrize("piece", [1, 7, 40])
def test_a_file_read_in_pieces_keeps_its_rows_and_their_lines(saved, monkeypatch, piece):
    path = saved(
        "A title\n\nformula,gap,T\nGaAs,1.4,300\nZnO,3.3\n\nSi,1.1,77,9\nGe,0.7,4\nC,5.5,300"
    )
    whole = read_source(path)
    monkeypatch.setattr(delimited, "_PIECE_BYTES", piece)
    parts = read_source(path)
    assert parts.lines.tolist() == [4, 5, 7, 8, 9]
    assert parts.faults == whole.faults != {}
    pd.testing.assert_frame_equal(parts.frame, whole.frame)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_long_file_is_read_to_its_end(saved, encoding):
    rows = ['MgO,1.250,950,"two, or\nthree"'] * 50_000
    lines = ["formula,gap,size,note", "ZnO,120.5,950,x", *rows, "CaO,7", "BaO,3.5,950.0,5 Å"]
    source = read_source(saved("\n".join(lines).encode(encoding)))
    assert source.frame["gap"].tolist() == [120.5, *[1.25] * len(rows), 7, 3.5]
    assert source.frame["note"].iloc[[1, -1]].tolist() == ["two, or\nthree", "5 Å"]
    assert source.lines[-2:].tolist() == [100_003, 100_004]


def test_a_row_may_be_longer_than_a_block(saved):
    note = "x" * 3_000_000
    frame = read_table(saved(f"formula,gap,note\nMgO,7.8,a\nZnO,3.4,{note}\nCaO,7,b\n".encode()))
    assert frame["gap"].tolist() == [7.8, 3.4, 7]
    assert frame["note"][1] == note
