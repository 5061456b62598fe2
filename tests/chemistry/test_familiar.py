"""The descriptors that alloy and glass papers are written in."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Element

import matlens
from matlens.chemistry.descriptors.alloys import TWINS
from matlens.models.usage import matrix_sources
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.temperatures import find_temperature

ALLOYS = ["CoCrFeMnNi", "CoCrFeNi", "AlCoCrFeNi", "MoNbTaW", "HfNbTaTiZr"]
GLASSES = ["SiO2", "CaSiO3", "CaMgSi2O6", "NaAlSi3O8", "Na2Si2O5", "Mg2SiO4", "Fe2SiO4"]


def describe(X):
    return matlens.Descriptors().set_output(transform="pandas").fit_transform(X)


# As HEACalculator 2.2.0 gives them. Its Δχ is relative, and is here times the mean.
@pytest.mark.parametrize(
    ("name", "published", "tolerance"),
    [
        ("VEC", [8, 8.25, 7.2, 5.5, 4.4], 1e-9),
        ("ΔH_mix", [-4.16, -3.75, -12.32, -6.5, 2.72], 1e-9),
        ("ΔS_mix", [13.38, 11.53, 13.38, 11.53, 13.38], 0.005),
        # It has 1.7 for W, where pymatgen has 2.36.
        ("Δχ", [0.138, 0.097, 0.121, np.nan, 0.118], 0.005),
        ("Ω", [5.80, 5.75, 1.83, 5.60, 12.42], 0.02),
        # Papers take radii from several tables, which disagree most on Mn and Cr.
        ("δ", [np.nan, np.nan, 5.25, 2.27, 4.01], 0.3),
    ],
)
def test_alloy_parameters_have_their_usual_values(name, published, tolerance):
    misses = abs(describe(ALLOYS)[name] - published)[~np.isnan(published)]
    assert (misses <= tolerance).all()


def test_glass_parameters_have_their_usual_values():
    ours = describe(GLASSES)
    np.testing.assert_allclose(ours["NBO/T"], [0, 2, 2, 0, 1, 4, 4], atol=1e-9)
    by_oxygens = [0.48, (0.99 + 0.96) / 3, (0.99 + 0.78 + 1.92) / 6, (1.15 + 1.77 + 5.76) / 16]
    np.testing.assert_allclose(ours["optical basicity"][:4], by_oxygens)
    ferric = describe(["NaFeSi2O6"])["optical basicity"].item()
    assert ferric == pytest.approx((1.15 + 3 * 0.48 + 8 * 0.48) / 12)


def test_a_pair_with_no_enthalpy_is_unknown_unless_it_is_an_impurity():
    ours = describe([*ALLOYS, "FeU", "CoCrFeNiS0.1", "CoCrFeNiS0.001"]).iloc[-3:]
    assert ours[["ΔH_mix", "Ω"]].isna().to_numpy().tolist() == [[1, 1], [1, 1], [0, 0]]
    assert ours["ΔH_mix"].iloc[-1] == pytest.approx(-3.75, abs=0.01)


def test_omega_is_finite_where_nothing_mixes_or_no_heat_is_given_off():
    assert describe(["Fe", "TiZr"])["Ω"].tolist() == [0, 100]


@pytest.mark.parametrize(
    ("formulas", "names"),
    [
        (ALLOYS, {"VEC", "δ", "Δχ", "ΔH_mix", "ΔS_mix", "Ω"}),
        (GLASSES, {"optical basicity", "NBO/T"}),
        (["GaAs", "InP", "AlSb"], set()),
        (["BaTiO3", "ZnO", "CoNi", "SiO2"], set()),
    ],
)
def test_they_are_offered_where_they_make_sense_as_the_most_familiar(formulas, names):
    features = make_samples(formulas).layout.descriptors
    assert {f.name for f in features if f.obscurity < 0} == names
    offered = {f.name for f in features}
    assert all((name in offered) != (twin in offered) for name, twin in TWINS.items())


@given(st.dictionaries(st.sampled_from(["Al", "Co", "Ti", "W"]), st.floats(0.1, 9), min_size=1))
def test_they_are_their_twins_in_other_units(amounts):
    ours, theirs = describe([amounts]).iloc[0], describe([amounts, "MgO"]).iloc[0]
    for (name, twin), unit in zip(TWINS.items(), [1, 100, 1, 8.31446], strict=True):
        assert ours[name] == pytest.approx(unit * theirs[twin], rel=1e-3, abs=2e-3)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        *((header, 1073.15) for header in ("T (K)", "T_K", "Temperature/K", "temp [kelvin]")),
        *((header, 800) for header in ("Test temp. (℃)", "temperature_C", "Ttest (degC)")),
        (r"PROPERTY: Test temperature ($^\circ$C)", 800),
        ("Temperature of test, °F", 1472),
    ],
)
def test_the_homologous_temperature_is_in_kelvin_whatever_the_unit(header, value):
    table = pd.DataFrame({"formula": ["NbW", "NbW"], "Annealing temperature (K)": 900})
    table[header] = [value, None]
    melting = (Element("Nb").melting_point + Element("W").melting_point) / 2
    np.testing.assert_allclose(describe(table)["T/T_m"], [1073.15 / melting, np.nan])
    layout = make_samples(table).layout
    assert matrix_sources(layout, [layout.descriptor_names.index("T/T_m")]) == {"formula", header}


@pytest.mark.parametrize(
    "header", ["Temperature", "Tc (K)", "T_c", "T_g (K)", "Curie temperature (K)", "t (h)", "C"]
)
def test_other_columns_are_not_the_temperature(header):
    assert find_temperature([header]) is None


def test_a_temperature_without_a_unit_is_pointed_out_and_the_advice_works():
    table = pd.DataFrame({"formula": ALLOYS, "Temperature": [300, 500, 700, 900, 1100]})
    assert "'Temperature (K)'" in make_samples(table).layout.describe(False)[0]
    mended = make_samples(table.rename(columns={"Temperature": "Temperature (K)"})).layout
    assert "T/T_m" in mended.descriptor_names
    assert not mended.describe(False)
    assert not make_samples(table.assign(formula=GLASSES[:5])).layout.describe(False)
