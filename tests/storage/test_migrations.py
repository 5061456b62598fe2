"""What earlier releases saved must open whole, and predict as it did."""

import dataclasses
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.models.kinds import KINDS, import_kinds
from matlens.storage.file_format import FORMAT
from matlens.storage.migrations import MIGRATIONS, Migration, migrate
from matlens.storage.records import _CLASSES, Plain, map_records, read_header, read_plain

SAVED = Path(__file__).parents[1] / "saved"
FIRST = SAVED / "format-1"
each_format = pytest.mark.parametrize(
    "folder", sorted(SAVED.glob("format-*")), ids=lambda path: path.name
)


def fields_in(folder, migrated):
    """Each record type in a folder's files, with each set of fields that it has there."""
    found = set()
    for path in [*folder.rglob("evidence.zip"), *folder.rglob("*.matlens")]:
        with zipfile.ZipFile(path) as archive:
            content, number = read_plain(archive), read_header(archive)["format"]
        content = migrate(content, number, path) if migrated else content
        map_records(content, lambda plain: found.add((plain.name, frozenset(plain))))
    return found


def test_every_earlier_format_has_a_migration_and_samples():
    assert list(MIGRATIONS) == list(range(1, FORMAT))
    assert all((SAVED / f"format-{number}").is_dir() for number in MIGRATIONS)


@each_format
def test_every_record_type_has_a_sample(folder):
    released = json.loads((folder / "records.json").read_text())
    expected = {(name, frozenset(fields)) for name, fields in released.items()}
    assert fields_in(folder, migrated=False) == expected


@each_format
def test_migrated_records_have_exactly_the_present_fields(folder):
    """If this fails, a record has changed, and storage/migrations.py needs a step for it."""
    matlens.load_study(folder)
    import_kinds(KINDS)
    for name, fields in fields_in(folder, migrated=True):
        assert fields == {field.name for field in dataclasses.fields(_CLASSES[name])}, name


def test_steps_reach_every_record_of_their_type_from_the_inside_out():
    migration = Migration()
    migration.step("leaf")(lambda leaf: leaf.update(size=2 * leaf.pop("half")))
    migration.step("leaf")(lambda leaf: leaf.update(size=leaf["size"] + 1))
    migration.step("tree")(lambda tree: tree.update(first=tree["leaves"][0]["size"]))
    leaves = (Plain("leaf", {"half": 1}), {"more": [Plain("leaf", {"half": 2})]}, {"half": 3})
    assert migration(Plain("tree", {"leaves": leaves})) == {
        "leaves": ({"size": 3}, {"more": [{"size": 5}]}, {"half": 3}),
        "first": 3,
    }


@pytest.mark.parametrize("path", sorted(SAVED.rglob("*.matlens")), ids=lambda path: path.stem)
def test_released_models_give_the_answers_that_they_gave(path, tmp_path):
    expected = pd.read_csv(path.with_suffix(".expected.csv"), keep_default_na=False)
    rows = pd.read_csv(path.parent / "rows.csv")
    matlens.load(path).save(again := tmp_path / "again.matlens")
    for file in (path, again):
        answers = matlens.load(file).predict_table(rows)
        pd.testing.assert_frame_equal(answers, expected, check_dtype=False, rtol=1e-9)


def test_a_first_format_model_learns_its_amounts_from_its_training_rows():
    model = matlens.load(FIRST / "compact.matlens").model_
    fractions = model.training.compositions.dense()
    assert np.array_equal(model.domain.space.amounts, [fractions.min(0), fractions.max(0)])
    row = pd.read_csv(FIRST / "rows.csv")[:1].assign(host="Ca9S")
    assert "is outside its training range" in model.predict_table(row)["note"][0]


def test_a_first_format_model_knows_its_study_only_in_its_folder(tmp_path):
    results = json.loads((FIRST / "results.json").read_text()) | {"beats_baseline": False}
    (tmp_path / "results.json").write_text(json.dumps(results))
    inside, renamed = (
        matlens.load(shutil.copy(FIRST / "compact.matlens", tmp_path / name)).model_.origin
        for name in ("compact.matlens", "other.matlens")
    )
    assert inside.tables == (results["input"], results["test_input"])
    assert inside.failed_baseline
    assert (renamed.tables, renamed.failed_baseline) == ((), False)


def assert_holds(after, before):
    """A later format may add keys, but changes and drops none."""
    if not isinstance(before, dict):
        assert after == before
    for key in before if isinstance(before, dict) else ():
        assert_holds(after[key], before[key])


@pytest.mark.parametrize(
    "folder",
    sorted(path.parent for path in SAVED.rglob("evidence.zip")),
    ids=lambda path: path.name,
)
def test_released_studies_open_whole_and_save_again(folder, tmp_path):
    study = matlens.load_study(folder)
    study.save(tmp_path)
    before, after = (json.loads((path / "results.json").read_text()) for path in (folder, tmp_path))
    assert_holds(after | {"files": []}, before | {"files": [], "format": FORMAT})
    for name in ("predictions.csv", "excluded.csv"):
        assert pd.read_csv(tmp_path / name).equals(pd.read_csv(folder / name))
    # Every table and figure is made again, from the evidence alone.
    assert set(before["files"]) <= set(after["files"])
    assert matlens.load_study(tmp_path).scores.equals(study.scores)


def test_a_released_study_of_several_targets_opens(tmp_path):
    studies = matlens.load_study(SAVED / "format-2" / "targets")
    studies.overview.save(tmp_path)
    assert list(studies) == ["rate", "phase"]
    assert 'href="phase/report.html"' in (tmp_path / "report.html").read_text(encoding="utf-8")


@each_format
def test_commands_take_a_released_study(folder, cli):
    recommended = json.loads((folder / "results.json").read_text())["recommended"]
    expected = pd.read_csv(folder / f"{recommended}.expected.csv")["prediction"]
    rows = folder / "rows.csv"
    assert cli("predict", folder, rows, "--out", "predicted.csv")[0] == 0
    assert pd.read_csv("predicted.csv")["prediction"].tolist() == pytest.approx(expected, rel=1e-4)
    assert cli("explain", folder, rows, "--out", "explained.csv")[0] == 0
    assert len(pd.read_csv("explained.csv")) >= len(expected)
    options = "--candidates", rows, "--maximize", "--extrapolate", "--out", "screened.csv"
    assert cli("screen", folder, *options)[0] == 0
    assert pd.read_csv("screened.csv")["prediction"][0] == pytest.approx(expected.max(), rel=1e-4)
