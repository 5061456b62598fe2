"""Working through the candidates in blocks, a few at a time, so that memory stays bounded."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from matlens.parallel import available_cores, cores
from matlens.studies.cluster import spread_calls

BLOCK_ROWS = 16_384
_BLOCKS_PER_THREAD = 6

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Runner:
    """Runs blocks on ``jobs`` of this machine's cores, or on a Dask ``client``."""

    size: int
    client: Any
    jobs: int | None
    progress: Progress | None

    def results(self, function: Callable[[Any, np.ndarray], Any], shared: Any) -> Iterator[Any]:
        """``function(shared, numbers)`` for each block of candidates, in order."""
        starts = range(0, max(self.size, 1), BLOCK_ROWS)
        threads = sum(self.client.nthreads().values()) if self.client else available_cores()
        wave = _BLOCKS_PER_THREAD * max(threads, 1)
        finished: dict[int, Any] = {}
        done, lock = 0, threading.Lock()

        def finish(number: int, result: Any) -> None:
            nonlocal done
            with lock:
                finished[number], done = result, min(done + BLOCK_ROWS, self.size)
                if self.progress and len(starts) > 1:
                    self.progress(f"{done:,} of {self.size:,} candidates", done / self.size)

        for first in range(0, len(starts), wave):
            calls = [
                (_run_block, (function, start, min(start + BLOCK_ROWS, self.size)))
                for start in starts[first : first + wave]
            ]
            with cores(self.jobs):
                spread_calls(calls, shared, self.client, finish)
            yield from (finished.pop(number) for number in range(len(calls)))


def _run_block(shared: Any, function: Callable[..., Any], start: int, stop: int) -> Any:
    return function(shared, np.arange(start, stop))
