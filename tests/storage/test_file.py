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
from matlens.storage.file_format import FORMAT

SAVED = Path(__file__).parents[1] / "saved"
SAMPLE = SAVED / "format-1" / "compact.matlens"


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.matlens")), ids=lambda path: path.stem)
def test_released_models_give_the_answers_that_they_gave(path):
    expected = pd.read_csv(path.with_suffix(".expected.csv"))
    answers = matlens.load(path).predict_table(pd.read_csv(path.parent / "rows.csv"))
    expected["note"] = expected["note"].fillna("")
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("folder", sorted(SAVED.glob("format-*")), ids=lambda path: path.name)
def test_released_studies_open_whole(folder, tmp_path):
    matlens.load_study(folder).save(tmp_path)
    before, after = (json.loads((path / "results.json").read_text()) for path in (folder, tmp_path))
    assert after | {"files": []} == before | {"files": [], "format": FORMAT}
    for name in ("predictions.csv", "excluded.csv"):
        assert pd.read_csv(tmp_path / name).equals(pd.read_csv(folder / name))
    assert {"report.html", "equation.matlens", "ensemble.matlens"} < set(after["files"])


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
