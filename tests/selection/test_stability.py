from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import distance
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from matlens import MatlensError, StabilitySelector
from matlens.selection.choice import best_larger, choose, race
from matlens.selection.contenders import Learner
from matlens.selection.pools import Table, make_pool
from matlens.selection.rank_aggregation import borda_count, prune
from matlens.selection.rankers.twelve import twelve_rankers
from matlens.selection.stability import (
    consensus_table,
    recurring_table,
    selections,
    stability,
    stability_table,
)
from matlens.selection.sweep import Choice, Sweep
from matlens.validation.splits import fold_pairs


@given(st.integers(2, 4), st.integers(3, 9), st.integers(0, 999))
def test_the_eight_measures_equal_their_definitions(folds, candidates, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, candidates))
    chosen = selections([rng.permutation(candidates) for _ in range(folds)], [size], candidates)[0]
    share, frequencies = size / candidates, chosen.mean(axis=0)
    pairwise = {
        "Jaccard": lambda a, b: 1 - distance.jaccard(a, b),
        "Dice": lambda a, b: 1 - distance.dice(a, b),
        "Hamming": lambda a, b: 1 - distance.hamming(a, b),
        "Kuncheva": lambda a, b: (a @ b * candidates - size**2) / (size * (candidates - size)),
        "Pearson": lambda a, b: np.corrcoef(a, b)[0, 1],
        "Spearman": lambda a, b: stats.spearmanr(a, b).statistic,
        "Kendall": lambda a, b: stats.kendalltau(a, b).statistic,
    }
    expected = {
        name: np.mean([measure(a, b) for a, b in combinations(chosen * 1.0, 2)])
        for name, measure in pairwise.items()
    }
    variance = folds / (folds - 1) * np.mean(frequencies * (1 - frequencies))
    expected["Nogueira"] = 1 - variance / (share * (1 - share))
    assert {name: float(value) for name, value in stability(chosen).items()} == pytest.approx(
        expected
    )


def test_recurring_subsets_and_consensus():
    rankings = {"one": np.array([[0, 1, 2], [1, 0, 3]]), "two": np.array([[3, 0, 1], [3, 1, 0]])}
    measures = stability_table(rankings, [1, 2, 3], 5)
    assert recurring_table(rankings, measures, "abcde").to_numpy().tolist() == [
        ["one", 2, "a; b"],
        ["two", 1, "d"],
        ["two", 3, "d; a; b"],
    ]
    assert consensus_table(rankings, 1, "abcde").to_numpy().tolist() == [
        ["d", 0.0, 1.0],
        ["a", 0.5, 0.0],
        ["b", 0.5, 0.0],
    ]


def ridge_sweep(X, y, fits):
    def fit(X, y, *_):
        fits.append(X.shape[1])
        return Ridge().fit(X, y)

    rows = np.arange(len(y))
    table = Table(X, y, rows, np.zeros(X.shape[1]))
    learners = {"ridge": Learner("ridge", fit)}
    return Sweep(table, fold_pairs(rows % 4), make_pool, twelve_rankers(4), 0, learners)


def test_a_fold_learns_nothing_from_the_rows_that_score_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 12)), rng.normal(size=80)
    X[::7, :] = np.nan
    other_X, other_y = X.copy(), y.copy()
    other_X[4::4], other_y[::4] = 50 * rng.normal(size=(19, 12)), 9.0
    first, second = ridge_sweep(X, y, []), ridge_sweep(other_X, other_y, [])
    choices = [Choice(ranker, "ridge", 3) for ranker in first.rankings]
    assert np.array_equal(first.predictions(choices)[:, 0], second.predictions(choices)[:, 0])


def test_a_race_finds_the_best_size_and_fits_no_subset_twice():
    rng = np.random.default_rng(0)
    X, fits = rng.normal(size=(400, 6)), []
    sweep = ridge_sweep(X, X[:, :3] @ [3, 2, 1], fits)
    choices = [Choice(name, "ridge", size) for name in ("lasso", "ridge") for size in (1, 2, 3)]
    assert race(sweep, choices)[0].size == 3
    assert sorted(fits) == [1, 2, 3, 3, 3, 3]


@pytest.mark.parametrize(
    ("errors", "stabilities", "standard_error", "size"),
    [
        ([1.2, 1.0, 0.995, 0.5], [1, 1, 1, 1], 0, 4),
        ([1.2, 1.0, 0.9, 0.5], [1, 1, 0, 1], 0, 8),
        ([1.02, 1.0, 1.0, 0.5], [1, 0, 0, 1], 0, 2),
        ([1.02, 1.0, 1.0, 0.5], [1, 0, 0, 1], 0.03, 4),
    ],
)
def test_the_choice_weighs_error_stability_and_size(errors, stabilities, standard_error, size):
    sweep = ridge_sweep(np.eye(8), np.arange(8.0), [])
    table = pd.DataFrame({"size": [2, 4, 8, 20], "error": errors, "stability": stabilities})
    table = table.assign(ranker="lasso", learner="ridge", standard_error=[standard_error, 0, 0, 0])
    choice = choose(sweep, table, 10)
    assert (choice.size, best_larger(table, choice).size) == (size, 20)


def test_near_copies_pool_their_votes_and_the_leader_takes_them():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 50))
    table = Table(np.column_stack([a, a + 0.05 * noise, b]), a, np.arange(50), np.zeros(3))
    orders = [np.array(order) for order in ([2], [2], [2], [0], [0], [1], [1])]
    assert list(borda_count(table, orders, 1, None)) == [2]
    assert list(borda_count(table, orders, 1, 0.95)) == [0]
    assert sorted(borda_count(table, orders, 3, 0.95)) == [0, 2]


def test_pruning_drops_what_neither_recurs_nor_helps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 7))
    sweep = ridge_sweep(X, X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=400), [])
    # Column 1 is needed but rare, 2 is useless and rare, and 3 is useless but always there.
    sweep.rankings["lasso"] = np.array([[0, 3, 1, 2], *[[0, 3, 4, 5]] * 3])
    assert list(prune(sweep, Choice("lasso", "ridge", 4), np.arange(4))) == [0, 1, 3]


@parametrize_with_checks([StabilitySelector(2, folds=2)])
def test_the_selector_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)


def test_the_selector_keeps_what_matters_and_names_its_copy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (400, 8)), columns=list("abcdefgh"))
    y = 2 * X["b"] + 3 * X["f"] ** 2 + rng.normal(0, 0.05, 400)
    X["b again"], X["constant"] = X["b"] + rng.normal(0, 0.1, 400), 1.0
    X.loc[:4, "f"] = np.nan
    selector = StabilitySelector(folds=4).set_output(transform="pandas").fit(X, y)
    assert list(X.columns[selector.get_support()]) == ["b", "f"]
    pd.testing.assert_frame_equal(selector.transform(X), X[["b", "f"]].fillna(X["f"].median()))
    found = selector.descriptors_.set_index("descriptor")
    assert list(found["folds_with_stand_ins"]) == [4, 4]
    assert found["stand_ins"]["b"].startswith("b again (0.9")
    assert selector.larger_["upper"].item() < 0.02


def test_the_selector_takes_formulas_in_a_pipeline(perovskites):
    X, y = perovskites.drop(columns="gap (eV)"), perovskites["gap (eV)"]
    pipeline = make_pipeline(StabilitySelector(6, folds=2), Ridge())
    folds = fold_pairs(np.arange(len(y)) % 2)
    assert cross_val_score(pipeline, X, y, cv=folds).mean() > 0.7


@pytest.mark.parametrize(
    ("options", "y", "words"),
    [
        ({"max_features": 0}, range(6), "`max_features` is 0"),
        ({"folds": 1}, range(6), "`folds` is 1"),
        ({"learner": "oracle"}, range(6), "`learner` is 'oracle'"),
        ({"near_copy": 95}, range(6), "near_copy is 95"),
        ({"learner": "median extra trees"}, [0, 1] * 3, "does not suit"),
        ({"random_state": -1}, range(6), "random_state is -1"),
        ({}, range(5), "y has 5"),
    ],
)
def test_the_selector_names_a_mistake(options, y, words):
    with pytest.raises(MatlensError, match=words):
        StabilitySelector(**options).fit(np.eye(6), list(y))
