"""Molecular ions, short names, the user's own, and metals on supports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Composition

from matlens.chemistry.formulas.parsing import (
    molecular_ions,
    parse_formula,
    parse_many,
    split_support,
    written_terms,
)
from matlens.errors import FormulaError, MatlensError

PMN_PT = "(PbMg0.333333333Nb0.666666667O3)0.7(PbTiO3)0.3"
OWN = {"PZT": "PbZr0.52Ti0.48O3", "M": "Fe0.5Ni0.5", "EDA": "C2H10N2^2+", "AC": "C", "NaS": "Na2S"}


def amounts(plain):
    return pytest.approx(Composition(plain).get_el_amt_dict())


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("α-FAPbI3", "HC(NH2)2PbI3"),
        ("(FAPbI3)0.85(MAPbBr3)0.15", "(CH(NH2)2)0.85(CH3NH3)0.15PbI2.55Br0.45"),
        ("Cs0.1(FA0.5MA0.5)0.9PbI3", "Cs0.1(CH(NH2)2)0.45(CH3NH3)0.45PbI3"),
        ("FAxCs1-xPbI3 (x=0.8)", "(CH(NH2)2)0.8Cs0.2PbI3"),
        ("(PEA)2(MA)Pb2I7", "(C6H5C2H4NH3)2CH3NH3Pb2I7"),
        ("BA2PbI4", "(C4H9NH3)2PbI4"),
        ("GASnI3", "C(NH2)3SnI3"),
        ("MAI", "CH3NH3I"),
        ("Zn(OAc)2·2H2O", "Zn(CH3COO)2(H2O)2"),
        ("NaOAc", "NaCH3COO"),
        *((text, PMN_PT) for text in ("0.7PMN-0.3PT", "PMN–0.3PT", "PMN-xPT (x=0.3)")),
        ("(1-x)BNT-xBT, x=0.06", "Bi0.47Na0.47Ba0.06TiO3"),
        ("0.7BiFeO3-0.3PT", "Bi0.7Fe0.7Pb0.3Ti0.3O3"),
        ("KNN", "K0.5Na0.5NbO3"),
        ("YAG:2%Ce", "Y3Al5O12Ce0.02"),
        ("NMC811", "LiNi0.8Mn0.1Co0.1O2"),
        # These only look like short names.
        *((text, text) for text in ("BAs", "BAl3", "BF3", "BTi", "PTe", "CsFAu")),
    ],
)
def test_short_names_are_written_out(text, plain):
    assert parse_formula(text) == amounts(plain)


@pytest.mark.parametrize(
    "text",
    [
        *("PT", "GA", "BATiO3", "GAAs", "BACl2", "GA2O3", "1%PT/SrTiO3", "0.1PT-0.9Al2O3"),
        *("MAPBI3", "MA0.5FA0.5PBI3", "FAU", "PMN-PT", "FAMAPbI3", "Ru/CeO2", "2Ru/CeO2"),
    ],
)
def test_what_its_context_leaves_open_is_refused(text):
    with pytest.raises(FormulaError):
        parse_formula(text)


SPELLINGS = {
    "MA": ["MA", "(MA)", "(CH3NH3)", "(CH6N)"],
    "FA": ["FA", "(HC(NH2)2)", "[CH(NH2)2]", "(NH2CHNH2)"],
    "GA": ["GA", "Gua", "(C(NH2)3)"],
    "DMA": ["DMA"],
    "NH4": ["(NH4)"],
    "Cs": ["Cs"],
}


@given(st.dictionaries(st.sampled_from([*SPELLINGS]), st.integers(1, 99), min_size=1), st.data())
def test_a_molecular_ion_is_one_term_however_it_is_spelled(shares, data):
    site = [(name, share / 100) for name, share in shares.items()]
    text = "".join(f"{data.draw(st.sampled_from(SPELLINGS[name]))}{n}" for name, n in site)
    assert written_terms(f"{text}PbI3") == [*site, ("Pb", 1), ("I", 3)]


def test_an_ion_needs_no_brackets():
    assert written_terms("CH3NH3PbI3") == [("MA", 1), ("Pb", 1), ("I", 3)]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("0.5PZT-0.5PT", "PbZr0.26Ti0.74O3"),
        ("MAl2O4", "Fe0.5Ni0.5Al2O4"),
        ("KMF3", "KFe0.5Ni0.5F3"),
        ("MgM2O4", "MgFeNiO4"),
        ("MAPbI3", "CH6NPbI3"),
        ("5mol%Pd/AC", "Pd5C95"),
        ("NaS", "Na2S"),
    ],
)
def test_the_users_names_are_read_on_both_paths(text, plain):
    assert parse_formula(text, define=OWN) == amounts(plain)
    many = parse_many([text] * 1000, [f"{name}={formula}" for name, formula in OWN.items()])[0]
    assert many.dense()[0] == pytest.approx(parse_many([plain])[0].dense()[0])


def test_a_defined_ion_has_its_charge():
    assert written_terms("EDAPbI4", OWN) == [("EDA", 1), ("Pb", 1), ("I", 4)]
    ions = molecular_ions(OWN | {"TMA": "N(CH3)4"})
    assert (ions["EDA"].charge, ions["TMA"].charge, "PZT" in ions) == (2, 1, False)


@pytest.mark.parametrize(
    ("define", "words"),
    [
        (["PZT"], "needs a name and a formula"),
        (["Fe=FeO"], "is an element"),
        (["X=FeO", "X=NiO"], "two formulas"),
        (["X=PbZrxO3"], "X is 'PbZrxO3': variable amount"),
    ],
)
def test_a_faulty_definition_is_named(define, words):
    with pytest.raises(MatlensError, match=words):
        parse_formula("MgO", define)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        *((text, {"Ru": 0.02}) for text in ("2wt%Ru/CeO2", "2%Ru/CeO2", "Ru(2 wt.%)/CeO2")),
        *((text, {"Ru": 0.02}) for text in ("2Ru/CeO2 (wt%)", "Ru/C (2%)", "2 wt% Ru on γ-Al2O3")),
        ("5%Ni-1%Pt/0.7CeO2-0.3ZrO2", {"Ni": 0.05, "Pt": 0.01}),
        ("1wt%Pt/10wt%Ni/SiO2", {"Pt": 0.01, "Ni": 0.1}),
    ],
)
def test_a_loading_is_a_share_of_the_whole_weight(text, weights):
    whole = Composition(parse_formula(text))
    assert {symbol: whole.get_wt_fraction(symbol) for symbol in weights} == pytest.approx(weights)
    loaded, support = split_support(text)
    assert loaded.keys() == weights.keys()
    assert Composition(loaded) + Composition(support) == whole


@pytest.mark.parametrize("text", ["LiNi1/3Co2/3O2", "NaYF4:20%Yb/2%Er", "Ru/CeO2", None])
def test_other_texts_have_no_support(text):
    assert split_support(text) is None
