import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens

SAMPLE = Path(__file__).parents[1] / "saved" / "format-1" / "compact.matlens"


def altered(path, member, content):
    with zipfile.ZipFile(SAMPLE) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, content if name == member else source.read(name))
    return path


def test_a_newer_format_is_named(tmp_path):
    path = altered(tmp_path / "new.matlens", "header.json", json.dumps({"format": 99}))
    with pytest.raises(matlens.MatlensError, match=r"format 99, newer .* Upgrade"):
        matlens.load(path)


@given(st.floats(0, 0.999), st.booleans())
def test_damage_gives_a_clear_error_or_changes_nothing(tmp_path_factory, where, truncate):
    data = bytearray(SAMPLE.read_bytes())
    position = int(where * len(data))
    data[position] ^= 0x55
    path = tmp_path_factory.getbasetemp() / "damaged.matlens"
    path.write_bytes(data[:position] if truncate else data)
    rows = pd.read_csv(SAMPLE.parent / "rows.csv")
    try:
        model = matlens.load(path)
    except matlens.MatlensError as error:
        assert "damaged, truncated" in str(error)  # noqa: PT017
    else:
        assert model.predict_table(rows).equals(matlens.load(SAMPLE).predict_table(rows))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_inside_is_never_run(tmp_path):
    array = io.BytesIO()
    np.save(array, np.array([Trap(tmp_path / "ran")], dtype=object), allow_pickle=True)
    with pytest.raises(matlens.MatlensError, match="damaged"):
        matlens.load(altered(tmp_path / "trap.matlens", "arrays/0.npy", array.getvalue()))
    assert not (tmp_path / "ran").exists()
