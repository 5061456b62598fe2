"""Targets such as <0.1 and >2000."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import matlens
from matlens.models.bounds import _likeliest_weights, fill_bounds
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.running import _notes
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import find_target
from matlens.tables.opening import open_table
from matlens.validation.intervals import fit_intervals


def curved(rows, seed=0):
    """Inputs, the noiseless truth, and measurements."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 3)).round(3), columns=["a", "b", "c"])
    truth = (4 * X["a"] * X["b"] + np.sin(3 * X["c"])).to_numpy()
    return X, truth, (truth + rng.normal(0, 0.2, rows)).round(3)


def test_bounds_are_read_as_people_type_them():
    typed = {
        "<1E-10": (1e-10, -1), "> 2000 MPa": (2000, 1), "≤0,5": (0.5, -1), ">=-3": (-3, 1),
        "＜10⁻³": (1e-3, -1), "Below 5": (5, -1), "more than 7": (7, 1),
    }  # fmt: skip
    column = pd.Series([*typed, 1.0, 2.0, 3.0, "<LOD"], name="YS (MPa)")
    values, sides, reasons = find_target(column, log=False).read(column)
    assert list(zip(values, sides, strict=True))[:8] == [*typed.values(), (1.0, 0)]
    assert list(reasons) == [10]


def test_zeros_among_decades_are_bounds_below_the_least_value(perovskites):
    table = perovskites.assign(sigma=[0, 0, *np.logspace(-9, 0, 70)])
    problem = pose_problem(open_table(table), Options("sigma"), None)
    assert problem.target.log
    assert problem.rows.sides.tolist() == [-1, -1] + [0] * 70
    assert problem.rows.measured[:2] == pytest.approx(1e-9)
    assert "2 below a limit. A zero counts as below 1e-09." in _notes(problem)[0]


def test_the_censored_regression_finds_the_likeliest_weights():
    rng = np.random.default_rng(0)
    X, y, sides = rng.normal(size=(50, 3)), rng.normal(size=50), rng.integers(-1, 2, 50)

    def cost(weights):
        misses = X @ weights - y
        each = np.where(sides, stats.norm.logcdf(sides * misses), stats.norm.logpdf(misses))
        return weights @ weights / 2 - each.sum()

    expected = optimize.minimize(cost, np.zeros(3)).x
    np.testing.assert_allclose(_likeliest_weights(X, y, sides), expected, atol=1e-4)


@settings(max_examples=15)
@given(st.integers(4, 40), st.floats(0.05, 0.9), st.sampled_from([-1, 1]), st.integers(0, 99))
def test_filled_values_lie_beyond_their_limits_in_any_unit(rows, share, side, seed):
    X, _, y = curved(rows, seed)
    limit = np.quantile(y, share)
    sides = side * (side * (y - limit) > 0)
    y, samples = np.where(sides, limit, y), make_samples(X)
    filled = fill_bounds(samples, y, sides, False)
    assert (sides * (filled - y) >= -1e-6).all()
    assert np.array_equal(filled[sides == 0], y[sides == 0])
    np.testing.assert_allclose(fill_bounds(samples, 1e-9 * y, sides, False), 1e-9 * filled)


def test_bounds_remove_most_of_the_bias_near_the_limit():
    (X, _, y), (new, truth, _) = curved(300), curved(2000, seed=1)
    near, model = abs(truth - 1.2) < 0.2, matlens.EnsembleRegressor(effort="quick")
    dropped, bounded = (
        np.mean(model.fit(*table).predict(new[near]) - truth[near])
        for table in ((X[y > 1.2], y[y > 1.2]), (X, np.where(y > 1.2, y.astype(str), "<1.2")))
    )
    assert abs(bounded) < dropped / 2
    assert model.score(X, ["<99"] * 299 + [str(model.predict(X)[-1])]) == pytest.approx(1)


def test_bounds_that_are_met_do_not_narrow_intervals():
    predictions, ones = np.linspace(1, 2, 60), np.ones(60)
    y, sides = predictions + np.tile([0.5, 0.01], 30), np.tile([0, -1], 30)
    intervals = fit_intervals(y, predictions, ones, False, sides)
    assert intervals.half_widths(predictions, ones) == pytest.approx(0.5)


def test_a_study_scores_counts_and_marks_its_bounds():
    X, _, y = curved(90)
    table = X.assign(y=np.select([y < 1, y > 3], ["<1", ">3"], y.astype(str)))
    study = matlens.study(table, "y", model="ensemble", effort="quick", folds=2, jobs=1)
    rows, counts = study.predictions, {"below": (y < 1).sum(), "above": (y > 3).sum()}
    assert study.results["bounds"] == counts
    errors = abs(rows["ensemble"] - y)
    errors[y < 1], errors[y > 3] = (rows["ensemble"] - 1).clip(0), (3 - rows["ensemble"]).clip(0)
    assert study.scores.loc["ensemble", "mae"] == pytest.approx(errors.mean())
    assert f"{sum(counts.values())} bounds" in study.report.answers.accuracy
    marks = {
        line.get_marker(): len(line.get_xdata()) for line in study.figure("parity").axes[0].lines
    }
    assert (marks["<"], marks[">"]) == tuple(counts.values())
    assert study.model.nearest(X[y < 1][:1], 1)["measured"].item() == "<1"
