import os
import sys
import time

import pytest

from matlens import parallel
from matlens.report.forking import do_each

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 2)


def sign(path):
    """Write who did the work. The first waits, so that any helper gets its turn."""
    if path.name == "0":
        time.sleep(0.3)
    path.write_text(str(os.getpid()))


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_item_is_done_on_the_cores_allowed(tmp_path, jobs):
    paths = [tmp_path / str(number) for number in range(12)]
    with parallel.cores(jobs):
        do_each(sign, paths)
    signers = {path.read_text() for path in paths}
    assert len(signers | {str(os.getpid())}) == jobs


def test_the_work_of_a_helper_that_dies_is_done_again(tmp_path):
    owner, paths = os.getpid(), [tmp_path / str(number) for number in range(12)]
    do_each(lambda path: sign(path) if os.getpid() == owner else os._exit(1), paths)
    assert {path.read_text() for path in paths} == {str(owner)}


def test_an_error_reaches_the_caller_once(tmp_path, capfd):
    paths = [tmp_path / "0", *[tmp_path / "no folder" / "file"] * 11]
    with pytest.raises(FileNotFoundError):
        do_each(sign, paths)
    assert capfd.readouterr().err == ""
