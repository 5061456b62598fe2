import copy
import io
import math
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st

import matlens
from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError
from matlens.explain.shapley.sampling import sampled_shapley
from matlens.models.contract import Settings
from matlens.models.equation import stages as equation_stages
from matlens.models.equation.export_files import equation_files
from matlens.models.equation.training import fit_equation
from matlens.report.sections.equation_section import equation_charts
from matlens.symbolic.expressions import prefix
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import Target

ELEMENTS = ["Li", "Na", "K", "Mg", "Ca", "Al", "Si", "Ti", "Fe", "Cu", "O", "S"]
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.5, 2, (3, len(ELEMENTS)))
AMOUNTS = RNG.permuted(RNG.integers(1, 9, (400, 12)) * (np.arange(12) < 3), axis=1)
FRACTIONS = AMOUNTS / AMOUNTS.sum(axis=1, keepdims=True)
FORMULAS = ["".join(f"{e}{n}" for e, n in zip(ELEMENTS, row, strict=True) if n) for row in AMOUNTS]
A, B, C = WEIGHTS @ FRACTIONS.T
SPREAD = np.sqrt(FRACTIONS @ WEIGHTS[2] ** 2 - C**2 + 0.05)
HEAT, ROUTE = 'anneal "T" $_ (K)', "lambda\n#"
MIXED = pd.DataFrame(
    {
        "formula": FORMULAS,
        HEAT: np.where(RNG.random(400) < 0.05, np.nan, RNG.uniform(300, 900, 400)),
        ROUTE: RNG.choice(["cast", "it's \\ rolled", None], 400),
    }
)
MIXED_Y = np.maximum(
    0,
    (A * SPREAD - 0.4) * MIXED[HEAT].fillna(600) / 300 * np.where(MIXED[ROUTE] == "cast", 2, 1)
    + RNG.normal(0, 0.02, 400),
)


def quick(**options):
    return matlens.EquationRegressor(effort="quick", **options)


@pytest.fixture(scope="module")
def mixed():
    """An equation with every kind of variable, which not every quick search finds."""
    for seed in range(5):
        model = quick(random_state=seed).fit(MIXED, MIXED_Y)
        equation = model.choose(len(model.front_) - 1).model_.predictor.equation
        if {variable.kind for variable in equation.variables} >= {"mean", "column", "category"}:
            break
    return model


@pytest.fixture(scope="module")
def classifier():
    labels = np.where(
        np.random.default_rng(4).random(400) < 1 / (1 + np.exp(12 * (A - 1.2))),
        "metal",
        "insulator",
    )
    return matlens.EquationClassifier(effort="quick").fit(FORMULAS, labels)


@pytest.mark.parametrize(
    ("law", "text"),
    [(A * np.exp(-2 * B), "x1*exp(x2)"), (np.minimum(A, B), "min(x1, x2)"), (SPREAD, "s1")],
)
def test_planted_laws_are_recovered(law, text):
    # A quick fit of the right form can stick in a poor minimum, so it gets a second seed.
    fits = (quick(random_state=seed).fit(FORMULAS[:300], law[:300]) for seed in range(2))
    model = next(fit for fit in fits if text in fit.text())
    assert len(model.features_) == len(set(re.findall(r"[xs]\d", text)))
    assert np.mean(abs(model.predict(FORMULAS[300:]) - law[300:])) < 0.01 * law.std()


def test_a_planted_table_comes_back_in_the_targets_unit():
    model = quick(max_variables=1).fit(FORMULAS, 1e4 * A - 3e5)
    np.testing.assert_allclose(model.weights_.loc[ELEMENTS, "x1"], 1e4 * WEIGHTS[0] - 3e5, atol=20)
    assert model.front_["weights"].iloc[0] == len(ELEMENTS)


@pytest.mark.parametrize(
    ("law", "text"),
    [
        (lambda X: 2.5e-9 * X.a * X.b / X.c, "max(0, 2.5e-09*a*b/c)"),
        (lambda X: 3 * X.a - 2 * X.b - 1e6, "3*a - 2*b - 1000000"),
    ],
)
def test_laws_of_columns_are_recovered_among_many(law, text):
    X = pd.DataFrame(np.random.default_rng(1).uniform(1, 5, (150, 200))).add_prefix("other")
    X = X.rename(columns={"other5": "a", "other50": "b", "other150": "c"})
    assert quick().fit(X, law(X)).text() == text


@pytest.mark.parametrize(
    ("law", "shape"),
    [
        (lambda X: 2e-5 * np.exp(-9000 / X["T"]), "#*exp(-#/T)"),
        (lambda X: 7e7 + 7.4e5 / np.sqrt(X.d), "#/sqrt(d) + #"),
        (lambda X: 3.2 / (X["T"] - 410), "#/(T - #)"),
        (lambda X: 1e-11 * X["T"] ** 3.3, "#*T**#"),
        (lambda X: X.S**2 * X["T"] / X.d, "max(#, T*S**#/d)"),
    ],
)
def test_physical_laws_are_recovered_from_few_rows_and_extrapolate(law, shape):
    shares = np.random.default_rng(0).random((3, 60)) + 0.3 * (np.arange(60) >= 30)
    X = pd.DataFrame(
        {"T": 600 + 500 * shares[0], "d": 2e-7 * 100 ** shares[1], "S": 3e-4 * (0.2 + shares[2])}
    )
    model = quick().fit(X[:30], law(X[:30]))
    assert re.sub(r"\d[\d.]*(e[-+]\d+)?", "#", model.text()) == shape
    np.testing.assert_allclose(model.predict(X[30:]), law(X[30:]), rtol=0.02)


def test_one_composition_under_many_conditions_needs_no_table():
    X = pd.DataFrame({"formula": "Bi2Te3", "T": np.arange(300, 900, 40.0)})
    model = quick().fit(X, 1000 / X["T"])
    assert (model.text(), model.latex()) == ("1000/T", r"\frac{1000}{T}")
    assert model.guards_ == ["T is taken as at least 30"]
    exec(model.python(), module := {})
    exported = module["predict"](T=0), float(model.sympy().subs("T", 0))
    np.testing.assert_allclose(exported, model.predict(X[:1].assign(T=0))[0])


T = np.arange(300, 900, 20.0)


@pytest.mark.parametrize(
    ("law", "log"),
    [
        (lambda T: T / 880, False),
        (lambda T: T / 8.8, False),
        (lambda T: 0.2 * T - 180, False),
        (lambda T: 300 * np.exp(-5200 / T), True),
        (lambda T: 400 * np.exp(-T / 150), True),
    ],
    ids=["up to 1", "up to 100", "never positive", "below 1", "above 1"],
)
def test_no_bound_is_guessed_from_the_sample(law, log):
    settings, y = Settings(effort="quick", log=log), np.log(law(T)) if log else law(T)
    samples = make_samples(pd.DataFrame({"T": [*T, 1100]}))
    predictor = fit_equation(samples.take(slice(-1)), y, np.arange(len(T)), settings).predictor
    value = predictor.evaluate(predictor.inputs(samples))[-1]
    assert (np.exp(value) if log else value) == pytest.approx(law(1100), rel=0.01)


def test_a_rough_equation_is_not_followed_far_beyond_its_rows():
    flow = np.linspace(1, 10, 80)
    y = np.exp(flow / 3 + np.random.default_rng(0).normal(0, 0.5, 80))
    model = quick().fit(pd.DataFrame({"flow": flow}), y)
    assert y.max() < model.predict(pd.DataFrame({"flow": [1000]}))[0] < 2 * y.max()
    assert model.guards_


def test_rows_that_are_plenty_for_the_weights_get_no_teacher(monkeypatch):
    monkeypatch.delattr(equation_stages, "train_teacher")
    assert quick(max_variables=1).fit(FORMULAS, A * B).score(FORMULAS, A * B) > 0.8


def fit_in_unit(factor, log):
    y = factor * (A * SPREAD * MIXED[HEAT].fillna(600) + 50 * B)[:60].to_numpy()
    samples, settings = make_samples(MIXED[:60]), Settings(effort="quick", log=log)
    fit = fit_equation(samples, np.log(y) if log else y, np.arange(60), settings)
    values = fit.predictor.evaluate(fit.predictor.inputs(samples))
    shown = [np.exp(v) if log else v for v in (values, fit.held_out.predictions)]
    form = re.sub(r"-?(?<!\w)\d[\d.]*(e[-+]\d+)?", "#", fit.predictor.text()).replace("-", "+")
    return form, shown[0] / factor, shown[1] / factor, y / factor


@pytest.mark.parametrize("log", [False, True])
def test_a_new_unit_multiplies_the_predictions_and_keeps_the_form(log):
    form, values, held_out, y = fit_in_unit(1.0, log)

    @settings(max_examples=2, deadline=None, derandomize=True, phases=["explicit", "generate"])
    @given(st.floats(1e-12, 1e12))
    @example(96.485)
    def check(factor):
        other_form, other_values, other_held_out, _ = fit_in_unit(factor, log)
        assert other_form == form
        np.testing.assert_allclose(other_held_out, held_out, rtol=1e-9)
        assert np.mean(abs(other_values - values)) < 0.1 * np.mean(abs(values - y)) + 1e-3 * y.std()

    check()


def test_no_table_is_named_like_an_input_or_the_target():
    X = pd.DataFrame({"formula": FORMULAS[:60], "x1 (K)": 1.0, "x₂": "same"})
    model = quick(max_variables=1).fit(X, pd.Series(A[:60], name="x3 (eV)"))
    assert list(model.definitions_) == ["x4"]


def test_noise_and_small_tables_get_simple_equations():
    assert (
        len(quick().fit(FORMULAS[:200], np.random.default_rng(2).normal(size=200)).features_) == 1
    )
    assert len(quick().fit(FORMULAS[:12], (A * B * C)[:12]).features_) == 1


def test_the_teacher_of_the_search_never_sees_the_rows_that_rank(monkeypatch):
    taught, train = [], equation_stages.train_teacher

    def watched(rows, settings):
        taught.append(rows.y)
        return train(rows, settings)

    monkeypatch.setattr(equation_stages, "train_teacher", watched)
    y, groups = (A * B + np.random.default_rng(3).normal(0, 0.3, 400))[:80], np.arange(80) // 4
    held = fit_equation(
        make_samples(FORMULAS[:80]), y, groups, Settings(effort="quick")
    ).held_out.rows
    np.testing.assert_allclose(sorted([*taught[0] * np.ptp(y), *y[held]]), sorted(y))
    assert np.isin(groups, groups[held]).sum() == len(held)


def latex_as_python(latex):
    text = re.sub(r"\\mathrm\{([\w\\]+)\}", lambda name: name[1].replace("\\", ""), latex)
    text = re.sub(r" \\times 10\^\{(-?\d+)\}", r"e\1", re.sub(r"_\{(\d+)\}", r"\1", text))
    for old, new in {
        "^": "**",
        r"\cdot": "*",
        "}{": ")/(",
        "{": "(",
        "}": ")",
        r"\frac": "",
    }.items():
        text = text.replace(old, new)
    return re.sub(r"\\left|\\right|\\,|\\", "", text)


@pytest.mark.parametrize("log", [False, True])
def test_every_export_gives_the_models_predictions(mixed, log):
    predictor = mixed.model_.predictor
    assert {v.kind for v in predictor.equation.variables} >= {"mean", "column", "category"}
    expected = np.exp(mixed.predict(MIXED)) if log else mixed.predict(MIXED)
    files = equation_files(predictor, mixed.model_.layout, Target(Feature("gap"), log=log))
    tables = pd.read_csv(io.StringIO(files["equation_elements.csv"].to_csv()), index_col="element")
    variables = mixed.variables(MIXED)
    for symbol in mixed.weights_:
        weights = tables.loc[ELEMENTS, symbol].to_numpy()
        values = FRACTIONS @ weights
        if symbol.startswith("s"):
            softness = float(re.search(r"\+ (\S+)\)", mixed.definitions_[symbol])[1])
            values = np.sqrt(FRACTIONS @ weights**2 - values**2 + softness)
        np.testing.assert_allclose(variables[symbol], values, atol=1e-9)
    for code in (files["equation.txt"].splitlines()[0], latex_as_python(files["equation.tex"])):
        results = [eval(code, vars(math) | row) for row in variables.to_dict("records")]
        np.testing.assert_allclose(results, expected, atol=1e-9)
    function = sympy.lambdify(sympy.symbols(list(variables)), predictor.sympy(log), "math")
    np.testing.assert_allclose(
        [function(*row) for row in variables.to_numpy()], expected, atol=1e-9
    )
    exec(files["equation.py"], module := {})
    columns = {
        v.symbol: HEAT if v.kind == "column" else ROUTE
        for v in predictor.equation.variables
        if not v.on_elements and "(table" not in v.feature.name
    }
    with pytest.warns(UserWarning, match="is blank|any other label"):
        results = [
            module["predict"](
                matlens.parse_formula(row["formula"]), **{s: row[c] for s, c in columns.items()}
            )
            for row in MIXED.to_dict("records")
        ]
    np.testing.assert_allclose(results, expected, atol=1e-9)


def test_a_classifiers_equation_is_its_probability(classifier):
    probabilities = classifier.predict_proba(FORMULAS)[:, 1]
    assert np.mean(abs(probabilities - 1 / (1 + np.exp(12 * (A - 1.2))))) < 0.1
    variables = classifier.variables(FORMULAS).to_dict("records")
    for code in (classifier.text(), latex_as_python(classifier.latex()), str(classifier.sympy())):
        names = vars(math) | {"Max": max, "Min": min}
        np.testing.assert_allclose([eval(code, names | row) for row in variables], probabilities)


def test_every_equation_of_the_front_is_finite_bounded_and_continuous(mixed):
    model = copy.copy(mixed)
    wild = pd.DataFrame({"formula": SYMBOLS[1:], ROUTE: "new"})
    wild = pd.concat([wild.assign(**{HEAT: value}) for value in (-1e30, 0, 500, 1e30)])
    line = [f"Li{x:.5f}S{1 - x:.5f}" for x in np.linspace(0.0005, 0.9995, 1000)]
    for position in model.front_.index:
        predictions = model.choose(position).predict(wild)
        assert np.all(np.isfinite(predictions) & (predictions >= 0))
        curve = model.predict(pd.DataFrame({"formula": line, HEAT: 600, ROUTE: "cast"}))
        assert abs(np.diff(curve)).max() < 0.05 * np.ptp(MIXED_Y)


def test_another_equation_can_be_chosen_after_loading(mixed, tmp_path):
    mixed.save(tmp_path / "model.matlens")
    model = matlens.load(tmp_path / "model.matlens")
    np.testing.assert_array_equal(model.predict(MIXED), mixed.predict(MIXED))
    front = model.choose(0).front_
    assert np.all(np.diff(front["nodes"]) > 0)
    assert np.all(np.diff(front["error"]) < 0)
    assert model.text() == front["expression"][0] != mixed.text()
    explanation = model.explain(MIXED[:5])
    np.testing.assert_allclose(
        explanation.base + explanation.contributions.sum(axis=1),
        model.predict(MIXED[:5]),
        atol=1e-9,
    )
    assert (
        np.diff(model.predict_interval(MIXED)).mean()
        > np.diff(mixed.predict_interval(MIXED)).mean()
    )
    with pytest.raises(MatlensError, match="no equation 99"):
        model.choose(99)


def test_shapley_values_match_enumeration(mixed):
    predictor = mixed.model_.predictor
    inputs = predictor.inputs(mixed.encode(MIXED[:9]))
    expected = sampled_shapley(predictor.evaluate, inputs[:5], inputs[5:], 0)
    np.testing.assert_allclose(predictor.exact_shapley(inputs[:5], inputs[5:]), expected, atol=1e-9)


def test_the_composition_gradient_matches_finite_differences(mixed):
    predictor, samples = mixed.model_.predictor, mixed.encode(MIXED)
    step = 1e-7 * np.array([1, 1, -2])
    moved = Compositions(samples.compositions.elements, samples.compositions.fractions + step)
    change = mixed.model_.predict(samples.with_compositions(moved)) - mixed.predict(MIXED)
    np.testing.assert_allclose(predictor.composition_gradient(samples) @ step, change, atol=1e-10)


def test_a_bad_limit_is_named():
    with pytest.raises(MatlensError, match="`max_variables` is 0"):
        quick(max_variables=0).fit(FORMULAS, A)


def test_charts_draw_and_the_gate_times_the_scale_is_the_prediction():
    y = np.maximum(0, (A - 1.2) * B)
    model = quick().fit(FORMULAS, y)
    target = Target(Feature("gap $x_{", "eV"))
    charts = {
        c.name: c
        for c in equation_charts(model.model_.predictor, model.encode(FORMULAS), y, target)
    }
    for chart in charts.values():
        chart.figure().draw_without_rendering()
    assert len(charts) == 5
    factors = charts["equation_gate"].data
    np.testing.assert_allclose(
        (factors["gate"] * factors["scale"]).clip(0), model.predict(FORMULAS)
    )
    assert abs(np.corrcoef(factors["gate"], A)[0, 1]) > 0.95


def test_a_table_with_more_elements_than_rows_is_not_memorised():
    table, dataset = load_dataset("example")
    model = matlens.EquationRegressor().fit(
        table.drop(columns=dataset.target), table[dataset.target]
    )
    assert "gap_pbe" in model.features_


@pytest.mark.parametrize("seed", [0, 1])
def test_an_earlier_fit_leaves_no_trace(perovskites, seed):
    def front(jobs):
        model = matlens.EquationRegressor(effort="quick", random_state=seed, n_jobs=jobs)
        return model.fit(perovskites.iloc[:, :2], perovskites.iloc[:, 2]).front_

    prefix.cache_clear()
    pd.testing.assert_frame_equal(front(1), front(2), check_exact=True)
