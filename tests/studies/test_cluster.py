"""A real scheduler and two worker processes, on loopback."""

import socket
import subprocess
import sys

import pandas as pd
import pytest

import matlens
from matlens.studies import steps

distributed = pytest.importorskip("distributed")
OPTIONS = {"feature": "temperature (K)", "effort": "quick", "folds": 3}


@pytest.fixture
def cluster(tmp_path):
    """A client of the scheduler, and the workers' processes."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
    ) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in "12"]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
                yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_workers_give_the_local_result_even_if_one_dies(cluster, perovskites, monkeypatch):
    client, workers = cluster
    local = matlens.study(perovskites, "gap (eV)", **OPTIONS)
    # From here on, only the workers can fit.
    monkeypatch.setattr(steps, "fit_kind", None)
    finished, tasks_run = [], {}

    def kill_one(step, _):
        finished.append(step)
        if len(finished) == 5:
            tasks_run.update(client.run(lambda dask_worker: dask_worker.state.executed_count))
            workers[0].kill()

    address = client.scheduler.address
    remote = matlens.study(perovskites, "gap (eV)", scheduler=address, progress=kill_one, **OPTIONS)
    assert len(tasks_run) == 2
    assert all(tasks_run.values())
    assert workers[0].poll() is not None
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
