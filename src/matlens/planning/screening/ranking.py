"""The best candidates for one goal: the same list as sorting them all, in bounded memory."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from matlens.parallel import map_threads, row_blocks
from matlens.planning.diversity import Places, Spacing
from matlens.planning.judging import Judge, Scored
from matlens.planning.screening.streaming import BlockRunner
from matlens.planning.spaces.candidates import take_views

# So many of the best are remembered. If they yield too short a list, the space is scanned again.
POOL_ROWS = 2_000_000
# Candidates times training rows. Beyond this only the leaders are searched for a near one.
THOROUGH_PAIRS = 500_000_000
_FIRST_BATCH, _LARGEST_BATCH, _CHECK_ROWS = 256, 65_536, 4096


def best_candidates(
    judge: Judge, runner: BlockRunner, spacing: Spacing, top: int
) -> tuple[np.ndarray, Counter[str]]:
    """The numbers of the ``top`` best, none like a better one, and the tally of those set aside."""
    training_rows = sum(len(model.training.measured) for model in judge.models)
    thorough = runner.size * training_rows <= THOROUGH_PAIRS
    picks, places = np.zeros(0, np.int64), spacing.nowhere
    pool, tally = _gather(runner.results(_scan, (judge, thorough, spacing, places)))
    while True:
        start, count = 0, _FIRST_BATCH
        while start < len(pool) and len(picks) < top:
            numbers = pool.numbers[start : start + count]
            rows, found, checks = _pick(judge, spacing, places, numbers, thorough)
            picks, places = np.append(picks, numbers[rows]), places.joined(found)
            tally += checks
            start, count = start + count, min(2 * count, _LARGEST_BATCH)
        if len(picks) >= top or len(pool) < POOL_ROWS:
            return picks[:top], tally
        # Every candidate of the pool is now far, listed or like one that is, so none comes again.
        thorough = True
        pool, _ = _gather(runner.results(_scan, (judge, thorough, spacing, places)))


def _scan(
    shared: tuple[Judge, bool, Spacing, Places], numbers: np.ndarray
) -> tuple[Scored, Counter[str]]:
    judge, thorough, spacing, places = shared
    scored, views, tally = judge.score(numbers, thorough)
    if len(places):
        scored = scored.take(places.admits(spacing.places(views), in_turn=False))
    return scored, tally


def _gather(blocks: Iterable[tuple[Scored, Counter[str]]]) -> tuple[Scored, Counter[str]]:
    """The best of all blocks in order, the earlier candidate first on a tie."""
    parts, held, worst, tally = [], 0, np.inf, Counter[str]()
    for scored, counts in blocks:
        parts.append(scored.take(scored.losses[:, 0] < worst))
        held += len(parts[-1])
        tally += counts
        if held >= 2 * POOL_ROWS:
            parts, held = [_best(parts)], POOL_ROWS
            worst = parts[0].losses[-1, 0]
    return _best(parts), tally


def _best(parts: list[Scored]) -> Scored:
    scored = Scored.concatenate(parts)
    return scored.take(np.argsort(scored.losses[:, 0], kind="stable")[:POOL_ROWS])


def _pick(
    judge: Judge, spacing: Spacing, places: Places, numbers: np.ndarray, checked: bool
) -> tuple[np.ndarray, Places, Counter[str]]:
    """Which of these leaders join the list, their places, and the tally of domain checks."""
    views, _ = judge.candidates.encode(numbers)
    found, tally = spacing.places(views), Counter[str]()
    rows = np.arange(len(numbers))
    if not checked and not judge.extrapolate:
        rows = rows[places.admits(found, in_turn=False)]
        # Neighbours in the space have the same near training row, which is then found at once.
        ordered = rows[np.argsort(numbers[rows])]
        inside = np.zeros(len(numbers), bool)

        def check(block: slice) -> None:
            inside[ordered[block]] = judge.in_domain(take_views(views, ordered[block]))

        map_threads(check, row_blocks(len(rows), _CHECK_ROWS))
        tally.update({"leaders": len(rows), "far leaders": len(rows) - int(inside.sum())})
        rows = inside.nonzero()[0]
    rows = rows[places.admits(found.take(rows), in_turn=True)]
    return rows, found.take(rows), tally
