import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance as reference_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

from matlens.explain.importances import (
    agreement,
    importance_shares,
    permutation_importance,
    refitted_importances,
)
from matlens.explain.shapley.summaries import dependence_table, importance_table


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, 3 * X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=300)


def ablate(X, y):
    def fit(X, y):
        return LinearRegression().fit(X, y).predict

    pairs, names = list(KFold(4).split(X)), list("abcd")[: X.shape[1]]
    return refitted_importances(fit, X, y, np.arange(len(y)), pairs, names)


def test_permutation_importance_matches_scikit_learn(table):
    model, options = LinearRegression().fit(*table), {"n_repeats": 30, "random_state": 0}
    expected = reference_importance(model, *table, scoring="neg_root_mean_squared_error", **options)
    found = permutation_importance(model.predict, *table, 30, 0)
    assert found == pytest.approx(expected.importances_mean, rel=0.03, abs=0.002)


def test_ablation_matches_refitting_by_hand(table):
    X, y = table
    ablation, _ = ablate(X, y)
    without_b = cross_val_predict(LinearRegression(), X[:, [0, 2]], y, cv=4)
    assert ablation["mae"][2] == pytest.approx(abs(without_b - y).mean())
    assert (ablation["lower"] > 0).tolist() == [False, True, True, False]


def test_a_copy_hides_a_column_from_ablation_but_not_from_permutation(table):
    X, y = table
    ablation, permutation = ablate(np.column_stack([X, X[:, 0]]), y)
    assert ablation["rise"][1] == pytest.approx(0, abs=1e-9)
    assert permutation[0] > 1


def test_the_only_column_is_ablated_to_a_constant(table):
    X, y = table
    assert ablate(X[:, :1], y)[0]["r2"][1] == pytest.approx(0, abs=0.05)


def test_agreement_is_spearmans_correlation():
    first, second = np.array([1.0, 4, 2, -1]), np.array([2.0, 3, 1, 0])
    shares = importance_shares(list("abcd"), {"first": first, "second": second})
    assert shares["feature"].tolist() == list("bacd")
    assert shares["first"][0] == pytest.approx(4 / 7)
    assert agreement(shares)["second"][0] == pytest.approx(spearmanr(first, second)[0])


def test_summaries_find_the_direction_and_the_partner(table):
    X, _ = table
    contributions = np.column_stack([X[:, 0] * X[:, 2], -2 * X[:, 1], 0 * X[:, 2]])
    importances = importance_table(list("abc"), X, contributions)
    assert importances["feature"].tolist() == list("bac")
    assert importances["trend"].tolist() == pytest.approx([-1, 0, 0], abs=0.2)
    dependence = dependence_table(list("abc"), X, contributions)
    assert set(dependence.query("feature == 'a'")["partner"]) == {"c"}
