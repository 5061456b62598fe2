import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import matlens
from matlens.report.sections.answers import answer

GAP, KELVIN = "gap (eV)", "temperature (K)"
KINDS = ["law", "equation", "compact", "ensemble"]


def quick(table, target=GAP, **options):
    return matlens.study(
        table, target, **{"feature": KELVIN, "effort": "quick", "folds": 3} | options
    )


@pytest.fixture(scope="module")
def saved(perovskites, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return quick(perovskites[12:], test=perovskites[:12], out=folder), folder


def test_the_scores_are_those_of_the_saved_predictions(saved):
    results = json.loads((saved[1] / "results.json").read_text())
    predictions = pd.read_csv(saved[1] / "predictions.csv")
    assert (results["task"], results["split"]) == ("regression", "system")
    assert results["rows"] == {"read": 60, "used": 60, "excluded": 0}
    assert predictions["row"].tolist() == list(range(2, 62))
    for kind in KINDS:
        error = metrics.mean_absolute_error(predictions["measured"], predictions[kind])
        assert results["models"][kind]["scores"]["mae"] == pytest.approx(error)
        assert error < results["baseline"]["scores"]["mae"]
    assert results["beats_baseline"]
    assert 1 <= len(results["models"]["compact"]["features"]) <= 10


def test_no_system_is_in_two_folds(saved, perovskites):
    folds = saved[0].predictions["fold"].groupby(perovskites["formula"][12:].to_numpy())
    assert (folds.nunique() == 1).all()


def test_a_saved_study_opens_whole(saved, perovskites):
    study, folder = saved
    opened = matlens.load_study(folder)
    pd.testing.assert_frame_equal(opened.predictions, study.predictions)
    assert (opened.figures, opened.rules) == (study.figures, study.rules)
    for kind in KINDS:
        pd.testing.assert_frame_equal(
            matlens.load(folder / f"{kind}.matlens").predict_table(perovskites),
            study.models[kind].predict_table(perovskites),
            check_exact=True,
        )
    assert type(matlens.load(folder)) is type(study.model)


def test_every_figure_is_saved_with_its_data(saved):
    study, folder = saved
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<figcaption>") == len(study.figures) > 10
    assert len(page) < 5e6
    assert "http" not in page
    for name in study.figures:
        assert all(
            (folder / "figures" / f"{name}.{e}").stat().st_size for e in ("svg", "pdf", "csv")
        )
    assert study.figure("parity").axes
    assert "Which model should I use?" in study._repr_html_()


def test_neither_jobs_nor_the_test_table_change_the_models(saved, perovskites):
    alone = quick(perovskites[12:], jobs=1)
    pd.testing.assert_frame_equal(alone.predictions, saved[0].predictions, check_exact=True)
    for kind in KINDS:
        np.testing.assert_array_equal(
            alone.models[kind].predict(perovskites), saved[0].models[kind].predict(perovskites)
        )


def test_a_folds_own_targets_do_not_touch_its_predictions(saved, perovskites):
    held_out = (saved[0].predictions["fold"] == 1).to_numpy()
    table = perovskites[12:].copy()
    table.loc[held_out, GAP] = np.random.default_rng(0).normal(0, 30, held_out.sum())
    columns = [*KINDS, "baseline"]
    pd.testing.assert_frame_equal(
        quick(table).predictions.loc[held_out, columns], saved[0].predictions.loc[held_out, columns]
    )


def test_a_shuffled_target_scores_no_better_than_the_baseline(perovskites):
    study = quick(
        perovskites.assign(**{GAP: np.random.default_rng(1).permutation(perovskites[GAP])})
    )
    assert (study.scores["r2"] < 0.05).all()
    assert not study.results["beats_baseline"]
    assert study.report.answers.choice.startswith("No model beats the baseline")
    assert study.rules == []


def test_two_words_are_classified(perovskites, tmp_path):
    table = perovskites.assign(kind=np.where(perovskites[GAP] > 3, "wide", "narrow"))
    study = quick(table, "kind", positive="narrow", out=tmp_path)
    assert study.results["task"] == "classification"
    # Two dozen compounds are too few to pay for a law's term in generic descriptors.
    assert (study.scores.loc[KINDS, "roc_auc"].drop("law") > 0.8).all()
    answer = matlens.load(tmp_path).predict_table(table.tail(1)).iloc[0]
    assert answer["prediction"] == "wide"
    assert answer["probability"] < 0.5


def test_a_log_target_is_the_default_for_decades_and_reported_in_the_users_unit(perovskites):
    table = perovskites.assign(resistivity=10 ** (2 * perovskites[GAP]))
    plain = quick(table, "resistivity", model="ensemble", log_target=False)
    assert not plain.results["target"]["log"]
    study = quick(table, "resistivity", model="compact")
    assert "fitted to its logarithm" in " ".join(study.results["notes"])
    np.testing.assert_allclose(study.predictions["measured"], table["resistivity"])
    answers, explanation = study.model.predict_table(table), study.model.explain(table[:3])
    assert np.median(abs(np.log10(answers["prediction"] / table["resistivity"]))) < 0.5
    assert ((answers["lower"] > 0) & (answers["lower"] < answers["prediction"])).all()
    total = explanation.base + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, answers["prediction"][:3], atol=1e-6 * explanation.base)


def test_markup_in_headers_and_labels_stays_text(perovskites, tmp_path):
    nasty = r"<script>alert(1)</script> $\frac{ & 50%_"
    table = perovskites.rename(columns={GAP: nasty, KELVIN: f"={nasty}"})
    table["route"] = [f"<b>{nasty}", "=1+1"] * 36
    table[nasty] += [0, 2] * 36
    quick(table, nasty, feature=[f"={nasty}", "route"], out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<b>" not in page
    for path in tmp_path.rglob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).stack()
        assert not cells.str.startswith("=").any(), path.name


@pytest.mark.parametrize("upper", [-0.1, 0.1])
def test_a_recommendation_that_may_be_no_better_than_the_baseline_says_so(saved, upper):
    study = saved[0]
    verdict = {"recommended": "compact", "most_accurate": "ensemble", "beats_baseline": True}
    tables = study.evidence.tables
    evidence = replace(
        study.evidence,
        summary=study.results | verdict,
        tables=tables | {"comparisons": tables["comparisons"].assign(upper=upper)},
    )
    choice = answer(evidence, {kind: study.models[kind].model_ for kind in KINDS}).choice
    assert ("not clearly better than the baseline" in choice) == (upper > 0)


def test_the_summary_quotes_the_deciding_score_and_why_rows_were_left_out(perovskites):
    table = perovskites.assign(wide=perovskites[GAP] > 3)
    table.loc[4, "formula"] = "SiOx"
    study = quick(table, "wide", model="ensemble", folds=2, test=table[table["wide"]][5:8])
    brier = study.results["models"]["ensemble"]["test_scores"]["brier"]
    assert f"On the test table: Brier score {brier:.3f}." in study.report.answers.accuracy
    assert "unusable row is on line 6: 'SiOx'" in " ".join(study.results["notes"])


def test_a_tilde_in_a_path_is_the_home_folder(saved, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    saved[0].model.save("~/gap.matlens")
    assert (tmp_path / "gap.matlens").exists()
    assert matlens.load("~/gap.matlens").features_ == saved[0].model.features_


def test_wild_cells_are_excluded_and_spoil_neither_the_scores_nor_the_domain(perovskites):
    table = perovskites.astype({KELVIN: float})
    table.loc[5, GAP], table.loc[40, KELVIN] = -999, 1e12
    study = quick(table, model="compact")
    assert study.results["rows"] == {"read": 72, "used": 70, "excluded": 2}
    assert study.evidence.excluded["line"].tolist() == [7, 42]
    assert study.scores["mae"]["compact"] < 0.4 < study.scores["mae"]["baseline"] < 1.5
    hot = study.model.predict_table(perovskites[:1].assign(**{KELVIN: 5000}))
    assert not hot["in_domain"][0]
    assert study.evidence.details["explanation"].tables["ablation"]["mae"].max() < 3
