import contextlib
import csv
import datetime
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import MAX_LENGTH, parse_formula, parse_many
from matlens.chemistry.formulas.plain import parse_plain
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import FormulaError
from matlens.tables.reading.reader import read_table

with (Path(__file__).parent / "formulas.tsv").open(encoding="utf-8") as file:
    LISTED = [(row["text"], row["expected"]) for row in csv.DictReader(file, delimiter="\t")]
BRACKETS = {
    "(NiCoV)90Al10": "Ni30Co30V30Al10",
    "(NiCoV)0.9Al0.1": "Ni0.3Co0.3V0.3Al0.1",
    "(Fe80B20)96Nb4": "Fe76.8B19.2Nb4",
    "(Ge20Se80)0.9Ag0.1": "Ge0.18Se0.72Ag0.1",
    "0.9(Fe80B20)-0.1Nb": "Fe0.72B0.18Nb0.1",
    "(CoCrNi)90(AlTi)10": "Co30Cr30Ni30Al5Ti5",
    "(FeCoNi)75(SiB)25": "Fe25Co25Ni25Si12.5B12.5",
    "(Ni3Al)96B4": "Ni72Al24B4",
    "[(FeCo)0.8B0.2]95Nb5": "Fe38Co38B19Nb5",
    "CoCrFeNi-4at%Al": "Co24Cr24Fe24Ni24Al4",
    "(70SiO2-30Na2O)90(CaO)10": "Si63Na54Ca10O163",
    "(TiZrHfVNb)C": "Ti0.2Zr0.2Hf0.2V0.2Nb0.2C",
    "(TiZrHfNb)B2": "Ti0.25Zr0.25Hf0.25Nb0.25B2",
    "(CoCrFeMnNi)3O4": "Co0.6Cr0.6Fe0.6Mn0.6Ni0.6O4",
    "(LaNdSmGd)2Zr2O7": "La0.5Nd0.5Sm0.5Gd0.5Zr2O7",
    "Ba(TiZrHfSn)O3": "BaTi0.25Zr0.25Hf0.25Sn0.25O3",
    "(TiZrHfNb)NiSn": "Ti0.25Zr0.25Hf0.25Nb0.25NiSn",
    # These multiply out.
    "(Li2O)50(P2O5)50": "Li100P100O300",
    "(AlTi)0.7NiCoFe1.5Cr1.5": "Al0.7Ti0.7NiCoFe1.5Cr1.5",
    "Ca3(PO4)2": "Ca3P2O8",
    "Ca(OH)2": "CaO2H2",
    "Sr2(FeMo)O6": "Sr2FeMoO6",
    "(NaBi)0.5TiO3": "Na0.5Bi0.5TiO3",
    "(TiZrHfVNb)C5": "TiZrHfVNbC5",
    "(TiZrHfVNb)0.2C": "Ti0.2Zr0.2Hf0.2V0.2Nb0.2C",
    "Al0.5(CoCrFeNi)C0.1": "Al0.5CoCrFeNiC0.1",
    "(Mg2Si)0.6(Mg2Sn)0.4": "Mg2Si0.6Sn0.4",
    "Bi2(TeSe)1.5": "Bi2Te1.5Se1.5",
    "Y(MnSn)6": "YMn6Sn6",
    "Ba(FeAs)2": "BaFe2As2",
    "Fe(SCN)3": "FeS3C3N3",
}
ABBREVIATIONS = ["KNNS", "BCY10", "PPS", "YVO", "NVOPF", "CBN", "(KNNS)0.96Li0.04", "KNNS:1%Mn"]
UNSHARED = ["Bi2(TeSe)3", "CsPb(IBr)3", "MAPb(IBr)3", "Sm2(CoFe)17", "La(FeSi)13", "CsFAPbI3"]
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@pytest.mark.parametrize(("text", "expected"), LISTED)
def test_listed_spellings(text, expected):
    if expected.startswith("ERROR: "):
        with pytest.raises(FormulaError, match=expected.removeprefix("ERROR: ")):
            parse_formula(text)
    else:
        assert parse_formula(text) == pytest.approx(json.loads(expected), rel=1e-4)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("K4[Fe(CN)6]·3H2O", "K4FeC6N6H6O3"),
        ("CaSO4.0.5H2O", "CaSO4.5H"),
        ("CaSO4·½H2O", "CaSO4.5H"),
        ("NaCl.2H2O", "NaClH4O2"),
        ("NiSO4 . 6H2O", "NiSO10H12"),
        ("CuSO₄5H₂O", "CuSO9H10"),
        ("CuSO4.5(H2O)", "CuSO9H10"),
        ("CaO.SiO2", "CaSiO3"),
        ("Na1½O", "Na1.5O"),
        ("La0·7Sr0·3MnO3", "La0.7Sr0.3MnO3"),
        (r"$\alpha$-$\mathrm{Fe_2O}_{3}$", "Fe2O3"),
        (r"Li(Ni$_{1/4}$Co$_{3/4}$)O$_2$", "LiNi0.25Co0.75O2"),
        ("Pb(Zr0.52,Ti0.48)O3", "PbZr0.52Ti0.48O3"),
        ("Ba(0.5)Sr(0.5)TiO3", "Ba0.5Sr0.5TiO3"),
        ("Fe0.95(2)O", "Fe0.95O"),
        ("0.9(0.7BiFeO3–0.3BaTiO3)+0.1SrTiO3", "Bi0.63Fe0.63Ba0.27Sr0.1Ti0.37O3"),
        ("ZrO2-8mol%Y2O3", "Zr92Y16O208"),
        ("Ni-20 at.% Cr", "Ni80Cr20"),
        ("1T'-MoTe2", "MoTe2"),
        ("SiO2 (α-quartz)", "SiO2"),
        ("Fe(II)O", "FeO"),
        ("ZnO:2%Al", "ZnOAl0.02"),
        ("ZnO:Al (2 at%)", "ZnOAl0.02"),
        ("2% Al-doped ZnO", "ZnOAl0.02"),
        ("Y2O3:0.05Eu³⁺", "Y2O3Eu0.05"),
        ("NaYF4:20%Yb3+,2%Er3+", "NaYF4Yb0.2Er0.02"),
        ("Y3Al5O12:Ce3+ (1%)", "Y3Al5O12Ce0.01"),
        ("La0.7Sr0.3 MnO3", "La0.7Sr0.3MnO3"),
        ("FeSe0.5 Te0.5", "FeSe0.5Te0.5"),
        ("CH3NH3 PbI3", "CH6NPbI3"),
        ("UO2 (NO3)2", "UO8N2"),
        ("Bi 2Te 3", "Bi2Te3"),
        ("La0. 7Sr0. 3MnO3", "La0.7Sr0.3MnO3"),
        ("Cu1·8S", "Cu1.8S"),
        ("70SiO2 20Na2O 10CaO", "Si70O170Na40Ca10"),
        ("70 mol% SiO2, 30 mol% Na2O", "Si70O170Na60"),
        ("P2 Na0.67MnO2", "Na0.67MnO2"),
        ("O3 Ba1 Ti1", "BaTiO3"),
        ("B2 NiAl", "NiAl"),
        ("hBN", "BN"),
        ("BNᵃ", "BN"),
        ("UO3(VI)", "UO3"),
        ("La2-xSrxCuO4 (x = 0.15)", "La1.85Sr0.15CuO4"),
        ("Ce1-xGdxO2-x/2, x=0.2", "Ce0.8Gd0.2O1.9"),
        ("LiNi1-x-yCoxDyyO2 (x=0.1, y=0.2)", "LiNi0.7Co0.1Dy0.2O2"),
        ("(1-x)BiFeO3-xBaTiO3 (x=0.3)", "Bi0.7Fe0.7Ba0.3Ti0.3O3"),
        ("1%Nd:Y3Al5O12", "Y3Al5O12Nd0.01"),
        *((text, "MgO") for text in ("'MgO'", '"MgO"', " “MgO” ", "‘MgO’", "«MgO»", "'MgO")),
        ("'1T'-MoTe2'", "MoTe2"),
        *((text, text) for text in ("KOH", "KCN", "HCN", "BN", "KSCN", "HCOOH", "YOF", "BCN")),
        *BRACKETS.items(),
    ],
)
def test_other_spellings(text, plain):
    from pymatgen.core import Composition

    assert parse_formula(text) == pytest.approx(Composition(plain).get_el_amt_dict())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Na0.35CoO2.1.3H2O", "either full stop"),
        ("Al2O3.2SiO2", "full stop"),
        ("BiFeO3-BaTiO3", "amounts missing"),
        *((text, "second compound") for text in ("TiO2 SiO2", "NaCl KCl", "Ni3Al NiAl", "ZnO NW")),
        ("TiO2 (SiO2)", "second compound"),
        ("Ti 25Nb", "weight or atomic"),
        ("Bi2Te3+xCu (x=0.1)", "variable amount"),
        ("BaTiO3-xBi1-xLaxFeO3 (x=0.1)", "variable amount"),
        ("La2-xSrxCuO4 (x = 3)", "variable amount"),
        ("La2-xSrxCuO4 (x = 0.1, 0.2)", "variable amount"),
        ("Bi2Sr2CaCu2OY", "variable amount Y"),
        *((text, "abbreviation") for text in ("Zn(Ac)2", "Bi2212", "0.96KNNS-0.04BiFeO3")),
        *((text, "abbreviation") for text in ABBREVIATIONS),
        *((text, "shared site") for text in ("Pb(ZrTi)O3", "(BiSb)2Te3", "Nd2(FeCo)14B")),
        *((text, "shared site") for text in UNSHARED),
        ("Sn (white)", "a name or a note"),
        ("18Cr8Ni", "number comes first"),
        ("63Sn-37Pb", "weight or atomic"),
        ("Ti6Al4V", "weight or atomic"),
        ("Fe 18Cr 8Ni", "weight or atomic"),
        ("Ti48Al2Cr2Nb (at%)", "add up to 53"),
        ("Al-10vol%SiC", "volume percent"),
        ("NaI(Tl)", "amount missing"),
        ("Y2O3:Eu3+", "dopant amount missing"),
        ("TiO2 (P25)", "may be a note"),
        ("Ba1-xSrxTiO3", "variable amount x"),
        ("CuSO4·nH2O", "variable amount n"),
        ("Fe0.9-1.0S", "range of amounts"),
        ("(Mg,Fe)2SiO4", "shared site"),
        ("SIO2", "Did you mean 'SiO2'"),
        ("batio3", "Did you mean 'BaTiO3'"),
        ("LiFePo4", "Did you mean 'LiFePO4'"),
        ("NaCI", "Did you mean 'NaCl'"),
        ("Al203", "Did you mean 'Al2O3'"),
        ("YBCO", "abbreviation"),
        ("TMAPbI3", "TMA is an abbreviation"),
        ("REBa2Cu3O7", "RE is not an element"),
        ("SS304", "alloy name"),
        ("Al6061", "alloy name"),
        ("Hastelloy X", "alloy name"),
        ("Fe²O³", "superscript"),
        ("Fe0", "all zero"),
        ("Fe1e999", "too large"),
        ("Fe1/0", "divides by zero"),
        ("(" * 30 + "Fe" + ")2" * 30, "limit is 20"),
        ("Fe" * 501, "limit is 1,000"),
        (float("nan"), "missing formula"),
        (datetime.date(2024, 3, 1), "date"),
        ({"Xx": 1}, "not an element"),
        ({"Fe": -1}, "zero or more"),
    ],
)
def test_refusals_name_the_cause(text, words):
    with pytest.raises(FormulaError, match=words):
        parse_formula(text)


def test_weight_percent_and_compositions_agree_with_pymatgen():
    from pymatgen.core import Composition

    solder = Composition.from_weight_dict({"Sn": 0.965, "Ag": 0.03, "Cu": 0.005})
    percent = {symbol: 100 * solder.get_atomic_fraction(symbol) for symbol in ("Sn", "Ag", "Cu")}
    assert parse_formula("Sn-3.0Ag-0.5Cu (mass%)") == pytest.approx(percent)
    assert Composition(parse_formula("ZnO:2wt%Al")).get_wt_fraction("Al") == pytest.approx(0.02)
    assert parse_formula(Composition({"Fe2+": 1, "Fe3+": 2, "O2-": 4})) == {"Fe": 3, "O": 4}


@given(
    st.dictionaries(
        st.sampled_from(SYMBOLS[2:84]), st.integers(1, 99_999).map(lambda n: n / 1000), min_size=2
    ),
    st.sampled_from(["{}{}", "{}{} ", "{} {} ", "{}$_{{{}}}$", "{}<sub>{}</sub>", "({}){}"]),
    st.sampled_from([str, lambda text: text.translate(SUBSCRIPTS), lambda t: t.replace(".", ",")]),
)
def test_a_written_composition_reads_back(amounts, form, restyle):
    text = restyle("".join(form.format(*term) for term in list(amounts.items())[:20]))
    assert parse_formula(text) == dict(list(amounts.items())[:20])


PIECES = [*SYMBOLS[1:20], "Fe", "Po", "I", "H2O", "NH3", "0", "2", "04", "64", "4.5", *" ()[]."]
ODD_PIECES = [*PIECES, *"-+·:%,/{}$_^\\xδ²½<", "wt%", "(at%)", " (x=1)", "-doped ", "e9", "1e-400"]


@settings(max_examples=500)
@given(st.text() | st.lists(st.sampled_from(ODD_PIECES), max_size=12).map("".join))
def test_no_text_raises_anything_else(text):
    with contextlib.suppress(FormulaError):
        assert all(0 < amount < np.inf for amount in parse_formula(text).values())


def test_the_compiled_path_gives_the_same_bits_or_declines():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(PIECES, random.integers(1, 8))) for _ in range(20_000)]
    texts += [text for text, _ in LISTED] + ["Zn(OAc)2", "Ti(OPr)4", "CaCu2OY", "TiO2 SiO2"]
    texts += [*BRACKETS, *ABBREVIATIONS, *UNSHARED, "Pb(ZrTi)O3", "(BFO)2La", "NaOAc"]
    units = ["(NiCo)", "(TiZrHf)", "(Fe80B20)", "(Li2O)", "[(FeCo)0.8B0.2]", "(OPS)", "Al", "O"]
    terms = [unit + count for unit in units for count in ("", "2", "0.1", "0.9", "10", "90")]
    texts += ["".join(random.choice(terms, random.integers(1, 4))) for _ in range(5000)]
    compiled = parse_plain(texts, MAX_LENGTH)
    taken = np.flatnonzero(compiled.elements[:, 0])
    expected = Compositions.from_amounts([parse_formula(texts[row]) for row in taken])
    assert len(taken) > 2000
    np.testing.assert_array_equal(compiled.take(taken).dense(), expected.dense())


def test_plain_formulas_stay_on_the_compiled_path():
    texts = ["Fe2O3", "Al0.5 Co1 Fe1", "K1 O2", "Ca10(PO4)6(OH)2", "Pb(Zr0.5Ti0.5)O3", "Ba Fe 2"]
    assert parse_plain(texts, MAX_LENGTH).elements[:, 0].all()


@pytest.mark.parametrize("copies", [1, 400])
def test_a_column_keeps_its_order_and_its_failures(copies):
    values = ["NaCl", "SiOx", "KAl(SO4)2·12H2O", None, {"Fe": 1}, "Ti6Al4V"] * copies
    compositions, errors = parse_many(values)
    assert list(errors) == list(range(1, len(values), 2))
    assert not compositions.dense()[1::2].any()
    expected = Compositions.from_amounts([parse_formula(value) for value in values[::2]])
    np.testing.assert_array_equal(compositions.dense()[::2], expected.dense())


def test_a_few_formulas_need_neither_numba_nor_pymatgen():
    code = (
        "import sys; from matlens.chemistry.formulas.parsing import parse_many;"
        "parse_many(['Fe2O3']); print({'numba', 'pymatgen'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("matbench_expt_gap.json.gz", "composition"),
        ("matbench_glass.json.gz", "composition"),
        ("matbench_steels.json.gz", "composition"),
        ("MPEA_dataset.csv", "FORMULA"),
        ("Inorganic_Phosphor_Optical_Properties_DB_20230908_IPOP_ver3.csv", "Inorganic phosphor"),
    ],
)
def test_public_tables_read_as_pymatgen_reads_them(data_file, name, column):
    from pymatgen.core import Composition

    texts = read_table(data_file(name))[column]
    compositions, errors = parse_many(texts)
    expected = Compositions.from_amounts([Composition(t).get_el_amt_dict() for t in texts[::7]])
    assert not errors
    np.testing.assert_allclose(compositions.dense()[::7], expected.dense(), atol=1e-12)
