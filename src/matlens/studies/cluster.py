"""Spreading calls over this machine's cores, or over a Dask cluster."""

import logging
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from itertools import cycle
from queue import Empty, SimpleQueue
from typing import Any

from matlens import __version__
from matlens.errors import MatlensError
from matlens.parallel import map_threads, worker_cores
from matlens.spelling import Spelling, current_spelling, option, spelled_by

_CONNECT_SECONDS, _POLL_SECONDS = 5, 1.0
# Long enough for Dask to restart a worker that it supervises.
_WORKERLESS_SECONDS = 30.0
_log = logging.getLogger(__name__)
Call = tuple[Callable[..., Any], tuple[Any, ...]]


class ClusterError(MatlensError):
    """The cluster cannot finish the work. The message ends with how to go on."""


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A Dask client for an address; a client as it is; for None, the active client if any."""
    if scheduler is None:
        yield _active_client()
        return
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise MatlensError(
            f"{option('scheduler')} needs Dask. Install matlens with its extra `cluster`."
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MatlensError(
            f"Cannot reach a Dask scheduler at {scheduler} ({error}). Check the address, which "
            "looks like tcp://host:8786, and that `dask scheduler` runs there."
        ) from error
    # Dask logs a traceback for a lost scheduler, which `ClusterError` says in a sentence.
    dask_log = logging.getLogger("distributed.client")
    dask_log.addFilter(_has_no_traceback)
    try:
        with client:
            yield client
    finally:
        dask_log.removeFilter(_has_no_traceback)


def _has_no_traceback(entry: logging.LogRecord) -> bool:
    return not entry.exc_info


def spread_calls(
    calls: Sequence[Call], shared: Any, client: Any, finish: Callable[[int, Any], None]
) -> None:
    """Run each ``function(shared, *arguments)``, and hand ``finish`` its number and result.

    Results come in any order, and locally from several threads.
    """
    if client is None:
        map_threads(lambda n: finish(n, calls[n][0](shared, *calls[n][1])), range(len(calls)))
        return
    with _failures_explained():
        places = _places(client)
        # Unlike scattered data, a task's result is made again when the worker that held it dies.
        held = client.submit(_Parcel(shared), key=f"matlens-input-{uuid.uuid4().hex}")
        submit = partial(client.submit, _on_worker, pure=False)
        numbers = {
            submit(_Parcel(call), held, __version__, current_spelling(), priority=-n, **place): n
            for (n, call), place in zip(enumerate(calls), places, strict=False)
        }
    try:
        for future, result in _completed(list(numbers), client):
            finish(numbers.pop(future), result)
    finally:
        with suppress(ClusterError), _failures_explained():
            _threads(client)
            client.cancel([held, *numbers])


def side_by_side(function: Callable[[Any], Any], items: Sequence[Any], client: Any) -> list[Any]:
    """Map work that spreads its own calls.

    On this machine each item fills the cores. With a cluster the threads here only wait, so each
    item gets one.
    """
    if client is None or len(items) == 1:
        return [function(item) for item in items]
    threads = ThreadPoolExecutor(len(items))
    futures = [threads.submit(copy_context().run, function, item) for item in items]
    threads.shutdown(wait=False)
    return [future.result() for future in futures]


def cluster_threads(client: Any) -> int:
    """How many threads the workers have between them."""
    with _failures_explained():
        return sum(_threads(client).values())


def _threads(client: Any) -> dict[str, int]:
    if client.status != "running":
        raise ConnectionError
    return dict(client.nthreads())


def _completed(futures: list[Any], client: Any) -> Iterator[tuple[Any, Any]]:
    """Each future and its result as it ends, keeping watch on the workers meanwhile."""
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left, is_waiting = len(futures), False
    # Workers that have yet to come may be in a batch queue, for any length of time.
    last_seen = time.monotonic() if cluster_threads(client) else float("inf")
    while left:
        with suppress(Empty):
            future = ended.get(timeout=_POLL_SECONDS)
            with _failures_explained():
                result = future.result()
            left -= 1
            yield future, result
            continue
        if cluster_threads(client):
            last_seen, is_waiting = time.monotonic(), False
        elif time.monotonic() - last_seen > _WORKERLESS_SECONDS:
            raise ClusterError(
                f"Every Dask worker is gone, and none came back in {_WORKERLESS_SECONDS:g} s. "
                "Their logs say why. Start workers and repeat the command, or leave out "
                f"{option('scheduler')}."
            )
        elif not is_waiting:
            is_waiting = True
            _log.warning(
                "The Dask scheduler has no workers; waiting for one. If you stop with Ctrl-C, a "
                "study that has a folder resumes when you repeat its command."
            )


@contextmanager
def _failures_explained() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            "A task killed every Dask worker that tried it, which most often means too little "
            "memory. Give the workers more and repeat the command, or leave out "
            f"{option('scheduler')}."
        ) from error
    except (CancelledError, ClosedClientError, OSError) as error:
        raise ClusterError(
            "The connection to the Dask scheduler was lost. Start the scheduler again and repeat "
            f"the command, or leave out {option('scheduler')}."
        ) from error


def _places(client: Any) -> Iterator[dict[str, Any]]:
    """Deal tasks to the workers in turn; Dask would send all to the one that holds their input.

    A task still moves if its worker dies, or if another falls idle.
    """
    places = [{"workers": [worker], "allow_other_workers": True} for worker in _threads(client)]
    return cycle(places or [{}])


class _Parcel:
    """Carries a value past Dask, which would otherwise search it for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def _on_worker(call: _Parcel, shared: Any, version: str, spelling: Spelling) -> Any:
    from distributed import get_worker

    if version != __version__:
        raise MatlensError(f"A worker has matlens {__version__}. Install {version} there.")
    function, arguments = call()
    with worker_cores(get_worker().state.nthreads), spelled_by(spelling):
        return function(shared, *arguments)


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None
