"""Neither the target's unit nor the order of the rows changes a result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens
from matlens.learners.normalisation import Normalisation
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import canonical_order

QUICK = {"effort": "quick", "n_jobs": 1}


@pytest.fixture(scope="module")
def table(perovskites):
    """Rounded values, which tie, and some rows measured twice."""
    rows = perovskites[::2].set_axis(["formula", "T", "y"], axis=1).round(1)
    return pd.concat([rows, rows[:4].assign(y=rows["y"][:4] + 0.2)], ignore_index=True)


def test_a_selector_ignores_the_unit_and_the_order(table):
    first, second = (
        matlens.StabilitySelector(3, folds=3, n_jobs=1).fit(rows[["formula", "T"]], unit * rows.y)
        for rows, unit in ((table, 1), (table[::-1], 96.485))
    )
    assert first.features_ == second.features_
    pd.testing.assert_frame_equal(first.stability_, second.stability_)


def test_a_study_ignores_the_unit_and_the_order_and_lists_rows_as_typed(table):
    first, second = (
        matlens.study(rows, "y", feature="T", model="compact", effort="quick", jobs=1)
        for rows in (table, table[::-1].assign(y=7.3 * table["y"]))
    )
    ours, theirs = first.predictions, second.predictions[::-1]
    np.testing.assert_array_equal(ours["measured"], table["y"])
    np.testing.assert_array_equal(ours["fold"], theirs["fold"])
    values = ours.columns.drop(["row", "fold"])
    np.testing.assert_allclose(theirs[values], 7.3 * ours[values], rtol=1e-9)
    assert len(first.rules) == len(second.rules)
    ratios = [study.results["random_split_error_ratio"] for study in (first, second)]
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-9)


@given(st.integers(0, 1000), st.floats(1e-30, 1e30), st.booleans())
def test_a_normalised_target_is_the_same_to_the_last_bit(seed, factor, log):
    y = np.random.default_rng(seed).integers(1, 9, 12) / 10
    first, second = (np.log(values) if log else values for values in (y, factor * y))
    unit = Normalisation.of(first, log)
    assert unit.apply(first).tolist() == Normalisation.of(second, log).apply(second).tolist()
    np.testing.assert_allclose(unit.restore(unit.apply(first)), first, atol=1e-8)


def test_a_rows_place_says_nothing_of_its_target():
    y = np.arange(2000.0)
    order = canonical_order(make_samples(np.zeros((len(y), 1))), y, None)
    assert abs(np.corrcoef(y[order], y)[0, 1]) < 0.07


@pytest.mark.parametrize("regressor", [matlens.CompactRegressor, matlens.EnsembleRegressor])
def test_a_target_that_is_never_negative_has_a_floor_and_no_ceiling(regressor):
    X = np.random.default_rng(0).uniform(0, 1, (60, 2))
    model = regressor(**QUICK).fit(X, X.sum(axis=1) / 2)
    far = np.array([[-0.3, -0.3], [-2.0, 0.1], [0.5, 0.5], [1.2, 1.2]])
    predictions, explanation = model.predict(far), model.explain(far)
    assert predictions.min() == 0
    assert predictions.max() > 1
    assert model.predict_interval(far).min() == 0
    total = explanation.base + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, predictions, atol=1e-9)
    pairs = matlens.shapley_interactions(model, far)
    np.testing.assert_allclose(pairs.sum(axis=2), explanation.contributions, atol=1e-9)


def test_an_estimator_fits_the_logarithm_despite_a_zero_unless_told_not_to():
    x = np.linspace(0, 1, 40)[:, None]
    y = 10 ** (9 * x[:, 0] - 9)
    y[3] = 0
    model = matlens.CompactRegressor(**QUICK).fit(x, y)
    assert (model.log_target_, model.wild_rows_) == (True, [])
    assert model.model_.training.sides.sum() == -1
    assert model.predict([[0.3]])[0] == pytest.approx(10**-6.3, rel=0.3)
    assert not model.set_params(log_target=False).fit(x, y).log_target_
    with pytest.raises(matlens.MatlensError, match="no logarithm"):
        model.set_params(log_target=True).fit(x, y - 0.5)
