"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest

import matlens
from matlens.studies import steps
from matlens.studies.cluster import connect, spread_calls
from matlens.studies.tasks import Runner, Task

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
OPTIONS = {"feature": "temperature (K)", "effort": "quick", "folds": 3}


@pytest.fixture
def cluster(tmp_path):
    """A client of the scheduler, and the workers' processes by their process number."""
    # Without stealing, where a task runs does not depend on timing.
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
        ) as scheduler,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in "12"]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def tasks_run(client):
    """How many tasks each living worker has finished, by its process number."""
    counts = client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executed_count))
    return dict(counts.values())


def test_a_few_tasks_reach_every_worker(cluster):
    client, workers = cluster
    ran_on = {}
    spread_calls([(lambda _: os.getpid(), ())] * 2, "input", client, ran_on.__setitem__)
    assert set(ran_on.values()) == set(workers)


def test_workers_give_the_local_result_even_if_one_dies(cluster, perovskites, monkeypatch):
    client, workers = cluster
    local = matlens.study(perovskites, "gap (eV)", **OPTIONS)
    # From here on, only the workers can fit.
    monkeypatch.setattr(steps, "fit_kind", None)
    before = {}

    def kill_the_busier(step, _):
        if not before:
            before.update(tasks_run(client))
            workers.pop(max(before, key=before.get)).kill()

    address = client.scheduler.address
    remote = matlens.study(
        perovskites, "gap (eV)", scheduler=address, progress=kill_the_busier, **OPTIONS
    )
    (survivor,) = workers
    assert max(before.values()) > 0
    assert tasks_run(client)[survivor] > before[survivor]
    pd.testing.assert_frame_equal(remote.predictions, local.predictions, check_exact=True)
    assert remote.results == local.results


def test_an_unreachable_scheduler_is_a_clear_error(cli, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, messages = cli("fit", "example", "--scheduler", address)
    assert status == 2
    assert f"Cannot reach a Dask scheduler at {address}" in messages
    assert list(tmp_path.iterdir()) == []


@contextmanager
def bare_cluster(tmp_path, allowed_failures):
    """A client, and the process of its scheduler, which has one worker."""
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", str(file), "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["distributed.cli.dask_scheduler", "--port", "0"]]
    commands += [["distributed.cli.dask_worker", "--nthreads", "1", "--no-nanny"]]
    environment = os.environ | {
        "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": str(allowed_failures)
    }
    options = {"cwd": tmp_path, "stderr": subprocess.DEVNULL, "env": environment}
    started = [subprocess.Popen([sys.executable, "-m", *c, *common], **options) for c in commands]
    try:
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as first:
            first.wait_for_workers(1, timeout=120)
            address = first.scheduler.address
        with connect(address) as client:
            yield client, started[0]
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.parametrize("words", ["scheduler was lost", "worker is gone", "task killed every"])
def test_a_failed_cluster_says_why_and_the_work_resumes(tmp_path, monkeypatch, caplog, words):
    monkeypatch.setattr("matlens.studies.cluster._WORKERLESS_SECONDS", 3)
    monkeypatch.setattr("matlens.studies.cluster._CONNECT_SECONDS", 2)
    with bare_cluster(tmp_path, 0 if "task" in words else 3) as (client, scheduler):
        runner = Runner("input", None, 2.0, tmp_path, client, None)
        runner.run([Task("first", 1.0, lambda _: "done")])
        pid = scheduler.pid

        def fail(_):
            os.kill(pid if "scheduler" in words else os.getpid(), signal.SIGKILL)
            time.sleep(60)

        with pytest.raises(matlens.MatlensError, match=f"{words}.*repeat the command.*are kept"):
            runner.run([Task("second", 1.0, fail)])
    assert "Traceback" not in caplog.text
    assert "gone" not in words or "has no workers" in caplog.text
    tasks = [Task("first", 1.0, None), Task("second", 1.0, lambda _: 2)]
    resumed = Runner("input", None, 2.0, tmp_path, None, None).run(tasks)
    assert resumed == {"first": "done", "second": 2}
