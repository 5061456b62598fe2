from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Composition, Element

import matlens
from matlens.chemistry.descriptors import matrix
from matlens.chemistry.descriptors.family import ColumnFamily, Descriptor
from matlens.chemistry.descriptors.ions import Ions
from matlens.chemistry.elements import element_table
from matlens.chemistry.symbols import SYMBOLS
from matlens.storage.migrations import from_1
from matlens.storage.records import Plain
from matlens.tables.datasets.catalogue import BUNDLED
from matlens.tables.inputs import encoding
from matlens.tables.inputs.encoding import make_samples

RELEASED = Path(__file__).parents[1] / "saved" / "format-1"
amounts = st.dictionaries(st.sampled_from(SYMBOLS[1:]), st.floats(1e-3, 50), min_size=1, max_size=9)


def describe(X, **columns):
    return matlens.Descriptors(**columns).set_output(transform="pandas").fit_transform(X)


def ions_of(formulas):
    samples = make_samples(formulas)
    return Ions(samples.compositions, samples.layout.elements)


@pytest.mark.parametrize(
    ("column", "name", "tolerance", "except_with"),
    [
        ("number", "atomic number", 1e-4, "-"),
        ("period", "period", 1e-4, "-"),
        ("vdw", "van der Waals radius", 1e-4, "-"),
        ("EA", "ionisation energy", 2e-4, "-"),
        # The paper rounds masses, has other values for three metals, and counts sulfate S as 2.
        ("mass", "atomic mass", 0.03, "-"),
        ("EN", "electronegativity", 1e-4, "Bi|Pb|W"),
        ("valence", "absolute oxidation number", 1e-4, r"S\d?O"),
    ],
)
def test_the_papers_descriptors_match_its_table(column, name, tolerance, except_with):
    table = pd.read_csv(BUNDLED / "gw_ood40.csv")
    table = table[~table["formula"].str.contains(except_with)]
    ours = describe(table["formula"])
    assert len(table) >= 36
    np.testing.assert_allclose(ours[f"mean {name}"], table[column], atol=tolerance)
    np.testing.assert_allclose(ours[f"spread of {name}"], table[f"{column}_std"], atol=tolerance)


def test_every_element_gives_finite_values():
    formulas = [f"{symbol}{other}" for symbol in SYMBOLS[1:] for other in ("", "O2", "Fe")]
    assert np.isfinite(describe(formulas)).all(axis=None)


@given(amounts)
def test_statistics_equal_a_plain_calculation(composition):
    row = describe([Composition(composition)]).iloc[0]
    masses = np.array([float(Element(symbol).atomic_mass) for symbol in composition])
    mean = np.average(masses, weights=list(composition.values()))
    variance = np.average((masses - mean) ** 2, weights=list(composition.values()))
    assert row["mean atomic mass"] == pytest.approx(mean)
    assert row["spread of atomic mass"] == pytest.approx(variance**0.5, abs=1e-9)
    assert row["range of atomic mass"] == pytest.approx(np.ptp(masses))


@given(amounts, amounts)
def test_a_row_does_not_depend_on_the_others(first, second):
    descriptors = matlens.Descriptors().fit([first, second])
    np.testing.assert_array_equal(
        descriptors.transform([first])[0], descriptors.transform([first, second])[0]
    )


def test_the_scale_and_order_of_a_formula_do_not_matter():
    rows = describe(["Fe2O3", "O6Fe4", "Fe0.4O0.6"]).to_numpy()
    np.testing.assert_allclose(rows, rows[[0, 0, 0]], atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Fe3O4", {"Fe": 8 / 3, "O": -2}),
        ("Ca5(PO4)3Cl", {"Ca": 2, "P": 5, "O": -2, "Cl": -1}),
        ("Mn2SiO4", {"Mn": 2, "Si": 4, "O": -2}),
        ("FeSO4", {"Fe": 2, "S": 6, "O": -2}),
        ("CuFeS2", {"Cu": 1, "Fe": 3, "S": -2}),
        ("NH4Cl", {"N": -3, "H": 1, "Cl": -1}),
        ("BaO2", {"Ba": 2, "O": -1}),
        ("La0.7Sr0.3MnO3", {"La": 3, "Sr": 2, "Mn": 3.3, "O": -2}),
        ("Mn333Fe667O1400", {"Mn": 799 / 333, "Fe": 3, "O": -2}),
        ("CoCrFeNi", {"Co": 0, "Cr": 0, "Fe": 0, "Ni": 0}),
    ],
)
def test_oxidation_states_are_the_textbook_ones(formula, expected):
    ions = ions_of([formula])
    found = {SYMBOLS[z]: state for z, state in zip(ions.elements[0], ions.states[0], strict=True)}
    assert found == pytest.approx(expected)


@given(amounts)
def test_oxidation_states_balance_to_within_rounding(composition):
    ions = ions_of([composition])
    assert (ions.states * ions.fractions).sum() == pytest.approx(0, abs=3e-3)


def test_a_lone_element_has_no_charges():
    names = ["size of charge imbalance", "rarity of oxidation states", "lowest oxidation number"]
    assert not describe(list(SYMBOLS[1:]))[names].any(axis=None)


DOPANT = {"dopant": "ion", "dopant_charge": "charge", "dopant_amount": "x"}


def doped(*rows):
    return pd.DataFrame(rows, columns=["host", "ion", "charge", "x"])


def test_dopants_have_shannon_radii_and_take_the_nearest_site():
    table = doped(
        ("Y3Al5O12", "Ce", 3, 0.06),
        ("Y3Al5O12", "Cr", "3+", 0.01),
        ("K2SiF6", "Mn⁴⁺", None, 0.05),
        ("SrAl2O4", "Eu", 2, 0.02),
    )
    ours = describe(table, **DOPANT)
    np.testing.assert_allclose(ours["dopant radius"], [1.01, 0.615, 0.53, 1.17])
    np.testing.assert_allclose(ours["dopant site radius"], [0.9, 0.535, 0.4, 1.18])


def test_undoped_rows_and_metal_hosts_have_defined_values():
    ours = describe(doped(("CaWO4", None, None, None), ("NiAl", "Eu", 2, 0.1)), **DOPANT)
    assert np.isfinite(ours).all(axis=None)
    assert ours.loc[0, ["dopant radius", "dopant amount", "dopant charge"]].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("ion", "charge", "cause"),
    [("Eu,Mn", 2, "not one element"), ("Eu", None, "no charge"), ("Eu2+", 3, "one charge")],
)
def test_a_doubtful_dopant_is_refused(ion, charge, cause):
    with pytest.raises(matlens.MatlensError, match=cause):
        describe(doped(("CaO", "Ce", 3, 0.1), ("SrO", ion, charge, 0.1)), **DOPANT)


def test_other_columns_pass_through():
    table = pd.DataFrame(
        {
            "formula": ["GaAs", "InP", "ZnO"],
            "T (K)": [4, None, 300],
            "phase": ["zinc", "ZINC", "wz"],
        }
    )
    ours = describe(table)
    np.testing.assert_array_equal(ours["T (K)"], [4, np.nan, 300])
    assert ours["phase is wz"].tolist() == [0, 0, 1]
    assert ours.filter(like="phase is").shape[1] == 2


@pytest.fixture(scope="module")
def co_doped():
    table = pd.DataFrame({"host": ["CaO", "SrS"], "a": "Eu", "qa": 2, "b": "Tb", "qb": 3})
    return make_samples(table, "host", ["a", "b"], ["qa", "qb"])


def test_every_descriptor_says_what_it_is(co_doped):
    features = {feature.name: feature for feature in co_doped.layout.descriptors}
    assert len(features) == len(co_doped.layout.descriptors)
    assert all(f.family and f.definition.endswith(".") for f in features.values())
    assert all((f.dopant is not None) == (f.kind == "dopant") for f in features.values())
    melting = features["range of melting point"]
    assert (melting.statistic, melting.element_property) == ("range", "melting point")
    assert (melting.unit, melting.obscurity) == ("K", 2)
    assert features["co-dopant site radius"].dopant == 1


@given(st.randoms(use_true_random=True))
def test_a_layout_gives_the_descriptors_that_it_names(co_doped, random):
    names = co_doped.layout.descriptor_names
    chosen = random.sample(range(len(names)), 20)
    layout = replace(co_doped.layout, descriptor_names=tuple(names[at] for at in chosen))
    found = replace(co_doped, layout=layout).matrix
    np.testing.assert_array_equal(found[:, :20], co_doped.matrix[:, chosen])


def test_a_new_family_reaches_new_fits_and_leaves_saved_models_alone(monkeypatch, tmp_path):
    rows = pd.read_csv(RELEASED / "rows.csv")
    paths = [RELEASED / f"{kind}.matlens" for kind in ("compact", "ensemble", "equation")]
    matlens.load(paths[0]).save(tmp_path / "current.matlens")
    paths.append(tmp_path / "current.matlens")
    before = [matlens.load(path).predict(rows) for path in paths]

    def hardness(materials):
        hardest = Descriptor("highest hardness", "The hardest element's hardness.")
        return {hardest: materials.ions.of("hardness").max(axis=1)}

    # A later release: new element data, a family that reads it, and another order.
    old = element_table()
    values = np.column_stack([old.values, np.arange(len(old.values))])
    table = replace(old, names=(*old.names, "hardness"), units=(*old.units, ""), values=values)
    monkeypatch.setattr(encoding, "element_table", lambda: table)
    families = [ColumnFamily("hardness", hardness), *reversed(matrix.FAMILIES)]
    monkeypatch.setattr(matrix, "FAMILIES", families)

    assert describe(["MgO", "GaAs"])["highest hardness"].tolist() == [12, 33]
    for path, expected in zip(paths, before, strict=True):
        np.testing.assert_array_equal(matlens.load(path).predict(rows), expected)


def test_a_descriptor_that_is_gone_is_named(monkeypatch):
    monkeypatch.setattr(matrix, "FAMILIES", matrix.FAMILIES[:1])
    with pytest.raises(matlens.MatlensError, match="needs the descriptor 'mean electronegativity'"):
        matlens.load(RELEASED / "compact.matlens").predict(pd.read_csv(RELEASED / "rows.csv"))


def test_only_the_vec_is_named_like_it():
    row = describe(["MoNbTaW"]).iloc[0]
    assert row["VEC"] == 5.5
    assert row["mean electrons beyond the noble-gas core"] == 12.5
    assert "mean valence electrons" not in row


def test_a_released_model_opens_with_todays_names():
    model = matlens.load(RELEASED / "ensemble.matlens").model_
    described = {f.name for f in model.predictor.features if f.kind == "composition"}
    assert any("electrons beyond the noble-gas core" in name for name in described)
    assert described <= set(model.layout.descriptor_names)


def test_a_released_studys_evidence_is_renamed_too():
    old, new = "mean valence electrons", "mean electrons beyond the noble-gas core"
    fields = {
        "summary": {"models": {"compact": {"features": [old]}}},
        "samples": {"layout": {"descriptor_names": (new,)}},
        "tables": {
            "errors": pd.DataFrame({"feature": [old, "T (K)"], old: [1.0, 2.0]}),
            "drivers": pd.DataFrame({"feature": [old, "T (K)"], "importance": 1, "trend": 1}),
        },
        "details": {},
    }
    results = from_1(Plain("results", fields))
    assert results["summary"]["models"]["compact"]["features"] == [new]
    assert results["summary"]["drivers"] == [new, "T"]
    assert results["tables"]["errors"].to_dict("list") == {"feature": [new, "T (K)"], new: [1, 2]}
