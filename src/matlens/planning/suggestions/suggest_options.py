"""What a suggestion is asked for: the options, checked, and the goals that they come to."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from matlens.errors import MatlensError
from matlens.option_checks import check_whole
from matlens.planning.goals import Goal, read_goal, read_goals, read_limits
from matlens.planning.score import read_score
from matlens.planning.spaces.space_options import SpaceOptions
from matlens.planning.suggestions.aims import IS_CLASS, Aims
from matlens.planning.suggestions.outcomes import Results, holds_classes, read_class, read_values
from matlens.spelling import option
from matlens.studies.options import Options
from matlens.studies.problem import target_header
from matlens.tables.inputs.columns import find_column
from matlens.tables.inputs.roles import as_list

MAX_BATCH = 1000


@dataclass(frozen=True)
class SuggestOptions(SpaceOptions):
    """The options of ``matlens suggest`` that a study lacks; `suggest` describes them."""

    vary: bool = False
    limit: Any = None
    maximize: bool | None = None
    minimize: bool = False
    near: float | None = None
    between: Any = None
    goal: Any = None
    score: str | None = None
    batch: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("batch", self.batch, 1, MAX_BATCH)
        if self.vary and self.names_space:
            raise MatlensError(
                f"{option('vary')} makes its own candidates. Leave it out, or leave out "
                f"{option('candidates')}, {option('template')} and {option('elements')}."
            )

    @property
    def names_space(self) -> bool:
        return any(given is not None for given in (self.candidates, self.template, self.elements))

    @property
    def has_grid(self) -> bool:
        return self.vary or super().has_grid

    def aims(self, frame: pd.DataFrame, inputs: Options) -> tuple[list[Results], Aims]:
        """Each target's results, and what is wanted of them."""
        names = as_list(inputs.target) or [target_header(frame, inputs)]
        headers = [find_column(frame.columns, name, "target") for name in names]
        if len(set(headers)) < len(headers):
            raise MatlensError(f"{option('target')} names one column twice. Name each once.")
        stated = self.goal if isinstance(self.goal, list) else [self.goal] * (self.goal is not None)
        others = [self.near, self.between] != [None, None] or (stated and self.score is None)
        # In Python the goal is the highest unless another is given.
        maximize = not (self.minimize or others) if self.maximize is None else self.maximize
        minimize = self.minimize or (self.maximize is False and not others)
        flags = bool(maximize), bool(minimize), self.near, self.between
        if self.score is not None:
            results = [read_values(frame[header], inputs.log_target) for header in headers]
            targets = [result.target for result in results]
            ranges = read_limits(targets, stated) or [Goal(math.inf)] * len(headers)
            goals = [
                *(g if g.is_range else None for g in ranges),
                *read_goals([None], None, *flags),
            ]
            return results, Aims(
                targets, goals, read_score(self.score, [t.feature for t in targets])
            )
        # This checks that there is one way of giving goals, and one goal for each target.
        flagged = read_goals([None] * len(headers), ["max"] * len(stated), *flags)
        wishes = stated * (len(headers) // len(stated)) if stated else flagged
        pairs = [_read(frame[h], wish, inputs) for h, wish in zip(headers, wishes, strict=True)]
        results = [result for result, _ in pairs]
        return results, Aims([result.target for result in results], [goal for _, goal in pairs])


def _read(column: pd.Series, wish: Any, inputs: Options) -> tuple[Results, Goal]:
    """A target and its goal, which may be a `Goal`, a text for one, or a class."""
    if isinstance(wish, str) and wish.strip().lower() in ("max", "min", "maximize", "minimize"):
        wish = read_goal(wish)
    is_class = inputs.positive is not None or inputs.task == "classes"
    is_named = isinstance(wish, str) and wish[:1].isalpha()
    if not (is_class or (inputs.task != "values" and holds_classes(column, is_named))):
        goal = wish if isinstance(wish, Goal) else read_goal(wish)
        return read_values(column, inputs.log_target), goal
    if not isinstance(wish, Goal):
        return read_class(column, wish, False), IS_CLASS
    if wish.is_range:
        raise MatlensError(f"{column.name!r} holds classes. Name one with {option('goal')}.")
    if math.isfinite(wish.aim):
        return read_class(column, wish.aim, False), IS_CLASS
    results = read_class(column, inputs.positive, wish.aim < 0)
    avoided = wish.aim < 0 and inputs.positive is not None
    return results, Goal(-math.inf, high=0.5) if avoided else IS_CLASS
