import dataclasses

import numpy as np
import pytest
from sklearn import ensemble, linear_model, tree

from matlens.errors import MatlensError
from matlens.learners.trees.importing import trees_from_sklearn
from matlens.learners.trees.nodes import impurity_importance

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1200, 5))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 0.1 * RANDOM.normal(size=len(X))
TRAIN = slice(400)


def forest():
    return ensemble.RandomForestRegressor(6, random_state=0).fit(X[TRAIN], Y[TRAIN])


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(random_state=0),
        tree.DecisionTreeRegressor(max_leaf_nodes=20),
        tree.DecisionTreeRegressor(min_samples_split=1000),
        ensemble.RandomForestRegressor(5, random_state=0),
        ensemble.ExtraTreesRegressor(5, random_state=0),
        ensemble.GradientBoostingRegressor(n_estimators=10),
        ensemble.GradientBoostingRegressor(n_estimators=10, init="zero", loss="huber"),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ],
    ids=repr,
)
def test_imported_regressors_predict_as_scikit_learn_does(model):
    model.fit(X[TRAIN], Y[TRAIN])
    np.testing.assert_allclose(trees_from_sklearn(model).predict(X), model.predict(X), atol=1e-12)


@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier])
def test_imported_classifiers_give_the_second_class(kind):
    model = kind(5, min_samples_leaf=3, random_state=0).fit(X[TRAIN], Y[TRAIN] > 0)
    np.testing.assert_allclose(trees_from_sklearn(model).predict(X), model.predict_proba(X)[:, 1])


def test_neighbouring_float32_values_stay_apart():
    column = (2.0**20 + np.arange(40) / 8)[:, None]
    model = tree.DecisionTreeRegressor().fit(column, np.arange(40))
    np.testing.assert_array_equal(trees_from_sklearn(model).predict(column), np.arange(40))


def test_each_tree_and_their_median():
    model = forest()
    expected = np.column_stack([member.predict(X) for member in model.estimators_])
    trees = dataclasses.replace(trees_from_sklearn(model), combine="median")
    np.testing.assert_array_equal(trees.per_tree(X), expected)
    np.testing.assert_allclose(trees.predict(X), np.median(expected, axis=1))
    assert trees.predict(X[:0]).shape == (0,)


def test_impurity_importance_matches_scikit_learn():
    boosted = ensemble.GradientBoostingRegressor(n_estimators=10).fit(X[TRAIN], Y[TRAIN])
    for model in (forest(), boosted):
        ours = impurity_importance(trees_from_sklearn(model), 5)
        np.testing.assert_allclose(ours, model.feature_importances_, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "target", "reason"),
    [
        (ensemble.GradientBoostingClassifier(n_estimators=2), Y > 0, "not a tree"),
        (tree.DecisionTreeClassifier(), np.arange(len(X)) % 3, "3 classes"),
        (tree.DecisionTreeRegressor(), X[:, :2], "2 targets"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=1), Y**2, "poisson"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()), Y, "Ridge"),
    ],
)
def test_models_that_are_not_plain_trees_are_refused(model, target, reason):
    with pytest.raises(MatlensError, match=reason):
        trees_from_sklearn(model.fit(X, target))


def test_too_few_columns_and_broken_links_are_errors():
    trees = trees_from_sklearn(forest())
    with pytest.raises(MatlensError, match="read 5 columns"):
        trees.predict(X[:, :3])
    with pytest.raises(MatlensError, match="damaged"):
        dataclasses.replace(trees, left=trees.left + len(trees.left)).predict(X)
