"""Spreading calls over this machine's cores, or over a Dask cluster."""

import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import Any

from matlens import __version__
from matlens.errors import MatlensError
from matlens.parallel import map_threads, worker_cores

_CONNECT_SECONDS = 5
Call = tuple[Callable[..., Any], tuple[Any, ...]]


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
            "--scheduler needs Dask. Install matlens with its extra `cluster`."
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MatlensError(
            f"Cannot reach a Dask scheduler at {scheduler} ({error}). Check the address, which "
            "looks like tcp://host:8786, and that `dask scheduler` runs there."
        ) from error
    with client:
        yield client


def spread_calls(
    calls: Sequence[Call], shared: Any, client: Any, finish: Callable[[int, Any], None]
) -> None:
    """Run each ``function(shared, *arguments)``, and hand ``finish`` its number and result.

    Results come in any order, and locally from several threads.
    """
    if client is None:
        map_threads(lambda n: finish(n, calls[n][0](shared, *calls[n][1])), range(len(calls)))
        return
    from distributed import as_completed

    # Unlike scattered data, a task's result is made again when the worker that held it dies.
    held = client.submit(_Parcel(shared), key=f"matlens-input-{uuid.uuid4().hex}")
    submit = partial(client.submit, _on_worker, pure=False)
    numbers = {
        submit(_Parcel(call), held, __version__, priority=-n, **place): n
        for (n, call), place in zip(enumerate(calls), _places(client), strict=False)
    }
    try:
        for future in as_completed(numbers, loop=client.loop):
            finish(numbers.pop(future), future.result())
    finally:
        client.cancel([held, *numbers])


def _places(client: Any) -> Iterator[dict[str, Any]]:
    """Deal tasks to the workers in turn; Dask would send all to the one that holds their input.

    A task still moves if its worker dies, or if another falls idle.
    """
    places = [{"workers": [worker], "allow_other_workers": True} for worker in client.nthreads()]
    return cycle(places or [{}])


class _Parcel:
    """Carries a value past Dask, which would otherwise search it for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def _on_worker(call: _Parcel, shared: Any, version: str) -> Any:
    from distributed import get_worker

    if version != __version__:
        raise MatlensError(f"A worker has matlens {__version__}. Install {version} there.")
    function, arguments = call()
    with worker_cores(get_worker().state.nthreads):
        return function(shared, *arguments)


def _active_client() -> Any:
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None
