"""Three or more classes."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import matlens
from matlens.models.contract import Settings
from matlens.models.fitting import fit_kind
from matlens.models.model import predict_rows
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.targets import pose_problems
from matlens.tables.audit.leaks import find_leaks
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import find_target
from matlens.tables.opening import open_table
from matlens.validation.scores import called_classes, class_cut, scores

NAMES = ["bcc", "fcc/l12", "mixed"]
QUICK = {"effort": "quick", "folds": 2, "jobs": 1}


def phases(rows, seed=0):
    """Uneven classes drawn from known probabilities."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    odds = np.exp(np.column_stack([3 * table["a"] - 2, 3 * table["b"] - 2, np.zeros(rows)]))
    truth = odds / odds.sum(axis=1, keepdims=True)
    places = (truth.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    return table.assign(phase=np.array(NAMES)[places]), truth


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table, path = phases(150)[0], tmp_path_factory.mktemp("phases")
    table.loc[:1, "phase"] = "sigma"
    matlens.study(table, "phase", model="ensemble", out=path, test=table[:20], **QUICK)
    return path


@settings(max_examples=25)
@given(st.integers(3, 6), st.integers(0, 999))
def test_scores_agree_with_scikit_learn(count, seed):
    rng = np.random.default_rng(seed)
    y, p = np.r_[:count, rng.integers(count, size=40)], rng.dirichlet([1] * count, 40 + count)
    cut = class_cut(y, count)
    assert scores(y, p, True, cut) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, (p / cut).argmax(axis=1)),
            "brier": metrics.brier_score_loss(y, p),
        }
    )


def test_only_uneven_classes_are_called_by_their_shares():
    p = np.array([[0.5, 0.3, 0.2]])
    assert called_classes(p, class_cut(np.repeat([0, 1, 2], [20, 15, 10]), 3)) == 0
    assert called_classes(p, class_cut(np.repeat([0, 1, 2], [70, 25, 5]), 3)) == 2


def test_probabilities_are_near_the_truth_and_explanations_add_up():
    (table, _), (new, truth) = phases(500), phases(500, seed=1)
    model = matlens.EnsembleClassifier(effort="quick").fit(table[["a", "b"]], table["phase"])
    found = model.predict_proba(new)
    assert model.classes_.tolist() == list(model.estimators_) == NAMES
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert abs(found - truth).mean() < 0.06
    own = np.column_stack([part.predict_proba(new)[:, 1] for part in model.estimators_.values()])
    np.testing.assert_allclose(own / own.sum(axis=1, keepdims=True), found)
    explained = model.explain(new[:2])
    np.testing.assert_allclose(explained.base + explained.contributions.sum(axis=1), found[:2])
    pairs = matlens.shapley_interactions(model, new[:2])
    np.testing.assert_allclose(pairs.sum(axis=2), explained.contributions, atol=1e-12)


def test_a_class_that_training_lacks_is_never_called():
    table = phases(60)[0]
    samples, y = make_samples(table[["a", "b"]]), 2.0 * (table["a"] > 0).to_numpy()
    wanted = Settings(True, "quick", multiclass=tuple(NAMES))
    predictor = fit_kind("ensemble", samples, y, np.arange(60), wanted).predictor
    found = predict_rows(predictor, samples, False)[0]
    assert found[:, 1].max() < 1e-9
    assert (called_classes(found, class_cut(y, 3)) == y).mean() > 0.9


def test_an_estimator_names_a_class_too_rare_to_learn():
    table = phases(60)[0]
    table.loc[0, "phase"] = "sigma"
    with pytest.warns(UserWarning, match="Too rare.*'sigma'"):
        model = matlens.EnsembleClassifier(effort="quick").fit(table[["a", "b"]], table["phase"])
    assert (model.wild_rows_, list(model.estimators_)) == ([0], NAMES)


def test_the_selector_finds_what_parts_each_class():
    table = phases(120)[0].assign(noise=np.random.default_rng(1).random(120))
    selector = matlens.StabilitySelector(2, folds=2).fit(table[["noise", "a", "b"]], table["phase"])
    assert selector.features_ == ["a", "b"]


def test_each_class_has_a_law_that_can_be_read_and_exported():
    table = phases(120)[0]
    model = matlens.LawClassifier(2, effort="quick").fit(table[["a", "b"]], table["phase"])
    assert [line.partition(": ")[0] for line in model.text().splitlines()] == NAMES
    assert (list(model.sympy()), model.latex().count("{class ")) == (NAMES, 3)
    row = {"a": 0.3, "b": -0.5}
    own = np.array([float(form.subs(row)) for form in model.sympy().values()])
    np.testing.assert_allclose(own / own.sum(), model.predict_proba(row)[0])


def test_a_study_scores_each_class_and_sets_the_rare_one_aside(folder):
    results = json.loads((folder / "results.json").read_text())
    assert (results["classes"], results["target"]["set_aside"]) == (NAMES, ["sigma"])
    assert results["rows"]["used"] == 148
    rows, counts = (pd.read_csv(folder / n) for n in ("predictions.csv", "figures/confusion.csv"))
    matrix = metrics.confusion_matrix(rows["measured"], rows["ensemble"])
    assert counts["rows"].tolist() == matrix.ravel().tolist()
    by_class = pd.read_csv(folder / "tables/class_scores.csv").query("model == 'ensemble'")
    np.testing.assert_allclose(by_class["recall"], matrix.diagonal() / matrix.sum(axis=1))
    balanced = results["models"]["ensemble"]["scores"]["balanced_accuracy"]
    assert balanced == pytest.approx(by_class["recall"].mean())
    page = (folder / "report.html").read_text()
    assert all(words in page for words in ("sigma", "greatest multiple", "Confusion matrix"))
    assert list(matlens.load_study(folder).predictions["measured"]) == list(rows["measured"])


def test_commands_take_several_classes(folder, cli):
    phases(30, seed=2)[0][["a", "b"]].to_csv("new.csv", index=False)
    assert cli("predict", folder, "new.csv", "--out", "p.csv")[0] == 0
    predicted = pd.read_csv("p.csv")
    for _, row in predicted.iterrows():
        assert row["probability"] == row[f"probability_{row['prediction']}"]
    assert cli("explain", folder, "new.csv", "--limit", "1", "--out", "e.csv")[0] == 0
    parts = pd.read_csv("e.csv").filter(regex="^(mean prediction of|contribution.* to) bcc$")
    np.testing.assert_allclose(parts.sum(axis=1), predicted["probability_bcc"], atol=1e-4)


def test_a_screen_takes_a_class_as_its_goal(folder):
    options = {"candidates": phases(30, seed=2)[0][["a", "b"]], "extrapolate": True, "spacing": 0}
    chances = matlens.load(folder).predict_table(options["candidates"])["probability_mixed"]
    best = matlens.screen(folder, goal="Mixed", top=3, **options)
    assert best["probability_mixed"].iloc[0] == chances.max()
    assert len(matlens.screen(folder, goal="mixed=0.5:", **options)) == (chances >= 0.5).sum()
    with pytest.raises(matlens.MatlensError, match="bcc, fcc/l12 and mixed"):
        matlens.screen(folder, maximize=True, **options)


@pytest.mark.parametrize(
    ("cells", "task", "classes"),
    [
        ([10, 2, 1], None, None),
        ([10, 2, 1], "classes", (1, 2, 10)),
        ([1, 0], "values", None),
        (["FCC", "bcc", "fcc ", "FCC", "B2"], None, ("B2", "bcc", "FCC")),
        (["<5", ">5"], None, ("<5", ">5")),
    ],
)
def test_the_task_follows_the_cells_unless_it_is_given(cells, task, classes):
    assert find_target(pd.Series(cells * 6, name="y"), task=task).classes == classes


def test_a_class_that_loses_its_rows_to_faults_is_set_aside(perovskites):
    table = perovskites.assign(kind=["a", "b"] * 33 + ["c"] * 6)
    table.loc[68:, "formula"] = "SiOx"
    target = pose_problem(open_table(table), Options("kind"), None).target
    assert (target.classes, target.set_aside) == (("a", "b"), ("c",))


def test_whole_numbers_are_not_regressed_in_silence():
    table = phases(40)[0].replace(dict(zip(NAMES, "012", strict=True))).astype(float)
    choice = matlens.study(table, "phase", model="ensemble", **QUICK).report.answers.choice
    assert choice.startswith("phase has only the whole numbers 0, 1 and 2")
    assert "task='classes'" in choice.replace('"', "'")


def test_among_several_targets_the_task_applies_where_it_can(perovskites):
    table = open_table(perovskites.assign(code=[0, 1, 2] * 24))
    problems = pose_problems(table, Options(["code", "gap"], task="classes"), None)
    assert [problem.target.classes for problem in problems] == [(0, 1, 2), None]


def test_a_leak_parts_every_class_from_every_other():
    y = np.tile([0.0, 1, 2], 10)
    samples = make_samples(pd.DataFrame({"code": (y + 1) % 3, "flag": 1.0 * (y == 0)}))
    feature = find_target(pd.Series(y, name="y")).feature
    (leak,) = find_leaks(samples, samples.identities(), y, feature, True)
    assert leak.details["column"].tolist() == ["code"]
