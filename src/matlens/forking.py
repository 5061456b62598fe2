"""Several cores for work that is partly Python, which threads must take turns at.

A forked process has the data, the imports and the kernels already. One started afresh would
spend seconds on them, so where forking is unsafe the work stays on threads.
"""

import gc
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from contextvars import copy_context
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from matlens.parallel import Item, Result, allowed_cores, cores, map_threads


def map_processes(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    finish: Callable[[int, Result], None] = lambda place, result: None,
) -> list[Result]:
    """`map_threads`, where each thread but the caller's hands its items to a forked process.

    ``finish`` is given each place and result as they come, in this process. What a process fails
    at is done again here, so an error is raised as it would be on one core.
    """
    caller, has_ended = threading.current_thread(), False
    processes: dict[int, Connection] = {}

    def result_at(place: int) -> Any:
        if threading.current_thread() is not caller:
            with suppress(IndexError, EOFError, OSError):
                pipe = idle.pop()
                pipe.send(place)
                result = pipe.recv()
                idle.append(pipe)
                return result
        if has_ended:
            raise CancelledError
        return function(items[place])

    def do(place: int) -> Any:
        finish(place, result := result_at(place))
        return result

    try:
        count = min(allowed_cores(), len(items))
        with suppress(OSError), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            for _ in range(count - 1 if _can_fork() else 0):
                ours, theirs = Pipe()
                if not (process := os.fork()):
                    ours.close()
                    _serve(lambda place: function(items[place]), theirs, allowed_cores() // count)
                theirs.close()
                processes[process] = ours
        idle = list(processes.values())
        return map_threads(do, range(len(items)))
    finally:
        has_ended = True
        for process in processes:
            # A host program may have its children reaped for it.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)


def _can_fork() -> bool:
    """Not while another thread may hold a lock that the work needs: its copy would never open."""
    tops = [top for thread, top in sys._current_frames().items() if thread != threading.get_ident()]
    modules = [
        frame.f_globals.get("__name__", "")
        for top in tops
        for frame, _ in traceback.walk_stack(top)
    ]
    busy = any(name.startswith(("matlens", "numba", "importlib")) for name in modules)
    return sys.platform == "linux" and not busy


def _serve(function: Callable[[int], Any], pipe: Connection, jobs: int) -> NoReturn:
    """The work is on another thread, so that this one notices at once if the parent is killed."""

    def answer(place: int) -> None:
        try:
            with cores(jobs):
                pipe.send(function(place))
        except BaseException:
            os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # A progress bar's thread may have held the lock of the usual stream.
        sys.stderr = os.fdopen(2, "w", closefd=False)
        # The collector would otherwise walk, and so copy, all that the parent holds.
        gc.freeze()
        while True:
            threading.Thread(target=copy_context().run, args=(answer, pipe.recv())).start()
    finally:
        os._exit(0)
