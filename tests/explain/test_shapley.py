from dataclasses import replace
from itertools import combinations
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens.errors import MatlensError
from matlens.explain.shapley.exact import exact_shapley
from matlens.explain.shapley.games import pairs_from_coalitions, shapley_from_coalitions
from matlens.explain.shapley.kernel_values import kernel_worths
from matlens.explain.shapley.sampling import enumerates, sampled_shapley
from matlens.explain.shapley.tree_values import tree_interactions
from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.parallel import cores

seeds = st.integers(0, 10_000)


def brute_force(worth, players):
    """Shapley values and shap's interaction values, straight from their definitions."""
    subsets = [frozenset(s) for n in range(players + 1) for s in combinations(range(players), n)]
    v = {subset: worth(subset) for subset in subsets}
    values, pairs = np.zeros(players), np.zeros((players, players))
    for s in subsets:
        outside = sorted(set(range(players)) - s)
        for i in outside:
            share = factorial(len(s)) * factorial(len(outside) - 1) / factorial(players)
            values[i] += share * (v[s | {i}] - v[s])
        for i, j in combinations(outside, 2):
            share = factorial(len(s)) * factorial(len(outside) - 2) / factorial(players - 1) / 2
            pairs[[i, j], [j, i]] += share * (v[s | {i, j}] - v[s | {i}] - v[s | {j}] + v[s])
    return values, pairs + np.diag(values - pairs.sum(axis=1))


def interventional(predict, row, background):
    def worth(subset):
        return predict(np.where(np.isin(range(len(row)), list(subset)), row, background)).mean()

    return brute_force(worth, len(row))


def by_counts(trees, row):
    def expected(node, subset):
        feature, left = trees.feature[node], trees.left[node]
        if feature < 0:
            return trees.value[node]
        if feature in subset:
            return expected(left + (np.float32(row[feature]) > trees.threshold[node]), subset)
        weights = trees.weight[left : left + 2].astype(float)
        return weights @ [expected(left, subset), expected(left + 1, subset)] / weights.sum()

    combine = np.sum if trees.combine == "sum" else np.mean
    return brute_force(lambda s: combine([expected(root, s) for root in trees.roots]), len(row))


def random_machine(rng, features, support=20, power=2):
    points, rates = rng.normal(size=(support, features)), 10 ** rng.uniform(-3, 1, features)
    return KernelMachine(points, 10 * rng.normal(size=support), 3.0, rates, power)


def random_trees(rng, features, boosted):
    X = rng.normal(size=(40, features)).round(1)
    y = X[:, 0] * X[:, -1] + rng.normal(size=40)
    fitted = fit_boosting(X, y, rounds=5) if boosted else grow_forest(X, y, kind="random", trees=3)
    return fitted, X


@given(seeds, st.integers(1, 6), st.sampled_from([1, 2, 9]), st.sampled_from([1, 2]))
def test_kernels_equal_brute_force(seed, features, background_rows, power):
    rng = np.random.default_rng(seed)
    machine = replace(random_machine(rng, features, power=power), slopes=rng.normal(size=features))
    X, background = rng.normal(size=(2, features)), rng.normal(size=(background_rows, features))
    values, pairs = interventional(machine.predict, X[1], background)
    assert exact_shapley(machine, X, background)[1] == pytest.approx(values, abs=1e-10)
    found = pairs_from_coalitions(kernel_worths(machine, X, background))[1]
    assert found == pytest.approx(pairs - np.diag(pairs.diagonal()), abs=1e-10)


@pytest.mark.parametrize("rate", [1e-4, 1e-2, 1])
def test_kernels_with_many_features_equal_the_table_of_all_coalitions(rate):
    rng = np.random.default_rng(0)
    machine = replace(random_machine(rng, 15), rates=np.full(15, rate))
    X = machine.support[:4] + 0.1
    expected = shapley_from_coalitions(kernel_worths(machine, X, X))
    assert exact_shapley(machine, X) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("features", [11, 40])
def test_kernel_values_sum_to_the_prediction_even_far_from_the_data(features):
    rng = np.random.default_rng(0)
    machine = replace(random_machine(rng, features, 150), rates=np.full(features, 1 / features))
    X, background = rng.normal(size=(20, features)), rng.normal(size=(140, features))
    X[0], X[1, 0], background[0, 0] = 1e6, 1e4, -1e4
    gaps = machine.predict(X) - machine.predict(background).mean()
    assert exact_shapley(machine, X, background).sum(axis=1) == pytest.approx(gaps, abs=1e-9)


@given(seeds, st.integers(1, 5), st.booleans())
def test_trees_equal_brute_force(seed, features, boosted):
    trees, X = random_trees(np.random.default_rng(seed), features, boosted)
    for background, (values, pairs) in [
        (None, by_counts(trees, X[3])),
        (X[2:12], interventional(trees.predict, X[3], X[2:12])),
    ]:
        assert exact_shapley(trees, X, background)[3] == pytest.approx(values, abs=1e-10)
        assert exact_shapley(trees, X[:5], background)[3] == pytest.approx(values, abs=1e-10)
        assert tree_interactions(trees, X, background)[3] == pytest.approx(pairs, abs=1e-10)


def test_paths_may_test_more_features_than_a_key_has_bits():
    X, y = np.eye(90), np.random.default_rng(0).normal(size=90)
    trees = grow_forest(X, y, trees=2)
    predictions = trees.predict(X)
    for background in (None, X):
        sums = exact_shapley(trees, X, background).sum(axis=1)
        assert sums == pytest.approx(predictions - predictions.mean(), abs=1e-10)
    # A row and a background row differ in two features, so the walks are exact.
    expected = sampled_shapley(trees.predict, X, X[:5], evaluations=900 * 2)
    assert exact_shapley(trees, X, X[:5]) == pytest.approx(expected, abs=1e-10)


def test_a_median_and_an_unknown_learner_have_no_exact_values():
    trees, X = random_trees(np.random.default_rng(0), 3, False)
    assert exact_shapley(replace(trees, combine="median"), X) is None
    assert exact_shapley(object(), X) is None


def test_trees_refuse_too_few_columns():
    trees, X = random_trees(np.random.default_rng(0), 3, False)
    with pytest.raises(MatlensError, match="3 columns"):
        exact_shapley(trees, X[:, :2])


def test_a_constant_forest_and_an_empty_table_are_explained():
    X = np.random.default_rng(0).normal(size=(10, 3))
    trees = grow_forest(X, np.ones(10), trees=2)
    assert not tree_interactions(trees, X).any()
    assert not exact_shapley(trees, X, X).any()
    assert exact_shapley(trees, X[:0]).shape == (0, 3)


@pytest.mark.parametrize("features", [4, 16])
def test_values_depend_on_neither_the_other_rows_nor_the_cores(features):
    rng = np.random.default_rng(1)
    (trees, X), machine = random_trees(rng, features, False), random_machine(rng, features)
    for explain in (
        lambda rows: exact_shapley(machine, rows, X),
        lambda rows: exact_shapley(trees, rows),
        lambda rows: exact_shapley(trees, rows, X),
        lambda rows: sampled_shapley(trees.predict, rows, X),
    ):
        together = explain(X)
        with cores(1):
            assert np.array_equal(explain(X), together)
            assert explain(X[7:8])[0] == pytest.approx(together[7], abs=1e-13)


def tangled(X):
    return np.tanh(X[:, 0] * X[:, 1]) + np.maximum(X[:, 2], X[:, 0]) * X[:, 1]


def test_few_features_are_enumerated_exactly():
    X = np.random.default_rng(0).normal(size=(20, 5))
    assert enumerates(5, 20)
    expected, _ = interventional(tangled, X[0], X)
    assert sampled_shapley(tangled, X[:1], X)[0] == pytest.approx(expected, abs=1e-12)


@given(seeds, st.integers(10, 60), st.integers(1, 150))
def test_sampled_values_sum_exactly_and_leave_unused_features_at_zero(seed, features, rows):
    rng = np.random.default_rng(seed)
    X, background = rng.normal(size=(2, features)), rng.normal(size=(rows, features)).round()
    values = sampled_shapley(tangled, X, background, seed, 500)
    assert values.sum(axis=1) == pytest.approx(tangled(X) - tangled(background).mean(), abs=1e-12)
    assert abs(values[:, 3:]).max() < 1e-14


def test_sampled_values_are_near_the_exact_ones():
    rng = np.random.default_rng(0)
    machine = replace(random_machine(rng, 12), rates=np.full(12, 0.05))
    X, background = rng.normal(size=(5, 12)), rng.normal(size=(100, 12))
    exact = exact_shapley(machine, X, background)
    errors = sampled_shapley(machine.predict, X, background) - exact
    assert abs(errors).mean() < 0.05 * abs(exact).mean()


def test_sampling_bounds_its_work_on_wide_tables():
    X, calls = np.random.default_rng(0).normal(size=(500, 400)), []

    def counted(rows):
        calls.append(len(rows))
        return tangled(rows)

    sampled_shapley(counted, X[:1], X)
    assert sum(calls) < 8000
    assert len(calls) < 10
