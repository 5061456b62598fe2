"""Drawing on several cores. matplotlib holds the GIL, so this takes processes.

A forked process has the charts and the imports already. One started afresh would spend as long
importing as it saves, so where forking is unsafe the work stays on one core.
"""

import gc
import mmap
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from matlens.parallel import idle_cores

Item = TypeVar("Item")
_ITEMS_PER_PROCESS = 3
# A helper can hang on a lock that another thread held as it was forked.
_PATIENCE_SECONDS = 20


def do_each(action: Callable[[Item], None], items: Sequence[Item]) -> None:
    """Do ``action``, whose only effect is on files, for each item, with help from idle cores.

    What a helper leaves undone is done here, so an error is raised as it would be on one core.
    """
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    with idle_cores((len(items) // _ITEMS_PER_PROCESS - 1) * can_fork) as count:
        done = _share(action, items, count) if count else [False] * len(items)
    for item, is_done in zip(items, done, strict=True):
        if not is_done:
            action(item)


def _share(action: Callable[[Item], None], items: Sequence[Item], count: int) -> list[bool]:
    # Shared memory without locks: should two processes take one item, both write the same bytes.
    taken, done = mmap.mmap(-1, len(items)), mmap.mmap(-1, len(items))
    owner = os.getpid()

    def work() -> None:
        for place, item in enumerate(items):
            if not taken[place] and owner in (os.getpid(), os.getppid()):
                taken[place] = True
                action(item)
                done[place] = True

    def help_out() -> None:
        try:
            # The collector would otherwise walk, and so copy, all that the owner holds.
            gc.freeze()
            work()
        finally:
            os._exit(0)

    helpers = []
    try:
        with warnings.catch_warnings(), suppress(OSError):
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            for _ in range(count):
                helper = multiprocessing.get_context("fork").Process(target=help_out)
                helper.start()
                helpers.append(helper)
        work()
        for helper in helpers:
            helper.join(_PATIENCE_SECONDS)
    finally:
        for helper in helpers:
            helper.kill()
            helper.join()
    return [bool(flag) for flag in done[:]]
