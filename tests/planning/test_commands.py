import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.cli.main import run

CONDITIONS = ["--set", "T=300", "--set", "form=bulk"]


def test_screen_prints_csv_that_predict_repeats(files, capfd, tmp_path):
    sweep = ["--set", "T=100:500:200", "--set", "form=bulk", "--set", "x=0.2,0.4"]
    assert run(["screen", files["mass"], "--template", "Ga{x}In{1-x}As", *sweep]) == 0
    printed = capfd.readouterr()
    listed = pd.read_csv(io.StringIO(printed.out))
    assert "Screened 6 candidates" in printed.err
    listed[["formula", "T (K)", "form"]].to_csv(tmp_path / "rows.csv", index=False)
    assert run(["predict", files["mass"], str(tmp_path / "rows.csv")]) == 0
    predicted = pd.read_csv(io.StringIO(capfd.readouterr().out))
    pd.testing.assert_frame_equal(listed[predicted.columns], predicted)


@pytest.mark.parametrize("header", ["monomer", "monomer n=1"])
def test_a_header_and_a_label_that_are_set_may_hold_an_equals_sign(capfd, tmp_path, header):
    table, model = tmp_path / "table.csv", tmp_path / "model.matlens"
    X = pd.DataFrame({"T": np.arange(30.0), header: ["CH2=CH2", "none"] * 15})
    y = X["T"] + 50 * (X[header] == "CH2=CH2")
    X.assign(y=y).to_csv(table, index=False)
    matlens.LawRegressor(effort="quick").fit(X, y).save(model)
    settings = ["--set", f"{header}=CH2=CH2", "--set", "T=10.5"]
    suggest = ["suggest", table, "--target", "y", "--maximize", "--feature", header]
    for command in (["predict", model], ["screen", model], [*suggest, "--feature", "T"]):
        assert run([*map(str, command), *settings]) == 0
        row = pd.read_csv(io.StringIO(capfd.readouterr().out)).iloc[0]
        assert (row[header], row["prediction"]) == ("CH2=CH2", pytest.approx(60.5, abs=3))


@pytest.mark.parametrize(
    "space",
    [
        ["--template", "{Al,Ga}{x}In{1-x}As"],
        ["--template", "Ga{x}In{1-x}As{y}P{1-y}", "--step", "0.25"],
        ["--elements", "Ga,In,As", "--step", "0.1"],
        ["--candidates", "example-alloys"],
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_two_models_give_a_front_and_a_figure(files, tmp_path, space):
    out, figure = tmp_path / "front.csv", tmp_path / "figure.svg"
    goals = ["--goal", "max", "--goal", "min", "--out", str(out), "--figure", str(figure)]
    assert run(["screen", files["equation"], files["is_wide"], *space, *goals]) == 0
    assert {"formula", "wide_probability", "in_domain"} <= set(pd.read_csv(out))
    assert b"<svg" in figure.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["screen", "--elements", "Ga,As", "--set", "T"], "has no value"),
        (["screen", "--elements", "Ga,As", "--figure", "map.doc"], "names no figure"),
        (["screen", "--template", "GaAs", "--figure", "map.png"], "A figure needs"),
        (["screen", "--elements", "Ga,As", "--out", "MODEL"], "would overwrite an input"),
        (["explain", "Qq"], "not an element"),
        (["explain", "GaAs", "--out", "why.doc"], "for a figure, in .png"),
    ],
)
def test_a_mistake_exits_with_two(files, capfd, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    command, *rest = (files["equation"] if word == "MODEL" else word for word in arguments)
    assert run([command, files["equation"], *rest]) == 2
    printed = capfd.readouterr()
    assert message in printed.err
    assert not printed.out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "more"), [("equation", []), ("mass", CONDITIONS), ("is_wide", [])]
)
def test_explain_adds_up_to_the_prediction(files, capfd, tmp_path, name, more):
    out = tmp_path / "why.csv"
    assert run(["explain", files[name], "Ga0.45In0.55As", "Qq", *more, "--out", str(out)]) == 0
    printed = capfd.readouterr()
    saved = pd.read_csv(out)
    prediction = saved["probability" if name == "is_wide" else "prediction"][0]
    parts = saved.filter(regex="^contribution of|^mean prediction")
    assert parts.iloc[0].sum() == pytest.approx(prediction, rel=1e-7, abs=1e-7)
    assert parts.iloc[1].isna().all()
    changes = [float(text) for text in re.findall(r"   ([-+][\d.]+) +-?[\d.]+", printed.out)]
    mean = float(re.search(r"mean prediction +(\S+)", printed.out)[1])
    np.testing.assert_allclose(mean + sum(changes), prediction, rtol=5e-3, atol=2e-3)
    assert f"{prediction:.4g}" in printed.out.splitlines()[0]
    assert "Nearest training compounds" in printed.out
    assert "Row 2 cannot be read" in printed.err


def test_explain_draws_each_row_and_notes_the_domain(files, capfd, tmp_path):
    out = str(tmp_path / "why.png")
    assert run(["explain", files["equation"], "GaAs", "ZnAs", "--out", out]) == 0
    assert "Zn is not in the training data" in capfd.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["why-1.png", "why-2.png"]


def test_neither_command_imports_the_slow_libraries(files):
    model = files["equation"]
    code = (
        "import sys; from matlens.cli.main import run\n"
        f"assert run(['explain', {model!r}, 'GaAs']) == 0\n"
        f"assert run(['screen', {model!r}, '--elements', 'Ga,As', '--maximize']) == 0\n"
        "assert not {'sklearn', 'matplotlib', 'sympy', 'pymatgen'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
