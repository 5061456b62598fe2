"""Long work runs in a process of its own, so that the page stays quick and Cancel is at once."""

import json
import multiprocessing
import signal
import threading
import time
import traceback
from collections.abc import Mapping
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any

from matlens.errors import MatlensError
from matlens.progress import seconds_left
from matlens.spelling import Spelling, spelled_by

# A worker that has finished keeps its imports and kernels for the next job.
_idle: list[tuple[BaseProcess, Any]] = []


def explained(error: Exception) -> MatlensError:
    """Any failure, as something that the page can show."""
    if isinstance(error, MatlensError):
        return error
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return MatlensError(f"{place}{error.strerror or error}. Mend that, and try again.")
    traceback.print_exception(error)
    return MatlensError(
        f"matlens itself failed ({type(error).__name__}: {error}). Nothing was lost. Please report "
        "it, with the details from the window where matlens was started."
    )


class Job:
    """A function of `matlens.app.work`, started at once. It belongs to no open page.

    When it is no longer ``running`` it has a ``result`` or an ``error``, or was ``cancelled``.
    """

    def __init__(self, function: str, keywords: Mapping[str, Any], spelling: Spelling) -> None:
        # The page's own lists and dictionaries hold their observers, which cannot be sent.
        self.keywords: dict[str, Any] = json.loads(json.dumps(keywords))
        self.running, self.cancelled, self.step, self.done = True, False, "Starting", 0.0
        self.result: Any = None
        self.error: MatlensError | None = None
        self._began, self._end = time.monotonic(), 0.0
        self._process, self._pipe = _take_worker()
        threading.Thread(target=self._follow, args=(function, spelling), daemon=True).start()

    @property
    def seconds_left(self) -> float:
        """By the pace so far, once a first step is done."""
        return self._end - time.monotonic()

    def cancel(self) -> None:
        """Stop now. A fit keeps the steps that it has finished."""
        if self.running:
            self.cancelled = True
            self._process.kill()

    def _follow(self, function: str, spelling: Spelling) -> None:
        try:
            self._pipe.send((function, self.keywords, spelling))
            while (message := self._pipe.recv())[0] == "progress":
                now, (self.step, done) = time.monotonic(), message[1:]
                if done:
                    self._end, self.done = now + seconds_left(now - self._began, done), done
                else:
                    self._began = now
            self.result, self.error = message[1:]
            _idle.append((self._process, self._pipe))
        except (EOFError, OSError):
            self._process.join()
            if not self.cancelled:
                self.error = MatlensError(
                    "The work was stopped from outside, perhaps for lack of memory. Close other "
                    "programs, and try again."
                )
        finally:
            self.running = False


def stop_workers() -> None:
    """End every worker, as the server ends."""
    for process in multiprocessing.active_children():
        process.kill()


def _take_worker() -> tuple[BaseProcess, Any]:
    while _idle:
        if (worker := _idle.pop())[0].is_alive():
            return worker
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=[theirs], daemon=True)
    process.start()
    return process, ours


def _work(pipe: Any) -> None:
    # Ctrl-C is for the server, which ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lock = threading.Lock()

    def progress(step: str, done: float) -> None:
        with lock:
            pipe.send(("progress", step, done))

    while True:
        try:
            name, keywords, spelling = pipe.recv()
        except EOFError:
            return
        try:
            function = resolve_name(f"matlens.app.work:{name}")
            progress("Starting", 0.0)
            with spelled_by(spelling):
                pipe.send(("end", function(**keywords, progress=progress), None))
        except BrokenPipeError:
            return
        except Exception as error:
            pipe.send(("end", None, explained(error)))
