import math

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

from matlens.symbolic.export import symbol_for, to_latex, to_sympy, to_text
from matlens.symbolic.expressions import (
    BINARY,
    UNARY,
    Table,
    differentiate,
    evaluate,
    prefix,
    tables,
)
from matlens.symbolic.finishing import added_guards
from matlens.symbolic.guards import guard, interval
from matlens.symbolic.points import Shares, summarise
from matlens.symbolic.presentation import shorten, with_powers, without_idle_constants
from matlens.symbolic.simplify import simplify, tokens

RNG = np.random.default_rng(0)
SHARES = Shares(RNG.integers(6, size=(20, 3)), RNG.dirichlet(np.ones(3), 20))
TABLES = [Table(0, RNG.uniform(0.5, 2, 6), softness) for softness in (0, 0, 0, 0, 0.01, 0.1)]
COLUMNS = {"a": RNG.uniform(0.5, 2, 20), "b": RNG.uniform(0.5, 2, 20)}
NUMBERS = st.sampled_from([-2.5, -1.0, -3e-05, 0.5, 1.0, 3.0])


def trees(*leaves):
    return st.recursive(
        st.sampled_from(leaves) | NUMBERS,
        lambda inner: (
            st.tuples(st.sampled_from(BINARY), inner, inner)
            | st.tuples(st.sampled_from(UNARY), inner)
        ),
        max_leaves=10,
    )


def value_of(leaf):
    if isinstance(leaf, Table):
        return summarise(SHARES, leaf.weights, leaf.softness)
    return COLUMNS[leaf]


def tame_values(tree):
    """The tree's values, provided that no part of it is huge or undefined."""
    with np.errstate(all="ignore"):
        assume(all(np.all(abs(evaluate(part, value_of)) < 1e4) for part in prefix(tree)))
    return evaluate(tree, value_of) + np.zeros(20)


@given(st.lists(trees("a", "b", *TABLES), min_size=2, max_size=2), st.sampled_from(BINARY))
def test_simplifying_keeps_the_values(parts, operator):
    tree = (operator, *parts)
    expected = tame_values(tree)
    np.testing.assert_allclose(evaluate(simplify(tree), value_of), expected, rtol=1e-7, atol=1e-7)


x, y, z, _, s, _ = TABLES


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("+", ("*", 2.0, x), ("-", y, 1.0)), z),
        (("*", ("exp", x), s), ("*", 3.0, ("*", s, ("exp", y)))),
        (("/", x, ("exp", y)), ("*", ("exp", z), x)),
        (("*", ("exp", x), ("exp", y)), ("exp", z)),
        (("*", -2.0, ("max", x, y)), ("min", z, x)),
        (("max", ("max", x, "a"), s), ("max", s, ("max", "a", y))),
        (("log", ("exp", ("+", "a", ("-", "b", "b")))), "a"),
    ],
)
def test_equivalent_trees_have_one_form(first, second):
    assert tokens(simplify(first)) == tokens(simplify(second))


def test_a_table_used_twice_is_another_form():
    assert tokens(simplify(("*", x, x))) != tokens(simplify(("*", x, y)))


@given(trees("a", "b", x, s))
def test_presenting_keeps_the_values(tree):
    expected, shortened = tame_values(tree), shorten(tree)
    assert len(prefix(shortened)) <= len(prefix(simplify(tree)))
    assert len(tables(with_powers(shortened))) <= len(tables(tree))
    found = evaluate(with_powers(shortened), value_of)
    np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (("/", 1.0, ("+", ("*", 0.25, "a"), -2.0)), "4/(a - 8)"),
        (("+", ("*", 3.0, ("sqrt", ("/", 4.0, "a"))), 7e7), "6/sqrt(a) + 7e+07"),
        (("exp", ("*", -0.5, ("log", ("*", 4.0, "a")))), "0.5*a**-0.5"),
        (("exp", ("-", math.log(2), ("/", 9.0, "a"))), "2*exp(-9/a)"),
        (
            ("/", ("*", "a", ("*", "b", "a")), ("*", ("+", "b", 1.0), ("+", "b", 1.0))),
            "a**2*b/(b + 1)**2",
        ),
    ],
)
def test_equations_are_written_as_a_scientist_would(tree, text):
    assert to_text(with_powers(shorten(tree))) == text


def test_ones_and_zeros_are_not_printed():
    tree = ("+", ("-", 0.0, ("/", ("*", 1.0, ("^", 1.0, "a")), ("/", 1.0, "b"))), 0.0)
    assert to_text(without_idle_constants(tree)) == "-a/(1/b)"


def test_a_table_inside_and_outside_an_exponential_stays_one_table():
    assert tables(with_powers(("*", x, ("exp", ("-", 1.0, ("*", 2.0, x)))))) == [x]


def test_a_repeated_table_absorbs_constants():
    tree = ("+", ("*", 3.0, x), ("exp", ("+", ("*", 3.0, x), 1.0)))
    assert len(prefix(shorten(tree))) <= 6
    np.testing.assert_allclose(evaluate(shorten(tree), value_of), evaluate(tree, value_of))


def test_powers_are_bracketed_guarded_and_bounded():
    square, root = ("^", 2.0, ("/", "a", "b")), ("^", -0.3, "a")
    assert to_latex(square) == r"\left(\frac{a}{b}\right)^{2}"
    assert interval(("^", 2.0, "a"), {"a": (-3.0, 2.0)}) == (0, 9)
    floor = round(COLUMNS["a"].min() / 10, 2)
    assert guard(root, value_of, {"a": (-3.0, 2.0)}) == ("^", -0.3, ("max", floor, "a"))


@given(trees("a", "b"), st.booleans())
def test_text_and_sympy_mean_what_the_tree_does(tree, powers):
    expected = tame_values(tree)[0]
    tree = with_powers(("*", tree, tree)) if powers else tree
    expected **= 1 + powers
    point = {name: float(values[0]) for name, values in COLUMNS.items()}
    assert eval(to_text(tree), vars(math) | point) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    exact = sympy.N(to_sympy(tree).subs({sympy.Symbol(k): v for k, v in point.items()}))
    assert float(exact) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_slopes_match_finite_differences():
    tree = ("logistic", ("/", ("*", ("sqrt", "a"), ("exp", "b")), ("+", 3.0, ("log", "a"))))
    tree = ("-", ("max", tree, ("*", 0.5, "b")), ("min", "a", ("^", 1.5, "b")))
    values, slopes = differentiate(tree, COLUMNS)
    for name in COLUMNS:
        moved = evaluate(tree, (COLUMNS | {name: COLUMNS[name] + 1e-7}).get)
        np.testing.assert_allclose(slopes[name], (moved - values) / 1e-7, atol=1e-5)


@given(trees("a", "b"))
def test_a_guarded_tree_is_finite_far_from_the_data_and_unchanged_on_it(tree):
    expected = tame_values(tree)
    risky = [n[-1] for n in prefix(tree) if isinstance(n, tuple) and n[0] in ("/", "log", "sqrt")]
    assume(all(np.min(evaluate(part, value_of)) > 0 for part in risky))
    ranges = dict.fromkeys(COLUMNS, (-1e6, 1e6))
    guarded = guard(tree, value_of, ranges)
    np.testing.assert_array_equal(evaluate(guarded, value_of) + np.zeros(20), expected)
    assert 2 * len(added_guards(guarded, tree)) == len(prefix(guarded)) - len(prefix(tree))
    grid = np.meshgrid(*[[-1e6, -1, 0, 1e-300, 1, 1e6]] * 2)
    far = evaluate(guarded, dict(zip(COLUMNS, grid, strict=True)).get)
    low, high = interval(guarded, ranges)
    assert np.all(np.isfinite(far) & (low <= far) & (far <= high))


@given(st.text(max_size=20))
def test_any_header_gives_a_new_plain_symbol(header):
    first = symbol_for(header, ())
    assert eval(f"lambda {first}: {first}")(**{first: 1}) == 1
    assert symbol_for(header, {first}) != first


@pytest.mark.parametrize(
    ("header", "latex"),
    [
        ("温度", r"\text{温度}"),
        ("ΔH_mix", r"{\Delta}\text{H}\_\text{mix}"),
        ("durée", r"\text{durée}"),
        ("दाब", r"\text{दाब}"),
        ("total", r"\mathrm{total}"),
    ],
)
def test_headers_are_shown_as_typed(header, latex):
    symbol = symbol_for(header, ())
    assert (to_text(symbol), str(to_sympy(symbol)), to_latex(symbol)) == (header, header, latex)
