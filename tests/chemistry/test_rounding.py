import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens
from matlens.chemistry.formulas.parsing import parse_formula, parse_many
from matlens.chemistry.rounding import unrounded
from matlens.chemistry.symbols import SYMBOLS

WHOLE = [
    "MgAl2O4", "SiO2", "Fe3O4", "YBa2Cu3O7", "Cr23C6", "Ho2Co17", "Nd2Fe14B", "Ca5(PO4)3F",
    "La1.85Sr0.15CuO4", "CoCrNi", "Li7La3Zr2O12", "Cu2ZnSnS4", "Si3N4", "Bi2Te3",
    "PbMg1/3Nb2/3O3", "Li4Ti5O12", "TiNiSn", "CaF2", "LaAl12O19", "GaAs",
]  # fmt: skip
FORMS = [(1, ".3f"), (1, ".3g"), (1, ".4f"), (1, ".4g"), (100, ".1f"), (100, ".2f"), (100, ".3f")]


def rounded(amounts, scale, form):
    total = sum(amounts.values())
    return "".join(f"{symbol}{scale * n / total:{form}} " for symbol, n in amounts.items())


def jumps(first, second):
    """The descriptors that differ by over 2% of their range among varied compounds."""
    descriptors = matlens.Descriptors().set_output(transform="pandas").fit(WHOLE)
    span = descriptors.transform(WHOLE).pipe(lambda table: table.max() - table.min())
    moved = abs(descriptors.transform(first) - descriptors.transform(second)) > 0.02 * span + 1e-9
    return [(first[row], moved.columns[at]) for row, at in np.argwhere(moved.to_numpy())]


@pytest.mark.parametrize(("scale", "form"), FORMS)
def test_no_descriptor_of_a_compound_jumps(scale, form):
    assert not jumps(WHOLE, [rounded(parse_formula(text), scale, form) for text in WHOLE])


@given(
    st.dictionaries(st.sampled_from(SYMBOLS[2:84]), st.integers(1, 9), min_size=2, max_size=4),
    st.sampled_from(FORMS),
)
def test_rounding_is_undone(amounts, form):
    found, atoms = unrounded(parse_many([amounts, rounded(amounts, *form)])[0])
    assert atoms[0] == atoms[1] == sum(amounts.values()) / np.gcd.reduce([*amounts.values()])
    np.testing.assert_array_equal(*found.fractions)


def test_other_ways_of_rounding():
    whole = ["CoCrNi", "Li3NiMnCoO6", "Li4Ti5O12", "U3O8"]
    typed = ["Co33.3Cr33.3Ni33.4", "LiNi0.333Mn0.333Co0.333O2", "Li1.33Ti1.67O4", "UO2.67"]
    assert not jumps(whole, typed)


def test_a_balanced_solid_solution_keeps_its_gap_and_charges():
    whole = ["Ca0.97Eu0.03Al2O4", "Sr0.93Ba0.07Al2O4", "Y2.93Gd0.07Al5O12"]
    assert not jumps(whole, [rounded(parse_formula(text), 1, ".4g") for text in whole])


def test_amounts_that_were_meant_stay():
    texts = ["Cu1.97Se", "Ga0.47In0.53As", "Cu50.1Zr49.9", "Zn0.999Al0.001O"]
    texts += ["La0.67Ca0.33MnO3", "Ba0.57Sr0.43TiO3"]
    compositions = parse_many(texts)[0]
    found, atoms = unrounded(compositions)
    np.testing.assert_allclose(found.fractions, compositions.fractions, atol=1e-15)
    assert (atoms == 200).all()
    doped = matlens.Descriptors().set_output(transform="pandas").fit_transform(texts).iloc[3]
    assert doped["charge imbalance"] == pytest.approx(0.0005)


@pytest.mark.parametrize("kind", ["EquationRegressor", "CompactRegressor", "EnsembleRegressor"])
def test_every_model_predicts_a_rounded_formula_as_the_whole_one(kind):
    gaps = [7.8, 8.9, 0.1, 0, 0, 0, 0, 5.5, 0, 0, 5.1, 1.5, 5.0, 0.15, 3.3, 3.8, 0.1, 11, 8.8, 1.4]
    model = getattr(matlens, kind)(effort="quick", n_jobs=1).fit(WHOLE, gaps)
    for form in FORMS:
        typed = [rounded(parse_formula(text), *form) for text in WHOLE]
        np.testing.assert_allclose(model.predict(typed), model.predict(WHOLE), atol=0.11)
