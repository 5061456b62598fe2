import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from matlens import TunedSVR
from matlens.learners.kernels import racing, svr
from matlens.learners.kernels.active_set import solve, workspace
from matlens.learners.kernels.racing import consecutive_folds, race, rbf_kernels
from matlens.learners.kernels.svr import PAPER_GRID
from matlens.papers.band_gap.band_gap_recipe import paper_tables
from matlens.selection.guided.protocol import paper_splits


def table(rows, seed=0, columns=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(X[:, 0]) + X[:, -1] ** 2 + 0.1 * rng.normal(size=rows)


@given(
    rows=st.integers(2, 60),
    C=st.sampled_from(PAPER_GRID.C),
    gamma=st.sampled_from(PAPER_GRID.gamma),
    epsilon=st.sampled_from([0.001, 0.1, 5.0]),
    seed=st.integers(0, 999),
)
def test_the_solver_closes_the_duality_gap_from_any_start(rows, C, gamma, epsilon, seed):
    X, y = table(rows, seed)
    X, rng = X.round(), np.random.default_rng(seed)
    K = rbf_kernels(cdist(X, X, "sqeuclidean"), [gamma])[0]
    held_out = np.arange(rows) % 5 == 4
    beta = np.clip(rng.normal(size=rows).round(1) * C, -C, C)
    intercept = solve(K, y, held_out, C, epsilon, True, beta, workspace(rows))
    misses = np.maximum(abs(y - K @ beta - intercept) - epsilon, 0)[~held_out]
    gap = beta @ K @ beta + C * misses.sum() - y @ beta + epsilon * abs(beta).sum()
    assert abs(gap) < 1e-6 * C * rows
    assert abs(beta.sum()) < 1e-8 * C
    assert abs(beta).max() <= C * (1 + 1e-12)
    assert not beta[held_out].any()


@pytest.mark.parametrize("C", [1e-4, 1.0, 100.0])
@pytest.mark.parametrize("rows", [30, 31])
def test_the_solver_predicts_as_libsvm_does(C, rows):
    X, y = table(rows)
    K, beta = rbf_kernels(cdist(X, X, "sqeuclidean"), [1.0])[0], np.zeros(rows)
    intercept = solve(K, y, np.zeros(rows, bool), C, 0.01, True, beta, workspace(rows))
    expected = SVR(C=C, gamma=1.0, epsilon=0.01, tol=1e-9).fit(X, y).predict(X)
    np.testing.assert_allclose(K @ beta + intercept, expected, atol=1e-4)


@pytest.mark.parametrize(("seed", "unit"), [(0, 1), (1, 0.02), (2, 300), (3, 0.2)])
def test_racing_finds_the_best_cell_and_its_bounds_hold(seed, unit):
    X, y = table(34, seed)
    y, folds, work = y * unit, consecutive_folds(34, 5), workspace(34)
    kernels = rbf_kernels(cdist(X, X, "sqeuclidean"), PAPER_GRID.gamma)
    errors = np.empty((10, 3, 12, 5))
    for c, e, g, fold in np.ndindex(errors.shape):
        rows, cell = folds == fold, (PAPER_GRID.C[c], PAPER_GRID.epsilon[e])
        intercept = solve(kernels[g], y, rows, *cell, True, np.zeros(34), work)
        errors[c, e, g, fold] = np.mean((work.residuals[rows] - intercept) ** 2)
    cell, error, _ = race(kernels, y, folds, PAPER_GRID)
    assert error == pytest.approx(errors[cell].mean(), rel=1e-4)
    assert error == pytest.approx(errors.mean(axis=3).min(), rel=1e-4)
    bounds = racing._error_bounds(kernels, y, np.arange(5)[:, None] == folds, PAPER_GRID.C)
    assert (bounds <= errors.min(axis=1) * (1 + 1e-9)).all()
    assert bounds.max() > 0.5 * y.var()


def test_picks_the_cell_of_grid_search_cv(monkeypatch):
    # libsvm takes minutes at the grid's largest C.
    grid = PAPER_GRID._replace(C=PAPER_GRID.C[5:7], gamma=PAPER_GRID.gamma[4:8])
    monkeypatch.setattr(svr, "_PAPER", svr._PAPER._replace(grid=grid))
    X, y = table(43)
    ours = TunedSVR().fit(X, y)
    theirs = GridSearchCV(SVR(tol=1e-4), grid._asdict(), cv=10, scoring="neg_mean_squared_error")
    theirs.fit(X, y)
    assert ours.best_params_ == pytest.approx(theirs.best_params_)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=0.005)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=0.005)


def test_picks_the_authors_cells(data_file):
    data_file("GWgap_predictor_data_PRB_93_115104_2016.csv")
    (X, y), _ = paper_tables()
    found = [TunedSVR().fit(scale(X[train]), y[train]) for train, _ in paper_splits(len(y))[:5]]
    assert [model.best_params_ for model in found] == [
        {"C": 1e4, "epsilon": 0.01, "gamma": gamma} for gamma in (1e-3, 1e-4, 1e-3, 1e-3, 1e-4)
    ]


@given(st.integers(10, 99))
def test_folds_are_those_of_k_fold(rows):
    expected = [fold for fold, (_, test) in enumerate(KFold(10).split(range(rows))) for _ in test]
    assert consecutive_folds(rows, 10).tolist() == expected


def test_a_constant_target_is_predicted_as_it_is():
    X, _ = table(20)
    np.testing.assert_allclose(TunedSVR().fit(X, np.full(20, 7.5)).predict(X + 1), 7.5)


def test_groups_keep_copies_out_of_each_others_folds():
    X, _ = table(30)
    noise = np.random.default_rng(0).normal(size=30)
    X, y, groups = np.tile(X, (2, 1)), np.tile(noise, 2), np.tile(np.arange(30), 2)
    assert -TunedSVR().fit(X, y).best_score_ < 0.01
    assert -TunedSVR().fit(X, y, groups).best_score_ > 0.5 * y.var()


def test_the_route_for_large_tables_fits_the_same_function(monkeypatch):
    X, y = table(80)
    X *= [1e3, 1e-3]
    expected = svr.fit_svr(X, y).predict(X)
    monkeypatch.setattr(svr, "_ACTIVE_SET_ROWS", 50)
    np.testing.assert_allclose(svr.fit_svr(X, y).predict(X), expected, atol=0.02)


@parametrize_with_checks([TunedSVR()])
def test_follows_scikit_learns_conventions(estimator, check):
    check(estimator)
