"""Tables in their field's own terms: short names, variables in columns, and volatile oxides."""

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.chemistry.formulas.parsing import parse_many
from matlens.cli.flags import Flags
from matlens.tables.inputs.encoding import encode, learn_samples
from matlens.tables.inputs.roles import study_roles


def read(table, **options):
    return learn_samples(table, study_roles(table, **options))


def assert_same(samples, formulas):
    np.testing.assert_allclose(samples.compositions.dense(), parse_many(formulas)[0].dense())


@pytest.mark.parametrize("header", ["x", "X", "x (Sr)", "Sr content (x)", "x value"])
def test_a_variable_takes_its_value_from_a_column(header):
    cells = ["La2-xSrxCuO4", "La2-xSrxCuO4", "(1-x)PMN-xPT", "hexagonal BN", "LixCoO2 (x=1)"]
    samples, problems = read(pd.DataFrame({"sample": cells, header: [0.15, 0, 0.4, 0.2, 0.5]}))
    assert not problems
    assert_same(samples, ["La1.85Sr0.15CuO4", "La2CuO4", "0.6PMN-0.4PT", "BN", "LiCoO2"])
    assert_same(encode(pd.DataFrame({"formula": ["MgO"]}), samples.layout)[0], ["MgO"])


def test_a_variable_without_a_value_is_named_and_no_target_fills_it():
    table = pd.DataFrame({"formula": "LixCoOy", "x": [0.5, None], "y": 2})
    assert [*read(table)[1]] == [1]
    problems = learn_samples(table, study_roles(table.drop(columns="y")))[1]
    assert all("variable amount" in str(problems[row]) for row in (0, 1))


def test_a_column_of_short_names_is_found_by_its_content():
    names = ["0.9PMN-0.1PT", "0.7PMN-0.3PT", "0.94BNT-0.06BT", "KNN", "PZT"]
    samples, problems = read(pd.DataFrame({"ceramic": names}), define=["PZT=PbZr0.5Ti0.5O3"])
    assert not problems
    assert_same(samples, [*names[:4], "PbZr0.5Ti0.5O3"])


def test_a_saved_model_keeps_the_users_names(tmp_path):
    shares = np.linspace(0.1, 0.9, 12).round(2)
    formulas = [f"{share}PZT-{1 - share:.2f}BaTiO3" for share in shares]
    model = matlens.LawRegressor(define={"PZT": "PbZr0.5Ti0.5O3"}, max_terms=1, n_jobs=1)
    model.fit(formulas, shares).save(tmp_path / "model.matlens")
    found = matlens.load(tmp_path / "model.matlens").predict(["0.5PZT-0.5BaTiO3"])
    assert found == pytest.approx(model.predict(["0.5PbZr0.5Ti0.5O3-0.5BaTiO3"]))
    assert Flags().option("define", model.define, None) == "--define PZT=PbZr0.5Ti0.5O3"


@pytest.mark.parametrize("style", [str, str.lower, str.upper, "{} (wt%)".format])
def test_volatiles_are_oxides_only_where_the_rows_add_up_with_them(style):
    melt = pd.DataFrame({"SiO2": [70, 60], "CaO": [26, 33], "H2O": [3, 6.5], "CO2": [1, 0.5]})
    for table, symbols in ((melt, 4), (melt.assign(CaO=[30, 40]), 2)):
        roles = study_roles(table.rename(columns=style), basis="weight")
        assert roles.alloy.symbols == tuple(melt)[:symbols]


def test_gases_alone_are_plain_numbers():
    roles = study_roles(pd.DataFrame({"H2O (%)": [10, 30], "CO2 (%)": [90, 70]}))
    assert (roles.alloy, len(roles.numbers)) == (None, 2)
