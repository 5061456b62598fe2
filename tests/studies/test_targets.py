import io
import json

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.studies.options import Options
from matlens.studies.targets import folder_names, pose_problems
from matlens.tables.opening import open_table

TARGETS = ["strength (MPa)", "density"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(1, 5, 70), "b": rng.uniform(1, 5, 70)}).round(2)
    frame[TARGETS[0]] = 100 * frame["a"] + rng.normal(0, 5, 70)
    frame[TARGETS[1]] = 12 - frame["a"] - 0.3 * frame["b"] + rng.normal(0, 0.05, 70)
    frame.loc[:9, TARGETS[0]] = frame.loc[60:, TARGETS[1]] = np.nan
    return frame


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("targets") / "both"
    matlens.study(table, TARGETS, model="ensemble", effort="quick", folds=3, out=out)
    return out


def test_targets_share_folds_keep_their_own_rows_and_never_feed_each_other(folder):
    studies = matlens.load_study(folder)
    assert json.loads((folder / "results.json").read_text())["targets"] == {
        "strength (MPa)": "strength",
        "density": "density",
    }
    assert [study.results["inputs"] for study in studies.values()] == [["a", "b"]] * 2
    assert [len(study.predictions) for study in studies.values()] == [60, 60]
    both = studies["strength"].predictions.merge(studies["density"].predictions, on="row")
    assert len(both) == 50
    assert both["fold_x"].equals(both["fold_y"])
    assert matlens.load(folder / "density").predict([[2, 2]]) == pytest.approx(9.4, abs=0.3)


def test_the_overview_gives_the_trade_off_and_what_pulls_the_targets_apart(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "In the 50 rows that have both, density falls as strength rises" in page
    assert 'href="density/report.html"' in page


def test_commands_take_the_folder(cli, folder):
    settings = ["--set", "a=2", "--set", "b=2"]
    row = pd.read_csv(io.StringIO(cli("predict", folder, *settings)[1])).iloc[0]
    assert row["strength_prediction"] == pytest.approx(200, abs=20)
    assert row["density_prediction"] == pytest.approx(9.4, abs=0.3)
    status, output, _ = cli("explain", folder, *settings, "--out", "why.csv")
    assert (status, output.count("Contributions")) == (0, 2)
    assert {"strength_contribution of a", "density_lower"} <= set(pd.read_csv("why.csv"))


def test_a_score_ranks_as_its_arithmetic_does(folder):
    grid = {"a": "1.5:4.5:0.5", "b": "1.5:4.5:1"}
    every = matlens.screen(folder, set=grid)
    ratios = every["strength_prediction"] / every["density_prediction"]
    options = {"set": grid, "score": "strength / density", "top": 3, "extrapolate": True}
    best = matlens.screen(matlens.load_study(folder), **options)
    assert best["score"].tolist() == pytest.approx(ratios.nlargest(3).tolist())
    assert best.eval("score_lower < score < score_upper").all()
    capped = matlens.screen(folder, **options, goal=[":300", ":"])
    assert capped["score"][0] == pytest.approx(ratios[every["strength_prediction"] <= 300].max())


def test_a_study_of_other_targets_is_kept(table, folder):
    with pytest.raises(matlens.MatlensError, match="Keep both"):
        matlens.study(table, "density", out=folder)


def test_a_target_named_as_an_input_is_refused(table):
    with pytest.raises(matlens.MatlensError, match="'density' is both a target"):
        pose_problems(open_table(table), Options(TARGETS, feature="density"), None)


def test_folders_are_distinct_and_stay_inside():
    names = folder_names(["YS (MPa)", "ys (ksi)", "../tables", "%", "硬度"])
    assert list(names.values()) == ["YS", "ys-2", "tables-3", "target", "硬度"]


def test_a_sparse_target_needs_no_folds_of_its_own(table):
    frame = table.assign(paper=np.arange(len(table)) // 7)
    frame.loc[21:, "density"] = np.nan
    options = Options(TARGETS, group="paper")
    strength, density = pose_problems(open_table(frame), options, None)
    assert (len(strength.pairs), len(set(density.grouping.groups))) == (5, 3)
    assert sorted(np.concatenate([test for _, test in density.pairs])) == list(range(21))
