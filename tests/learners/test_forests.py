import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import datasets, ensemble, metrics

from matlens.errors import MatlensError
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.parallel import cores

X, Y = datasets.make_friedman1(1500, 20, noise=1.0, random_state=0)
TRAIN, TEST = slice(500), slice(500, None)
KINDS = ["extra", "random"]


def error(model):
    return abs(model.predict(X[TEST]) - Y[TEST]).mean()


@pytest.mark.parametrize("share", [1.0, 0.3])
@pytest.mark.parametrize(
    ("kind", "peer"),
    [("extra", ensemble.ExtraTreesRegressor), ("random", ensemble.RandomForestRegressor)],
)
def test_forests_are_as_accurate_as_scikit_learns(kind, peer, share):
    ours = grow_forest(X[TRAIN], Y[TRAIN], kind=kind, trees=50, feature_share=share)
    theirs = peer(50, max_features=share, random_state=0).fit(X[TRAIN], Y[TRAIN])
    assert error(ours) == pytest.approx(error(theirs), rel=0.07)
    np.testing.assert_allclose(
        impurity_importance(ours, 20), theirs.feature_importances_, atol=0.05
    )


def test_boosting_equals_scikit_learns_where_bins_hold_single_values():
    coarse = (X * 12).round()
    ours = fit_boosting(coarse, Y, rounds=15)
    theirs = ensemble.GradientBoostingRegressor(n_estimators=15, random_state=0).fit(coarse, Y)
    np.testing.assert_allclose(ours.predict(coarse), theirs.predict(coarse), atol=1e-6)


@pytest.mark.parametrize("best_cuts", [True, False])
def test_boosted_classes_are_log_odds_as_good_as_scikit_learns(best_cuts):
    classes = np.median(Y) < Y
    ours = fit_boosting(X[TRAIN], classes[TRAIN], classify=True, best_cuts=best_cuts, row_share=0.7)
    theirs = ensemble.GradientBoostingClassifier(random_state=0).fit(X[TRAIN], classes[TRAIN])
    loss = metrics.log_loss(classes[TEST], 1 / (1 + np.exp(-ours.predict(X[TEST]))))
    assert loss < 1.1 * metrics.log_loss(classes[TEST], theirs.predict_proba(X[TEST]))


def test_the_huber_loss_resists_outliers():
    spoiled = Y[TRAIN] + 100 * (np.arange(500) % 25 == 0)
    robust, plain = (fit_boosting(X[TRAIN], spoiled, huber=huber) for huber in (0.5, np.inf))
    assert error(robust) < 0.5 * error(plain)


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 30), st.integers(1, 11)),
        elements=st.floats(-(2.0**100), 2.0**100, width=32),
    )
)
def test_extra_trees_give_each_training_row_the_mean_of_its_twins(table):
    y = np.arange(len(table)) ** 2.0
    twins = (table[:, None] == table).all(axis=2)
    forest = grow_forest(table, y, trees=2, feature_share=0.3)
    np.testing.assert_allclose(forest.predict(table), twins @ y / twins.sum(axis=1))


@pytest.mark.parametrize("kind", KINDS)
def test_nodes_count_their_rows_and_leaves_are_large_enough(kind):
    trees = grow_forest(X[:, :3].round(1), Y, kind=kind, trees=3, min_leaf=7)
    children = trees.left[trees.feature >= 0]
    assert (trees.weight[trees.roots] == len(X)).all()
    assert trees.weight.min() == 7
    np.testing.assert_array_equal(
        trees.weight[trees.feature >= 0], trees.weight[children] + trees.weight[children + 1]
    )


def test_boosted_nodes_count_unsampled_rows_too():
    trees = fit_boosting(X, Y, rounds=3, row_share=0.5, huber=1.0)
    assert trees.value @ trees.weight == pytest.approx(trees.per_tree(X).sum())


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_fixes_the_forest_whatever_the_cores_or_the_unit(kind):
    with cores(1):
        serial = grow_forest(X, Y, kind=kind, trees=25, seed=3).predict(X + 0.1)
    with cores(2):
        tiny = grow_forest(X, Y * 2.0**-200, kind=kind, trees=25, seed=3).predict(X + 0.1)
    np.testing.assert_array_equal(serial, tiny * 2.0**200)
    assert (serial != grow_forest(X, Y, kind=kind, trees=25, seed=4).predict(X + 0.1)).any()


@pytest.mark.parametrize("fit", [grow_forest, fit_boosting])
def test_gaps_and_mismatched_shapes_are_errors(fit):
    with pytest.raises(MatlensError, match="Fill the missing values"):
        fit(np.where(X > 0.99, np.nan, X), Y)
    with pytest.raises(MatlensError, match="one target a row"):
        fit(X, Y[:-1])
