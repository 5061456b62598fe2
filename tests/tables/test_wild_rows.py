import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1

import matlens
from matlens.tables.audit.outliers import wild_rows
from matlens.tables.inputs.encoding import make_samples

X, Y = make_friedman1(400, 6, noise=0.5, random_state=0)
NOISE = np.random.default_rng(0).normal(size=len(Y))
SPOILT = [3, 40, 77]


def found(table, y):
    return sorted(wild_rows(make_samples(table), y, "y"))


def spoilt(values, cells):
    values = values.copy()
    values[SPOILT] = cells
    return values


@pytest.mark.parametrize("estimator", [matlens.EnsembleRegressor, matlens.CompactRegressor])
def test_wild_targets_and_inputs_leave_other_predictions_and_intervals_alone(estimator):
    table, y = X[:100].copy(), Y[:100].copy()
    y[3], y[40], table[77, 0] = 1e12, -999, 1e12
    model = estimator(effort="quick").fit(table, y)
    clean = estimator(effort="quick").fit(np.delete(table, SPOILT, 0), np.delete(y, SPOILT))
    assert model.wild_rows_ == SPOILT
    np.testing.assert_allclose(model.predict_interval(X[100:]), clean.predict_interval(X[100:]))


@pytest.mark.parametrize("cells", [-999, 9999, (-999, 9999, -99), (1e30, -1e9, 1e6)])
@pytest.mark.parametrize("y", [Y, 100 * Y, np.where(X[:, 5] > 0.5, Y, 0.0)])
def test_placeholders_and_lone_absurd_values_are_found(y, cells):
    assert found(X, spoilt(y, cells)) == SPOILT


def test_a_lone_value_is_found_in_a_tiny_table():
    assert found(X[:8], np.array([1.0, 1.1, 0.9, 1e12, 1.2, 0.8, 1.0, 1.3])) == [3]


def test_nines_among_values_of_their_size_are_data():
    assert found(X, spoilt(100 * Y, 999)) == []
    assert found(X, spoilt(-100 * Y, -999)) == []


@given(st.floats(-9, 9), st.sampled_from([1, -1]), st.integers(0, 100))
def test_neither_the_unit_nor_the_order_matters(decades, sign, seed):
    y = sign * 10**decades * spoilt(Y / 5, (-999, -999, 1e9))
    order = np.random.default_rng(seed).permutation(len(y))
    assert sorted(order[found(X[order], y[order])]) == SPOILT


@pytest.mark.parametrize("decades", [0.3, 1, 3])
def test_long_tails_are_kept(decades):
    assert found(10 ** (decades * np.column_stack([NOISE, NOISE[::-1]])), Y) == []
    assert found(X, 10 ** (decades * NOISE)) == []
    assert found(X, 10 ** (4 * decades * X[:, 0])) == []


@pytest.mark.parametrize("factor", [10, 1e4, -1e4, 1e-4])
def test_far_values_that_agree_are_kept(factor):
    y = spoilt(Y, factor * np.array([92, 93, 90]))
    assert found(X, y) == []
    y[9] = 1e12
    assert found(X, y) == [9]


def test_a_rare_class_stays_whole():
    table, classes = X.copy(), np.zeros(len(X))
    table[SPOILT, 0], classes[SPOILT] = -999, 1
    assert found(table, classes) == []


@pytest.mark.parametrize("kind", ["Equation", "Compact", "Ensemble"])
def test_every_kind_learns_a_far_family_of_one_chemical_system(kind):
    words = (
        "Al 1.18 In 3.41 Sn 3.72 Ta 4.47 V 5.4 Zn 0.85 La 4.9 Pb 7.2 Au2Bi 1.8 CuS 1.6 "
        "CuRh2S4 4.7 Zr2Co 5 BaBi3 5.7 YB6 6 NbS2 6.1 Sr2RuO4 1.5 RbOs2O6 6.3 YPd2Sn 4.6 "
        "BaTi2Sb2O 1.2 CaAlSi 7.8 YBa2Cu3O7 92 YBa2Cu3O6.95 93 YBa2Cu3O6.9 90"
    )
    formulas, kelvin = words.split()[::2], np.array(words.split()[1::2], float)
    model = getattr(matlens, f"{kind}Regressor")(effort="quick").fit(formulas, kelvin)
    assert model.wild_rows_ == []
    assert model.predict(["YBa2Cu3O7"])[0] == pytest.approx(92, rel=0.15)
