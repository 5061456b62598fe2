"""The options that choose candidates, checked and turned into them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError
from matlens.models.queries import read_settings
from matlens.planning.filters import Elements, Filters, read_elements, read_substances
from matlens.planning.spaces.candidates import Candidates, Enumerated, Listed, Needs, Space
from matlens.planning.spaces.element_spaces import ElementSpace
from matlens.planning.spaces.enumeration import MAX_CANDIDATES, check_size, read_step
from matlens.planning.spaces.substances import Substances
from matlens.planning.spaces.sweeps import condition_grid
from matlens.planning.spaces.templates import Template
from matlens.spelling import option
from matlens.tables.inputs.encoding import as_frame
from matlens.tables.inputs.roles import Names, as_list
from matlens.tables.inputs.samples import Layout
from matlens.tables.opening import frame_source, open_table
from matlens.tables.reading.reader import Source

_MOST_ELEMENTS = 3


@dataclass(frozen=True)
class SpaceOptions:
    """What ``screen`` and ``suggest`` share; `screen` describes them."""

    candidates: Any = None
    template: str | None = None
    elements: Elements = None
    min_elements: int | None = None
    max_elements: int | None = None
    step: float | str | None = None
    set: Mapping[str, Any] | Names = None
    sheet: str | None = None
    encoding: str | None = None
    neutral: bool = False
    require: Elements = None
    ban: Elements = None

    def __post_init__(self) -> None:
        if self.elements is None and (self.min_elements, self.max_elements) != (None, None):
            raise MatlensError(
                f"{option('min_elements')} and {option('max_elements')} need {option('elements')}."
            )
        if self.step is not None and not self.has_grid:
            raise MatlensError(
                f"{option('step')} needs {option('template')} or {option('elements')}."
            )

    @property
    def has_grid(self) -> bool:
        return self.elements is not None or self.template is not None

    def filters(self, needs: Sequence[Needs]) -> Filters:
        required, banned = read_elements(self.require, "require"), read_elements(self.ban, "ban")
        if both := [SYMBOLS[element] for element in required if element in banned]:
            raise MatlensError(f"{both[0]} is both required and banned. Leave it out of one.")
        filters = Filters(required, banned, self.neutral)
        if filters != Filters() and not any(need.layout.roles.has_composition for need in needs):
            raise MatlensError(
                f"{option('neutral')}, {option('require')} and {option('ban')} need a model that "
                "takes a formula."
            )
        return filters

    def numbered(self, needs: Sequence[Needs], filters: Filters) -> Candidates:
        """The candidates, of which none is made yet."""
        candidates = self._candidates(needs, filters)
        remedy = f"Give {option('set')} fewer values."
        check_size(candidates.size, "candidates", MAX_CANDIDATES, remedy)
        return candidates

    def _candidates(self, needs: Sequence[Needs], filters: Filters) -> Candidates:
        sources = sum(g is not None for g in (self.candidates, self.template, self.elements))
        layouts = [need.layout for need in needs]
        settings = self._settings(layouts)
        needs_formulas = any(need.composition for need in needs)
        if sources > 1 or (not sources and (needs_formulas or not settings)):
            template = option("template", "Ga{x}In{1-x}As")
            raise MatlensError(
                f"Give one source of candidates: {option('candidates', ..., 'TABLE')}, {template} "
                f"or {option('elements', 'Ga,In,As')}."
            )
        if self.template is None and self.elements is None:
            return Listed(needs, self.source(), condition_grid(settings, layouts))
        space = self._space(filters, settings, Substances.of(layouts))
        for name in space.names:
            if any(name in layout.roles.conditions for layout in layouts):
                raise MatlensError(
                    f"The model has an input {name}. Use another letter in {option('template')}."
                )
        settings = {name: value for name, value in settings.items() if name not in space.names}
        return Enumerated(needs, space, condition_grid(settings, layouts))

    def _settings(self, layouts: Sequence[Layout]) -> Mapping[str, Any]:
        if isinstance(self.set, Mapping):
            return self.set
        headers = {name for layout in layouts for name in layout.roles.conditions}
        return read_settings(as_list(self.set), list(headers), sweeps=True)

    def source(self) -> Source:
        table = pd.DataFrame(index=range(1)) if self.candidates is None else self.candidates
        if isinstance(table, str | os.PathLike):
            table = open_table(table, self.sheet, self.encoding).source.frame
        source = table if isinstance(table, Source) else frame_source(as_frame(table))
        if not len(source.frame):
            raise MatlensError("The table of candidates has no rows.")
        return source

    def _space(self, filters: Filters, settings: Mapping[str, Any], known: Substances) -> Space:
        if self.template is not None:
            return Template(self.template, read_step(self.step), settings, known)
        names = read_substances(self.elements, known.define)
        substances = known.including(names, is_blend=True)
        codes = substances.codes(names).tolist()
        members = [code for code in codes if not substances.atoms[code, [*filters.banned]].any()]
        # Beside compounds, a required element is to come from one of them.
        required = () if substances.others else filters.required
        fewest = 1 if self.min_elements is None else self.min_elements
        most = max(fewest, _MOST_ELEMENTS) if self.max_elements is None else self.max_elements
        return ElementSpace(members, required, fewest, most, read_step(self.step), substances)
