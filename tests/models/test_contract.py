"""What every kind of model in the list must do."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import matlens
from matlens.models.contract import Settings
from matlens.models.fitting import fit_kind
from matlens.models.kinds import KINDS
from matlens.report.sections.by_kind import SECTIONS
from matlens.tables.inputs.encoding import make_samples

ROOT = Path(matlens.__file__).parent
NEW = pd.DataFrame({"formula": ["CaTiO3", "Sr0.5Ba0.5ZrO3", "KNbO3"], "T": [20.0, 300.0, 900.0]})


def quick(name, jobs=1):
    return getattr(matlens, name)(effort="quick", n_jobs=jobs)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture(scope="module")
def mixed(perovskites):
    """Formulas, numbers and labels with blank cells, and a target that is often zero."""
    X = perovskites.drop(columns="gap (eV)").assign(route=["cast", "melted", None] * 24)
    X.loc[::7, "temperature (K)"] = np.nan
    y = perovskites["gap (eV)"] + [0, 3, 0] * 24
    return X, np.maximum(y - y.quantile(0.3), 0)


@pytest.fixture(scope="module")
def fitted(kind, mixed):
    return quick(kind.regressor).fit(*mixed)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("task", ["regressor", "classifier"])
def test_its_estimators_pass_scikit_learns_checks(kind, task):
    estimator = quick(getattr(kind, task), None)
    assert estimator.kind == kind.name
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_mixed_columns_with_gaps_are_used_and_explained(kind, fitted, mixed):
    X, y = mixed
    predictions = fitted.predict(X[X.columns[::-1]])
    assert np.corrcoef(predictions, y)[0, 1] > 0.9
    lower, upper = fitted.predict_interval(X).T
    assert ((lower <= predictions) & (predictions <= upper)).all()
    found = fitted.explain(X[:2])
    assert found.contributions.shape == (2, len(fitted.features_))
    np.testing.assert_allclose(found.base + found.contributions.sum(1), predictions[:2], atol=1e-9)
    assert kind.regressor in fitted._repr_html_()


def test_its_predictor_is_what_the_list_says_and_describes_itself(kind, fitted, mixed):
    predictor, layout = fitted.model_.predictor, fitted.model_.layout
    assert type(predictor) is resolve_name(kind.predictor)
    assert hasattr(predictor, "composition_gradient") == kind.differentiable
    assert {"formula", "route"} <= predictor.sources(layout) <= set(mixed[0])
    description = [predictor.summary(False), predictor.written_out(False)]
    assert json.loads(json.dumps(description)) == description


def test_results_do_not_depend_on_cores_other_rows_or_saving(kind, fitted, mixed, tmp_path):
    X, y = mixed
    one, two = tmp_path / "one.matlens", tmp_path / "two.matlens"
    fitted.save(one)
    quick(kind.regressor, jobs=2).fit(X, y).save(two)
    assert one.read_bytes() == two.read_bytes()
    loaded = matlens.load(one)
    assert type(loaded) is type(fitted)
    alone = [loaded.predict(X[row : row + 1])[0] for row in range(0, len(y), 9)]
    np.testing.assert_array_equal(alone, fitted.predict(X)[::9])


def test_a_new_process_opens_its_file_without_the_code_that_fits(kind, fitted, tmp_path):
    fitted.save(path := tmp_path / "model.matlens")
    code = "import sys, matlens.models.file as f; f.load_model(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    slow = {"sklearn", "sympy", "pymatgen", "matplotlib", "scipy.stats", "joblib"}
    assert not {*slow, kind.fit.partition(":")[0]} & set(loaded)


@pytest.mark.parametrize("decades", [False, True])
def test_it_ignores_the_unit_and_the_order(kind, perovskites, decades):
    # Rounded values tie, and some rows are measured twice.
    rows = perovskites[::2].set_axis(["formula", "T", "y"], axis=1).round(1)
    table = pd.concat([rows, rows[:4].assign(y=rows["y"][:4] + 0.2)], ignore_index=True)
    X, y = table[["formula", "T"]], 100 ** table["y"] if decades else table["y"]
    order, factor = np.random.default_rng(1).permutation(len(y)), 1.602e-19
    first = quick(kind.regressor).fit(X, y)
    second = quick(kind.regressor).fit(X.iloc[order], factor * y.iloc[order])
    assert first.log_target_ == second.log_target_ == decades
    assert first.features_ == second.features_
    # A closed form's constants are rounded for print in the unit at hand.
    tolerance = 0.02 if first.model_.predictor.written_out(decades) else 1e-9
    for method in ("predict", "predict_interval"):
        ours, theirs = (getattr(model, method)(NEW) for model in (first, second))
        np.testing.assert_allclose(theirs / factor, ours, rtol=tolerance)


@settings(max_examples=12)
@given(st.integers(4, 12), st.integers(1, 4), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_any_tiny_table_gives_finite_predictions(kind, rows, columns, levels, classify, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, columns)).astype(float)
    X[1:][rng.random((rows - 1, columns)) < 0.1] = np.nan
    y = np.r_[0, 1, rng.integers(2, size=rows - 2)] if classify else rng.integers(levels, size=rows)
    samples = make_samples(X)
    fit = fit_kind(kind.name, samples, 1.0 * y, np.arange(rows), Settings(classify, "quick", seed))
    inputs = fit.predictor.inputs(samples)
    predictions = fit.predictor.evaluate(inputs)
    assert np.isfinite([*predictions, *fit.held_out.predictions, *fit.held_out.spreads]).all()
    if classify:
        assert 0 <= predictions.min() <= predictions.max() <= 1
    else:
        assert np.isfinite(fit.predictor.estimate(samples, inputs)).all()
    assert not re.search(r"\bnan\b", fit.details["method"])


def test_every_kind_has_a_section_and_a_look_of_its_own():
    assert SECTIONS.keys() == KINDS.keys()
    for look in ("colour", "marker"):
        assert len({getattr(kind, look) for kind in KINDS.values()}) == len(KINDS)


def names_kind(node, kind):
    """Whether code compares or looks up the kind's name, or tests for its predictor's class."""
    match node:
        case ast.Call(func=ast.Name("isinstance"), args=[_, classes]):
            return kind.predictor.partition(":")[2] in re.findall(r"\w+", ast.unparse(classes))
        case ast.Assign(targets=[ast.Name("kind")]):
            return False  # An estimator says what it is.
        case ast.Constant(value):
            return value == kind.name
    return any(names_kind(child, kind) for child in ast.iter_child_nodes(node))


def test_no_other_code_branches_on_a_kind_or_builds_a_module_path():
    """A paper's recipe, and a file or folder that is named after a kind, may name that kind."""
    found = []
    # Migrations speak of what earlier formats held, which no later list can change.
    tables = {"models/kinds.py", "report/sections/by_kind.py", "storage/migrations.py"}
    for path in ROOT.rglob("*.py"):
        place, source = path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")
        mentioned = [kind for kind in KINDS.values() if kind.name in source]
        tree = ast.parse(source if mentioned else "")
        named = [kind.name for kind in mentioned if names_kind(tree, kind)]
        if place.startswith("papers/") and len(named) == 1:
            continue
        if place not in tables:
            found += [f"{place} names {name}" for name in named if name not in place]
        if re.search(r"""matlens\.models\.[{"']""", source):
            found.append(f"{place} builds a module path")
    assert found == []
