"""What a screen is asked to do, checked and turned into candidates."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError, quoted
from matlens.models.file import load_model
from matlens.models.kinds import KINDS
from matlens.models.model import Model
from matlens.planning.filters import Elements, Filters, read_elements
from matlens.planning.goals import RankBy, ranked_goals, read_goals
from matlens.planning.judging import Judge
from matlens.planning.spaces.candidates import Candidates, Enumerated, Listed, Space
from matlens.planning.spaces.element_spaces import ElementSpace
from matlens.planning.spaces.enumeration import MAX_CANDIDATES, check_size, read_step
from matlens.planning.spaces.sweeps import condition_grid
from matlens.planning.spaces.templates import Template
from matlens.spelling import option
from matlens.tables.inputs.encoding import as_frame
from matlens.tables.opening import frame_source, open_table
from matlens.tables.reading.reader import Source

_MOST_ELEMENTS = 3
MAX_TOP = 1_000_000


@dataclass(frozen=True)
class ScreenOptions:
    """The options of ``matlens screen`` that decide the result; `screen` describes them."""

    candidates: Any = None
    template: str | None = None
    elements: Elements = None
    min_elements: int | None = None
    max_elements: int | None = None
    step: float | str | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None
    maximize: bool = False
    minimize: bool = False
    near: float | None = None
    between: Any = None
    goal: Any = None
    top: int | None = None
    rank_by: RankBy = "prediction"
    spacing: float | None = None
    extrapolate: bool = False
    refine: bool = False
    neutral: bool = False
    require: Elements = None
    ban: Elements = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "set", dict(self.set or {}))
        if self.rank_by not in get_args(RankBy):
            choices = ", ".join(get_args(RankBy))
            raise MatlensError(
                f"{option('rank_by')} is {quoted(self.rank_by)}. Use one of {choices}."
            )
        if self.top is not None and not 1 <= self.top <= MAX_TOP:
            raise MatlensError(f"{option('top')} is {self.top}. Use from 1 to {MAX_TOP:,}.")
        if self.spacing is not None and not 0 <= self.spacing <= 1:
            raise MatlensError(f"{option('spacing')} is {self.spacing}. Use a share from 0 to 1.")
        if self.elements is None and (self.min_elements, self.max_elements) != (None, None):
            raise MatlensError(
                f"{option('min_elements')} and {option('max_elements')} need {option('elements')}."
            )
        if self.elements is None and self.template is None and self.step is not None:
            raise MatlensError(
                f"{option('step')} needs {option('template')} or {option('elements')}."
            )

    def judge(self, models: Sequence[Model]) -> Judge:
        """The candidates, with the filters and goals that they face."""
        filters = self._filters(models)
        aims = self.goal, self.maximize, self.minimize, self.near, self.between
        goals = read_goals(len(models), *aims)
        # The top of a classifier's list can only mean the likeliest.
        if not goals and self.top is not None and all(m.target.classify for m in models):
            goals = read_goals(len(models), "max", False, False, None, None)
        candidates = self._candidates(models, filters)
        judge = Judge(candidates, filters, goals, self.rank_by, self.extrapolate)
        remedy = f"Give {option('set')} fewer values."
        check_size(judge.candidates.size, "candidates", MAX_CANDIDATES, remedy)
        self._check_ranking(judge)
        return judge

    def _filters(self, models: Sequence[Model]) -> Filters:
        required, banned = read_elements(self.require, "require"), read_elements(self.ban, "ban")
        if both := [SYMBOLS[element] for element in required if element in banned]:
            raise MatlensError(f"{both[0]} is both required and banned. Leave it out of one.")
        filters = Filters(required, banned, self.neutral)
        if filters != Filters() and not any(m.layout.roles.has_composition for m in models):
            raise MatlensError(
                f"{option('neutral')}, {option('require')} and {option('ban')} need a model that "
                "takes a formula."
            )
        return filters

    def _candidates(self, models: Sequence[Model], filters: Filters) -> Candidates:
        sources = sum(g is not None for g in (self.candidates, self.template, self.elements))
        layouts = [model.layout for model in models]
        needs_formulas = any(model.needs_composition for model in models)
        if sources > 1 or (not sources and (needs_formulas or not self.set)):
            template = option("template", "Ga{x}In{1-x}As")
            raise MatlensError(
                f"Give one source of candidates: {option('candidates', ..., 'TABLE')}, {template} "
                f"or {option('elements', 'Ga,In,As')}."
            )
        if self.template is None and self.elements is None:
            return Listed(models, self._source(), condition_grid(self.set, layouts))
        space = self._space(filters)
        for name in space.names:
            if any(name in layout.roles.conditions for layout in layouts):
                raise MatlensError(
                    f"The model has an input {name}. Use another letter in {option('template')}."
                )
        settings = {name: value for name, value in self.set.items() if name not in space.names}
        return Enumerated(models, space, condition_grid(settings, layouts))

    def _source(self) -> Source:
        table = pd.DataFrame(index=range(1)) if self.candidates is None else self.candidates
        if isinstance(table, str | os.PathLike):
            table = open_table(table, self.sheet, self.encoding).source.frame
        source = table if isinstance(table, Source) else frame_source(as_frame(table))
        if not len(source.frame):
            raise MatlensError("The table of candidates has no rows.")
        return source

    def _space(self, filters: Filters) -> Space:
        if self.template is not None:
            return Template(self.template, read_step(self.step), self.set)
        elements = [z for z in read_elements(self.elements, "elements") if z not in filters.banned]
        fewest = 1 if self.min_elements is None else self.min_elements
        most = max(fewest, _MOST_ELEMENTS) if self.max_elements is None else self.max_elements
        return ElementSpace(elements, filters.required, fewest, most, read_step(self.step))

    def _check_ranking(self, judge: Judge) -> None:
        tuned = self.top is not None or self.spacing is not None or self.rank_by != "prediction"
        if not judge.goals and (tuned or self.refine):
            raise MatlensError(
                f"{option('top')}, {option('rank_by')}, {option('spacing')} and "
                f"{option('refine')} need a goal. Add {option('maximize', True)}, "
                f"{option('minimize', True)}, {option('near', ..., 'VALUE')} or "
                f"{option('between', (..., ...), 'LOW HIGH')}."
            )
        ranked = [judge.candidates.models[number] for number in ranked_goals(judge.goals)]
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
    models = []
    for item in given if isinstance(given, list | tuple) else [given]:
        if isinstance(item, str | os.PathLike):
            item = load_model(os.fspath(item))
        model = getattr(getattr(item, "model", item), "model_", item)
        if not isinstance(model, Model):
            raise MatlensError(
                f"A {type(item).__name__} is not a fitted matlens model. Give a .matlens file, a "
                "study or its folder, or a fitted matlens estimator."
            )
        models.append(model)
    if not models:
        raise MatlensError("Name a model to screen with: a .matlens file or a study folder.")
    return models
