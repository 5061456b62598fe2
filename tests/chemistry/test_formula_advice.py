import re
from pathlib import Path

import numpy as np
import pytest

import matlens.chemistry
from matlens.chemistry.formulas.parsing import parse_formula
from matlens.errors import FormulaError


def suggestions(text):
    with pytest.raises(FormulaError) as refusal:
        parse_formula(text)
    advice = str(refusal.value).removeprefix(repr(text))
    return re.findall(r"(?:as in|as|mean|[Ww]rite|or|2 in) '([^']{2,})'", advice)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("NaNbO3-0.004Sm", "NaNbO3Sm0.004"),
        ("BaTiO3+0.01MnO2", "BaTiO3.02Mn0.01"),
        ("ZnO:5Al", "ZnOAl0.05"),
        ("NaYF4:20Yb,2%Er", "NaYF4Yb0.2Er0.02"),
        ("NaYF4:0.2Yb,Er", "NaYF4Yb0.2Er0.02"),
        ("ti-6al-4v", "Ti-6Al-4V (wt%)"),
        ("TI-6AL-4V", "Ti-6Al-4V (wt%)"),
        ("Cu-10%Ni", "Cu-10wt%Ni"),
        ("Ti6Al4V", "Ti-6Al-4V (wt%)"),
        ("Ti 25Nb", "Ti-25wt%Nb"),
        ("SIC", "SiC"),
        ("'sio2'", "SiO2"),
        ("LiFePo4", "LiFePO4"),
        ("Fe2\N{CYRILLIC CAPITAL LETTER O}3", "Fe2O3"),
    ],
)
def test_the_first_suggestion_is_what_was_meant(text, meant):
    assert parse_formula(suggestions(text)[0]) == pytest.approx(parse_formula(meant))


@pytest.mark.parametrize("text", ["0.7PZT-0.3PT", "0.7Al2O3-0.3PT", "PBCO"])
def test_an_abbreviation_is_not_respelled_as_other_elements(text):
    assert not suggestions(text)


def test_every_suggestion_parses():
    pieces = ["Ti", "al", "CU", "O2", "CeO2", "Ru", "Po4", "CI", "PT", "M", "\u041e", "2", "25"]
    pieces += ["0.3", "120", "%", "wt%", " (at%)", "-doped ", *"--::/ (),+"]
    random = np.random.default_rng(0)
    texts = {"".join(random.choice(pieces, random.integers(2, 7))) for _ in range(6000)}
    suggested = set()
    for text in [*texts, "2%Ru/CeO2", "63Sn-30Pb", "Ti-60Nb-70Zr", "lixcoo2"]:
        try:
            parse_formula(text)
        except FormulaError:
            suggested.update(suggestions(text))
    assert len(suggested) > 100
    for spelling in suggested:
        assert parse_formula(spelling)


def test_every_example_in_a_message_parses():
    sources = Path(matlens.chemistry.__file__).parent.glob("formulas/*.py")
    text = re.sub(r'"\s+f?"', "", "".join(path.read_text("utf-8") for path in sources))
    examples = set(re.findall(r"(?:as in|' or) '([A-Z0-9][^'{]+)'", text))
    assert len(examples) > 8
    for example in examples:
        assert parse_formula(example)
