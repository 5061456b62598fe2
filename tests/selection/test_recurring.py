import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

import matlens
from matlens.selection.pools import Table
from matlens.selection.recurring.descriptors import recurring_descriptors
from matlens.selection.recurring.smoother import Smoother
from matlens.selection.recurring.subset import recurring_subset
from matlens.selection.recurring.votes import count_votes, draw_halves, half_slopes
from matlens.selection.redundancy import ranks
from matlens.selection.summary import stand_in_names, stand_ins
from matlens.tables.inputs.encoding import make_samples


def table_of(X, y, groups=None, obscurity=0.0, seed=0):
    groups = np.arange(len(y)) if groups is None else groups
    return Table(X, y, groups, np.zeros(X.shape[1]) + obscurity, seed=seed)


def kept(*arguments, **options):
    return sorted(recurring_subset(table_of(*arguments, **options), 10, 200).columns)


def descriptors_of(frame, y):
    rows = np.arange(len(y))
    return recurring_descriptors(make_samples(frame), np.asarray(y), rows, False, "quick", 0, 10, 1)


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_halves_keep_groups_whole_and_their_slopes_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    groups, X = np.repeat(np.arange(60), 3), rng.normal(size=(180, 3))
    y = X @ [1, -2, 0] + rng.normal(size=180)
    halves = draw_halves(groups, np.ones(180), 4, rng)
    assert not np.ptp(halves.reshape(4, 60, 3), axis=2).any()
    assert ((halves > 0).sum(axis=0) == 2).all()
    for weights, slopes in zip(halves, half_slopes(X, y, halves), strict=True):
        assert slopes == pytest.approx(LinearRegression().fit(X, y, weights).coef_, abs=0.01)


def test_votes_go_to_what_matters_and_to_the_more_familiar_of_two():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40))
    y, discounts = X[:, :3].sum(axis=1) + rng.normal(size=300), np.ones(40)
    X[:, 3], discounts[2] = X[:, 2], 0.8
    votes = count_votes(X, y, discounts, draw_halves(np.arange(300), np.ones(300), 200, rng), rng)
    order = np.argsort(-votes.sum(axis=0))
    assert (set(order[:3]), order[3]) == ({0, 1, 3}, 2)


def test_the_smoother_equals_its_definition_and_never_hears_a_rows_own_group():
    rng = np.random.default_rng(0)
    X, groups = scale(rng.normal(size=(60, 2))), np.arange(60) // 3
    y = scale(np.sin(2 * X[:, 0]) + X[:, 1])
    smoother = Smoother(X, X, y, groups, np.ones(60))
    fit = smoother.extended(smoother.constant(), 0, 1.0)

    def misses(distance, values):
        shares = np.exp(-distance) * (groups[:, None] != groups)
        return values - shares @ values / shares.sum(axis=1)

    first, second = abs(X[:, None] - X).T
    assert fit.misses == pytest.approx(misses(fit.rates[0] * first, fit.rest), abs=1e-4)
    (gain,), (rate,) = smoother.promise(fit, np.array([1]))
    distance = fit.rates[0] * first if rate < 1 else 0.8 * fit.rates[0] * first + rate * second
    left, own = misses(distance, fit.rest), misses(distance, X[:, 1])
    left = left - own * (left @ own) / (own @ own + 1)
    assert gain == pytest.approx(1 - abs(left).mean() / fit.error, abs=1e-3)


def test_it_finds_a_product_that_no_correlation_shows():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    assert kept(X, X[:, 3] * X[:, 8]) == [3, 8]


def test_it_takes_back_the_near_copy_that_holds_the_law():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 60))
    X[:, 1] = X[:, 0] + 0.25 * X[:, 1]
    y = X[:, 1] ** 2 + X[:, 2] + 0.1 * rng.normal(size=200)
    assert kept(X, y, obscurity=np.arange(60) == 1) == [1, 2]


def test_it_passes_over_a_second_name_for_one_label():
    rng = np.random.default_rng(0)
    labels, x = rng.integers(8, size=600), rng.uniform(-1, 1, 600)
    codes = [rng.permutation(8)[labels] for _ in range(4)]
    X = np.column_stack([*codes, rng.normal(size=(600, 3)), x])
    assert kept(X, 5 * rng.normal(size=8)[labels] + x) == [0, 7]


def test_held_out_groups_expose_a_column_that_only_names_the_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X = np.column_stack([rng.normal(size=60)[groups], rng.uniform(-1, 1, 480)])
    y = 2 * rng.normal(size=60)[groups] + 3 * X[:, 1]
    assert (kept(X, y), kept(X, y, groups)) == ([0, 1], [1])


def test_the_seed_draws_the_halves_but_does_not_decide_the_descriptors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8)) @ rng.normal(size=(8, 50)) + 2 * rng.normal(size=(200, 50))
    y = X[:, :4] @ [3, 2, 2, 1] + 5 * rng.normal(size=200)
    first, second = (recurring_subset(table_of(X, y, seed=seed), 10, 1500) for seed in (1, 2))
    assert not first.recurrence.equals(second.recurrence)
    assert set(first.columns) == set(second.columns) >= {0, 1, 2}


@pytest.fixture(scope="module")
def gaps():
    rng = np.random.default_rng(0)
    cheap, error, z, other = rng.normal(size=(4, 150))
    frame = pd.DataFrame({"PBE (eV)": cheap, "mBJ (eV)": cheap + 0.2 * error, "other": other})
    frame = frame.assign(number=z, mass=2.5 * z + 0.2 * rng.normal(size=150))
    return frame, 3 * cheap + error - z + 0.1 * rng.normal(size=150)


@pytest.mark.parametrize(
    ("header", "factor", "name"), [("PBE (eV)", 1, ""), ("PBE (meV)", 1e3, "×")]
)
def test_near_copies_become_a_column_and_a_difference(gaps, header, factor, name):
    frame = gaps[0].rename(columns={"PBE (eV)": header})
    frame[header] *= factor
    drivers = descriptors_of(frame, gaps[1]).drivers().set_index("feature")["trend"]
    (difference,) = [key for key in drivers.index if key.startswith("mBJ −")]
    assert (difference == "mBJ − PBE") == (not name) == ("×" not in difference)
    assert drivers.to_dict() == {"PBE": 1, difference: 1, "number": -1}


def test_a_difference_is_saved_and_reads_both_of_its_columns(gaps, tmp_path):
    frame, y = gaps
    model = matlens.CompactRegressor(learner="Gaussian process", effort="quick").fit(frame, y)
    model.save(tmp_path / "gaps.matlens")
    model = matlens.load(tmp_path / "gaps.matlens")
    values = model.model_.predictor.inputs(model.encode(frame))
    place = model.features_.index("mBJ − PBE")
    assert values[:, place] == pytest.approx(frame["mBJ (eV)"] - frame["PBE (eV)"])
    assert abs(model.predict(frame.drop(columns="other")) - y).mean() < 0.15


def test_noise_and_an_effect_with_no_sign_give_no_driver():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 30))
    assert descriptors_of(X, rng.normal(size=200)).drivers().empty
    found = descriptors_of(X, X[:, 0] ** 2 + X[:, 1])
    assert sorted(found.subset.columns) == [0, 1]
    assert found.drivers()["feature"].tolist() == ["x1"]


def test_a_study_names_the_same_drivers_whichever_models_it_fits(gaps):
    frame = gaps[0].assign(gap=gaps[1])
    study = matlens.study(frame, "gap", model="ensemble", effort="quick", folds=2)
    assert study.results["drivers"] == descriptors_of(*gaps).drivers()["feature"].tolist()
    assert all(name in study.report.answers.drivers for name in study.results["drivers"])
    assert "mass" not in study.report.answers.drivers


def test_near_copies_are_named_among_the_chosen_too():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    alike = stand_ins(table_of(np.column_stack([a, b, 2 * a]), a), np.array([0, 2]))
    assert stand_in_names(alike, "abc") == ["c (1.00)", "a (1.00)"]


def test_the_estimator_keeps_to_its_size_and_learner(gaps):
    model = matlens.CompactRegressor(1, "random forest", effort="quick").fit(*gaps)
    assert (model.features_, model.model_.predictor.learner_name) == (["PBE (eV)"], "random forest")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"max_features": 0}, "whole number from 1"), ({"learner": "svm"}, "support vectors")],
)
def test_the_estimator_names_a_mistake(gaps, options, words):
    with pytest.raises(matlens.MatlensError, match=words):
        matlens.CompactRegressor(**options).fit(*gaps)


def test_ranks_are_those_of_scipy_ties_included():
    X = np.random.default_rng(0).integers(-3, 4, (30, 5)) / 2
    np.testing.assert_array_equal(ranks(X), rankdata(X, axis=0))


def test_the_judge_finds_each_rows_nearest_neighbours_in_other_groups():
    random = np.random.default_rng(0)
    X, groups = random.normal(size=(300, 3)), random.integers(0, 30, 300)
    judge = Smoother(X, X, X[:, 0], groups, np.ones(300))
    found = judge.extended(judge.constant(), 1, 1.0).near.rows
    distance = np.where(groups[:, None] == groups, np.inf, abs(X[:, 1, None] - X[:, 1]))
    nearest = np.sort(np.take_along_axis(distance, found, axis=1))
    np.testing.assert_allclose(nearest, np.sort(distance)[:, : judge.count], rtol=1e-3, atol=1e-6)
