import json

import pytest

from matlens import MatlensError
from matlens.studies.folder import StudyFolder, claim_folder


def publish(path, files, inputs=()):
    with claim_folder(path, inputs) as folder, folder.publishing({}) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def contents(path):
    return {p.name: p.read_text() for p in path.glob("*.txt")}


def test_a_new_study_replaces_only_what_the_old_one_wrote(tmp_path):
    publish(tmp_path, {"a.txt": "old", "b.txt": "old"})
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, {"a.txt": "new"})
    assert contents(tmp_path) == {"a.txt": "new", "notes.txt": "mine"}


def test_a_failure_while_writing_leaves_the_earlier_study_whole(tmp_path):
    publish(tmp_path, {"a.txt": "old"})
    with pytest.raises(FileNotFoundError):
        publish(tmp_path, {"a.txt": "new", "no/such/folder": ""})
    assert contents(tmp_path) == {"a.txt": "old"}


def test_a_study_that_was_written_but_not_moved_in_is_finished_later(tmp_path, monkeypatch):
    publish(tmp_path, {"a.txt": "old"})
    with (  # noqa: PT012
        pytest.raises(KeyboardInterrupt),
        monkeypatch.context() as patch,
        claim_folder(tmp_path) as folder,
        folder.publishing({}) as draft,
    ):
        (draft / "a.txt").write_text("new")
        patch.setattr(StudyFolder, "move_in", interrupt)
    with claim_folder(tmp_path):
        assert contents(tmp_path) == {"a.txt": "new"}


def interrupt(_):
    raise KeyboardInterrupt


def test_other_folders_and_inputs_are_refused(tmp_path):
    (tmp_path / "results.json").write_text('{"mine": 1}')
    with pytest.raises(MatlensError, match="is not a study"):
        publish(tmp_path, {"a.txt": ""})
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]
    publish(tmp_path / "study", {"a.txt": ""})
    with pytest.raises(MatlensError, match="overwrite its input"):
        publish(tmp_path / "study", {}, [tmp_path / "study" / "a.txt"])


def test_a_second_run_on_one_folder_is_turned_away(tmp_path):
    with claim_folder(tmp_path), pytest.raises(MatlensError, match="Another run"):
        publish(tmp_path, {})


def test_a_colleagues_list_of_files_cannot_reach_outside_the_study(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    (tmp_path / "study").mkdir()
    listing = {"matlens": "study", "files": ["../thesis.txt", str(tmp_path / "thesis.txt")]}
    (tmp_path / "study" / "results.json").write_text(json.dumps(listing))
    publish(tmp_path / "study", {"a.txt": ""})
    assert contents(tmp_path) == {"thesis.txt": "mine"}


def test_a_new_study_keeps_modes_and_never_takes_a_users_file(tmp_path):
    publish(tmp_path, {"a.txt": "old"})
    (tmp_path / "a.txt").chmod(0o600)
    (tmp_path / "b.txt").write_text("mine")
    with pytest.raises(MatlensError, match=r"b\.txt, which it did not write"):
        publish(tmp_path, {"a.txt": "new", "b.txt": "new"})
    assert contents(tmp_path) == {"a.txt": "old", "b.txt": "mine"}
    publish(tmp_path, {"a.txt": "new"})
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600
