import numpy as np
import pandas as pd
import pytest

from matlens.tables.inputs import encode, make_samples
from matlens.validation.domain import fit_domain
from matlens.validation.splits import default_groups

OXIDES = [f"{a}{b}O3" for a in ("Ca", "Sr", "Ba", "La", "Y") for b in ("Ti", "Zr", "Mn", "Fe")]
OFF_PATTERN = "it is far from the proportions that all training rows keep"


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (("Sr0.5Ba0.5TiO3", 350, "cast"), ""),
        (("PbTiO3", 350, "cast"), "Pb is not in the training data"),
        (("KTiO3", 350, "cast"), "K is in only 1 training row"),
        (("SrTiO2.95", 350, "cast"), ""),
        (("FeTi", 350, "cast"), OFF_PATTERN),
        (("Sr2TiO4", 350, "cast"), OFF_PATTERN),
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
    assert notes[-1] == "the composition is far from every training row"
