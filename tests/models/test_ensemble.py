import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import matlens
from matlens.models.contract import Settings
from matlens.models.ensemble import training as ensemble_fit
from matlens.models.ensemble.members import BUDGETS, Budget, Task, Views, candidates, fit_forest
from matlens.models.ensemble.training import fit_ensemble, fit_teacher
from matlens.models.ensemble.weights import BlendScorer
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import default_groups

X, Y = make_friedman1(1200, 6, noise=0.5, random_state=0)
TRAIN, TEST = slice(200), slice(200, None)
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=len(Y))


def fit(table, y, rows=TRAIN, classify=False):
    """The fit to ``rows``, and its predictions for the whole table."""
    samples = make_samples(table)
    training = samples.take(rows)
    found = fit_ensemble(training, y[rows], default_groups(training), Settings(classify, "quick"))
    return found, found.predictor.evaluate(found.predictor.inputs(samples))


def test_the_blend_beats_a_random_forest_and_knows_its_error():
    found, predictions = fit(X, Y)
    forest = RandomForestRegressor(30, random_state=0).fit(X[TRAIN], Y[TRAIN])
    error = abs(predictions - Y)[TEST].mean()
    assert error < 0.6 * abs(forest.predict(X) - Y)[TEST].mean()
    assert error < abs(found.held_out.predictions - Y[found.held_out.rows]).mean() < 1.6 * error
    assert found.details["members"]["weight"].sum() == pytest.approx(1)
    assert found.details["method"].startswith("is a blend of ")


def test_held_out_rows_come_from_models_that_lacked_their_groups():
    groups = np.arange(200) // 5
    y = NOISE[groups]
    held = fit_ensemble(make_samples(X[groups]), y, groups, Settings(effort="quick")).held_out
    assert sorted(held.rows) == list(range(200))
    assert np.corrcoef(held.predictions, y[held.rows])[0, 1] < 0.4


def test_a_nearly_linear_target_is_extrapolated():
    table = np.vstack([X[TRAIN], 3 * X[TEST]])
    line = table @ np.arange(6.0)
    found, predictions = fit(table, line + 0.05 * NOISE)
    assert abs(predictions - line)[TEST].mean() < 0.2
    assert "linear trend" in found.details["method"]


def test_a_wild_input_gets_a_bounded_prediction():
    table = X.copy()
    table[-1, 5] = 1e12
    _, predictions = fit(table, X @ np.arange(6.0) + 0.05 * NOISE)
    assert 15 < predictions[-1] < 70


def test_on_a_flat_boundary_the_blend_is_far_nearer_logistic_regression_than_a_forest():
    classes = 1.0 * ((X - 0.5).sum(axis=1) + 0.2 * NOISE > 0)
    peers = LogisticRegression(C=100), RandomForestClassifier(random_state=0)
    line, forest = (
        roc_auc_score(
            classes[TEST], peer.fit(X[TRAIN], classes[TRAIN]).predict_proba(X[TEST])[:, 1]
        )
        for peer in peers
    )
    ours = roc_auc_score(classes[TEST], fit(X, classes, classify=True)[1][TEST])
    assert line - ours < (line - forest) / 4


def test_steps_are_found_about_as_well_as_by_gradient_boosting():
    y = 2.0 * (X[:, 0] > 0.5) + (X[:, 1] > 0.3) * (X[:, 2] > 0.5) + 1 + 0.1 * NOISE
    peer = GradientBoostingRegressor(random_state=0).fit(X[TRAIN], y[TRAIN])
    assert abs(fit(X, y)[1] - y)[TEST].mean() < 1.2 * abs(peer.predict(X) - y)[TEST].mean()


def test_oblique_trees_follow_a_diagonal_better_than_plain_ones():
    classes, budget = 1.0 * (X[:, 0] > X[:, 1]), BUDGETS["normal"]
    task = Task(X[TRAIN], classes[TRAIN], np.arange(200), True, 0)
    learners = candidates(Views.of(make_samples(X).layout.features), 200, True, budget)
    plain, oblique = (
        abs(learners[name](task, budget, 0.2).predict(X) - classes)[TEST].mean()
        for name in ("extra trees", "oblique extra trees")
    )
    assert oblique < 0.7 * plain


def test_a_forest_grown_on_ranks_gives_back_the_values():
    y = np.exp(Y.round())
    forest = fit_forest(
        np.arange(6), Task(X, y, np.arange(len(y)), False, 0), BUDGETS["quick"], 0.1
    )
    np.testing.assert_allclose(forest.predict(X), y)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mass_at_zero_is_noticed_and_predicted_exactly(sign):
    y = sign * np.where(X[:, 5] > 0.5, Y, 0.0)
    found, predictions = fit(X, y)
    assert "exactly zero" in found.notes[0]
    assert (predictions[X[:, 5] < 0.45] == 0).all()
    assert abs(predictions - y)[X[:, 5] > 0.55].mean() < 2


def test_zero_among_other_counts_is_no_mass():
    found, _ = fit(X, 1.0 * np.random.default_rng(1).poisson(Y / 10))
    assert found.predictor.gate is None


def test_probabilities_are_near_the_true_ones():
    chance = 1 / (1 + np.exp(4 - 8 * X[:, 0]))
    classes = 1.0 * (np.random.default_rng(1).random(len(X)) < chance)
    _, probabilities = fit(X, classes, slice(500), classify=True)
    assert abs(probabilities - chance)[500:].mean() < 0.07


def test_the_spread_is_larger_where_the_noise_is():
    noisy = X[:, 5] > 0.5
    found, _ = fit(X, Y + 12 * noisy * NOISE, slice(400))
    samples = make_samples(X)
    _, spread = found.predictor.estimate(samples, found.predictor.inputs(samples))
    assert roc_auc_score(noisy[400:], spread[400:]) > 0.8


@pytest.mark.parametrize("y", [Y, np.where(X[:, 5] > 0.5, Y, 0.0)])
def test_held_out_spreads_are_on_the_scale_of_the_final_ones(y):
    found, predictions = fit(X, 1e4 * y)
    samples = make_samples(X)
    values, spreads = found.predictor.estimate(samples, found.predictor.inputs(samples))
    np.testing.assert_array_equal(values, predictions)
    assert 0.8 < found.held_out.spreads.mean() / spreads[TEST].mean() < 1.5


def test_blank_cells_and_labels_carry_signal():
    blank, label = X[:, 1] > 0.7, np.where(X[:, 2] > 0.5, "cast", "rolled")
    table = pd.DataFrame({"size": np.where(blank, np.nan, X[:, 0]), "route": label, "same": 1.0})
    y = 5.0 * blank + 3.0 * (label == "cast") + 1
    found, predictions = fit(table, y)
    names = [feature.name for feature in found.predictor.features]
    assert names == ["size", "route is cast", "route is rolled", "size is blank"]
    np.testing.assert_allclose(predictions, y, atol=0.2)


@pytest.fixture(scope="module")
def alloys():
    frame, dataset = load_dataset("example-alloys")
    gaps = frame[dataset.target].to_numpy(float)
    return make_samples(frame[dataset.formula]), np.maximum(gaps - np.quantile(gaps, 0.3), 0)


def test_the_teacher_labels_unseen_rows_well(alloys):
    samples, y = alloys
    teacher = fit_teacher(samples.take(slice(0, None, 2)), y[::2], Settings())
    assert abs(teacher.evaluate(teacher.inputs(samples)) - y)[1::2].mean() < 0.15 * y.std()


def test_a_large_table_is_sampled_and_keeps_its_best_descriptors(alloys, monkeypatch):
    samples, y = alloys
    y = y + samples.matrix[:, 0]
    monkeypatch.setitem(BUDGETS, "quick", Budget(len(y) - 10, 10, 0, 60, 40, 10**6))
    monkeypatch.setattr(ensemble_fit, "_SCOUT_ROWS", 50)
    monkeypatch.setattr(ensemble_fit, "_DOUBLE_PRECISION_ROWS", 50)
    found = fit_ensemble(samples, y, np.arange(len(y)), Settings(effort="quick"))
    assert f"{len(y) - 10} of {len(y)} rows" in found.notes[0]
    assert len(found.predictor.features) == 96
    assert abs(found.held_out.predictions - y[found.held_out.rows]).mean() < 0.2 * y.std()


@pytest.mark.parametrize("classify", [False, True])
def test_weights_go_to_the_members_that_are_right(classify):
    y = 1.0 * (Y + 3 * NOISE > 14) if classify else Y
    good = (Y - 14) / 2 if classify else Y + 0.1 * NOISE
    outputs = np.column_stack([good, good[::-1]])
    scorer = BlendScorer.of(y, classify, np.arange(len(y)), np.zeros(len(y), bool), good)
    assert scorer.weights(outputs, np.array([0.5, 0.5])).tolist() == [1, 0]
    expected = 1 - roc_auc_score(y, good) if classify else abs(good - y).mean()
    assert scorer.error(good) == pytest.approx(expected)


def test_a_few_interacting_columns_are_found_among_hundreds():
    X = np.random.default_rng(1).normal(size=(1500, 200))
    y = 2 * X[:, 7] * np.sign(X[:, 90]) + X[:, 7] + X[:, 90]
    model = matlens.EnsembleRegressor(effort="quick").fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9
