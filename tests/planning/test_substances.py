"""Screens in the table's own terms: oxides, weight percent and molecular ions."""

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Composition

import matlens
from matlens.chemistry.formulas.parsing import parse_many, written_terms
from matlens.errors import MatlensError
from matlens.planning.spaces.candidates import Needs
from matlens.planning.spaces.space_options import SpaceOptions
from matlens.tables.inputs.encoding import encode, learn_samples
from matlens.tables.inputs.roles import study_roles


def layout_of(columns, **options):
    table = pd.DataFrame(columns)
    return learn_samples(table, study_roles(table, **options))[0].layout


GLASS = {"SiO2 (mol%)": [70, 60], "Na2O (mol%)": [20, 25], "CaO (mol%)": [10, 15]}
SLAG = {"sio2": [0.5, 0.4], "feo": [0.3, 0.3], "fe2o3": [0.2, 0.3]}
STEEL = {"Cr (wt%)": [9, 12], "W (wt%)": [1, 2], "C (wppm)": [900, 1100]}
HALIDES = {"formula": ["MAPbI3", "FAPbBr3", "CsSnI3", "FA0.5Cs0.5PbI3", "TMAPbI3"] * 4}


def screened(layout, **options):
    """The candidates as written, after checking that they read back as what is scored."""
    request, needs = SpaceOptions(**options), [Needs(layout)]
    candidates = request.numbered(needs, request.filters(needs))
    numbers = np.arange(candidates.size)
    written, scored = candidates.written(numbers), candidates.encode(numbers)[0][0]
    from_formulas = parse_many(written["formula"], layout.roles.define)[0]
    np.testing.assert_allclose(from_formulas.dense(), scored.compositions.dense(), atol=1e-9)
    np.testing.assert_allclose(encode(written, layout)[0].matrix, scored.matrix, atol=1e-5)
    return written


def test_a_glass_is_screened_in_its_oxides():
    written = screened(layout_of(GLASS), elements="SiO2,Na2O,CaO,PbO", ban="Pb", step=0.25)
    assert (len(written), written["formula"][0]) == (15, "SiO2")
    row = written.set_index("formula").loc["50SiO2-25Na2O-25CaO (mol%)"]
    assert row.to_dict() == dict(zip(GLASS, [50, 25, 25], strict=True))


def test_a_mixture_takes_the_tables_basis_and_scale():
    layout = layout_of(SLAG, basis="weight")
    written = screened(layout, template="0.5SiO2-{x}FeO-{0.5-x}Fe2O3", step=0.2)
    assert written.iloc[1].tolist() == ["50SiO2-20FeO-30Fe2O3 (wt%)", 0.2, 0.5, 0.2, 0.3]


def test_a_steel_is_screened_in_weight_percent():
    layout = layout_of(STEEL, balance="Fe")
    written = screened(layout, template="Fe-{x}Cr-1{W,C} (wt%)", set={"x": "8,9"})
    assert written.iloc[-1].tolist() == ["90Fe-9Cr-1C (wt%)", 9, 9, 0, 10_000]
    written = screened(layout, elements="Fe,Cr", step=0.1)
    assert sorted(written["Cr (wt%)"]) == [*range(0, 101, 10)]


def test_a_formula_still_counts_atoms_and_is_shown_by_weight():
    written = screened(layout_of(STEEL, balance="Fe"), template="Fe{1-x}W{x}", set={"x": 0.1})
    assert written["formula"].item() == "Fe0.9W0.1"
    expected = 100 * Composition("Fe0.9W0.1").get_wt_fraction("W")
    assert written["W (wt%)"].item() == pytest.approx(expected)


def test_what_the_columns_cannot_hold_is_given_by_its_formula_alone():
    written = screened(layout_of(STEEL, balance="Fe"), elements="Fe,Cr,Ni", step=0.5)
    assert list(written) == ["formula"]


def test_a_perovskite_is_screened_in_its_ions():
    layout = layout_of(HALIDES, define={"TMA": "N(CH3)4"})
    written = screened(layout, template="{FA,GA,TMA,CH3NH3}{1-x}Cs{x}PbI3", set={"x": 0.2})
    assert written["formula"].tolist() == [f"{a}0.8Cs0.2PbI3" for a in ("FA", "GA", "TMA", "MA")]
    assert screened(layout, template="FA{x}MA{1-x}SnBr3", step=0.5)["formula"][0] == "MASnBr3"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"template": "Fe-{x}Cr"}, "all but the balance"),
        ({"template": "{x}SiO2-{1-x}NaOx"}, "variable amount"),
        ({"template": "GA{x}In{1-x}As"}, "'G' is not an element"),
        ({"elements": "SiO2,na2o"}, "Did you mean 'Na2O'"),
    ],
)
def test_a_faulty_mixture_is_named(options, words):
    with pytest.raises(MatlensError, match=words):
        screened(layout_of(GLASS), **options)


def test_variations_of_a_perovskite_move_whole_ions():
    shares = [(x / 4, y / 2) for x in range(5) for y in range(3)]
    formulas = [f"FA{x}TMA{1 - x}Pb(I{1 - y}Br{y})3" for x, y in shares]
    table = pd.DataFrame({"formula": formulas, "gap": [y - 0.2 * x for x, y in shares]})
    options = {"near": 0.3, "vary": True, "define": ["TMA=N(CH3)4"]}
    for formula in matlens.suggest(table, "gap", **options)["formula"]:
        terms = pd.Series(dict(written_terms(formula, options["define"])))
        sites = [["FA", "TMA"], ["Pb"], ["I", "Br"]]
        assert [terms.reindex(site).sum() for site in sites] == pytest.approx([1, 1, 3])
        assert terms.sum() == pytest.approx(5)


def test_fractions_by_site_are_screened_and_varied_in_their_columns():
    rows = [(x / 4, 1 - x / 4, 1, y / 2, 1 - y / 2) for x in range(5) for y in range(3)]
    table = pd.DataFrame(rows, columns=["FA", "Cs", "Pb", "Br", "I"])
    written = screened(layout_of(table), template="FA{x}Cs{1-x}PbBr0.6I2.4", set={"x": 0.8})
    assert written[list(table)].iloc[0].tolist() == [0.8, 0.2, 1, 0.2, 0.8]
    batch = matlens.suggest(table.assign(gap=table.Br - table.FA / 5), "gap", near=0.3, vary=True)
    assert not len(batch.merge(table))
    np.testing.assert_allclose([batch.FA + batch.Cs, batch.Pb, batch.Br + batch.I], 1)


def test_pairs_of_name_and_amount_are_varied_together():
    table = pd.DataFrame({"M1": ["Li", "Na", "K"] * 4, "M1 mol%": [10, 20, 30] * 4})
    table = table.assign(M2=["Mn", "W", "La", "Ce"] * 3, **{"M2 mol%": [5, 6, 7, 8] * 3})[:10]
    batch = matlens.suggest(table.assign(rate=range(10)), "rate", maximize=True, vary=True, batch=2)
    assert sorted(batch["M1"] + batch["M2"]) == ["KCe", "NaLa"]
