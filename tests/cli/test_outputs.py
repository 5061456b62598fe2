import gzip
import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens
from matlens.tables.writing.formats import save_table

QUICK = ["--model", "ensemble", "--effort", "quick", "--folds", 2, "--jobs", 1]
READERS = {
    "p.csv": pd.read_csv,
    "p.TSV": lambda path: pd.read_csv(path, sep="\t"),
    "p.csv.gz": pd.read_csv,
    "p.tsv.gz": lambda path: pd.read_csv(path, sep="\t"),
    "p.xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "p.parquet": pd.read_parquet,
    "p.json": pd.read_json,
    "p.json.gz": lambda path: pd.DataFrame(json.loads(gzip.decompress(path.read_bytes()))),
    "p.jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.fixture(scope="module")
def fitted(perovskites, tmp_path_factory):
    """A workbook, and a study of its column of noise."""
    folder = tmp_path_factory.mktemp("fitted")
    table = perovskites.assign(noise=np.random.default_rng(0).normal(size=len(perovskites)))
    table.to_excel(folder / "gaps.xlsx", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        matlens.study("gaps.xlsx", "noise", out="book", model="ensemble", effort="quick", folds=2)
    return folder


@pytest.fixture
def here(fitted, cli, tmp_path):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    shutil.copy("book/ensemble.matlens", "alone.matlens")
    Path("new.csv").write_text("formula,T\nSrTiO3,300\nQq,\nCaZrO3,2.5\n")
    return tmp_path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command", ["predict book", "featurize", "explain book", "screen book --candidates"]
)
def test_a_file_has_the_format_that_its_name_says(cli, here, command):
    for name, read in READERS.items():
        assert cli(*command.split(), "new.csv", "--out", name)[0] == 0
        written, expected = read(here / name), pd.read_csv("p.csv")
        numbers = expected.select_dtypes("number").dropna(axis=1, how="all")
        assert list(written) == list(expected)
        assert written["formula"].tolist() == ["SrTiO3", "Qq", "CaZrO3"]
        assert written["T"].dtype == float
        np.testing.assert_allclose(written[numbers.columns], numbers, rtol=1e-9, atol=1e-12)
        assert matlens.read_table(name).shape == expected.shape


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=33), min_size=1), max_size=4))
def test_text_stays_text(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.parquet"
    save_table([pd.DataFrame({"a": texts}, dtype=object), pd.DataFrame({"a": ["007"]})], path)
    assert pd.read_parquet(path)["a"].tolist() == [*texts, "007"]


def test_a_workbook_runs_no_text(tmp_path):
    texts = ["=1+1", "{=A1}", "https://example.org", "007", "<r><t>x</t></r>", "NaN"]
    save_table([pd.DataFrame({"=A2": texts})], tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (text, "s", None) for text in ["=A2", *texts]
    ]


def test_too_many_rows_for_a_sheet_leave_the_earlier_file(tmp_path):
    (path := tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(matlens.MatlensError, match="at most 1,048,575 rows"):
        save_table([pd.DataFrame({"a": np.zeros(1_048_576)})], path)
    assert snapshot(tmp_path) == {path: b"old"}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("predict book MgO --out gaps.xlsx", "the table of the study"),
        ("featurize new.csv --out gaps.xlsx", "the table of the study"),
        ("predict alone.matlens MgO --out book/predictions.csv", "a file of the study"),
        ("featurize new.csv --out book/results.json", "a file of the study"),
        ("featurize new.csv --out book/ensemble.matlens", "a file of the study"),
        ("featurize new.csv --out link.csv", "a file of the study"),
        ("featurize new.csv --out alone.matlens", "a saved model"),
        ("explain book MgO --out book/figures/parity.svg", "a file of the study"),
        ("screen book --elements Ca,O --figure book/figures/parity.pdf", "a file of the study"),
        ("screen book --elements Ca,O --out gaps.xlsx", "the table of the study"),
        ("predict book MgO --out pipe.csv", "a device or a pipe"),
        ("predict book MgO --out p.xls", "names no format"),
        ("predict book MgO --out p.xlsx.gz", "names no format"),
        ("predict book MgO --out other.xlsx", "of another format"),
    ],
)
def test_what_must_be_kept_is_refused(cli, here, command, words):
    Path("link.csv").symlink_to("book/predictions.csv")
    Path("other.xlsx").symlink_to("new.csv")
    os.mkfifo("pipe.csv")
    before = snapshot(here)
    status, _, messages = cli(*command.split())
    assert (status, snapshot(here)) == (2, before)
    assert words in messages


@pytest.mark.parametrize("change", ["moved", "edited"])
def test_a_model_file_alone_knows_its_table(cli, here, change):
    shutil.rmtree("book")
    table = Path("gaps.xlsx")
    table = table.rename("moved.xlsx") if change == "moved" else table
    if change == "edited":
        table.write_text("more rows")
    assert "the model's own table" in cli("predict", "alone.matlens", "MgO", "--out", table)[2]


def test_saving_a_model_replaces_only_a_model_outside_a_study(here):
    model, before = matlens.load("book"), snapshot(here)
    for name in ("book/ensemble.matlens", "gaps.xlsx", "new.csv"):
        with pytest.raises(matlens.MatlensError, match=name):
            model.save(name)
    model.save("alone.matlens")
    assert snapshot(here) == before


def test_a_link_and_a_mode_are_kept(cli, here):
    (real := Path("real.csv")).write_text("old")
    real.chmod(0o600)
    Path("link.csv").symlink_to(real)
    assert cli("predict", "book", "MgO", "--out", "link.csv")[0] == 0
    assert Path("link.csv").is_symlink()
    assert real.read_text().startswith("formula,prediction")
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_study_of_another_target_is_kept_and_the_advice_works(cli, here):
    command, before = ["fit", "gaps.xlsx", "--target", "gap", *QUICK], snapshot(here / "book")
    status, _, messages = cli(*command, "--out", "book")
    assert (status, snapshot(here / "book")) == (2, before)
    advice = shlex.split(messages.partition("Keep both with ")[2].partition(",")[0])
    assert cli(*command, *advice)[0] == 0
    assert "baseline" not in cli("predict", advice[1], "MgO")[2]


@pytest.mark.parametrize("model", ["book", "alone.matlens"])
def test_a_failure_to_beat_the_baseline_is_repeated(cli, here, model):
    for command, *rest in (["predict", "MgO"], ["explain", "MgO"], ["screen", "--template=MgO"]):
        assert "did not beat the baseline" in cli(command, model, *rest)[2]
