"""Overlapping a serial loop with its parallel work, with one result on any number of cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from matlens.parallel import map_threads

Task = TypeVar("Task")
Result = TypeVar("Result")


def run_pipeline(
    tasks: Iterator[Task],
    work: Callable[[Task], Result],
    report: Callable[[Result], None],
    most: int,
    depth: int,
) -> None:
    """Work on at most ``most`` tasks, on all idle cores, and report each result in order.

    A task is drawn just after the one ``depth`` places before it is reported, so it may depend on
    results up to there, and no core waits for a whole round of tasks to end.
    """
    running: deque[Future[Result]] = deque()
    turn = threading.Lock()

    def take_turn(_: int) -> None:
        future = Future[Result]()
        try:
            with turn:
                if len(running) == depth:
                    report(running.popleft().result())
                if (task := next(tasks, None)) is None:
                    return
                running.append(future)
            future.set_result(work(task))
        except BaseException as error:
            # Another thread may be waiting for this result.
            future.set_exception(error)
            raise

    map_threads(take_turn, range(most))
    for future in running:
        report(future.result())
