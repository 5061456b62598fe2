import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.linear_model import LassoCV
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from matlens.errors import MatlensError
from matlens.learners.kernels import gaussian_process
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.kernels.machines import KernelMachine, decay, machine_from_sklearn
from matlens.learners.kernels.svr import fit_svr
from matlens.learners.lasso import PENALTIES, fit_lasso

LEARNERS = [fit_gaussian_process, fit_svr, fit_lasso]


def wavy(rows, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + X[:, -1] + 0.1 * rng.normal(size=rows)


@given(st.lists(st.floats(0, 200), min_size=1, max_size=40))
def test_decay_is_the_exponential(values):
    distance = np.array([values])
    out = np.empty_like(distance)
    decay(distance, 1.0, out)
    np.testing.assert_allclose(out, np.exp(-distance), rtol=1e-15)


@pytest.mark.parametrize(("power", "metric"), [(1, "cityblock"), (2, "sqeuclidean")])
def test_a_prediction_follows_the_formula_whatever_the_other_rows(power, metric):
    X, y = wavy(600, 7)
    rates = np.linspace(0.05, 0.3, 7)
    machine = KernelMachine(X[:37], y[:37], 2.0, rates, power)
    expected = 2 + np.exp(-cdist(X, X[:37], metric, w=rates)) @ y[:37]
    np.testing.assert_allclose(machine.predict(X), expected, atol=1e-13)
    assert machine.predict(X[301:302])[0] == machine.predict(X)[301]
    assert machine.predict(X + 1e200).tolist() == [2.0] * 600
    with pytest.raises(MatlensError, match="7 numbers"):
        machine.predict(X[:, :3])


def test_reads_an_svr_from_scikit_learn():
    X, y = wavy(60)
    svr = SVR().fit(X, y)
    np.testing.assert_allclose(machine_from_sklearn(svr).predict(X), svr.predict(X), atol=1e-12)
    with pytest.raises(MatlensError, match="'poly'"):
        machine_from_sklearn(SVR(kernel="poly").fit(X, y))


@pytest.mark.parametrize("fit", LEARNERS)
def test_units_change_nothing(fit):
    X, y = wavy(70)
    units = np.array([1e-9, 1.0, 1e12])
    other = fit(X[:50] * units, y[:50] * 1e-19 + 3e-19).predict(X[50:] * units)
    np.testing.assert_allclose(other * 1e19 - 3, fit(X[:50], y[:50]).predict(X[50:]), atol=1e-4)


@pytest.mark.parametrize("fit", LEARNERS)
@given(rows=st.integers(2, 14), levels=st.integers(1, 3), seed=st.integers(0, 99))
def test_tiny_tables_with_repeats_and_constants_give_finite_predictions(fit, rows, levels, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(2, size=(rows, 3)) * [1.0, 0, 5], rng.integers(levels, size=rows) + 0.1
    predictions = fit(X, y).predict(X)
    assert abs(predictions - y).max() <= 1.5 * np.ptp(y) + 1e-9


@pytest.mark.parametrize("fit", LEARNERS[:2])
def test_learns_a_curve_from_more_rows_than_it_tunes_on(fit):
    X, y = wavy(700, 2)
    # The noise gives a median error of 0.07, and a line 0.6.
    assert np.median(abs(fit(X[:500], y[:500]).predict(X[500:]) - y[500:])) < 0.09


def test_gaussian_process_agrees_with_scikit_learn():
    X, y = wavy(100, 2)
    X = (X - X[:80].mean(axis=0)) / X[:80].std(axis=0)
    kernel = ConstantKernel() * RBF() + ConstantKernel() * DotProduct(1, "fixed") + WhiteKernel()
    theirs = GaussianProcessRegressor(kernel, normalize_y=True)
    ours = fit_gaussian_process(X[:80], y[:80], per_feature=False)
    assert np.std(ours.predict(X[80:]) - theirs.fit(X[:80], y[:80]).predict(X[80:])) < 0.02


@pytest.mark.filterwarnings("ignore:The optimal value")
def test_a_laplacian_process_agrees_with_scikit_learn():
    X, y = wavy(100, 2)
    X = (X[:, :1] - X[:80, 0].mean()) / X[:80, 0].std()
    rough = ConstantKernel() * Matern(nu=0.5)
    kernel = rough + ConstantKernel() * DotProduct(1, "fixed") + WhiteKernel()
    theirs = GaussianProcessRegressor(kernel, normalize_y=True).fit(X[:80], y[:80])
    ours = fit_gaussian_process(X[:80], y[:80], power=1)
    assert np.std(ours.predict(X[80:]) - theirs.predict(X[80:])) < 0.05 * y.std()


@pytest.mark.parametrize(("power", "own"), [(1, []), (2, []), (2, [0.5, -0.2, 0.1])])
def test_marginal_likelihood_gradient_matches_finite_differences(power, own):
    evidence, logs = gaussian_process.Evidence(*wavy(30), power), [-1.0, -3.0, 0.3, *own]
    expected = approx_fprime(logs, lambda logs: evidence.cost_and_gradient(logs)[0], 1e-7)
    np.testing.assert_allclose(evidence.cost_and_gradient(np.array(logs))[1], expected, atol=1e-4)


@pytest.mark.parametrize("rows", [200, 3000])
def test_a_gaussian_process_follows_the_trend_far_from_its_rows(rows):
    X, y = wavy(rows, 2)
    machine = fit_gaussian_process(X + 100, y)
    near, far = np.array([[0.5, 0.5], [-1.0, 1.0]]), np.array([[0.5, 30.0], [0.5, -30.0]])
    assert machine.predict(near + 100) == pytest.approx(
        np.sin(2 * near[:, 0]) + near[:, 1], abs=0.05
    )
    assert machine.predict(far + 100) == pytest.approx(far[:, 1], rel=0.1)


def test_the_trend_does_not_crowd_out_a_curve_among_many_columns():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-1, 1, (200, 14))
        y = np.sin(3 * X[:, 0]) + 2 * X[:, 1] ** 2 + X[:, 2] + rng.normal(0, 0.05, 200)
        # A line errs by 0.6.
        assert abs(fit_gaussian_process(X[:75], y[:75]).predict(X[75:]) - y[75:]).mean() < 0.15


def test_length_scales_per_feature_discount_noise():
    X, y = wavy(200, 8)
    own, common = (
        np.std(fit_gaussian_process(X[:120], y[:120], per_feature).predict(X[120:]) - y[120:])
        for per_feature in (True, False)
    )
    assert own < 0.5 * common


@pytest.mark.parametrize("seed", range(3))
def test_lasso_equals_lasso_cv(seed):
    X, y = wavy(53, 8, seed)
    X[:, 1] += 3 * X[:, -1]
    theirs = LassoCV(alphas=PENALTIES * y.std(), cv=10, tol=1e-10, max_iter=10_000).fit(scale(X), y)
    np.testing.assert_allclose(fit_lasso(X, y).coefficients, theirs.coef_, atol=1e-5)
