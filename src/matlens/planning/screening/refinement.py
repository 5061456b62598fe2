"""Moving the best candidates off the grid, along an equation's gradient in the composition."""

from typing import Any

import numpy as np

from matlens.planning.goals import ranked_goals
from matlens.planning.judging import Judge
from matlens.planning.spaces.candidates import Enumerated
from matlens.planning.spaces.enumeration import Points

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
        slopes, drifts = _slopes(judge, candidates, here, settings[moving])
        moves = _moves(slopes, drifts, here.free <= lowest[moving], here.free >= highest[moving])
        owners = moving.repeat(moves.shape[1])
        tried = free[owners] + moves.reshape(len(owners), -1) * space.steps
        tried = np.clip(tried, lowest[owners], highest[owners])
        trials = Points(points.choices[owners], space.tidy(tried))
        found = _losses(judge, candidates, trials, settings[owners], present[owners])
        best = found.reshape(len(moving), -1).argmin(axis=1)
        best += moves.shape[1] * np.arange(len(moving))
        best = best[found[best] < losses[moving]]
        moving = owners[best]
        free[moving], losses[moving] = trials.free[best], found[best]
        if not len(moving):
            break
    return Points(points.choices, free), losses


def _slopes(
    judge: Judge, candidates: Enumerated, points: Points, settings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What a step of each free amount changes; zero where an element would go.

    That is the equation, (points, amounts), and the proportions that its training rows keep,
    (points, proportions, amounts).
    """
    space, (ranked,) = candidates.space, ranked_goals(judge.goals)
    samples = candidates.views(space.mix(points), settings)[ranked]
    model: Any = judge.models[ranked]
    # The ranking decides which moves are kept, so a class's own equation is guide enough.
    gradient = model.by_class()[judge.places[ranked] or 0].predictor.composition_gradient(samples)
    here = space.mix(points).compositions()
    held, slopes, drifts = here.dense(), [], []
    for nudge in np.diag(_NUDGE * space.steps):
        there = space.mix(Points(points.choices, points.free + nudge)).compositions().dense()
        same_elements = ((there > 0) == (held > 0)).all(axis=1, keepdims=True)
        change = same_elements * (there - held) / _NUDGE
        slopes.append((gradient * np.take_along_axis(change, here.elements, axis=1)).sum(axis=1))
        drifts.append(change @ model.domain.space.proportions.directions)
    return np.stack(slopes, axis=-1), np.stack(drifts, axis=-1)


def _moves(
    slopes: np.ndarray, drifts: np.ndarray, at_lowest: np.ndarray, at_highest: np.ndarray
) -> np.ndarray:
    """Each point's trial moves in steps, (points, trials, amounts). Amounts at a bound stay there.

    They follow the gradient, and also that part of it which keeps the training rows' proportions.
    """
    directions = slopes[:, None] * np.sign(_LENGTHS)[:, None]
    movable = ~np.where(directions > 0, at_highest[:, None], at_lowest[:, None])
    directions, drifts = directions * movable, drifts[:, None] * movable[:, :, None]
    astray = np.linalg.pinv(drifts, rtol=1e-3) @ drifts @ directions[..., None]
    directions = np.hstack([directions, directions - astray[..., 0]])
    longest = abs(directions).max(axis=2, keepdims=True, initial=1e-300)
    return np.asarray(directions / longest * np.tile(abs(_LENGTHS), 2)[:, None])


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
