import re

import numpy as np
import pandas as pd
import pytest

from matlens.chemistry.formulas.parsing import parse_many
from matlens.errors import MatlensError
from matlens.tables.inputs.element_columns import find_element_columns
from matlens.tables.inputs.encoding import encode, learn_samples
from matlens.tables.inputs.roles import study_roles

CR, NI, FE = [18, 12, 25], [8, np.nan, 20], [74, 88, 55]
STEELS = ["Fe-18Cr-8Ni", "Fe-12Cr", "Fe-25Cr-20Ni"]


@pytest.mark.parametrize(
    ("columns", "options", "basis"),
    [
        ({"Fe (wt%)": FE, "Cr (wt.%)": CR, "wt% Ni": NI, "V": [3, 4, 5]}, {}, "wt%"),
        ({"Fe_at%": FE, "Cr_at%": CR, "Ni at. %": NI}, {}, "at%"),
        ({"Fe": ["bal.", "Bal", 55], "Cr (mass%)": CR, "Ni (mass%)": NI}, {}, "wt%"),
        ({"Cr_wt": CR, "Ni_wt": NI, "Balance": ["Fe"] * 3}, {}, "wt%"),
        ({"Cr": CR, "Ni": NI, "H": [200, 310, 250]}, {"basis": "weight", "balance": "Fe"}, "wt%"),
        (
            {"Fe": FE, "Cr": CR, "Ni": NI, "V": [1, 2, 2], "No": [1, 2, 3]},
            {"basis": "atomic"},
            "at%",
        ),
        ({"Fe": np.divide(FE, 100), "Cr": np.divide(CR, 100), "Ni": np.divide(NI, 100)}, {}, "at%"),
        ({"Fe (wt%)": FE, "Cr (wt%)": CR, "Ni (wppm)": np.multiply(NI, 1e4)}, {}, "wt%"),
    ],
)
def test_element_columns_equal_the_written_alloys(columns, options, basis):
    frame = pd.DataFrame(columns)
    compositions, reasons = find_element_columns(frame, **options).read(frame)
    expected, _ = parse_many([f"{steel} ({basis})" for steel in STEELS])
    assert not reasons
    np.testing.assert_allclose(compositions.dense(), expected.dense())


@pytest.mark.parametrize(
    ("unit", "options", "basis"),
    [(" (mol%)", {}, "mol%"), (" (wt%)", {}, "wt%"), ("", {"basis": "weight"}, "wt%")],
)
def test_oxide_columns_equal_the_written_glasses(unit, options, basis):
    frame = pd.DataFrame({"SiO₂": [70, 60], "Na2O": [30, 25], "CaO": [0, 14], "F": [0, 1]})
    frame = frame.add_suffix(unit).assign(Tg=[500, 560])
    compositions, _ = find_element_columns(frame, **options).read(frame)
    glasses = [f"70SiO2-30Na2O ({basis})", f"60SiO2-25Na2O-14CaO-1F ({basis})"]
    np.testing.assert_allclose(compositions.dense(), parse_many(glasses)[0].dense())


@pytest.mark.parametrize("unit", ["", " (wt%)"])
def test_oxides_that_are_not_a_whole_stay_numbers(unit):
    frame = pd.DataFrame({"SiO2": [20, 22], "CaO": [60, 61], "F": [1, 2]}).add_suffix(unit)
    assert study_roles(frame).numbers == tuple(frame)


def test_a_salt_beside_elements_is_no_part_of_the_alloy():
    frame = pd.DataFrame({"Cr (wt%)": CR, "Ni (wt%)": NI, "NaCl (wt%)": 3.5})
    assert find_element_columns(frame, balance="Fe").symbols == ("Cr", "Ni")


def test_molar_ratios_need_not_add_up():
    frame = pd.DataFrame({"Al": [0.3, 0], "Co": [1, 1], "Cr": [1, 2], "Ni": [1, 1]})
    compositions, _ = find_element_columns(frame).read(frame)
    np.testing.assert_allclose(
        compositions.dense(), parse_many(["Al0.3CoCrNi", "CoCr2Ni"])[0].dense()
    )


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"Fe": FE, "Cr": CR, "Ni": NI}, {}, 'basis="weight" or basis="atomic"'),
        ({"Cr (wt%)": CR, "Ni (wt%)": NI}, {}, 'balance="Fe"'),
        ({"Cr (wt%)": CR, "Ni (at%)": NI}, {}, "mix weight and atomic"),
        ({"Cr (wt%)": CR, "Fe (wt%)": FE}, {"basis": "atomic"}, "and `basis` mix"),
        ({"Cr": CR}, {"balance": "iron"}, "element symbol"),
        ({"a": CR}, {"basis": "weight"}, "one column per element"),
    ],
)
def test_ambiguity_names_the_option(columns, options, words):
    with pytest.raises(MatlensError, match=words):
        find_element_columns(pd.DataFrame(columns), **options)


@pytest.mark.parametrize(
    "names", ["V H Y", "Re Pr Sc", "P V_(mV) Tc", "O_(wppm) N_(wppm) x", "B K N"]
)
def test_other_quantities_are_not_elements(names):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 30, (20, 3)), columns=names.split())
    assert find_element_columns(frame) is None


def test_a_bad_row_gets_a_reason_and_no_composition():
    good = pd.DataFrame({"Fe (at%)": FE, "Cr (at%)": CR, "Ni (at%)": NI})
    rows = [
        [50, 10, 0],
        ["bal", "bal", 5],
        [90, "lots", 0],
        [105, -5, 0],
        [None] * 3,
        [80, 20, "<0.01"],
    ]
    compositions, reasons = find_element_columns(good).read(pd.DataFrame(rows, columns=list(good)))
    words = ["add up to 60%", "several", "not a number", "negative", "missing composition"]
    assert [word in reasons[row] for row, word in enumerate(words)] == [True] * len(reasons)
    assert compositions.fractions.sum(axis=1).tolist() == [0] * 5 + [1]


def test_a_further_element_is_not_taken_for_the_balance():
    training = pd.DataFrame({"Cr": CR, "Ni": NI, "H": [200, 310, 250]})
    layout = learn_samples(training, study_roles(training, basis="weight", balance="Fe"))[0].layout
    new = pd.DataFrame({"cr": [17], "ni": 12, "Mo": 2.5, "H": 180, "No": 1, "V (mV)": 3})
    samples, problems = encode(new, layout)
    assert not problems
    expected = parse_many(["Fe-17Cr-12Ni-2.5Mo (wt%)"])[0]
    np.testing.assert_allclose(samples.compositions.dense(), expected.dense())


def test_a_basis_asks_for_the_element_columns():
    table = pd.DataFrame({"grade": ["FeCrNi", "FeCr", "NiCrFe2"], "Fe": FE, "Cr": CR, "Ni": NI})
    assert study_roles(table, basis="weight").columns == ["Fe", "Cr", "Ni"]
    with pytest.raises(MatlensError, match="table has none"):
        study_roles(table[["grade"]], basis="weight")
    with pytest.raises(MatlensError, match="leave out `formula`"):
        study_roles(table, formula="grade", basis="weight")


STEEL = {"C": [0.1, 0.2, 0.1], "Cr": [9, 8, 9], "Mn": [0.4, 0.5, 0.6]}
IRON = {"basis": "weight", "balance": "Fe"}


def steel(form="{}", spell=str, **others):
    return pd.DataFrame({form.format(spell(s)): v for s, v in STEEL.items()} | others)


def assert_first_row(frame, roles, first="Fe-0.1C-9Cr-0.4Mn (wt%)"):
    samples, problems = learn_samples(frame, roles)
    assert not problems
    np.testing.assert_allclose(samples.compositions.dense()[:1], parse_many([first])[0].dense())


@pytest.mark.parametrize("form", ["{}", "{} (%)", "{} (wt%)"])
@pytest.mark.parametrize("other", ["TE", "TE (%)", "RA (%)", "Ra", "CE", "CR", "n", "te", "Tc"])
def test_an_outcome_beside_elements_is_no_element(form, other):
    frame = steel(form, **{other: [13, 20, 17]})
    assert_first_row(frame, study_roles(frame, **IRON))
    assert study_roles(frame, feature=other, **IRON).numbers == (other,)
    layout = learn_samples(frame, study_roles(steel(form), **IRON))[0].layout
    assert layout.roles.alloy.with_new_elements(frame).symbols == tuple(STEEL)


def test_an_outcome_that_training_never_saw_is_no_new_element():
    alloy = find_element_columns(steel(), **IRON)
    assert alloy.with_new_elements(steel(TE=13, RA=60, Te=0.1)).symbols == (*STEEL, "Te")


@pytest.mark.parametrize(
    ("form", "spell", "other", "renamed", "symbol"),
    [
        ("{}", str, "NI", "Ni", "Ni"),
        ("{} (wt%)", str, "V", "V (wt%)", "V"),
        ("{} (wt%)", str, "Te (%)", "Te (wt%)", "Te"),
        ("{}", str.upper, "TE", "Te", "Te"),
        ("{}", str.lower, "te", "Te", "Te"),
    ],
)
def test_a_doubtful_header_is_asked_about(form, spell, other, renamed, symbol):
    frame = steel(form, spell, **{other: [2, 3, 1]})
    with pytest.raises(MatlensError, match=re.escape(f"rename it {renamed!r}")):
        study_roles(frame, **IRON)
    element = frame.rename(columns={other: renamed})
    assert_first_row(element, study_roles(element, **IRON), f"Fe-0.1C-9Cr-0.4Mn-2{symbol} (wt%)")
    assert_first_row(frame, study_roles(frame.rename(columns={other: "elongation"}), **IRON))
    assert study_roles(frame, feature=other, **IRON).numbers == (other,)


@pytest.mark.parametrize(
    "headers", [["C", "Cr", "Mn (%)"], ["C", "Cr (wt%)", "Mn (wt%)"], ["c", "cr", "mn"]]
)
def test_carbon_is_never_dropped(headers):
    frame = steel().set_axis(headers, axis=1)
    assert_first_row(frame, study_roles(frame, **IRON))


def test_an_element_given_as_ranges_is_not_passed_over():
    frame = steel(Si=["0.1-0.3", "0.2-0.4", "0.3"])
    assert "is a range" in find_element_columns(frame, **IRON).read(frame)[1][0]


@pytest.mark.parametrize("spell", [str, str.lower, str.upper, str.capitalize])
@pytest.mark.parametrize("whole", [1, 100])
def test_oxides_that_make_a_whole_are_a_composition_in_any_case(spell, whole):
    oxides = {"SiO2": [70, 60], "FeO": [20, 25], "P2O5": [6, 10], "CoO": [3, 3], "CaF2": [1, 2]}
    frame = pd.DataFrame(oxides).rename(columns=spell) * whole / 100
    frame = frame.assign(P=[1, 2], rho=[2.5, 2.6], gas=[1, 0])
    with pytest.raises(MatlensError, match='basis="weight" or basis="atomic"'):
        study_roles(frame)
    glass = "70SiO2-20FeO-6P2O5-3CoO-1CaF2 (wt%)"
    assert_first_row(frame, study_roles(frame, basis="weight"), glass)


def test_the_basis_is_named():
    frame = pd.DataFrame({"Ti": [0.9, 0.88], "Al": [0.06, 0.08], "V": [0.04, 0.04]})
    assert "atom fractions. That basis was assumed" in find_element_columns(frame).describe(False)
    assert find_element_columns(frame, "weight").describe(True).endswith("weight fractions.")


@pytest.mark.parametrize(
    ("symbols", "advice"),
    [
        ("Cs Pb Br I", "formula"),
        ("SiO2 CaO MgO", "formula"),
        ("Cu Mg Zn", "with `balance`"),
        ("C Cr Mn", 'balance="Fe"'),
    ],
)
def test_a_balance_is_advised_only_for_an_alloy(symbols, advice):
    frame = pd.DataFrame({symbol: [0.8, 1.3] for symbol in symbols.split()})
    with pytest.raises(MatlensError, match=advice) as error:
        study_roles(frame, basis="weight")
    assert ("balance" in error.value.asks) == ("balance" in advice)
