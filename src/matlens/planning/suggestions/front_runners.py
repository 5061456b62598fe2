"""Streaming any number of candidates down to a few thousand, from which a batch is chosen."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from matlens.parallel import row_blocks
from matlens.planning.filters import Filters
from matlens.planning.row_arrays import RowArrays
from matlens.planning.spaces.amount_limits import Limits
from matlens.planning.spaces.candidates import Candidates
from matlens.planning.suggestions.advisor import SPACING, Advisor, Forecast
from matlens.planning.suggestions.geometry import Inputs
from matlens.planning.suggestions.logbook import row_keys
from matlens.tables.inputs.samples import Samples

SHORTLIST = 2000
# Few enough for a block's correlations to stay in the cache.
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Contenders(RowArrays):
    """Candidates' numbers and appeal. Those of one ``cell`` are the same, or nearly."""

    numbers: np.ndarray
    appeal: np.ndarray
    cells: np.ndarray

    def best(self, count: int) -> "Contenders":
        """Each cell's best first, so that one peak of a fine grid cannot fill the list."""
        order = np.argsort(-self.appeal, kind="stable")
        is_second = np.ones(len(order), bool)
        is_second[np.unique(self.cells[order], return_index=True)[1]] = False
        return self.take(order[np.argsort(is_second, kind="stable")[:count]])


@dataclass(frozen=True)
class Sieve:
    """Passes the candidates that can be read, meet the filters, and were never ``tried``."""

    candidates: Candidates
    filters: Filters
    limits: Limits
    tried: np.ndarray

    def sift(self, numbers: np.ndarray) -> tuple[np.ndarray, Samples, Counter[str]]:
        """The numbers and samples of those that pass, and why the others do not."""
        (samples,), readable = self.candidates.encode(numbers)
        within = self.limits.passes(samples, lambda: self.candidates.written(numbers))
        allowed = readable & self.filters.passes(samples) & within
        samples = samples.take(allowed)
        is_new = ~np.isin(row_keys(samples), self.tried)
        counts = {"unreadable": ~readable, "filtered": readable & ~allowed, "tried": ~is_new}
        tally = Counter({reason: int(rows.sum()) for reason, rows in counts.items()})
        return numbers[allowed][is_new], samples.take(is_new), tally


def forecast_rows(advisor: Advisor, samples: Samples) -> Forecast:
    blocks = row_blocks(len(samples), _BLOCK_ROWS) or [slice(0)]
    return Forecast.concatenate([advisor.forecast(Inputs.of(samples.take(b))) for b in blocks])


def scan(
    shared: tuple[Sieve, Advisor | None, int, int], numbers: np.ndarray
) -> tuple[Contenders, Counter[str]]:
    """The best of one block; with no advisor, a random sample of it."""
    sieve, advisor, count, seed = shared
    random = np.random.default_rng([seed, numbers[0]])
    numbers, samples, tally = sieve.sift(numbers)
    if advisor is None:
        return Contenders(numbers, random.random(len(numbers)), numbers).best(count), tally
    forecast = forecast_rows(advisor, samples)
    salts = np.random.default_rng(0).integers(2**62, size=forecast.points.shape[1])
    cells = np.rint(forecast.points / SPACING).astype(np.int64) @ salts
    return Contenders(numbers, advisor.appeal(forecast), cells).best(count), tally


def gather(
    blocks: Iterable[tuple[Contenders, Counter[str]]], count: int
) -> tuple[np.ndarray, Counter[str]]:
    """The numbers of the best of all blocks, rising, and the whole tally."""
    held, tally = Contenders(*np.zeros((3, 0), np.int64)), Counter[str]()
    for contenders, counts in blocks:
        held = Contenders.concatenate([held, contenders]).best(count)
        tally += counts
    return np.sort(held.numbers), tally
