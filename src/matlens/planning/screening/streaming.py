"""Working through the candidates in blocks, a few at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from matlens.parallel import Progress, available_cores, cores
from matlens.studies.cluster import cluster_threads, spread_calls

BLOCK_ROWS = 16_384
_BLOCKS_PER_THREAD = 4


@dataclass(frozen=True)
class BlockRunner:
    """Runs blocks on ``jobs`` of this machine's cores, or on a Dask ``client``."""

    size: int
    client: Any
    jobs: int | None
    progress: Progress | None

    def results(self, function: Callable[[Any, np.ndarray], Any], shared: Any) -> Iterator[Any]:
        """``function(shared, numbers)`` for each block of candidates, in order."""
        threads = cluster_threads(self.client) if self.client else available_cores()
        wave = BLOCK_ROWS * _BLOCKS_PER_THREAD * max(threads, 1)
        for first in range(0, self.size, wave):
            done = min(first + wave, self.size)
            starts = range(first, done, BLOCK_ROWS)
            calls = [(_run_block, (function, at, min(at + BLOCK_ROWS, done))) for at in starts]
            finished: dict[int, Any] = {}
            with cores(self.jobs):
                spread_calls(calls, shared, self.client, finished.__setitem__)
            if self.progress and self.size > wave:
                self.progress(f"{done:,} of {self.size:,} candidates", done / self.size)
            yield from (finished.pop(number) for number in range(len(calls)))


def _run_block(shared: Any, function: Callable[..., Any], start: int, stop: int) -> Any:
    return function(shared, np.arange(start, stop))
