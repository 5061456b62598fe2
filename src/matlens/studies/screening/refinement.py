"""Moving the best candidates off the grid, along an equation's gradient in the composition."""

from typing import Any

import numpy as np

from matlens.studies.screening.candidates import Enumerated
from matlens.studies.screening.goals import ranked_goals
from matlens.studies.screening.judging import Judge
from matlens.studies.screening.spaces import Points

_ROUNDS = 20
# Lengths tried along the gradient, either way, as shares of the grid's step.
_LENGTHS = np.outer([1, -1], 0.5 ** np.arange(10)).ravel()
_NUDGE = 1e-2


def refine(
    judge: Judge, candidates: Enumerated, points: Points, settings: np.ndarray
) -> tuple[Points, np.ndarray]:
    """Better points, each within one step of its start, and their losses.

    A move is kept only if it lowers the loss, keeps the same elements, and is still in the domain
    and passes the filters. So no candidate gets worse.
    """
    space = candidates.space
    # An element that dwindled to a trace would only repeat the candidate that lacks it.
    lowest = np.maximum(points.free - np.minimum(space.steps, abs(points.free) / 2), space.lowest)
    highest = np.minimum(points.free + space.steps, space.highest)
    present = space.mix(points).amounts > 0
    free, losses = points.free.copy(), _losses(judge, candidates, points, settings, present)
    moving = np.arange(len(free))
    for _ in range(_ROUNDS):
        here = Points(points.choices[moving], free[moving])
        slopes = _slopes(judge, candidates, here, settings[moving])
        moves = _moves(slopes, here.free, lowest[moving], highest[moving], space.steps)
        owners = moving.repeat(len(_LENGTHS))
        tried = np.clip(free[owners] + moves, lowest[owners], highest[owners])
        trials = Points(points.choices[owners], space.tidy(tried))
        found = _losses(judge, candidates, trials, settings[owners], present[owners])
        best = found.reshape(len(moving), -1).argmin(axis=1) + len(_LENGTHS) * np.arange(
            len(moving)
        )
        best = best[found[best] < losses[moving]]
        moving = owners[best]
        free[moving], losses[moving] = trials.free[best], found[best]
        if not len(moving):
            break
    return Points(points.choices, free), losses


def _slopes(
    judge: Judge, candidates: Enumerated, points: Points, settings: np.ndarray
) -> np.ndarray:
    """The equation's change over a step of each free amount; zero where an element would go."""
    space, (ranked,) = candidates.space, ranked_goals(judge.goals)
    samples = candidates.views(space.mix(points), settings)[ranked]
    predictor: Any = candidates.models[ranked].predictor
    gradient, here = predictor.composition_gradient(samples), space.mix(points).compositions()
    slopes, held = np.zeros(points.free.shape), here.dense()
    for column, nudge in enumerate(np.diag(_NUDGE * space.steps)):
        there = space.mix(Points(points.choices, points.free + nudge)).compositions().dense()
        change = np.take_along_axis(there - held, here.elements.astype(np.intp), axis=1)
        same_elements = ((there > 0) == (held > 0)).all(axis=1)
        slopes[:, column] = same_elements * (gradient * change).sum(axis=1) / _NUDGE
    return slopes


def _moves(
    slopes: np.ndarray, free: np.ndarray, lowest: np.ndarray, highest: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Each point's trial moves, (points × lengths, free amounts). Amounts at a bound stay there."""
    directions = slopes[:, None] * np.sign(_LENGTHS)[:, None]
    blocked = np.where(directions > 0, (free >= highest)[:, None], (free <= lowest)[:, None])
    directions[blocked] = 0.0
    longest = abs(directions).max(axis=2, keepdims=True, initial=1e-300)
    return np.asarray(directions / longest * abs(_LENGTHS)[:, None] * steps).reshape(-1, len(steps))


def _losses(
    judge: Judge, candidates: Enumerated, points: Points, settings: np.ndarray, present: np.ndarray
) -> np.ndarray:
    """Infinite where a point is not eligible, or lacks exactly the terms that are ``present``."""
    mixtures = candidates.space.mix(points)
    same_terms = ((mixtures.amounts > 0) == present).all(axis=1)
    rows, found, _, _ = judge.sift(candidates.views(mixtures, settings), same_terms, thorough=True)
    losses = np.full(len(settings), np.inf)
    losses[rows] = found[:, 0]
    return losses
