"""What a screen is asked to do, checked and turned into candidates."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from matlens.errors import MatlensError
from matlens.explain.rules.rule import Condition
from matlens.models.file import load_models
from matlens.models.kinds import KINDS
from matlens.models.model import Model
from matlens.models.usage import matrix_sources
from matlens.option_checks import check_choice, check_whole
from matlens.planning.goals import RankBy, ranked_goals, read_goal, read_goals, read_limits
from matlens.planning.judging import Judge
from matlens.planning.score import read_score
from matlens.planning.spaces.candidates import Enumerated, Needs
from matlens.planning.spaces.space_options import SpaceOptions
from matlens.spelling import option
from matlens.wording import counted

MAX_TOP = 1_000_000


@dataclass(frozen=True)
class ScreenOptions(SpaceOptions):
    """The options of ``matlens screen`` that decide the result; `screen` describes them."""

    maximize: bool = False
    minimize: bool = False
    near: float | None = None
    between: Any = None
    goal: Any = None
    score: str | None = None
    top: int | None = None
    rank_by: RankBy = "prediction"
    spacing: float | None = None
    extrapolate: bool = False
    refine: bool = False
    rule: int | Sequence[int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("rank_by", self.rank_by, get_args(RankBy))
        if self.top is not None:
            check_whole("top", self.top, 1, MAX_TOP)
        if self.spacing is not None and not 0 <= self.spacing <= 1:
            raise MatlensError(f"{option('spacing')} is {self.spacing}. Use a share from 0 to 1.")

    def judge(self, models: Sequence[Model]) -> Judge:
        """The candidates, with the filters and goals that they face."""
        needs = [Needs(model.layout, model.unused) for model in models]
        conditions, layout = self._conditions(models[0]), models[0].layout
        # A rule may speak of a column that the model does not read.
        read = matrix_sources(layout, np.array([each.position(layout) for each in conditions]))
        needs[0] = Needs(layout, models[0].unused - read)
        filters = self.filters(needs)
        aims = self.maximize, self.minimize, self.near, self.between
        targets = [model.target for model in models]
        merit, limits = None, read_limits(targets, self.score and self.goal)
        if self.score is None:
            goals = read_goals(targets, self.goal, *aims)
        else:
            merit = read_score(self.score, [model.target.feature for model in models])
            goals = read_goals([None], None, *aims) or (read_goal("max"),)
            for target in (targets[place] for place in merit.places):
                if target.multiclass:
                    raise MatlensError(
                        f"{target.feature.name} has several classes, and so no place in a "
                        f"{option('score')}. Keep to one with a goal such as "
                        f"{option('goal', f'{target.multiclass[0]}=0.5:')}."
                    )
        # The top of a classifier's list can only mean the likeliest.
        if not goals and self.top is not None and all(m.target.classify for m in models):
            goals = read_goals(targets, "max")
        candidates = self.numbered(needs, filters)
        judge = Judge(
            models,
            candidates,
            filters,
            goals,
            self.rank_by,
            self.extrapolate,
            merit,
            limits,
            conditions,
        )
        self._check_ranking(judge)
        return judge

    def _conditions(self, model: Model) -> tuple[Condition, ...]:
        """Those of the chosen rules of the model's study."""
        rules = dict(enumerate(model.origin.rules, 1))
        numbers = [] if self.rule is None else np.ravel(self.rule).tolist()
        if unknown := [number for number in numbers if number not in rules]:
            known = f"Its study has {counted(len(rules), 'rule')}, numbered from 1."
            none = "It came with none: its study found none, or is of an earlier release."
            raise MatlensError(
                f"The model of {model.target.feature.name} has no rule {unknown[0]!r}. "
                f"{known if rules else none} Change {option('rule')}, or leave it out."
            )
        return tuple(condition for number in numbers for condition in rules[number])

    def _check_ranking(self, judge: Judge) -> None:
        tuned = self.top is not None or self.spacing is not None or self.rank_by != "prediction"
        if not judge.goals and (tuned or self.refine):
            raise MatlensError(
                f"{option('top')}, {option('rank_by')}, {option('spacing')} and "
                f"{option('refine')} need a goal. Add {option('maximize', True)}, "
                f"{option('minimize', True)}, {option('near', ..., 'VALUE')} or "
                f"{option('between', (..., ...), 'LOW HIGH')}."
            )
        if judge.merit:
            if self.refine:
                raise MatlensError(f"{option('refine')} cannot follow a score. Leave it out.")
            return
        ranked = [judge.models[number] for number in ranked_goals(judge.goals)]
        if self.rank_by != "prediction" and all(model.target.classify for model in ranked):
            raise MatlensError(f"A probability has no interval. Leave out {option('rank_by')}.")
        if self.spacing is not None and len(ranked) > 1:
            raise MatlensError(
                f"{option('spacing')} is for one ranking. Thin a Pareto front with {option('top')}."
            )
        if self.refine and [KINDS[model.kind].differentiable for model in ranked] != [True]:
            raise MatlensError(
                f"{option('refine')} follows the gradient of one equation. Name a study's "
                "equation.matlens, and give any other model a range."
            )
        space = judge.candidates.space if isinstance(judge.candidates, Enumerated) else None
        if self.refine and (space is None or not space.steps.any()):
            raise MatlensError(
                f"{option('refine')} needs amounts to vary: {option('elements')}, or a "
                f"{option('template')} with {{x}}."
            )


def open_models(given: Any) -> list[Model]:
    """One model or several: each a path, a fitted estimator or a study."""
    if isinstance(given, str | os.PathLike):
        return load_models(os.fspath(given))
    if not isinstance(given, list | tuple | Mapping):
        model = getattr(getattr(given, "model", given), "model_", given)
        if not isinstance(model, Model):
            raise MatlensError(
                f"A {type(given).__name__} is not a fitted matlens model. Give a .matlens file, a "
                "study or its folder, or a fitted matlens estimator."
            )
        return [model]
    items = given.values() if isinstance(given, Mapping) else given
    models = [model for item in items for model in open_models(item)]
    if not models:
        raise MatlensError("Name a model to screen with: a .matlens file or a study folder.")
    return models
