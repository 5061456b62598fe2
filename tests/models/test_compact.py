import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.preprocessing import scale

from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.symbols import SYMBOLS
from matlens.learners.network import fit_network
from matlens.models.compact import training as compact_fit
from matlens.models.compact.training import fit_compact, refit_learner
from matlens.models.contract import Settings
from matlens.models.fitting import fit_kind
from matlens.parallel import cores
from matlens.report.figures.stability_plots import stability_charts
from matlens.selection.contenders import LEARNERS
from matlens.selection.recurring import descriptors
from matlens.storage.records import read_content, write_records
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import Target

QUICK = Settings(effort="quick")


def fit(X, y, options=QUICK, **more):
    return fit_compact(make_samples(X), np.asarray(y, float), np.arange(len(y)), options, **more)


def predict(found, X):
    return found.predictor.evaluate(found.predictor.inputs(make_samples(X)))


def saved_and_read(content):
    file = io.BytesIO()
    write_records(file, {}, content)
    return read_content(zipfile.ZipFile(file))


def law(X):
    return np.sin(3 * X[:, 2]) + 2 * X[:, 7] ** 2 + X[:, 11]


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-1, 1, (2, 150, 30))
    y = law(X) + rng.normal(0, 0.05, 150)
    return X, y, new, fit(X, y)


def test_it_finds_the_planted_columns_and_no_others(planted):
    _, _, new, found = planted
    assert sorted(found.predictor.columns) == [2, 7, 11]
    assert abs(predict(found, new) - law(new)).mean() < 0.06
    assert "Most halves choose x" in found.details["summary"][0]


@pytest.mark.parametrize("rows", [200, 2000])
def test_it_finds_a_law_among_descriptors_that_have_near_copies(rows):
    rng = np.random.default_rng(0)
    symbols = np.array(SYMBOLS[11:18] + SYMBOLS[19:36] + SYMBOLS[37:54])
    formulas = [
        "".join(f"{symbol}{rng.integers(1, 5)}" for symbol in rng.choice(symbols, 3, replace=False))
        for _ in range(rows)
    ]
    samples, planted = make_samples(formulas), ["mean atomic mass", "spread of electronegativity"]
    names = [feature.name for feature in samples.layout.features]
    a, b = scale(samples.matrix[:, [names.index(name) for name in planted]]).T
    found = fit(formulas, a + np.sin(b) + rng.normal(0, 0.03, rows), Settings())
    assert sorted(feature.name for feature in found.predictor.features) == planted


def test_inner_errors_are_in_the_targets_unit(planted):
    _, y, _, found = planted
    errors = found.details["errors"].set_index("size")["error"]
    assert errors[0] == pytest.approx(abs(y - y.mean()).mean(), rel=0.05)
    assert errors[3] < errors[0] / 3


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_ignores_units_and_survives_saving(planted, name):
    X, y, new = planted[0][:, [2, 7, 11]], planted[1], planted[2]
    found = replace(planted[3].predictor, learner_name=name)
    learner = refit_learner(found, X, y, QUICK).learner
    rescaled = refit_learner(found, X * 2.0**-20, 1e6 * y + 1e7, QUICK)
    truth, new = law(new), new[:, [2, 7, 11]]
    predictions = learner.predict(new)
    assert abs(predictions - truth).mean() < 0.3
    assert (rescaled.evaluate(new * 2.0**-20) - 1e7) / 1e6 == pytest.approx(predictions, abs=1e-3)
    assert np.array_equal(saved_and_read(learner).predict(new[:1]), predictions[:1])


def test_the_choice_depends_on_neither_units_nor_cores(planted):
    X, y, new, found = planted
    with cores(1):
        other = fit(1e3 * X + 5, 1e-9 * y)
    assert other.details["method"] == found.details["method"]
    assert 1e9 * predict(other, 1e3 * new + 5) == pytest.approx(predict(found, new), abs=1e-4)


def test_a_shuffled_target_is_no_better_than_a_constant():
    rng = np.random.default_rng(0)
    (X, new), (y, truth) = rng.normal(size=(2, 200, 60)), rng.normal(size=(2, 200))
    found = fit(X, y)
    assert abs(found.held_out.predictions - y).mean() > 0.95 * abs(y - np.median(y)).mean()
    assert 0.97 < abs(predict(found, new) - truth).mean() / abs(truth).mean() < 1.1
    assert "no better than a constant" in " ".join(found.details["summary"])


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 1500, 6))
    found = fit(X, rng.random(1500) < expit(2 * X[:, 1] - 1), replace(QUICK, classify=True))
    probabilities = predict(found, new)
    assert found.predictor.columns[0] == 1
    assert abs(probabilities - expit(2 * new[:, 1] - 1)).mean() < 0.05
    assert 0 < probabilities.min() < probabilities.max() < 1


def test_a_large_table_is_searched_on_a_sample_and_calibrated_on_spare_groups(monkeypatch):
    monkeypatch.setitem(descriptors._SEARCH_ROWS, "quick", 200)
    monkeypatch.setattr(compact_fit, "_LARGE_TABLE", 1000)
    X = np.random.default_rng(0).uniform(-1, 1, (12_000, 12))
    found = fit(X, law(X), max_features=3)
    assert "200 rows" in found.notes[0]
    assert len(found.held_out.rows) == 600
    assert abs(found.held_out.predictions - law(X)[found.held_out.rows]).mean() < 0.1


def test_a_learner_is_not_chosen_for_more_rows_than_it_suits(planted, monkeypatch):
    monkeypatch.setitem(
        LEARNERS, "Gaussian process", replace(LEARNERS["Gaussian process"], most_rows=99)
    )
    assert planted[3].predictor.learner_name == "Gaussian process"
    assert fit(*planted[:2]).predictor.learner_name != "Gaussian process"


@settings(max_examples=12)
@given(st.integers(4, 12), st.integers(1, 4), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_a_tiny_table_gets_few_descriptors_and_a_sound_summary(
    rows, columns, levels, classify, seed
):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, columns)).astype(float)
    X[1:][rng.random((rows - 1, columns)) < 0.1] = np.nan
    y = np.r_[0, 1, rng.integers(2, size=rows - 2)] if classify else rng.integers(levels, size=rows)
    found = fit(X, y, Settings(classify, "normal", seed))
    assert np.isfinite(predict(found, X)).all()
    assert len(found.predictor.features) <= 3
    assert "nan" not in " ".join(found.details["summary"])


def test_the_details_are_saved_and_drawn(planted):
    details = saved_and_read(planted[3].details)
    pd.testing.assert_frame_equal(details["recurrence"], planted[3].details["recurrence"])
    recurrence, size = stability_charts(details, Target(Feature("gap", "eV")))
    error_panel = size.figure().axes[0]
    assert error_panel.get_ylabel() == "MAE (eV)"
    assert list(error_panel.lines[0].get_ydata()) == list(details["errors"]["error"])
    assert list(error_panel.lines[1].get_xdata()) == [len(planted[3].predictor.features)]
    leaders = [label.get_text() for label in recurrence.figure().axes[0].get_yticklabels()[:3]]
    assert sorted(leaders) == ["x11", "x2", "x7"]


def test_the_network_learns_a_product():
    X, new = np.random.default_rng(0).uniform(-1, 1, (2, 600, 2))
    network = fit_network(X + 100, X.prod(axis=1))
    assert abs(network.predict(new + 100) - new.prod(axis=1)).mean() < 0.03


@pytest.mark.parametrize("classes", [(), ("a", "b", "c")])
def test_a_folds_fit_predicts_as_a_final_fit_does(planted, classes):
    X, y = planted[0][:60, :12], planted[1][:60]
    samples, y = make_samples(X), 1.0 * np.digitize(y, [0.2, 1.2]) if classes else y
    settings = replace(QUICK, classify=bool(classes), multiclass=classes)
    final, fold = (
        fit_kind("compact", samples, y, np.arange(60), replace(settings, final=final))
        for final in (True, False)
    )
    np.testing.assert_array_equal(predict(fold, X), predict(final, X))
