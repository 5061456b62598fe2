import os
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from matlens.app.option_words import CONTROLS, PageSpelling
from matlens.app.workspace import Workspace, inside, keep_upload
from matlens.cli.flags import Flags
from matlens.errors import MatlensError
from matlens.studies.options import Options


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")


def upload(name, content=b"a,b\n"):
    Path("draft").write_bytes(content)
    return Path(keep_upload(Path("draft"), name))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("./\\:~ -a\0\né😀𐐀", max_size=300))
@example("../../x.csv")
@example("C:\\Users\\x.csv")
@example("/etc/x.csv")
@example("..")
@example("𐐀" * 300 + ".csv")
def test_an_upload_lands_among_the_uploads_whatever_it_is_called(name):
    path = upload(name)
    assert path.resolve().parent == Path("uploads").resolve()
    assert path.read_bytes() == b"a,b\n"
    assert not path.name.startswith((".", "-"))


def test_an_upload_replaces_nothing_and_follows_no_link(tmp_path):
    assert upload("a.csv.gz", b"1").name == upload("a.csv.gz", b"1").name == "a.csv.gz"
    assert upload("a.csv.gz", b"2").name == "a-2.csv.gz"
    assert Path("uploads/a.csv.gz").read_bytes() == b"1"
    Path("uploads/b.csv").symlink_to(tmp_path / "outside.csv")
    assert upload("b.csv").name == "b-2.csv"
    assert os.listdir(tmp_path) == ["lab"]  # noqa: PTH208


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    Path("uploads").symlink_to(tmp_path)
    with pytest.raises(MatlensError, match="is outside"):
        upload("a.csv")
    for name in ("", "..", "uploads/a.csv", tmp_path / "a.csv", "a\0"):
        with pytest.raises(MatlensError, match="is outside"):
            inside(name)


def test_a_fit_takes_a_new_folder_unless_it_resumes():
    options = {"target": ["y"]}
    memory = {"runs": {"a-study-2": {"table": "a.csv", "options": options}}}
    workspace = Workspace(memory, None, Flags(), Flags().command)
    Path("a-study").mkdir()
    assert workspace.folder_for("a.csv", options) == "a-study-2"
    assert workspace.folder_for("a.csv", {"target": ["z"]}) == "a-study-3"


def test_every_option_of_a_study_has_a_place_on_the_page():
    by_ticks = {"target", "feature", "ignore", "all_columns"}
    assert {field.name for field in fields(Options)} - set(CONTROLS) == by_ticks | {"pair"}


def test_messages_name_options_as_the_page_does():
    assert PageSpelling().option("log_target", False, None) == "“Fit the logarithm: No”"


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    status, _, messages = cli("app")
    assert status == 2
    assert "pip install 'matlens[app]'" in messages
