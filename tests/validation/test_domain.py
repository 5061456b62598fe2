import numpy as np
import pandas as pd
import pytest

from matlens.tables.inputs.encoding import encode, make_samples
from matlens.validation.domain import fit_domain
from matlens.validation.splits import default_groups

OXIDES = [f"{a}{b}O3" for a in ("Ca", "Sr", "Ba", "La", "Y") for b in ("Ti", "Zr", "Mn", "Fe")]
OFF_PATTERN = "it is far from the proportions that all training rows keep"
OUT_OF_RANGE = "is outside its training range"


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (("Sr0.5Ba0.5TiO3", 350, "cast"), ""),
        (("PbTiO3", 350, "cast"), "Pb is not in the training data"),
        (("KTiO3", 350, "cast"), "K is in only 1 training compound"),
        (("SrTiO2.95", 350, "cast"), ""),
        (("FeTi", 350, "cast"), f"{OFF_PATTERN}; O at 0 at.% {OUT_OF_RANGE}, 60 to 60 at.%"),
        (("Sr1.15Ti0.85O3", 350, "cast"), OFF_PATTERN),
        (("SrTiO3", 900, "cast"), "temperature 900 is outside the training range, 300 to 500"),
        (("SrTiO3", None, "cast"), "temperature is blank, as it never was in training"),
        (("SrTiO3", 350, "melted"), "this route is not in the training data"),
    ],
)
def test_the_note_gives_the_reason(row, reason):
    table = pd.DataFrame(
        {"formula": [*OXIDES, "KTaO3"], "temperature": range(300, 501, 10), "route": "cast"}
    )
    samples = make_samples(table)
    domain = fit_domain(samples, default_groups(samples))
    new, _ = encode(pd.DataFrame([row], columns=table.columns), samples.layout)
    assert domain.notes(new).tolist() == [reason]
    assert domain.contains(new).tolist() == [not reason]
    assert domain.contains(samples)[:20].all()


def test_free_mixtures_keep_no_proportions():
    rng, metals = np.random.default_rng(0), ["Fe", "Co", "Ni", "Cr", "Mn", "Cu", "V", "Ti", "Al"]
    alloys = [
        "".join(f"{metal}{rng.integers(20, 40)}" for metal in rng.choice(metals, 4, replace=False))
        for _ in range(400)
    ]
    samples = make_samples(alloys[:200])
    domain = fit_domain(samples, default_groups(samples))
    new, _ = encode(pd.DataFrame({"formula": [*alloys[200:], "Al"]}), samples.layout)
    notes = domain.notes(new)
    assert OFF_PATTERN not in notes
    assert (notes == "").mean() > 0.95
    assert notes[-1].startswith(f"Al at 100 at.% {OUT_OF_RANGE}, 0 to 3")


def notes_for(training, rows):
    samples = make_samples(pd.DataFrame(training))
    domain = fit_domain(samples, default_groups(samples))
    return domain.notes(encode(pd.DataFrame(rows), samples.layout)[0]).tolist()


def test_repeats_of_one_compound_vouch_for_nothing_but_itself():
    formulas = [*(a + b for a in ("Pb", "Sn", "Ge") for b in ("Te", "Se", "S")), "Tl2Te"]
    training = {"formula": np.repeat(formulas, 3), "T": [300, 500, 700] * 10}
    rows = {"formula": ["Tl0.02Pb0.98Te", "Tl2Te", "Tl0.667Te0.333"], "T": 400}
    assert notes_for(training, rows) == ["Tl is in only 1 training compound", "", ""]
    rows = {"formula": ["Tl2TeAg0.001"], "T": 400}
    assert notes_for(training, rows)[0].startswith("Ag is not in the training data")
    training["route"] = ["cast"] * 27 + ["milled"] * 3
    rows = {"formula": ["PbTe"], "T": 400, "route": "milled"}
    assert notes_for(training, rows) == ["route milled is in only 1 training compound"]


@pytest.mark.parametrize("formulas", [["PbTe"], ["PbTe", "SnSe"]])
def test_a_table_of_few_compounds_knows_them_at_new_conditions(formulas):
    training = {"formula": formulas * 20, "T": range(20 * len(formulas)), "route": "cast"}
    assert not any(notes_for(training, {"formula": formulas, "T": 7.5, "route": "cast"}))


def test_a_trace_element_is_known_only_as_a_trace():
    steels = [f"Fe{90 - x}Cr{x}Ni10C{x % 5 / 5 + 0.1}" for x in range(5, 25)]
    usual, rich = notes_for(
        {"formula": steels}, {"formula": ["Fe75Cr15Ni10C0.5", "Fe75Cr15Ni10C2"]}
    )
    assert usual == ""
    assert rich.startswith(f"C at 1.96 at.% {OUT_OF_RANGE}, 0.0999 to 0.892 at.%")
