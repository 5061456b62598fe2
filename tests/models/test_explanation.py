import io
import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.chemistry.descriptors.feature import Feature
from matlens.estimators.loading import as_estimator
from matlens.explain.shapley.games import coalitions, pairs_from_coalitions
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.trees.forests import grow_forest
from matlens.models.compact.explanation import explain_compact
from matlens.models.compact.training import fit_compact
from matlens.models.contract import Settings
from matlens.models.model import assemble_model, training_rows
from matlens.report.contributions import contribution_table
from matlens.report.sections.explanation_section import contribution_chart, explanation_charts
from matlens.storage.records import read_content, write_records
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import Target
from matlens.validation.splits import fold_pairs, group_folds

pytestmark = pytest.mark.filterwarnings("ignore:No exact routine")
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.random((150, 3)), columns=["cost", "Temperature (K)", "idle"])
SIGNAL = (3 * FRAME["cost"] - FRAME["Temperature (K)"]).to_numpy() + 0.1 * RNG.normal(size=150)
TASKS = {
    "plain": (Target(Feature("gap", "$a_$")), SIGNAL),
    "log": (Target(Feature("lifetime", "ns"), log=True), np.exp(SIGNAL)),
    "classes": (Target(Feature("phase"), ("crystal", "glass")), (SIGNAL > 1).astype(float)),
}


@pytest.fixture(scope="module", params=TASKS)
def explained(request):
    (target, measured), samples, groups = TASKS[request.param], make_samples(FRAME), np.arange(150)
    y, pairs = target.to_fitted(measured), fold_pairs(group_folds(groups, 3))
    settings = Settings(target.classify, "quick")
    fit, training = (
        fit_compact(samples, y, groups, settings),
        training_rows(FRAME, samples, measured),
    )
    model = assemble_model("compact", fit, samples, groups, target, training)
    return model, samples, explain_compact(model, samples, measured, groups, pairs, settings)


def test_the_table_of_contributions_adds_up_to_the_fitted_predictions(explained):
    model, samples, evidence = explained
    sums = evidence.tables["shapley"].groupby("row")["contribution"].sum()
    predictions, background = model.predict(samples)[sums.index], model.evaluate(model.background)
    expected = model.target.to_fitted(predictions) - model.target.to_fitted(background).mean()
    assert sums.to_numpy() == pytest.approx(expected, abs=1e-7)


def test_every_measure_names_the_planted_column(explained):
    _, _, evidence = explained
    assert set(evidence.tables["importances"].set_index("feature").idxmax()) == {"cost"}


def test_saved_evidence_is_drawn_even_with_text_that_is_bad_mathtext(explained):
    model, samples, evidence = explained
    file = io.BytesIO()
    write_records(file, {}, evidence)
    charts = explanation_charts(read_content(zipfile.ZipFile(file)), model.target)
    charts.append(
        contribution_chart(model.explain(samples.take(slice(1))), 0, model.target, "$x_$")
    )
    for chart in charts:
        figure = chart.figure()
        axes = figure.axes[0]
        # Measuring a label parses it.
        assert figure.get_tightbbox().width > 0
        labels = [axes.get_xlabel(), *(tick.get_text() for tick in axes.get_yticklabels())]
        assert any("cost" in label for label in labels), chart.name


def test_the_waterfall_ends_at_the_prediction(explained):
    model, samples, _ = explained
    table = contribution_table(model.explain(samples.take(slice(2))), 1)
    assert table["total"].iloc[-1] == pytest.approx(model.predict(samples)[1])


def test_the_public_functions_explain_our_estimators(explained):
    model, samples, _ = explained
    estimator, predictions = as_estimator(model), model.predict(samples)
    values = matlens.shapley_values(estimator, FRAME[:4], FRAME[10:30])
    assert values.shape == (4, len(estimator.features_))
    assert values.sum(axis=1) == pytest.approx(predictions[:4] - predictions[10:30].mean())
    pairs = matlens.shapley_interactions(estimator, FRAME[:4])
    assert pairs.sum(axis=2) == pytest.approx(matlens.shapley_values(estimator, FRAME[:4]))
    assert pairs == pytest.approx(pairs.transpose(0, 2, 1))


@pytest.mark.parametrize(
    "fit", [grow_forest, partial(grow_forest, combine="median"), fit_gaussian_process]
)
def test_our_interactions_are_those_of_the_prediction_shown_for_any_learner(explained, fit):
    model, samples, _ = explained
    X = model.predictor.inputs(samples)
    model = replace(model, predictor=replace(model.predictor, learner=fit(X, SIGNAL)))
    mixtures = [np.where(members, X[0], model.background) for members in coalitions(X.shape[1])]
    expected = pairs_from_coalitions(np.array([[model.evaluate(m).mean() for m in mixtures]]))[0]
    pairs = matlens.shapley_interactions(as_estimator(model), FRAME[:1])[0]
    assert pairs - np.diag(pairs.diagonal()) == pytest.approx(expected, abs=1e-8)
