import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens
from matlens.tables.inputs.encoding import encode, make_samples
from matlens.validation.domain import fit_domain
from matlens.validation.splits import default_groups

OXIDES = [f"{a}{b}O3" for a in ("Ca", "Sr", "Ba") for b in ("Ti", "Zr", "Hf", "Sn")]


def described(X):
    samples = make_samples(X)
    return pd.DataFrame(samples.matrix, columns=[f.name for f in samples.layout.features])


def occupants(samples, row):
    names = samples.layout.species.names
    return [{names[code] for code in part.members.elements[row] if code} for part in samples.parts]


def test_tolerance_factors_follow_shannons_radii():
    row, (a, b, x) = described(OXIDES).iloc[4], (1.44, 0.605, 1.40)
    assert row["tolerance factor t"] == pytest.approx((a + x) / (2**0.5 * (b + x)))
    assert row["octahedral factor μ"] == pytest.approx(b / x)
    assert row["tolerance factor τ"] == pytest.approx(x / b - 2 * (2 - a / b / np.log(a / b)))


def test_tau_agrees_with_bartels(data_file):
    table = pd.read_csv(data_file("perovskite_stability.csv"))
    tau = described(table["ABX3"])["tolerance factor τ"]
    assert (abs(tau / table["tau"] - 1) < 0.02).mean() > 0.95


@pytest.mark.parametrize(
    ("formulas", "pattern", "first"),
    [
        (["Sr2FeMoO6", "Cs2AgBiBr6"], "ABX₃", "Sr|Fe Mo|O"),
        (["(CH3NH3)0.9Cs0.1PbI2Br", "FASnI3"], "ABX₃", "MA Cs|Pb|I Br"),
        (["La0.6Sr0.4Co0.2Fe0.8O2.5", "LaMnO3", "SrTiO3"], "ABX₃", "La Sr|Co Fe|O"),
        (["0.7BiFeO3-0.3BaTiO3", "BiFeO3"], "ABX₃", "Bi Ba|Fe Ti|O"),
        (["Fe3O4", "MgAl2O4", "Ni0.5Zn0.5Fe2O4", "CoCr2O4"], "AB₂X₄", "Fe|Fe|O"),
        (["Al0.3Ga0.7As", "ZnS"], "AB", "Al Ga|As"),
        (["La1.85Sr0.15CuO4", "La2NiO4"], "A₂BX₄", "La Sr|Cu|O"),
        (["Hf0.5Zr0.5NiSn", "TiCoSb"], "ABX", "Hf Zr|Ni|Sn"),
    ],
)
def test_one_mechanism_serves_all_patterns(formulas, pattern, first):
    samples = make_samples(formulas)
    assert samples.layout.sites.formula == pattern
    assert occupants(samples, 0) == [set(site.split()) for site in first.split("|")]


@pytest.mark.parametrize("formulas", [["CoCrFeMnNi", "HfNbTaTiZr"], ["MgO", "SrTiO3", "TiO2"]])
def test_other_tables_have_no_sites(formulas):
    assert make_samples(formulas).layout.sites is None


@given(st.permutations(["Ba0.7", "Sr0.3", "Ti0.8", "Zr0.2", "O3"]), st.sampled_from([2, 3]))
def test_without_a_kept_order_the_spelling_does_not_matter(terms, scale):
    formula = f"({''.join(terms)}){scale}"
    samples, _ = encode(pd.DataFrame({"formula": [formula]}), make_samples(OXIDES).layout)
    assert occupants(samples, 0) == [{"Ba", "Sr"}, {"Ti", "Zr"}, {"O"}]


def test_a_survey_keeps_its_order_and_a_programs_list_does_not():
    metals = ["La", "Al", "Y", "Sc"]
    survey = make_samples([f"{a}{b}O3" for a in metals for b in metals if a != b])
    assert occupants(survey, 3) == [{"Al"}, {"La"}, {"O"}]
    assert len(set(survey.identities())) == len(survey)
    alphabetical = make_samples(["AlLaO3", "AlYO3", "BaHfO3", "CaGeO3", "LaMnO3", "CaMnO3"])
    assert occupants(alphabetical, 0) == [{"La"}, {"Al"}, {"O"}]


def test_rows_that_do_not_fit_are_named(cli):
    pd.DataFrame({"formula": [*OXIDES * 2, "Al2O3", "MgAl2O4"]}).to_csv("in.csv", index=False)
    _, _, messages = cli("featurize", "in.csv", "--out", "out.csv")
    assert "read as ABX₃" in messages
    table = pd.read_csv("out.csv")
    assert table["note"].notna().tolist() == [False] * 24 + [True] * 2
    assert table["tolerance factor t"].isna().equals(table["note"].notna())
    assert np.isfinite(matlens.Descriptors().fit(OXIDES).transform(["MgO"])).all()


def test_the_domain_knows_which_ions_a_site_has_held():
    samples = make_samples([f"{a}Pb{x}3" for a in ("MA", "FA", "Cs") for x in ("Cl", "Br", "I")])
    new, _ = encode(pd.DataFrame({"formula": ["MA0.99GA0.01PbI3", "MAPbI3"]}), samples.layout)
    notes = fit_domain(samples, default_groups(samples)).notes(new)
    assert notes.tolist() == ["the A site never has GA in the training data", ""]


def test_a_saved_model_screens_as_it_predicts(tmp_path):
    metals = ["La", "Al", "Y", "Sc", "Ga"]
    formulas = [f"{a}{b}O3" for a in metals for b in metals if a != b]
    y = described(formulas)["tolerance factor t"].to_numpy()
    matlens.EnsembleRegressor(effort="quick", n_jobs=1).fit(formulas, y).save(
        tmp_path / "m.matlens"
    )
    model = matlens.load(tmp_path / "m.matlens")
    assert model.predict(["LaAlO3"]) > model.predict(["AlLaO3"]) + 0.2
    found = matlens.screen(model, template="{Al,Y}{La,Sc}O3", maximize=True, extrapolate=True)
    np.testing.assert_allclose(found["prediction"], model.predict(found["formula"]))
