"""One budget of cores, shared by nested loops, so that threads never oversubscribe.

The hot loops release the GIL, so threads share them without copying data.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Told of a step, and the share of the whole work that is done.
Progress = Callable[[str, float], None]


class _Budget:
    """Cores that a computation may use. The calling thread holds one; the rest are lent out."""

    def __init__(self, jobs: int) -> None:
        self.jobs, self.spare = jobs, threading.Semaphore(jobs - 1)
        self.interrupted = False


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A pool for each process: a forked child would wait for its parent's threads for ever."""
    # Threads are made on demand, and the budget bounds how many run.
    return ThreadPoolExecutor(4096, "matlens")


@cache
def available_cores() -> int:
    """Cores that the machine, a container and a batch scheduler allow."""
    from joblib import cpu_count

    limits = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS")]
    return max(1, min([cpu_count(), *(int(limit) for limit in limits if limit.isdigit())]))


@contextmanager
def cores(jobs: int | None) -> Iterator[None]:
    """Allow ``jobs`` cores inside the block. None keeps the present budget, or takes all."""
    if jobs is None and _budget.get() is not None:
        yield
        return
    from threadpoolctl import threadpool_limits

    allowed = available_cores() if jobs is None or jobs < 1 else min(jobs, available_cores())
    token = _budget.set(_Budget(allowed))
    try:
        # Threaded BLAS would oversubscribe, and would make sums depend on the number of jobs.
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        _budget.reset(token)


@contextmanager
def worker_cores(threads: int) -> Iterator[None]:
    """For one of a cluster worker's tasks: take a core, and borrow those that others leave idle."""
    budget = _worker_budget(threads)
    token = _budget.set(budget)
    try:
        with budget.spare:
            yield
    finally:
        _budget.reset(token)


@cache
def _worker_budget(threads: int) -> _Budget:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be limited)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, user_api="blas")
    # Here no thread holds a core to begin with.
    return _Budget(threads + 1)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply ``function`` to each item on whichever cores are idle, keeping the order.

    Calls may nest: an inner loop borrows a core as soon as an outer one has no use for it.
    """
    todo = list(items)
    if len(todo) < 2:
        return [function(item) for item in todo]
    budget = _budget.get() or _Budget(available_cores())
    results: list[Any] = [None] * len(todo)
    waiting = list(reversed(range(len(todo))))
    lock = threading.Lock()
    helpers = []

    # Were it to name itself, a cycle would keep all items and results until the next collection.
    def work(again: Callable[..., None]) -> None:
        _budget.set(budget)
        try:
            while True:
                with lock:
                    if not waiting:
                        return
                    index = waiting.pop()
                    if waiting and budget.spare.acquire(blocking=False):
                        helpers.append(
                            _threads(os.getpid()).submit(copy_context().run, again, again)
                        )
                if budget.interrupted:
                    raise KeyboardInterrupt
                results[index] = function(todo[index])
        except BaseException as error:
            # Ctrl-C reaches one thread; every other loop on this budget stops at its next item.
            budget.interrupted |= isinstance(error, KeyboardInterrupt)
            with lock:
                waiting.clear()
            raise
        finally:
            budget.spare.release()

    try:
        copy_context().run(work, work)
        for helper in helpers:
            helper.result()
    finally:
        budget.spare.acquire(blocking=not budget.interrupted)
    return results


def allowed_cores() -> int:
    """The size of the present budget."""
    return budget.jobs if (budget := _budget.get()) else available_cores()


def row_blocks(rows: int, size: int) -> list[slice]:
    """Slices of at most ``size`` rows, for `map_threads`."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
