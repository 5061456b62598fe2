import os
import subprocess
import sys
import threading
import time

import pytest

from matlens import parallel
from matlens.forking import map_processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 2)


def results(function, jobs=2):
    found = {}
    with parallel.cores(jobs):
        returned = map_processes(function, range(12), found.__setitem__)
    assert found == dict(enumerate(returned))
    return returned


def signed_square(number):
    """The first waits, so that any other process gets its turn."""
    time.sleep(0.2 * (number == 0))
    return os.getpid(), number**2


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_item_is_done_on_the_cores_allowed(jobs):
    signers, squares = zip(*results(signed_square, jobs), strict=True)
    assert squares == tuple(number**2 for number in range(12))
    assert len({*signers, os.getpid()}) == jobs
    for signer in set(signers) - {os.getpid()}:
        with pytest.raises(ProcessLookupError):
            os.kill(signer, 0)


def test_the_work_of_a_process_that_dies_is_done_again():
    owner = os.getpid()
    found = results(lambda number: signed_square(number) if os.getpid() == owner else os._exit(1))
    assert found == [(owner, number**2) for number in range(12)]


def test_an_error_reaches_the_caller_once(capfd):
    with pytest.raises(ZeroDivisionError):
        results(lambda number: signed_square(number) if number == 0 else 1 / 0)
    assert capfd.readouterr().err == ""


def test_nothing_is_forked_while_another_thread_is_at_work():
    began, may_end = threading.Event(), threading.Event()
    work = (lambda _: began.set() or may_end.wait()), [0]
    other = threading.Thread(target=parallel.map_threads, args=work)
    other.start()
    began.wait()
    signers = {signer for signer, _ in results(signed_square)}
    may_end.set()
    other.join()
    assert signers == {os.getpid()}


def test_a_process_ends_with_its_parent_even_in_the_middle_of_an_item():
    script = """if True:
        import os, time
        from matlens import forking, parallel
        parallel.available_cores = lambda: 2
        def work(number):
            print(number, flush=True) if number else None
            time.sleep(600)
        forking.map_processes(work, range(2))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"1\n"
        parent.kill()
        # The pipe ends only when no process has it open.
        assert parent.communicate(timeout=60)[0] == b""
