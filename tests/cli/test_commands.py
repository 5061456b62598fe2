import io
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import matlens


def read(output):
    return pd.read_csv(io.StringIO(output), dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def model(perovskites, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "gap.matlens"
    X, y = perovskites.drop(columns="gap (eV)"), perovskites["gap (eV)"]
    matlens.CompactRegressor(effort="quick").fit(X, y).save(path)
    return path


def test_predict_keeps_every_row_as_typed(cli, model, tmp_path):
    rows = "id,Formula,Temperature (K)\n007,SrTiO3,300.0\n"
    rows += "008,SiOx,300\n009,PbTiO3,300\n010,CaZrO3,hot\n"
    (tmp_path / "new.csv").write_text(rows)
    status, output, messages = cli("predict", model, "new.csv")
    table = read(output)
    assert status == 0
    pd.testing.assert_frame_equal(table.iloc[:, :3], read(rows))
    assert list(table)[3:] == ["prediction", "lower", "upper", "in_domain", "note"]
    assert float(table["prediction"][0]) == pytest.approx(3.0, abs=0.4)
    assert (table["prediction"] == "").tolist() == [False, True, False, True]
    assert table["in_domain"].tolist() == ["true", "false", "false", "false"]
    for note, words in zip(table["note"][1:], ["variable", "Pb is not", "hot"], strict=True):
        assert words in note
    assert "2 of 4 rows" in messages


def test_a_closing_average_keeps_its_row(cli, model, tmp_path):
    (tmp_path / "new.csv").write_text("formula,temperature (K)\nSrTiO3,300\nAverage,300\n")
    for command in (["predict", model], ["featurize"]):
        last = read(cli(*command, "new.csv")[1]).iloc[1].tolist()
        assert last[:3] == ["Average", "300", ""]
        assert last[-1] == "not a row of data: a summary ('Average')"


def test_one_row_or_one_composition_can_be_predicted(model, perovskites):
    from pymatgen.core import Composition

    loaded = matlens.load(model)
    assert loaded.predict(perovskites.iloc[3]).tolist() == loaded.predict(perovskites[3:4]).tolist()
    describe = matlens.Descriptors().fit(["SrTiO3", "GaAs"]).transform
    np.testing.assert_array_equal(describe(Composition("GaAs")), describe(["GaAs"]))


def test_predict_takes_formulas_and_conditions(cli, model):
    table = read(cli("predict", model, "SrTiO3", "CaHfO3", "--set", "temperature=300")[1])
    rows = pd.DataFrame({"formula": ["SrTiO3", "CaHfO3"], "temperature (K)": 300})
    np.testing.assert_array_equal(table["prediction"].map(float), matlens.load(model).predict(rows))
    assert read(cli("predict", model, "SiOx", "--set", "temperature=300")[1])["prediction"][0] == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predict", "MODEL", "SrTiO3"], "--set 'temperature (K)=VALUE'"),
        (["predict", "MODEL", "SrTiO3", "--set", "pressure=1"], "pressure"),
        (["predict", "MODEL", "absent.csv"], "absent.csv"),
        (["predict", "MODEL", "t.csv", "--out", "t.csv"], "would overwrite an input"),
        (["predict", "absent.matlens", "GaAs"], "There is no model"),
        (["predict", ".", "GaAs"], "not a finished study"),
        (["featurize", "t.csv", "--out", "t.csv"], "would overwrite an input"),
        (["fit", "t.csv"], "--target"),
        (["fit", "t.csv", "--target", "gpa"], "Did you mean 'gap (eV)'"),
        (["fit", "t.csv", "--target", "gap", "--out", "."], "is not a study"),
        (["fit", "t.csv", "--effort", "huge"], "huge"),
        (["fit", "absent.csv", "--target", "gap"], "absent.csv"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_nothing(
    cli, model, perovskites, tmp_path, arguments, words
):
    text = perovskites.to_csv(index=False)
    (tmp_path / "t.csv").write_text(text)
    status, output, messages = cli(*(model if word == "MODEL" else word for word in arguments))
    assert (status, output) == (2, "")
    assert words in messages
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_featurize_adds_descriptors_with_units(cli, tmp_path):
    (tmp_path / "t.csv").write_text("formula\nNaCl\nSiOx\nNaN\nGaAs\n")
    table = read(cli("featurize", "t.csv")[1])
    assert float(table["mean atomic mass (u)"][0]) == pytest.approx(58.44 / 2, abs=0.01)
    assert table["mean atomic number"].tolist() == ["14.0", "", "9.0", "32.0"]
    assert "variable" in table["note"][1]


def test_datasets_are_listed(cli):
    assert {"example", "example-alloys", "phosphors"} <= set(cli("datasets")[1].split())


def test_the_command_in_the_report_repeats_the_study(cli, perovskites, tmp_path):
    perovskites.to_excel(tmp_path / "my gaps.xlsx", index=False)
    options = ["--feature", "temperature", "--model", "ensemble", "--effort", "quick", "--folds", 2]
    status, output, messages = cli("fit", "my gaps.xlsx", "--target", "gap", *options)
    assert (status, output) == (0, "")
    assert "All 72 rows were used" in messages
    results = (tmp_path / "my gaps-study" / "results.json").read_text()
    assert cli(*shlex.split(json.loads(results)["command"])[1:], "--out", "again")[0] == 0
    assert (tmp_path / "again" / "results.json").read_text() == results


def test_predictions_can_be_predicted_again(cli, model, tmp_path):
    (tmp_path / "0.csv").write_text("formula,temperature (K)\nSrTiO3,300\n")
    for turn in range(3):
        assert cli("predict", model, f"{turn}.csv", "--out", f"{turn + 1}.csv")[0] == 0
    headers = (tmp_path / "3.csv").read_text().splitlines()[0].split(",")
    assert len(set(headers)) == len(headers) == 2 + 3 * 5


def test_a_closed_pipe_ends_quietly(model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "matlens", "predict", model, "SrTiO3", "--set=temperature=300"]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert ended.returncode == 0
    assert b"Broken pipe" not in ended.stderr


def test_output_survives_a_windows_code_page(model):
    command = ["-m", "matlens", "explain", model, "SrTiO₃", "--set", "temperature=300"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([sys.executable, *command], env=environment)
    assert output.startswith(rb"SrTiO\u2083: gap = ")
