import numpy as np
import pandas as pd
import pytest

from matlens.chemistry.descriptors.feature import Feature
from matlens.tables.audit.checks import audit
from matlens.tables.inputs.encoding import encode, make_samples
from matlens.tables.reading.reader import read_table

ROWS = 120


def findings(frame, inputs=("formula",), test=None, target="y", unit="eV"):
    samples = make_samples(frame[list(inputs)])
    found = audit(
        frame,
        samples,
        frame[target].to_numpy(dtype=float),
        target=Feature("gap", unit),
        classify=frame[target].nunique() == 2,
        unused=[name for name in frame if name not in (*inputs, target)],
        lines=np.arange(len(frame)) + 2,
        test_samples=None if test is None else encode(test, samples.layout)[0],
    )
    return {finding.kind: finding for finding in found}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    formulas = [f"Al{row + 1}Ga{ROWS - row}As{ROWS + 1}" for row in range(ROWS)]
    return pd.DataFrame(
        {"formula": formulas, "x": random.normal(size=ROWS), "y": random.uniform(1, 3, ROWS)}
    )


@pytest.mark.parametrize("rows", [15, ROWS])
@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal", "exponential"])
def test_clean_tables_seldom_raise_an_alarm(table, rows, law):
    draws = getattr(np.random.default_rng(1), law)(size=(20, 2, rows))
    alarms = [findings(table.head(rows).assign(x=x, y=y), ("formula", "x")) for x, y in draws]
    assert sum(map(bool, alarms)) <= (3 if rows < 50 else 2)


def test_the_noise_floor_is_the_error_of_the_best_possible_model(table):
    table.loc[:2, ["formula", "y"]] = [["GaAs", 1.0], ["Ga2As2", 1.5], ["AsGa", 4.0]]
    conflicts = findings(table)["conflicts"]
    assert "below 1 eV on the repeated rows, or 0.025 eV over" in conflicts.text
    assert conflicts.details[["formula", "lines"]].to_numpy().tolist() == [["GaAs", "2, 3 and 4"]]
    assert "conflicts" not in findings(table, ("formula", "x"))


def test_conflicting_classes_are_counted(table):
    table["y"] = np.arange(ROWS) % 2
    table.loc[:2, "formula"] = "GaAs"
    assert "at least 1 row (0.8%) wrong" in findings(table)["conflicts"].text


@pytest.mark.parametrize("levels", [[300, 500, 900], ["cast", "rolled", "aged"]])
def test_the_column_that_explains_repeats_is_named(table, levels):
    table["formula"] = np.repeat(table["formula"][: ROWS // 3].to_numpy(), 3)
    assert "explaining_column" not in findings(table)
    table["route"] = levels * (ROWS // 3)
    table["y"] += [0, 2, 5] * (ROWS // 3)
    found = findings(table)["explaining_column"]
    assert found.details["column"].tolist() == ["route"]
    assert 'feature="route"' in found.text
    for outcome in ("phase", "Curie temperature (K)", "decay time", "TE"):
        assert "explaining_column" not in findings(table.rename(columns={"route": outcome}))


@pytest.mark.parametrize("disguise", [lambda y: 1240 / y, np.log, lambda y: (1000 * y).round()])
def test_the_target_in_another_form_is_a_leak(table, disguise):
    leak = findings(table.assign(z=disguise(table["y"])), ("formula", "x", "z"))["leak"]
    assert leak.serious
    assert leak.details["column"].tolist() == ["z"]


def test_a_leak_in_a_long_table_does_not_depend_on_the_order_of_rows():
    y, noise = np.random.default_rng(0).normal(size=(2, 6000))
    frame = pd.DataFrame({"y": y.round(1), "z": y + 0.1 * noise})
    first, second = (
        findings(rows, ("z",))["leak"] for rows in (frame, frame.sample(frac=1, random_state=0))
    )
    assert first.details.equals(second.details)


def test_a_class_given_away_is_a_leak(table):
    table["y"] = table["x"] > 0
    table["kind"] = np.where(table["y"], "metal", "insulator")
    assert set(findings(table, ("formula", "x", "kind"))["leak"].details["column"]) == {"x", "kind"}


def test_an_identifier_is_serious_only_as_an_input(table):
    table["Sample ID"] = np.arange(ROWS)
    assert not findings(table)["identifier"].serious
    assert findings(table, ("formula", "Sample ID"))["identifier"].serious


def test_rare_elements_are_counted(table):
    table.loc[:1, "formula"] = ["InAs", "InSb"]
    assert findings(table)["rare_elements"].details.to_numpy().tolist() == [["Sb", 1], ["In", 2]]


@pytest.mark.parametrize(
    ("unit", "scale", "slipped", "factor", "words"),
    [
        ("eV", 1, 1, 1000, "in meV"),
        ("MPa", 500, 3, 0.001, "in GPa"),
        ("eV", 1, 25, 1000, "in meV"),
        ("", -1, 2, 100, "100 times too large"),
    ],
)
def test_unit_slips_are_found_by_line(table, unit, scale, slipped, factor, words):
    table["y"] *= scale
    table.loc[: slipped - 1, "y"] *= factor
    slips = findings(table, unit=unit)["unit_slip"]
    assert sorted(slips.details["line"]) == list(range(2, slipped + 2))
    assert words in slips.text


def test_other_outliers_are_found_in_targets_and_inputs(table):
    table.loc[4, "y"], table.loc[9, "x"] = 7.0, -999
    found = findings(table, ("formula", "x"))
    assert found["outlier"].details["line"].tolist() == [6]
    assert "On line 11, x is -999" in found["unit_slip"].text


def test_rows_shared_with_the_test_table(table):
    test = table.iloc[[5, 6, 7]].assign(x=[table["x"][5], 9.0, 9.0])
    test.loc[7, "formula"] = "AlAs"
    overlap = findings(table, ("formula", "x"), test)["test_overlap"]
    assert overlap.details["training line"].tolist() == [7, 8]
    assert overlap.details["same inputs"].tolist() == [True, False]
    assert "test_overlap" not in findings(table, ("formula", "x"), test.tail(1))


def test_temperature_explains_the_repeats_of_alloy_strengths(data_file):
    target = "PROPERTY: YS (MPa)"
    frame = read_table(data_file("MPEA_dataset.csv")).dropna(subset=target)
    found = findings(frame, ["FORMULA"], target=target, unit="MPa")
    assert "Test temperature" in found["explaining_column"].details["column"][0]
    assert not {"leak", "unit_slip", "outlier"} & set(found)
