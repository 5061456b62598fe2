import numpy as np
import pytest
from sklearn.datasets import make_friedman1

import matlens
from matlens.models.contract import Settings
from matlens.models.fitting import fit_kind
from matlens.models.wild_rows import wild_rows
from matlens.tables.inputs import make_samples

X, Y = make_friedman1(400, 6, noise=0.5, random_state=0)
NOISE = np.random.default_rng(0).normal(size=len(Y))
SPOILT = [3, 40, 77]


def found(table, y):
    return np.flatnonzero(wild_rows(make_samples(table), y, np.arange(len(y)))).tolist()


def spoilt(values, factor):
    values = values.copy()
    values[SPOILT] *= factor
    return values


@pytest.mark.parametrize("estimator", [matlens.EnsembleRegressor, matlens.CompactRegressor])
def test_wild_targets_and_inputs_leave_other_predictions_and_intervals_alone(estimator):
    table, y = X[:100].copy(), Y[:100].copy()
    y[3], y[40], table[77, 0] = 1e12, 1000 * y[40], 1e12
    model = estimator(effort="quick").fit(table, y)
    clean = estimator(effort="quick").fit(np.delete(table, SPOILT, 0), np.delete(y, SPOILT))
    assert model.wild_rows_ == SPOILT
    np.testing.assert_allclose(model.predict_interval(X[100:]), clean.predict_interval(X[100:]))


def test_the_fit_names_the_rows_that_it_left_out():
    samples, y = make_samples(X[:100]), spoilt(Y[:100], 1e3)
    fit = fit_kind("ensemble", samples, y, np.arange(100), Settings(effort="quick"))
    assert list(fit.left_out) == SPOILT
    assert sorted([*fit.held_out.rows, *SPOILT]) == list(range(100))


@pytest.mark.parametrize("factor", [1e3, 1e-3, -1e3, 1e30])
@pytest.mark.parametrize("sign", [1, -1])
def test_slips_of_the_unit_are_found(factor, sign):
    assert found(X, spoilt(sign * Y, factor)) == SPOILT


def test_a_slip_is_found_beside_a_mass_at_zero_and_in_a_tiny_table():
    y = np.where(X[:, 5] > 0.5, Y, 0.0)
    y[SPOILT] = 9999
    assert found(X, y) == SPOILT
    assert found(X[:8], np.array([1.0, 1.1, 0.9, 1e12, 1.2, 0.8, 1.0, 1.3])) == [3]


@pytest.mark.parametrize("decades", [0.3, 1, 3])
def test_long_tails_are_kept(decades):
    assert found(10 ** (decades * np.column_stack([NOISE, NOISE[::-1]])), Y) == []
    assert found(X, 10 ** (decades * NOISE)) == []
    assert found(X, 10 ** (4 * decades * X[:, 0])) == []


def test_a_far_family_that_the_inputs_mark_out_is_kept():
    y = np.where(X[:, 5] > 0.95, 1e4 * Y, Y)
    assert found(X, y) == []
    y[3] = 1e12
    assert found(X, y) == [3]


def test_a_rare_class_stays_whole():
    table, classes = X.copy(), np.zeros(len(X))
    table[SPOILT, 0], classes[SPOILT] = 1e12, 1
    assert found(table, classes) == []
