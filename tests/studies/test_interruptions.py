"""Real runs, killed part of the way through."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from matlens.report.document import Report
from matlens.studies import tasks

FIT = ["fit", "example", "--model", "ensemble", "--effort", "quick", "--folds", "4"]


def outcome(folder):
    results = json.loads((folder / "results.json").read_text())
    files = [(folder / name).read_bytes() for name in ("predictions.csv", "ensemble.matlens")]
    return results, files


def stop_midway(folder, how, *options):
    command = [sys.executable, "-m", "matlens", *FIT, *options, "--out", folder, "--jobs", "1"]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        while process.poll() is None and len(list(folder.glob("*/checkpoints/[!.]*"))) < 2:
            time.sleep(0.002)
        process.send_signal(how)
        messages = process.communicate()[1]
    assert not (folder / "results.json").exists()
    return process.returncode, messages


@pytest.fixture
def unbroken(cli, tmp_path):
    assert cli(*FIT, "--out", "unbroken")[0] == 0
    return outcome(tmp_path / "unbroken")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_killed_runs_resume_to_the_same_result(cli, tmp_path, unbroken):
    status, messages = stop_midway(tmp_path / "interrupted", signal.SIGINT)
    assert status == 130
    assert "Traceback" not in messages
    stop_midway(tmp_path / "killed", signal.SIGKILL)
    for name in ("interrupted", "killed"):
        assert "Resumed" in cli(*FIT, "--out", name)[2]
        assert outcome(tmp_path / name) == unbroken

    stop_midway(tmp_path / "changed", signal.SIGKILL, "--seed", "1")
    assert "Resumed" not in cli(*FIT, "--out", "changed")[2]
    assert outcome(tmp_path / "changed") == unbroken


def test_a_full_disk_is_reported_and_the_run_resumes(cli, tmp_path, unbroken, monkeypatch):
    write, written = tasks.write_records, []

    def fill_up(file, header, content):
        written.append(header)
        if len(written) > 3:
            file.write(b"PK half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, header, content)

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "write_records", fill_up)
        status, _, messages = cli(*FIT, "--out", "full", "--jobs", "1")
    assert status == 1
    assert "No space left on device" in messages
    assert "Resumed: 3 steps" in cli(*FIT, "--out", "full")[2]
    assert outcome(tmp_path / "full") == unbroken


def test_changed_data_never_reuses_a_checkpoint(tmp_path):
    def total(shared):
        return tasks.Runner(shared, None, 1, tmp_path, None, None).run([tasks.Task("sum", 1, sum)])

    assert [total([1, 2]), total([1, 3]), total([1, 2])] == [{"sum": 3}, {"sum": 4}, {"sum": 3}]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_new_process_reuses_every_finished_step(cli, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fit = [*FIT[:-1], "2"]
    monkeypatch.setattr(Report, "save", fail)
    assert cli(*fit)[0] == 1
    checkpoints = tmp_path / "example-study" / ".matlens-work" / "checkpoints"
    command = [sys.executable, "-m", "matlens", *fit]
    resumed = f"Resumed: {len(list(checkpoints.iterdir()))} steps"
    assert resumed in subprocess.run(command, capture_output=True, text=True, check=True).stderr
