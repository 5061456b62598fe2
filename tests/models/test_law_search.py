"""The law's scoring, against brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import kurtosis

from matlens.chemistry.descriptors.feature import Feature
from matlens.models.law import products
from matlens.models.law.dimensions import dimension, find_units, unit_text
from matlens.models.law.inner_constants import parts
from matlens.models.law.products import Factors, Residual, best_products, best_subsets
from matlens.models.law.regression import Regression
from matlens.models.law.terms import Constant, argument, inner_constants
from matlens.models.law.vocabulary import Vocabulary

SEEDS = st.integers(0, 10_000)


def squared_error(columns, y, weights):
    design = np.column_stack([np.ones(len(y)), *columns]) * np.sqrt(weights)[:, None]
    targets = y * np.sqrt(weights)
    return np.sum((targets - design @ np.linalg.lstsq(design, targets)[0]) ** 2)


def problem(seed, lines):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.2, 2, (lines, 30)), rng.normal(size=30), rng.uniform(0.1, 1, 30)


def regression(X, y, classify=False):
    features = {f"#{at}": Feature(f"x{at}", column=f"x{at}") for at in range(len(X))}
    vocabulary = Vocabulary(features, dict(zip(features, X, strict=True)), len(y))
    return Regression(vocabulary, np.arange(len(y)), y, np.arange(len(y)), classify)


@settings(max_examples=20)
@given(SEEDS, st.integers(0, 3))
def test_every_product_is_scored_as_a_refit_would_score_it(seed, held):
    lines, y, weights = problem(seed, 9)
    terms, pool = lines[:held], lines[3:].astype(np.float32)
    residual, before = Residual(terms, y, weights), squared_error(terms, y, weights)
    expected = [[squared_error([*terms, a * b], y, weights) / before for b in pool] for a in pool]
    factors = Factors.of(pool, np.ones(len(pool)))
    np.testing.assert_allclose(residual.remains_of_products(factors, factors), expected, atol=1e-4)
    np.testing.assert_allclose(residual.remains(1.0 * pool * pool[0]), expected[0], atol=1e-6)


def test_blocks_find_the_best_pairs(monkeypatch):
    monkeypatch.setattr(products, "_BLOCK_CELLS", 200)
    lines, y, weights = problem(0, 11)
    pool, handicaps = lines.astype(np.float32), np.linspace(1, 1.1, 11, dtype=np.float32)
    scores = {
        (a, b): squared_error([lines[a] * lines[b]], y, weights) * handicaps[a] * handicaps[b]
        for a in range(11)
        for b in range(a, 11)
    }
    residual = Residual(lines[:0], y, weights)
    factors = Factors.of(pool, handicaps)
    found = best_products(residual, factors, factors, 7)
    assert found == sorted(scores, key=scores.get)[:7]


@settings(max_examples=10)
@given(SEEDS)
def test_a_wide_beam_finds_the_best_subset_of_each_size(seed):
    lines, y, weights = problem(seed, 8)
    handicaps, sizes = np.linspace(1, 1.1, 8), np.array([1, 1, 1, 1, 1, 2, 2, 3])
    beams = best_subsets(Residual(lines[:0], y, weights), lines, handicaps, sizes, 4, 3, 100)
    subsets = [list(s) for count in (1, 2, 3) for s in combinations(range(8), count)]
    for total, beam in enumerate(beams, 1):
        best = min(
            (subset for subset in subsets if sizes[subset].sum() == total),
            key=lambda s: squared_error(lines[s], y, weights) * handicaps[s].prod(),
        )
        assert sorted(beam[0]) == best


def test_log_odds_are_the_likeliest_if_one_label_in_fifty_is_drawn_at_random():
    X, noise, _ = problem(0, 2)
    y = 1.0 * (X[0] - X[1] + noise > 0)
    found = regression(X, y, True).solve(((("#0", 1.0),), (("#1", 1.0),)))

    def loss(c):
        chances = 0.98 * expit(c[0] + c[1:] @ X) + 0.02 * y.mean()
        return -np.log(np.where(y, chances, 1 - chances)).sum()

    np.testing.assert_allclose(found.coefficients, minimize(loss, np.zeros(3)).x, atol=0.03)


def test_laws_solved_side_by_side_are_as_solved_alone():
    X, noise, _ = problem(1, 3)
    fitter, (a, b, c) = (
        regression(X, X[0] * X[1] + noise / 9),
        [((f"#{i}", 1.0),) for i in range(3)],
    )
    laws = [(), (c,), (a + b, c), (b, a, c)]
    for law, found in zip(laws, fitter.solve_all(laws, np.zeros(30)), strict=True):
        np.testing.assert_allclose(found.coefficients, fitter.solve(law).coefficients, atol=0.02)
        assert found.score == pytest.approx(fitter.solve(law).score, abs=0.2)


def test_a_term_that_rests_on_a_few_rows_is_charged_for_its_kurtosis():
    X = problem(0, 2)[0]
    X[1, 0] = 30
    charge = regression(X, np.zeros(30)).vocabulary.charge
    extra = charge((("#1", 1.0),)) - charge((("#0", 1.0),))
    assert extra == pytest.approx(2 * np.log(kurtosis(X[1], fisher=False) / 3))


def test_variable_projection_finds_a_constant_inside_a_term():
    X = problem(0, 2)[0]
    fitter = regression(X, 3 + 2 * X[0] * np.exp(-1.7 * X[1]))
    term = (("#0", 1.0), (("exp", ("*", Constant(-1.0, -9.0, 9.0), "#1")), 1.0))
    found = fitter.tune(fitter.solve((term,)))
    assert [*found.coefficients, inner_constants(found.terms[0])[0].value] == pytest.approx(
        [3, 2, -1.7], rel=1e-3
    )


@pytest.mark.parametrize(
    ("tree", "unit", "of_constant"),
    [
        (("/", "V", ("^", 2.0, ("-", "T", "k"))), "cm³/(K²·mol)", "K"),
        (("*", "V", ("exp", ("/", "k", "T"))), "cm³/mol", "K"),
        (("exp", ("*", "k", ("/", "V", "T"))), "", "K·mol/cm³"),
        (("/", ("^", "k", "T"), ("sqrt", "T")), "K", ""),
    ],
)
def test_a_constant_gets_the_unit_that_its_place_needs(tree, unit, of_constant):
    whole, units = find_units(tree, {"V": "cm3/mol", "T": "K"}, {"k": 1.5})
    assert (unit_text(whole), unit_text(units.get("k", ()))) == (unit, of_constant)


def test_spellings_of_a_compound_unit_are_one_unit():
    assert dimension("W/m K") == dimension("W m⁻¹ K⁻¹") == dimension("W/(m·K)") != dimension("W/m")


def test_no_move_nests_functions_and_no_power_gets_past_the_cap():
    vocabulary = regression(problem(0, 2)[0], np.zeros(30)).vocabulary
    k = Constant(1.5, -3.0, 3.0)
    power, decay = ("^", k, "#0"), ("exp", ("*", k, "#0"))
    for term in (((power, 2.0),), ((decay, -1.0),), (("#0", 1.0), (power, 1.0)), (("#0", 4.0),)):
        assert vocabulary.charge(term) == np.inf
    for other in (("log", "#1"), ("abs", ("-", "#1", Constant(1.0, 0.0, 2.0)))):
        assert vocabulary.charge(((other, 1.0),)) < vocabulary.charge(((other, 1.0), (decay, 1.0)))
        assert vocabulary.charge(((other, 1.0), (decay, 1.0))) == np.inf
    assert {part for _, part in parts(((decay, 1.0), ("#1", 1.0)))} == {"#1"}
    assert argument((("#0", -2.0), ("#1", -2.0))) == ("*", "#0", "#1")
    assert argument((("#0", 2.0), ("#1", 1.0))) is None
