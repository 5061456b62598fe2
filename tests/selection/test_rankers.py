from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import (
    RFE,
    SequentialFeatureSelector,
    f_regression,
    mutual_info_regression,
    r_regression,
)
from sklearn.linear_model import Lasso, Ridge

from matlens.chemistry.descriptors.feature import Feature
from matlens.selection.labels import aliases_last, without_aliases
from matlens.selection.pools import GIVEN, Table, make_pool, obscurities
from matlens.selection.rankers import twelve as rankers
from matlens.selection.rankers.guided import guided_order
from matlens.selection.rankers.information import mutual_information
from matlens.selection.shortlist import shortlist
from matlens.tables.inputs.encoding import make_samples

TWELVE = rankers.twelve_rankers()


def table_of(X, y, groups=None, obscurity=GIVEN):
    groups = np.arange(len(y)) if groups is None else groups
    return Table(X, y, groups, np.broadcast_to(obscurity, X.shape[1]))


@pytest.fixture(scope="module", params=[0, 1])
def pool(request):
    """Correlated columns. The groups are the folds of an unshuffled ``KFold(3)``."""
    rng = np.random.default_rng(request.param)
    X = rng.normal(size=(120, 7)) @ (np.eye(7) + 0.4 * rng.normal(size=(7, 7)))
    y = X @ [2, -1, 0.5, 0.2, 0, 0, 0] + rng.normal(size=120)
    return make_pool(table_of(X, y, np.repeat([0, 1, 2], 40)))


def test_filters_equal_scikit_learn_and_scipy(pool):
    X, y = pool.X.round(1), pool.y
    high, low = X[y >= np.median(y)], X[y < np.median(y)]
    assert rankers.correlations(X, y) == pytest.approx(abs(r_regression(X, y)))
    assert rankers.anova_f(X, y) == pytest.approx(f_regression(X, y)[0])
    welch = stats.ttest_ind(high, low, equal_var=False).statistic
    assert rankers.welch_t(X, y) == pytest.approx(abs(welch))
    assert rankers.rank_sum(X, y) == pytest.approx(abs(stats.ranksums(high, low).statistic))


def test_mutual_information_equals_scikit_learn(pool):
    expected = mutual_info_regression(pool.X, pool.y, random_state=0)
    assert mutual_information(pool.X, pool.y) == pytest.approx(expected, abs=1e-9)


def test_mutual_information_of_labels_is_their_entropy():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=(2000, 2)).astype(float)
    assert mutual_information(labels, labels[:, 0]) == pytest.approx([np.log(4), 0], abs=0.06)


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("size", [1, 3, 5, 6])
def test_sequential_paths_equal_scikit_learn(pool, direction, size):
    peer = SequentialFeatureSelector(Ridge(), n_features_to_select=size, direction=direction, cv=3)
    expected = peer.fit(pool.X, pool.y).get_support(indices=True)
    assert sorted(TWELVE[f"{direction} selection"](pool)[:size]) == list(expected)


def test_linear_rankers_equal_scikit_learn(pool):
    X, y = pool.X, pool.y
    eliminated = RFE(Ridge(), n_features_to_select=1).fit(X, y).ranking_
    assert list(TWELVE["recursive elimination"](pool)) == list(np.argsort(eliminated))
    assert list(TWELVE["ridge"](pool)) == list(np.argsort(-abs(Ridge().fit(X, y).coef_)))
    slopes = abs(Lasso(0.01, tol=1e-12, max_iter=100_000).fit(X, y).coef_)
    assert list(slopes[TWELVE["lasso"](pool)]) == sorted(slopes, reverse=True)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("random forest importance", RandomForestRegressor(50, random_state=0)),
        ("boosting importance", GradientBoostingRegressor(random_state=0)),
    ],
)
def test_tree_rankers_agree_with_scikit_learn(name, peer):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (300, 6))
    pool = make_pool(table_of(X, 2 * X[:, 4] + 8 * X[:, 2] ** 2 + 0.7 * X[:, 0]))
    expected = np.argsort(-peer.fit(pool.X, pool.y).feature_importances_)
    assert list(TWELVE[name](pool)[:3]) == list(expected[:3]) == [2, 4, 0]


def test_a_median_split_of_a_mostly_zero_target_has_two_halves():
    y = np.r_[np.zeros(30), np.ones(10)]
    X = np.random.default_rng(0).normal(size=(40, 3)) + np.outer(y, [0, 5, 0])
    assert rankers.welch_t(X, y).argmax() == rankers.rank_sum(X, y).argmax() == 1


@pytest.mark.parametrize("rank", [aliases_last, partial(guided_order, wanted=4)])
def test_wrappers_find_a_product_that_no_correlation_shows(rank):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    pool = shortlist(make_pool(table_of(X, X[:, 3] * X[:, 8])), None, 4, 16)
    assert set(pool.columns[rank(pool)[:2]]) == {3, 8}


def test_a_label_stands_for_its_aliases_only_if_new_groups_will_have_known_labels():
    labels, x = np.arange(600) % 8, np.random.default_rng(0).normal(size=600)
    X = np.column_stack([labels == 3, x, labels // 2, labels])
    assert list(without_aliases(make_pool(table_of(X, x)))) == [3, 1]
    assert list(without_aliases(make_pool(table_of(X, x, labels)))) == [0, 1, 2, 3]


@given(st.integers(2, 12), st.integers(1, 6), st.integers(1, 4), st.integers(0, 999))
def test_every_ranker_orders_all_columns_of_any_table(rows, columns, levels, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, columns)).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    y, groups = rng.integers(levels, size=(2, rows))
    pool = shortlist(make_pool(table_of(X, y.astype(float), groups)), 0.95, 2, 4)
    for name, rank in rankers.twelve_rankers(4).items():
        assert sorted(rank(pool)) == list(range(len(pool.columns))), name


def test_a_pool_is_filled_scaled_and_free_of_constants_and_near_copies():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 200))
    X = np.column_stack([a, a + 0.05 * noise, np.ones(200), b, 3 * b, b + 0.05 * noise])
    X[:20, 3:5] = np.nan
    pool = make_pool(table_of(X, a, obscurity=[2, 0, GIVEN, GIVEN, GIVEN, GIVEN])).distinct(0.95)
    # The readable copy beats the more relevant one; the user's columns go only as exact copies.
    assert list(pool.columns) == [1, 3, 5]
    assert pool.X.std(axis=0) == pytest.approx(1)
    assert pool.X[0, 1] == pytest.approx(np.median(pool.X[20:, 1]))


def test_plain_descriptors_are_less_obscure():
    names = ["mean electronegativity", "highest period", "boiling point of the main element"]
    known = {feature.name: feature for feature in make_samples(["MgO"]).layout.descriptors}
    features = [Feature("highest load"), *(known[name] for name in names)]
    assert list(obscurities(features)) == [GIVEN, 0, 1, 2]
