import gc
import multiprocessing
import os
import threading
import time
import weakref

import numpy as np
import pytest

from matlens.parallel import available_cores, cores, map_threads


@pytest.mark.parametrize("jobs", [1, 2])
def test_nested_loops_keep_order_and_stay_within_the_budget(jobs):
    running, peak, lock = set(), [0], threading.Lock()

    def leaf(number):
        with lock:
            running.add(threading.get_ident())
            peak[0] = max(peak[0], len(running))
        time.sleep(0.002)
        with lock:
            running.remove(threading.get_ident())
        return number

    with cores(jobs):
        results = map_threads(lambda count: map_threads(leaf, range(count)), [1, 9, 3, 20])
    assert results == [list(range(count)) for count in (1, 9, 3, 20)]
    assert peak[0] <= jobs


def test_an_error_in_any_thread_reaches_the_caller():
    with cores(2):
        with pytest.raises(ZeroDivisionError):
            map_threads(lambda number: 1 / (number - 7), range(20))
        assert map_threads(abs, [-1, -2, -3]) == [1, 2, 3]


def test_results_are_freed_without_the_collector():
    gc.disable()
    try:
        with cores(1):
            result = weakref.ref(map_threads(np.zeros, [3, 4])[0])
        assert result() is None
    finally:
        gc.enable()


def slow_squares(count):
    return map_threads(lambda number: time.sleep(0.002) or number**2, range(count))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_makes_threads_of_its_own():
    slow_squares(6)
    child = multiprocessing.get_context("fork").Process(target=slow_squares, args=(6,), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_batch_schedulers_limit_is_respected(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cores.__wrapped__() == 1
