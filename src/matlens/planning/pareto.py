"""The candidates that no other beats on every goal."""

from collections import Counter

import numpy as np

from matlens.planning.diversity import Spacing
from matlens.planning.judging import Judge, Scored
from matlens.planning.screening.streaming import BlockRunner


def pareto_front(
    judge: Judge, runner: BlockRunner, top: int | None
) -> tuple[np.ndarray, Counter[str]]:
    """The front's numbers, best first on the first goal; with ``top``, so many spread along it."""
    parts, tally = [], Counter[str]()
    for scored, counts in runner.results(_block_front, judge):
        parts.append(scored)
        tally += counts
        # Merging only as the blocks' fronts outgrow the last merged one keeps the work linear.
        if sum(map(len, parts)) > 2 * len(parts[0]):
            parts = [_front(Scored.concatenate(parts))]
    front = _front(Scored.concatenate(parts))
    if len(front):
        repeats = Spacing(judge.candidates, 0)
        places = repeats.places(judge.candidates.encode(front.numbers)[0])
        front = front.take(repeats.nowhere.admits(places, in_turn=True))
    tally["front"] = len(front)
    if top is not None and top < len(front):
        front = front.take(spread_along(front.losses, top))
    return front.numbers, tally


def undominated(losses: np.ndarray) -> np.ndarray:
    """The rows that no other matches on every loss and beats on one, in order of their losses."""
    order = np.lexsort(losses.T[::-1])
    losses = losses[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (losses[1:] != losses[:-1]).any(axis=1)
    distinct = losses[is_new]
    # In this order a row can only be beaten by an earlier one.
    if losses.shape[1] == 2:
        kept = distinct[:, 1] < np.minimum.accumulate(np.append(np.inf, distinct[:, 1]))[:-1]
    else:
        kept, left = np.zeros(len(distinct), bool), np.arange(len(distinct))
        while len(left):
            kept[left[0]] = True
            left = left[(distinct[left] < distinct[left[0]]).any(axis=1)]
    return np.asarray(order[kept[is_new.cumsum() - 1]])


def spread_along(losses: np.ndarray, count: int) -> np.ndarray:
    """``count`` rows of a front, rising: the first, then each time the farthest from those."""
    extents = np.ptp(losses, axis=0)
    scaled = losses / np.where(extents > 0, extents, 1.0)
    gaps, rows = np.full(len(losses), np.inf), []
    for _ in range(count):
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, ((scaled - scaled[rows[-1]]) ** 2).sum(axis=1))
        gaps[rows[-1]] = -1.0
    return np.sort(rows)


def _block_front(judge: Judge, numbers: np.ndarray) -> tuple[Scored, Counter[str]]:
    # A candidate outside the domain must not knock out one inside, so every one is checked.
    scored, _, tally = judge.score(numbers, thorough=True)
    return _front(scored), tally


def _front(scored: Scored) -> Scored:
    return scored.take(undominated(scored.losses))
