import numpy as np
import pytest

from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.identity import compound_keys, fingerprint
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import composition_groups

SAME = [
    ("MgAl2O4", "Mg14.29Al28.57O57.14"),
    ("CoCrNi", "Co33.3Cr33.3Ni33.4"),
    ("Ba0.57Sr0.43TiO3", "Ba57Sr43Ti100O300"),
]
APART = [
    ("Zn0.999Al0.001O", "Zn0.998Al0.002O"),
    ("Y2.999Ce0.001Al5O12", "Y2.998Ce0.002Al5O12"),
    ("Ba0.9999La0.0001TiO3", "Ba0.9998La0.0002TiO3"),
    ("Cu50.1Zr49.9", "CuZr"),
]


@pytest.mark.parametrize("pair", SAME + APART)
def test_splits_audits_and_screens_agree_on_the_same_compound(pair):
    samples = make_samples(list(pair))
    compositions = samples.compositions
    for keys in composition_groups(compositions), samples.identities(), compound_keys(compositions):
        assert (keys[0] == keys[1]) == (pair in SAME)


def test_a_key_does_not_depend_on_the_other_rows():
    alone, padded = (parse_many(texts)[0] for texts in (["GaAs"], ["GaAs", "YBa2Cu3O7"]))
    assert compound_keys(alone)[0] == compound_keys(padded)[0]


def test_fingerprints_tell_every_small_row_apart():
    rows = np.indices((6, 6, 6, 6)).reshape(4, -1).T - 2
    assert len(set(fingerprint(rows))) == len(set(fingerprint(rows * 1.0))) == len(rows)
