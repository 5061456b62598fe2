import itertools
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens import MatlensError, parse_formula
from matlens.chemistry.elements import element_table
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.symbols import SYMBOLS
from matlens.planning.filters import is_neutral
from matlens.planning.pareto import spread_along, undominated
from matlens.planning.spaces.element_spaces import ElementSpace
from matlens.planning.spaces.sweeps import sweep_numbers
from matlens.planning.spaces.templates import Template


def everything(space):
    return space.mix(space.locate(np.arange(space.size)))


def formulas(text, step="0.5", **settings):
    return everything(Template(text, Fraction(step), settings)).formulas().tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ga{x}In{1-x}As", "InAs Ga0.5In0.5As GaAs"),
        ("{Ca,Sr}{Ti,Zr}O3", "CaTiO3 CaZrO3 SrTiO3 SrZrO3"),
        ("{Ca, Sr}3({PO4,VO4})2", "Ca3P2O8 Ca3V2O8 Sr3P2O8 Sr3V2O8"),
        ("Pb(Zr{x}Ti{1-x})O{3-x/2}", "PbTiO3 PbZr0.5Ti0.5O2.75 PbZrO2.5"),
        ("(GaAs){x}(GaP){1-x}", "GaP GaAs0.5P0.5 GaAs"),
        ("Li{2(1-x)}Mg{x}O", "Li2O LiMg0.5O MgO"),
        ("Al{x}Ga{y}In{1-x-y}N", "InN Ga0.5In0.5N GaN Al0.5In0.5N Al0.5Ga0.5N AlN"),
        ("FeO{1/x}", "FeO2 FeO"),
        ("Fe{x}Ni{y}", "Ni0.5 Ni Fe0.5 Fe0.5Ni0.5 Fe0.5Ni Fe FeNi0.5 FeNi"),
    ],
)
def test_template_lists_its_formulas(text, expected):
    assert formulas(text) == expected.split()


def test_set_gives_a_free_amount_its_values():
    assert formulas("Al{x}Ni", x="1:2") == ["AlNi", "Al1.5Ni", "Al2Ni"]
    assert formulas("Al{x}Ni", x=[3, 0.1]) == ["Al3Ni", "Al0.1Ni"]


def test_text_that_would_be_misread_is_spelled_out():
    (hydrate_like,), (blank_like,) = formulas("Ca{x}H2O", x=1.5), formulas("NaN")
    assert parse_formula(hydrate_like) == {"Ca": 1.5, "H": 2, "O": 1}
    assert blank_like == "Na1 N1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("GaxIn1-xAs", "'x' is not an element"),
        ("Ga{x", "'{' is not an element"),
        ("(GaAs", "ends too early"),
        ("", "ends too early"),
        ("Ga{x**2}", "is not an amount"),
        ("Ga{len(x)}", "is not an amount"),
        ("{Ca,Xx}O", "in the choice"),
        ("Ga{-1-x}", "negative amount"),
        ("Fe{a}Co{b}Ni{c}Cr{d}Mn{f}", "the limit is 30,000,000"),
        ("{Li,Na,K,Rb}" * 20, "the limit is 1,000,000,000"),
    ],
)
def test_bad_templates_say_what_is_wrong(text, message):
    with pytest.raises(MatlensError, match=re.escape(message)):
        formulas(text, "0.01")


@given(
    st.lists(st.integers(1, 103), min_size=1, max_size=5, unique=True),
    st.integers(0, 1),
    st.integers(1, 4),
    st.integers(1, 7),
)
def test_element_space_is_every_mixture_once_and_reads_back(elements, required, most, parts):
    mixtures = everything(ElementSpace(elements, elements[:required], 1, most, Fraction(1, parts)))
    expected = [
        atoms
        for atoms in itertools.product(range(parts + 1), repeat=len(elements))
        if sum(atoms) == parts and np.count_nonzero(atoms) <= most and all(atoms[:required])
    ]
    scored = mixtures.compositions().dense()
    assert sorted(map(tuple, (scored[:, elements] * parts).round(6).tolist())) == expected
    assert np.array_equal(parse_many(mixtures.formulas())[0].dense(), scored)


def test_twelfths_are_written_as_whole_atoms():
    texts = everything(ElementSpace([22, 8], [], 2, 2, Fraction(1, 12))).formulas()
    assert {"TiO2", "TiO", "Ti5O7"} <= set(texts)


def test_an_absurd_space_is_refused_before_it_is_made():
    with pytest.raises(MatlensError, match="the limit is 1,000,000,000"):
        ElementSpace(range(1, len(SYMBOLS)), [], 1, 50, Fraction(1, 10**6))


def test_ranges_hold_both_ends_as_typed():
    assert sweep_numbers("x", "0:0.3:0.1").tolist() == [0, 0.1, 0.2, 0.3]
    assert sweep_numbers("T", "-10:10").tolist() == list(range(-10, 11, 2))
    for bad in ("1:0", "0:1:0", "hot", "0:1:1e-9", "1:2:3:4", []):
        with pytest.raises(MatlensError):
            sweep_numbers("T", bad)


def test_neutrality_follows_ordinary_oxidation_states():
    neutral = "BaTiO3 Fe3O4 La0.7Sr0.3MnO3 YBa2Cu3O7 GaAs0.5P0.5 NaClO4 SnO NiAl Si"
    charged = "BaTiO4 NaCl2 Ca2O Ga0.4As0.6 Ga0.2As0.25P0.55 MnO3 AgO"
    for texts, expected in ((neutral, True), (charged, False)):
        passed = is_neutral(parse_many(texts.split())[0], element_table())
        assert dict(zip(texts.split(), passed, strict=True)) == dict.fromkeys(
            texts.split(), expected
        )


@given(st.integers(2, 4), st.integers(0, 60), st.integers(0, 1000))
def test_front_matches_comparing_every_pair(goals, rows, seed):
    losses = np.random.default_rng(seed).integers(0, 5, (rows, goals)).astype(float)
    beaten = [((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses]
    assert sorted(undominated(losses)) == [n for n in range(rows) if not beaten[n]]


def test_a_thinned_front_keeps_its_ends_and_middle():
    line = np.linspace(0, 1, 101)
    assert spread_along(np.column_stack([line, 1000 * (1 - line)]), 3).tolist() == [0, 50, 100]
