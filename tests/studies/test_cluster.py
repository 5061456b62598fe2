"""A real scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys

import pandas as pd
import pytest

import matlens
from matlens.studies import steps
from matlens.studies.cluster import spread_calls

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
