from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import matlens
from matlens.cli.rows import read_rows
from matlens.cli.shared_options import Reading
from matlens.errors import MatlensError
from matlens.models.file import load_model
from matlens.tables.inputs.encoding import encode, make_samples
from matlens.validation.domain import fit_domain

SAVED = Path(__file__).parents[1] / "saved" / "format-1"


@pytest.fixture(scope="module")
def doubling():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "formula": rng.choice(["MgO", "CaO", "SrO", "BaO", "ZnO", "NiO"], 40),
            "a": rng.uniform(1, 5, 40),
            "b": rng.uniform(1, 5, 40),
            "route": rng.choice(["cast", "rolled"], 40),
        }
    )
    return matlens.EquationRegressor(effort="quick", n_jobs=1).fit(X, 2 * X["b"])


def test_polars_columns_keep_their_names_and_are_matched_by_them(doubling):
    rows = pl.DataFrame({"b": [4.0], "route": ["cast"], "a": [1.5], "formula": ["MgO"]})
    assert doubling.features_ == ["b"]
    assert list(doubling.feature_names_in_) == ["formula", "a", "b", "route"]
    assert doubling.predict(rows) == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize("others", [{}, {"a": None, "route": ""}, {"a": "lots"}])
def test_unused_inputs_are_neither_asked_for_nor_complained_of(doubling, others):
    result = doubling.predict_table(pd.DataFrame({"b": [2.0], **others})).iloc[0]
    assert (result.prediction, result.note) == (pytest.approx(4, rel=0.01), "")


def test_a_value_given_for_an_unused_input_must_still_be_in_range(doubling):
    result = doubling.predict_table(pd.DataFrame({"b": [2.0], "a": 1e6})).iloc[0]
    assert result.note.startswith("a 1e+06 is outside the training range")


def test_an_unused_dopant_is_not_taken_for_an_undoped_row():
    X = pd.DataFrame({"host": ["MgO", "CaO"] * 3, "ion": "Eu", "charge": 3, "amount": 0.1})
    samples = make_samples(X, dopant="ion", dopant_charge="charge", dopant_amount="amount")
    unused = {"ion", "charge", "amount"}
    hosts, problems = encode(X[["host"]], samples.layout, unused)
    domain = replace(fit_domain(samples, np.arange(6) % 2), space=None)
    assert not problems
    assert domain.contains(hosts, unused).all()


def test_commands_ask_only_for_used_inputs(doubling):
    model = doubling.model_
    rows = read_rows([model], [], ["b=2"], Reading()).frame
    assert doubling.explain(rows).predictions == pytest.approx(4, rel=0.01)
    assert len(doubling.nearest(rows, 2)) == 2
    with pytest.raises(MatlensError, match=r"also needs 'b'\."):
        read_rows([model], ["MgO"], [], Reading())


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.matlens")), ids=lambda path: path.stem)
def test_a_saved_model_needs_just_the_columns_that_change_its_inputs(path):
    model, rows = load_model(path), matlens.read_table(SAVED / "rows.csv")
    whole = model.predict_table(rows)["prediction"]
    assert model.predict_table(rows.drop(columns=list(model.unused)))["prediction"].equals(whole)
    inputs = model.predictor.inputs(encode(rows, model.layout)[0])
    for name in model.conditions:
        blanked = encode(rows.assign(**{name: None}), model.layout)[0]
        assert (model.predictor.inputs(blanked) != inputs).any()
