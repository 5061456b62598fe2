import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Composition
from pymatgen.core.molecular_orbitals import MolecularOrbitals

from matlens.chemistry.symbols import SYMBOLS
from matlens.tables.inputs.encoding import make_samples


def describe(X, **roles):
    samples = make_samples(X, **roles)
    return dict(zip((f.name for f in samples.layout.features), samples.matrix[0], strict=True))


@pytest.mark.filterwarnings("ignore:No Pauling")
@given(st.dictionaries(st.sampled_from(SYMBOLS[1:]), st.integers(1, 30), min_size=1, max_size=5))
def test_the_formula_unit_is_pymatgens(amounts):
    composition = Composition(amounts)
    unit = composition / composition.get_reduced_composition_and_factor()[1]
    # pymatgen writes O2 and peroxides doubled.
    unit = unit / 2 if all(amount % 2 == 0 for amount in unit.values()) else unit
    found = describe([composition])
    assert found["atoms per formula unit"] == unit.num_atoms
    assert found["odd electron count"] == unit.total_electrons % 2


def test_a_solid_solution_has_no_parity():
    assert describe(["Fe0.7131Ni0.2869"])["odd electron count"] == 0.5


@pytest.mark.parametrize("formula", ["NaCl", "TiO2", "SrTiO3", "Fe2O3", "GaAs", "Cu"])
def test_frontier_orbitals_are_pymatgens(formula):
    edges, found = MolecularOrbitals(formula).band_edges, describe([formula])
    for edge in ("HOMO", "LUMO"):
        assert found[f"atomic {edge} energy"] == pytest.approx(27.2114 * edges[edge][2], rel=1e-4)
        assert "spdf"[int(found[f"atomic {edge} angular momentum"])] == edges[edge][1][-1]


@pytest.mark.parametrize(
    ("formula", "name", "expected"),
    [
        ("Fe2O3", "d electrons per transition metal ion", 5),
        ("Fe2O3", "unpaired d electrons per atom", 2),
        ("TiO2", "open d shell fraction", 0),
        ("Cu2O", "open d shell fraction", 0),
        ("CuO", "odd d shell fraction", 0.5),
        ("PbS", "lone-pair electrons per atom", 1),
        ("CuInSe2", "octet electrons per anion", 8),
        ("NiTi", "octet electrons per anion", 0),
        ("TiNiSn", "valence electrons per formula unit", 18),
        ("CoCrFeMnNi", "VEC", 8),
        ("LiH", "alkali metal fraction", 0.5),
        ("BaTiO3", "group of the second most electronegative element", 4),
        ("Zr55Cu30Al10Ni5", "fraction of the second most abundant element", 0.3),
        ("Cu", "group of the second most abundant element", 11),
        ("Zr55Cu30Al10Ni5", "fraction of the largest atom", 0.55),
        ("Zr55Cu30Al10Ni5", "late transition metal fraction", 0.05),
    ],
)
def test_counts_are_the_textbook_ones(formula, name, expected):
    assert describe([formula])[name] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ion", "charge", "f_electrons", "broad"), [("Eu", 2, 7, 1), ("Eu", 3, 6, 0), ("Ce", 3, 1, 1)]
)
def test_rare_earth_dopants_and_their_hosts_sublattices(ion, charge, f_electrons, broad):
    table = pd.DataFrame({"host": ["Sr2SiO4"], "ion": [ion], "charge": [charge]})
    found = describe(table, formula="host", dopant="ion", dopant_charge="charge")
    assert found["dopant 4f electrons"] == f_electrons
    assert found["dopant is a d–f emitter"] == 1 - found["dopant is an f–f emitter"] == broad
    assert (found["charge of large cations"], found["charge of small cations"]) == (2, 4)
    assert found["radius of large cations"] == pytest.approx(1.18)
