"""Laws as a user meets them: planted ones are recovered, printed with units, and exported."""

import numpy as np
import pandas as pd
import pytest
import sympy

import matlens
from matlens.errors import MatlensError
from matlens.models.contract import Settings
from matlens.models.law.law_module import law_program
from matlens.models.law.quantities import Quantities
from matlens.models.law.training import fit_law
from matlens.models.python_module import module_source
from matlens.report.figures.equation_plots import typeset_figure
from matlens.tables.inputs.encoding import make_samples

# Each law's columns with their ranges, its function, its terms and its fitted numbers at most.
PLANTED = {
    "Arrhenius": ({"T (°C)": (200, 700)}, lambda T: 40 * np.exp(-3000 / (T + 273.15)), 1, 2),
    "Hall–Petch": ({"d (µm)": (1, 60)}, lambda d: 120 + 600 / np.sqrt(d), 1, 2),
    "Vegard": ({"x": (0, 1)}, lambda x: 0.7 * x + 3.4 * (1 - x) - 1.8 * x * (1 - x), 2, 3),
    "product": (dict.fromkeys("abcd", (1, 5)), lambda a, b, c, d: a * b / c + d, 2, 3),
    "saturation": ({"x": (0.1, 10)}, lambda x: x / (1.5 + x), 1, 2),
}


def planted(name, seed=0, rows=150, irrelevant=30):
    """A table, the measured values with 2% noise, and the true ones."""
    ranges, function, *_ = PLANTED[name]
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({column: rng.uniform(*ends, rows) for column, ends in ranges.items()})
    truth = function(*X.to_numpy().T)
    X = X.join(pd.DataFrame(rng.uniform(1, 5, (rows, irrelevant))).add_prefix("z"))
    return X, truth * (1 + 0.02 * rng.normal(size=rows)), truth


def quick(estimator=matlens.LawRegressor, **options):
    return estimator(effort="quick", n_jobs=1, **options)


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_law_is_recovered_with_no_spare_term(name):
    ranges, _, terms, constants = PLANTED[name]
    model = matlens.LawRegressor(n_jobs=1).fit(*planted(name)[:2])
    assert sorted(model.features_) == sorted(ranges)
    assert len(model.terms(planted(name)[0]).columns) <= terms
    assert len(model.constants_) <= constants
    X, _, truth = planted(name, seed=1)
    np.testing.assert_allclose(model.predict(X), truth, rtol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_a_constant(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(1, 5, (60, 20)), rng.normal(5, 1, 60)
    assert quick().fit(X, y).features_ == []
    assert quick(matlens.LawClassifier).fit(X, y > 5).features_ == []


def test_a_line_is_found_in_a_column_that_hardly_varies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a (Å)": rng.uniform(5.430, 5.432, 20), "z": rng.uniform(1, 5, 20)})
    y = 900 * (X["a (Å)"] - 5.43) + rng.normal(0, 0.02, 20)
    assert quick().fit(X, y).constants_ == pytest.approx([-4887, 900], rel=0.05)


def test_a_percentage_enters_as_its_number():
    X = pd.DataFrame({"C (wt%)": np.linspace(0.1, 9, 30)})
    model = quick().fit(X, (200 + 50 * np.sqrt(X["C (wt%)"])).rename("YS (MPa)"))
    assert model.statement() == "YS = 200 MPa + (50 MPa)·√C"


def test_a_few_wrong_labels_do_not_move_a_threshold():
    x = np.linspace(1, 3, 200)
    labels = x > 2
    labels[[10, 40, 180]] ^= True
    model = quick(matlens.LawClassifier).fit(x[:, None], labels)
    assert model.threshold_
    assert (model.predict(x[:, None]) != (x > 2)).sum() <= 1


@pytest.fixture(scope="module")
def arrhenius():
    X, y, _ = planted("Arrhenius", irrelevant=2)
    return X, quick().fit(X, pd.Series(y, name="σ (S/cm)"))


def test_constants_have_units_and_few_digits_and_celsius_enters_as_kelvin(arrhenius):
    _, model = arrhenius
    assert model.constants_ == pytest.approx([np.log(40), -3000], rel=0.01)
    assert model.constant_units_ == ["", "K"]
    intercept, slope = (f"{abs(constant):.4g}" for constant in model.constants_)
    assert model.text() == f"exp({intercept} - {slope}/(T + 273.15))"
    assert model.statement() == f"ln(σ/(1 S/cm)) = {intercept} − ({slope} K)/(T + 273.15)"
    typeset_figure(pd.DataFrame({"latex": [model.latex()]})).draw_without_rendering()


def test_the_printed_law_is_the_one_that_predicts(arrhenius):
    X, model = arrhenius
    T = X["T (°C)"].to_numpy()
    np.testing.assert_allclose(eval(model.text(), {"exp": np.exp, "T": T}), model.predict(X))
    assert float(model.sympy().subs(sympy.Symbol("T"), T[0])) == pytest.approx(model.predict(X)[0])


def test_a_law_extrapolates_and_stays_finite(arrhenius):
    X, model = arrhenius
    far = X[:5].assign(**{"T (°C)": [1500, 25, -273.15, -1000, 1e30]})
    assert np.isfinite(model.predict(far)).all()
    truth = PLANTED["Arrhenius"][1](far["T (°C)"][:2])
    np.testing.assert_allclose(model.predict(far[:2]), truth, rtol=0.05)


def test_no_seed_changes_a_law():
    X, y, _ = planted("product", rows=40, irrelevant=3)
    texts = {
        quick(random_state=seed).fit(X[::step], y[::step]).text()
        for seed, step in ((0, 1), (7, -1))
    }
    assert len(texts) == 1


def test_only_quantities_of_one_unit_are_added():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 3)), columns=list("abc"))
    y = abs(X.a - X.b) / X.c
    same = quick(units={"a": "Å", "b": "Ang", "c": "s"}).fit(X, (2 * y).rename("v (eV)"))
    assert same.statement() == "v = (2 eV·s/Å)·|a − b|/c"
    for units in (None, {"a": "Å", "b": "eV"}):
        assert "a - b" not in "".join(quick(units=units).fit(X, y).front_["expression"])
    with pytest.raises(MatlensError, match="'r', which is no numeric column"):
        quick(units={"r": "Å"}).fit(X, y)


def test_the_size_can_be_limited_or_chosen_after_saving(tmp_path):
    X, y, _ = planted("product", rows=60, irrelevant=1)
    assert quick(max_terms=1).fit(X, y).front_["terms"].max() == 1
    with pytest.raises(MatlensError, match="from 1 to 12"):
        quick(max_terms=0).fit(X, y)
    quick().fit(X, y).save(tmp_path / "law.matlens")
    model = matlens.load(tmp_path / "law.matlens")
    assert model.front_["constants"].max() <= 7
    width = np.diff(model.predict_interval(X)).mean()
    assert model.choose(1).text() == model.front_["expression"][1]
    assert np.diff(model.predict_interval(X)).mean() > width
    found = model.explain(X[:3])
    np.testing.assert_allclose(found.base + found.contributions.sum(axis=1), model.predict(X[:3]))


def test_one_term_for_classes_is_a_threshold():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 2)), columns=["a (Å)", "b (Å)"])
    ratios = X["a (Å)"] / X["b (Å)"]
    model = quick(matlens.LawClassifier).fit(X, ratios > 1.1)
    columns = {"a": X["a (Å)"], "b": X["b (Å)"], "ln": np.log}
    called = eval(model.threshold_.replace("−", "-"), columns)
    np.testing.assert_array_equal(called, model.predict(X))
    assert (called == (ratios > 1.1)).mean() > 0.98


def test_each_of_three_classes_has_its_own_law():
    X = np.random.default_rng(0).uniform(1, 4, (60, 1))
    model = quick(matlens.LawClassifier).fit(X, np.array(list("-abc"))[X[:, 0].astype(int)])
    assert not hasattr(model, "constants_")
    with pytest.raises(MatlensError, match=r"estimators_\['a'\]"):
        model.python()
    assert model.estimators_["a"].threshold_


@pytest.mark.filterwarnings("ignore:.* is blank")
@pytest.mark.parametrize(
    "formulas", [["CoCrFeNi", "Al0.5NbTiV", "AgCu3Pu"], ["GaAs", "Al2O3", "Li3N"]]
)
def test_the_exported_module_works_out_every_quantity_as_the_model_does(formulas):
    table = pd.DataFrame({"formula": formulas, "T (°C)": [20, 800, 300], "route": list("aab")})
    samples = make_samples(table)
    quantities = Quantities(samples, None)
    offered = [f"#{at}" for at in range(len(quantities.given)) if quantities.is_usable(at)]
    named = quantities.named(offered, "y").values()
    named = [quantity for quantity in named if quantity.feature.family != "sites"]
    program = law_program(f"[{', '.join(q.symbol for q in named)}]", named, samples.layout)
    exec(module_source(program, samples.layout), module := {})
    rows = [module["predict"](matlens.parse_formula(f), T=T, route=r) for f, T, r in table.values]
    assert len(named) > 80
    np.testing.assert_allclose(np.transpose(rows), [q.values(samples) for q in named], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_bowing_is_written_as_the_field_writes_it(seed):
    model = quick().fit(*planted("Vegard", seed, irrelevant=2)[:2])
    assert "x*(1 - x)" in model.text()
    assert model.constants_ == pytest.approx([3.4, -2.7, -1.8], rel=0.1)


def test_the_form_of_a_term_names_its_inner_constant_k():
    X, y, _ = planted("saturation", irrelevant=0)
    samples = make_samples(X)
    found = fit_law(samples, y, np.arange(len(y)), Settings(classify=False, effort="quick"))
    assert found.predictor.summary()["term_forms"] == ["x/(x + k)"]
