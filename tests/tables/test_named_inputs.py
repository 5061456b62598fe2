import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from matlens.errors import MatlensError
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.opening import open_table

METALS = ["Mg", "Ca", "Sr", "Ba", "Zn", "Ni", "Co", "Mn", "Cd", "Be", "Cu", "Fe"]
TABLE = pd.DataFrame({"formula": [f"{metal}O" for metal in METALS], "y": np.arange(12.0) ** 2})
QUANTITIES = [
    ["2,000", "3,100"],
    ["10-20", "20 to 45"],
    ["<5", ">10"],
    ["2:20:00", "0:40:00"],
    ["5 min", "1 h 30 min"],
    ["2cycles", "4cycles"],
    ["0.5C", "2C"],
    ["RT", "RT", "RT", "RT", "300", "400"],
]
DATES = [["2024-01-05", "2024-02-11"], pd.to_datetime(["2024-01-05", "2024-02-11"])]


def with_column(cells, name="x"):
    return TABLE.assign(**{name: list(cells) * (len(TABLE) // len(cells))})


def roles_of(table, **options):
    problem = pose_problem(open_table(table), Options(target="y", split="system", **options), None)
    return problem.rows.samples.layout.roles


@pytest.mark.parametrize("cells", QUANTITIES + DATES)
def test_quantities_never_become_labels(cells):
    table = with_column(cells)
    with pytest.raises(MatlensError, match="'x' holds quantities"):
        roles_of(table, feature="x")
    with pytest.raises(MatlensError, match="'x' holds quantities"):
        make_samples(table)
    assert roles_of(table.assign(x="type " + table.x.astype(str)), feature="x").categories == ("x",)


@pytest.mark.parametrize("cells", QUANTITIES)
def test_unreadable_quantities_stop_a_study_that_takes_every_column(cells):
    with pytest.raises(MatlensError, match="'x' holds quantities"):
        roles_of(with_column(cells), all_columns=True)
    assert roles_of(with_column(cells), all_columns=True, ignore="x").conditions == []


@pytest.mark.parametrize(
    "cells", [["304L", "316L"], ["2H", "4H", "3C"], ["6061-T6", "7075-T6"], ["yes", None]]
)
def test_labels_may_hold_digits_and_blanks(cells):
    assert roles_of(with_column(cells), feature="x").categories == ("x",)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([np.nan], "is empty"),
        (["n/a"], "is empty"),
        ([300], "is constant, at 300"),
        (["cast", "Cast"], "is constant"),
        ([f"melt {letter}" for letter in "abcdefghijkl"], "never repeat"),
    ],
)
def test_an_input_that_can_teach_nothing_is_refused(cells, words):
    with pytest.raises(MatlensError, match=words):
        roles_of(with_column(cells), feature="x")


@pytest.mark.parametrize("cells", [[np.nan], [300], *DATES])
def test_unnamed_blanks_constants_and_dates_are_not_listed_as_inputs(cells):
    assert roles_of(with_column(cells), all_columns=True).conditions == []


def test_a_second_formula_column_is_dropped_only_if_it_repeats_the_first():
    table = with_column(["SiO2", "Al2O3"], "substrate").assign(again=TABLE.formula)
    assert make_samples(table, formula="formula").layout.roles.categories == ("substrate",)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_data_frames_read_as_pandas_does(convert):
    table = with_column(["cast", "rolled"])
    ours, theirs = make_samples(table), make_samples(convert(table))
    assert theirs.layout.columns == ("formula", "y", "x")
    np.testing.assert_array_equal(theirs.matrix, ours.matrix)
    assert roles_of(convert(table), feature="x").columns == ["formula", "x"]
