import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import matlens
from matlens import MatlensError, shapley_interactions, shapley_values

shap = pytest.importorskip("shap")
RNG = np.random.default_rng(0)
# Eighths are exact in float32, to which shap rounds thresholds when it is given a background.
X = np.round(8 * RNG.normal(size=(80, 5))) / 8
Y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + 0.1 * RNG.normal(size=80)
FEW = {"n_estimators": 8, "random_state": 0}
TREES = [
    DecisionTreeRegressor(random_state=0),
    DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestRegressor(**FEW),
    ensemble.RandomForestClassifier(**FEW),
    ensemble.ExtraTreesRegressor(**FEW),
    ensemble.GradientBoostingRegressor(**FEW),
    ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=4),
]


def fitted(model, table=X):
    return clone(model).fit(table, Y > 0 if is_classifier(model) else Y)


def output(model):
    return (lambda X: model.predict_proba(X)[:, 1]) if is_classifier(model) else model.predict


@pytest.mark.parametrize("model", TREES, ids=lambda model: type(model).__name__)
def test_trees_equal_shap(model):
    model = fitted(model)
    explainer, pick = shap.TreeExplainer(model), (..., 1) if is_classifier(model) else ...
    assert shapley_values(model, X) == pytest.approx(explainer.shap_values(X)[pick], abs=1e-6)
    expected = explainer.shap_interaction_values(X[:9])[pick]
    assert shapley_interactions(model, X[:9]) == pytest.approx(expected, abs=1e-6)
    expected = shap.TreeExplainer(model, X[:30]).shap_values(X[:9])[pick]
    assert shapley_values(model, X[:9], X[:30]) == pytest.approx(expected, abs=1e-6)


def test_a_wide_forest_equals_shap():
    wide = np.column_stack([X, RNG.normal(size=(80, 40))])
    model = fitted(ensemble.ExtraTreesRegressor(**FEW), wide)
    explainer = shap.TreeExplainer(model)
    np.testing.assert_allclose(shapley_values(model, wide), explainer.shap_values(wide), atol=1e-9)
    expected = explainer.shap_interaction_values(wide[:2])
    np.testing.assert_allclose(shapley_interactions(model, wide[:2]), expected, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        SVR(C=10),
        SVR(kernel="linear"),
        make_pipeline(StandardScaler(), "passthrough", MinMaxScaler(), NuSVR()),
        GridSearchCV(make_pipeline(StandardScaler(), SVR()), {"svr__C": [1, 10]}, cv=2),
        ensemble.GradientBoostingClassifier(**FEW),
    ],
    ids=["rbf", "linear", "pipeline", "search", "boosted classifier"],
)
def test_other_models_equal_shap_on_all_coalitions(model):
    model, rows = fitted(model), X[:10]
    expected = shap.KernelExplainer(output(model), rows).shap_values(rows, l1_reg=0, silent=True)
    assert shapley_values(model, rows) == pytest.approx(expected, abs=1e-8)
    assert shapley_values(model, rows[:2], rows) == pytest.approx(expected[:2], abs=1e-8)
    pairs = shapley_interactions(model, rows)
    assert pairs.sum(axis=2) == pytest.approx(expected, abs=1e-8)
    assert pairs == pytest.approx(pairs.transpose(0, 2, 1))


def test_tuned_svr_sums_to_its_predictions():
    model = fitted(matlens.TunedSVR())
    predictions = model.predict(X)
    sums = shapley_values(model, X).sum(axis=1)
    assert sums == pytest.approx(predictions - predictions.mean(), abs=1e-8)


def test_sampled_values_are_labelled_and_still_sum():
    wide = pd.DataFrame(np.column_stack([X, X**2, X**3])).add_prefix("x")
    model = fitted(ensemble.GradientBoostingClassifier(**FEW), wide)
    with pytest.warns(UserWarning, match="approximate"):
        values = shapley_values(model, wide[:3], wide)
    probabilities = output(model)(wide)
    assert values.sum(axis=1) == pytest.approx(probabilities[:3] - probabilities.mean())
    with pytest.raises(MatlensError, match="15 features"):
        shapley_interactions(model, wide)


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (SVR(), X, "not fitted"),
        ("model.matlens", X, "not available for a str"),
        (fitted(Ridge()), X, "not available for a Ridge"),
        (fitted(SVR(kernel="poly")), X, "'poly'"),
        (fitted(make_pipeline(PCA(), SVR())), X, "'pca'"),
        (DecisionTreeClassifier().fit(X, np.arange(80) % 3), X, "3 classes"),
        (fitted(SVR()), X[:, :4], "4 features"),
        (fitted(TREES[0]), X * np.nan, "NaN"),
        (
            fitted(SVR(), pd.DataFrame(X, columns=list("abcde"))),
            pd.DataFrame(X, columns=list("edcba")),
            "names",
        ),
    ],
)
def test_what_cannot_be_explained_gets_a_clear_error(model, rows, message):
    with pytest.raises(MatlensError, match=message):
        shapley_values(model, rows)
