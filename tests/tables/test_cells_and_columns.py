import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens.errors import MatlensError
from matlens.tables.inputs.columns import find_column, formula_columns, is_identifier
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.cells import is_blank, to_numbers
from matlens.tables.reading.reader import read_table

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3.2 ± 0.1", "3.2+/-0.1", "3.21(4)", "~3", "−2"], [3.2, 3.2, 3.21, 3, -2]),
        (["1.2×10⁻³", "1.2 x 10^3", "1D+03", "10⁴", "１２"], [0.0012, 1200, 1000, 1e4, 12]),
        (["1,234.5", "2,000", "1,234,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["950", "1,200", "1'300"], [950, 1200, 1300]),
        (["0.8*", "2.6ᵃ", "1.0 [12]", "3.2 (0.1)", "(3.2±0.1)×10⁻³"], [0.8, 2.6, 1, 3.2, 0.0032]),
        (["45%", "50 %"], [45, 50]),
        (["3.41 K;", "1.18 K,", "7.2 K."], [3.41, 1.18, 7.2]),
        ([1.5, "3.41;"], [1.5, 3.41]),
        ([950, "1,200", 1.234], [950, 1200, 1.234]),
        (["950", "1.234", "2.5"], [950, 1.234, 2.5]),
        (["2 h", "0.5 hours"], [2, 0.5]),
        ([1, "2", None, " ", "n/a", "NaN", Decimal("0.5"), True], [1, 2, *[NAN] * 4, 0.5, 1]),
        (pd.array([1, None], dtype="Int64"), [1, NAN]),
        (pd.Categorical(["1.5", None]), [1.5, NAN]),
    ],
)
def test_numbers_as_they_are_typed(cells, values):
    read, reasons = to_numbers(pd.Series(cells))
    np.testing.assert_array_equal(read, values)
    assert not reasons


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("<1E-10", "bound"),
        ("≥ 5", "bound"),
        ("3-5", "range"),
        ("2024-02-03", "date"),
        ("#DIV/0!", "spreadsheet error"),
        ("broken", "not a number"),
        ("1,234", "ambiguous"),
        ("3.2²", "not a number"),
        ("3.2 ± 0.1e-3", "ambiguous"),
        ("300 K", "unit"),
        ("1e999", "too large"),
        (np.inf, "infinite"),
    ],
)
def test_other_cells_get_a_reason(cell, words):
    values, reasons = to_numbers(pd.Series([2.5, cell], index=[7, 3]))
    np.testing.assert_array_equal(values, [2.5, NAN])
    assert words in reasons[1]


@pytest.mark.parametrize(
    ("header", "cells", "readings"),
    [
        ("T", [950, "1.255"], [1.255, 1255]),
        ("T", [950.5, "1.250"], [1.25, 1250]),
        ("T", ["950", "1.250"], [1.25, 1250]),
        ("speed", ["3,200", "2,000"], [2, 2000]),
        ("time (min)", ["1:00:00", "2:30"], [150, 2.5]),
    ],
)
def test_each_spelling_advised_for_an_ambiguous_cell_gives_one_reading(header, cells, readings):
    reason = to_numbers(pd.Series(cells, name=header))[1][1]
    advised = re.search(r"is ambiguous.* Write it as (\S+) or as (\S+)$", reason).groups()
    mended = [to_numbers(pd.Series([cells[0], text], name=header))[0][1] for text in advised]
    assert mended == readings


@given(st.integers(0, 10**6), st.sampled_from([("(s)", 1), ("[min]", 60), ("in hours", 3600)]))
def test_a_duration_is_read_in_the_headers_unit(seconds, unit):
    minutes, rest = divmod(seconds, 60)
    cells = [f"{minutes // 60}:{minutes % 60:02}:{rest:02}", pd.Timedelta(seconds=seconds)]
    values, _ = to_numbers(pd.Series(cells, name=f"time {unit[0]}"))
    assert values.tolist() == [seconds / unit[1]] * 2


def test_a_duration_needs_a_unit_in_the_header():
    cells = ["2:30:00", "1:45", "1 h 15 min", "PT26H15M00S"]
    values, reasons = to_numbers(pd.Series(cells, name="anneal time"))
    assert np.isnan(values).all()
    advised = re.search("as in '(.*)'", reasons[0])[1]
    assert to_numbers(pd.Series(cells, name=advised))[0].tolist() == [2.5, 1.75, 1.25, 26.25]


def test_formulas_are_not_blank():
    column = pd.Series(["NaN", "Na", "Nd", 0, " ", "NA", None, NAN])
    assert is_blank(column).tolist() == [False] * 4 + [True] * 4


def test_column_names_are_forgiven_but_not_guessed():
    columns = ["Formula", "PROPERTY: YS (MPa)", "T (K)", "T (°C)", "Co", "CO"]
    assert find_column(columns, " formula", "formula") == "Formula"
    assert find_column(columns, "ys", "target") == "PROPERTY: YS (MPa)"
    assert find_column(columns, "Co ", "feature") == "Co"
    with pytest.raises(MatlensError, match=r"could be 'T \(K\)' or 'T \(°C\)'"):
        find_column(columns, "T", "feature")
    with pytest.raises(MatlensError, match="Did you mean 'Formula'"):
        find_column(columns, "fromula", "formula")


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        (r"PROPERTY: Test temperature ($^\circ$C)", ("Test temperature", "°C")),
        ("Density (g/cm$^3$)", ("Density", "g/cm³")),
        ("κ [W/(m K)]", ("κ", "W/(m K)")),
        ("gap_eV", ("gap", "eV")),
        ("T / K", ("T", "K")),
        ("log(conductivity)", ("log(conductivity)", "")),
        ("gap (exp)", ("gap (exp)", "")),
    ],
)
def test_units_in_headers(header, parts):
    assert unit_of(header) == parts


def test_identifiers():
    counting, scattered = np.arange(1, 31), np.arange(30) * 7 % 31
    frame = pd.DataFrame(
        {"mp_id": scattered, "Sample": scattered, "x": counting, "time (h)": counting}
        | {"grid": scattered, "ID/IG": scattered / 10, "valence": scattered % 4}
    )
    assert [name for name in frame if is_identifier(name, frame[name])] == ["mp_id", "Sample", "x"]


def test_formula_columns_are_found_by_content():
    frame = pd.DataFrame(
        {
            "name": ["GaAs", "InP", "oops", "ZnO", "Si", "CdTe"],
            "dopant": ["Eu", "Ce", "Tb", "Eu", "Mn", "Eu"],
            "phase": ["FCC", "BCC", "B2", "HCP", "FCC", "C14"],
            "code": ["S1P1", "S1P2", "S2P1", "S2P2", "S3P1", "S3P2"],
            "empty": "NaN",
            "gap": 1.0,
        }
    )
    assert formula_columns(frame) == ["name"]
    assert formula_columns(pd.concat([frame] * 100)) == ["name"]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("T (K)", ["100 °C"], [np.nan]),
        ("T (K)", ["300 K", "250", "25 °C"], [300, 250, np.nan]),
        ("strength (MPa)", ["1.2 GPa", "1.5 GPa"], [np.nan, np.nan]),
        ("size (µm)", ["3 μm"], [3]),
        ("Cr (wt%)", ["18%", "12%"], [18, 12]),
        ("Cr (wt%)", ["18%", "12"], [18, 12]),
        ("d", ["2.1 Å"], [2.1]),
        ("time (min)", ["30 min", "2 h", "5"], [30, np.nan, 5]),
        ("T (kelvin)", ["300 K"], [300]),
    ],
)
def test_a_cells_unit_must_agree_with_the_headers(header, cells, expected, tmp_path):
    pd.DataFrame({"formula": "CaO", header: cells}).to_csv(tmp_path / "table.csv", index=False)
    for column in (pd.Series(cells, name=header), read_table(tmp_path / "table.csv")[header]):
        values, reasons = to_numbers(column)
        np.testing.assert_array_equal(values, expected)
        assert sum("but the column is in" in r for r in reasons.values()) == np.isnan(values).sum()
