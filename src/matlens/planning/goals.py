"""What is wanted of a prediction, as a loss: the lower, the better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from matlens.errors import MatlensError, quoted
from matlens.models.model import Model
from matlens.spelling import option
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.wording import listed

RankBy = Literal["prediction", "cautious", "hopeful"]
# Intervals often tie, by ending at zero or by holding the aim; the prediction then decides.
_TIE_BREAK = 1e-9
_EXTREMES = {"max": math.inf, "min": -math.inf}


@dataclass(frozen=True)
class Goal:
    """Come near ``aim``, which may be infinite, and stay from ``low`` to ``high``.

    Of three or more classes, it concerns the probability of the one at ``place``.
    """

    aim: float
    low: float = -math.inf
    high: float = math.inf
    place: int | None = None

    @property
    def is_range(self) -> bool:
        """Whether some predictions fail it outright."""
        return math.isfinite(self.low) or math.isfinite(self.high)

    def judge(self, estimate: np.ndarray, by: RankBy) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and whether its prediction is in range, from its `forecast`."""
        predictions, lower, upper = estimate
        if by == "prediction":
            losses = self._miss(predictions)
        else:
            ends = self._miss(lower), self._miss(upper)
            hopeful = np.where((lower <= self.aim) & (self.aim <= upper), 0.0, np.minimum(*ends))
            losses = hopeful if by == "hopeful" else np.maximum(*ends)
            losses += _TIE_BREAK * self._miss(predictions)
        return losses, (self.low <= predictions) & (predictions <= self.high)

    def _miss(self, values: np.ndarray) -> np.ndarray:
        if math.isinf(self.aim):
            return -values if self.aim > 0 else values
        return np.asarray(abs(values - self.aim))


def forecast(model: Model, samples: Samples, by: RankBy, place: int | None = None) -> np.ndarray:
    """Predictions or probabilities, (3, rows), with their intervals' ends if ``by`` needs them."""
    if model.target.multiclass:
        # Beside a score, a model may have no goal, and then nothing reads this.
        return np.tile(model.predict(samples)[:, place or 0], (3, 1))
    if by == "prediction" or model.intervals is None:
        return np.tile(model.predict(samples), (3, 1))
    return model.estimate(samples).to_numpy().T


def read_goal(given: Any, target: Target | None = None) -> Goal:
    """A goal for a number or a probability; or a class, alone or with one, as in "FCC=0.8:"."""
    if target is None or not target.classes:
        return _numeric_goal(given)
    label, wanted = given, "max"
    if isinstance(given, str) and "=" in given and target.place_of(given) is None:
        label, _, wanted = given.rpartition("=")
    place = target.place_of(label) if np.isscalar(label) else None
    if place is None:
        if not target.multiclass and label is given:
            return _numeric_goal(given)
        names = [*map(str, target.classes)]
        raise MatlensError(
            f"{target.feature.name} has the classes {listed(names, len(names))}. Name one as the "
            f"goal, as in {option('goal', names[0])}, or {option('goal', f'{names[0]}=0.8:')} for "
            "a probability of at least 0.8.",
            goal=names,
        )
    goal = _numeric_goal(wanted)
    if target.multiclass:
        return replace(goal, place=place)
    return goal if place else Goal(1 - goal.aim, 1 - goal.high, 1 - goal.low)


def _numeric_goal(given: Any) -> Goal:
    """From "max", "min", a number, or a range: "low:high" or a pair, open or closed."""
    if isinstance(given, str) and (word := given.strip().lower()[:3]) in _EXTREMES:
        return Goal(_EXTREMES[word])
    ends = given.split(":") if isinstance(given, str) else np.ravel(given).tolist()
    try:
        if len(ends) == 1 and math.isfinite(aim := float(ends[0])):
            return Goal(aim)
        low, high = read_ends(ends)
        if low < high and (goal := Goal(low / 2 + high / 2, low, high)).is_range:
            return goal
    except (TypeError, ValueError):
        pass
    raise MatlensError(
        f"The goal {quoted(given)} cannot be read. Use max, min, a number to come near, or a "
        "range from low to high such as 1.1:1.5 or 300: (at least 300)."
    )


def read_ends(ends: Sequence[Any]) -> tuple[float, float]:
    """A range's two ends, of which a blank one is open. Raises as ``float`` does."""
    low, high = (None if end in ("", None) else float(end) for end in ends)
    return -math.inf if low is None else low, math.inf if high is None else high


def read_goals(
    targets: Sequence[Target | None],
    goal: Any,
    maximize: bool = False,
    minimize: bool = False,
    near: Any = None,
    between: Any = None,
) -> tuple[Goal, ...]:
    """One goal for each target, or none. A single goal serves every target."""
    named = [] if goal is None else goal if isinstance(goal, list) else [goal]
    flagged = (
        ["max"] * maximize + ["min"] * minimize + [g for g in (near, between) if g is not None]
    )
    if len(flagged) + bool(named) > 1 or len(named) not in (0, 1, len(targets)):
        raise MatlensError(
            f"Give one goal: {option('maximize', True)}, {option('minimize', True)}, "
            f"{option('near')} or {option('between')}. For several models repeat {option('goal')} "
            f"instead, once for each in order, as in {option('goal', ['max', '1.1:1.5'])}."
        )
    # A number to come near is never the name of a class.
    given = named or [[g] if isinstance(g, int | float) else g for g in flagged]
    return tuple(map(read_goal, given * len(targets), targets))


def read_limits(targets: Sequence[Target], ranges: Any) -> tuple[Goal, ...]:
    """Beside a score: a range for each model to keep, with ":" for any value; or none at all."""
    given = [] if not ranges else ranges if isinstance(ranges, list) else [ranges]
    limits = tuple(
        Goal(math.inf) if text in (":", None) else read_goal(text, target)
        for text, target in zip(given, targets, strict=False)
    )
    ranged = sum(limit.is_range for limit in limits) + given.count(":") + given.count(None)
    if given and not len(given) == ranged == len(targets):
        raise MatlensError(
            f"Beside a {option('score')}, {option('goal')} gives one range for each model in "
            f"order, with : for any value, as in {option('goal', ['800:', ':'])}."
        )
    return limits


def ranked_goals(goals: tuple[Goal, ...]) -> list[int]:
    """The goals that order candidates. Beside another kind of goal, a range only filters."""
    return [n for n, goal in enumerate(goals) if not goal.is_range] or list(range(len(goals)))
