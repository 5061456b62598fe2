"""Numbered candidates: formulas or a table's rows, each under every set of conditions.

Candidate ``n`` is row ``n // len(conditions)`` under conditions ``n % len(conditions)``.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.planning.spaces.element_spaces import ElementSpace
from matlens.planning.spaces.enumeration import Mixtures, Points
from matlens.planning.spaces.substances import element_columns
from matlens.planning.spaces.sweeps import without_respellings
from matlens.planning.spaces.templates import Template
from matlens.spelling import option
from matlens.tables.inputs.columns import check_conditions, input_column
from matlens.tables.inputs.encoding import beside, encode, formula_cells
from matlens.tables.inputs.samples import Layout, Samples
from matlens.tables.inputs.site_columns import SiteColumns
from matlens.tables.reading.reader import Source

# The same rows as each model sees them.
Views = list[Samples]
# The columns that say what each candidate is, and each model's columns of ``predict``.
Described = tuple[pd.DataFrame, list[pd.DataFrame]]
# Numbered formulas. Each has the ``elements`` that can occur, the ``alternatives`` for a site, the
# ``lowest``, ``highest`` and ``steps`` of its free amounts, and the ``names`` of those it shows.
Space = Template | ElementSpace


@dataclass(frozen=True)
class Needs:
    """What a model asks of candidates: the inputs of its layout, bar the ``unused``."""

    layout: Layout
    unused: Collection[str] = ()

    @property
    def conditions(self) -> list[str]:
        return [name for name in self.layout.roles.conditions if name not in self.unused]

    @property
    def composition(self) -> bool:
        return any(name not in self.unused for name in self.layout.roles.composition_columns)


class Enumerated:
    """The formulas of a template or of a set of elements."""

    def __init__(self, needs: Sequence[Needs], space: Space, conditions: pd.DataFrame) -> None:
        if not all(need.layout.roles.has_composition for need in needs):
            raise MatlensError(
                "This model takes no formula. Screen a table of its inputs with "
                f"{option('candidates')}, or sweep each input with {option('set')}."
            )
        check_conditions(list(conditions), (name for need in needs for name in need.conditions))
        self.space = space
        self.conditions = without_respellings(conditions, [need.layout for need in needs])
        self.size = space.size * len(conditions)
        self._alloy = element_columns([need.layout for need in needs])
        self._recipe = needs[0].layout.roles.recipe
        self._settings = [_encode_conditions(conditions, need) for need in needs]

    def locate(self, numbers: np.ndarray) -> tuple[Points, np.ndarray]:
        """Each candidate's point in the space, and its row of ``conditions``."""
        formulas, settings = np.divmod(numbers, len(self.conditions))
        return self.space.locate(formulas), settings

    def views(self, mixtures: Mixtures, settings: np.ndarray) -> Views:
        """Any formulas, under these rows of ``conditions``."""
        compositions = mixtures.compositions()
        return [
            samples.take(settings).with_compositions(
                compositions, mixtures.terms(samples.layout.species)
            )
            for samples in self._settings
        ]

    def encode(self, numbers: np.ndarray) -> tuple[Views, np.ndarray]:
        """These candidates for each model; all can be read."""
        points, settings = self.locate(numbers)
        return self.views(self.space.mix(points), settings), np.ones(len(numbers), bool)

    def describe(self, numbers: np.ndarray, views: Views, models: Sequence[Model]) -> Described:
        return self.describe_points(*self.locate(numbers), views, models)

    def describe_points(
        self, points: Points, settings: np.ndarray, views: Views, models: Sequence[Model]
    ) -> Described:
        """`describe` for points that need not be on the grid."""
        results = [model.assess(view) for model, view in zip(models, views, strict=True)]
        return self._written(points, settings), results

    def written(self, numbers: np.ndarray) -> pd.DataFrame:
        """The formulas and free amounts, any columns of the table's composition, and conditions."""
        return self._written(*self.locate(numbers))

    def _written(self, points: Points, settings: np.ndarray) -> pd.DataFrame:
        free = {name: points.free[:, column] for column, name in enumerate(self.space.names)}
        mixtures, space = self.space.mix(points), self.space
        if isinstance(self._recipe, SiteColumns):
            terms = mixtures.codes, mixtures.amounts
            columns = space.substances.in_site_columns(*terms, space.members, self._recipe)
        else:
            columns = space.substances.in_columns(
                mixtures.compositions(), space.members, self._alloy
            )
        blocks = [
            pd.DataFrame({"formula": mixtures.formulas(), **free}),
            columns,
            self.conditions.iloc[settings].reset_index(drop=True),
        ]
        return pd.concat(blocks, axis=1)


class Listed:
    """The rows of a table. A condition that is set takes the place of the table's own column."""

    def __init__(self, needs: Sequence[Needs], source: Source, conditions: pd.DataFrame) -> None:
        replaced = [input_column(source.frame.columns, name) for name in conditions]
        self._frame, self._text = (
            table.drop(columns=replaced, errors="ignore") for table in (source.frame, source.text)
        )
        check_conditions(
            [*self._frame, *conditions], (c for need in needs for c in need.conditions)
        )
        self._needs, self._settings = needs, conditions
        self.conditions = without_respellings(conditions, [need.layout for need in needs])
        self.size = len(source.frame) * len(conditions)
        # The column of formulas is found once, from the whole table, and given each model's name.
        found = {
            roles.formula or "formula": cells
            for roles in (need.layout.roles for need in needs)
            if (cells := formula_cells(self._frame, roles)) is not None
        }
        self._formula = next((cells.name for cells in found.values()), None)
        self._frame = self._frame.assign(**found)

    def encode(self, numbers: np.ndarray) -> tuple[Views, np.ndarray]:
        """These candidates for each model, and which of them can be read."""
        frame = self._rows(self._frame, self._settings, numbers)
        readable = np.ones(len(numbers), bool)
        views = []
        for need in self._needs:
            samples, problems = encode(frame, need.layout, need.unused)
            readable[list(problems)] = False
            views.append(samples)
        return views, readable

    def written(self, numbers: np.ndarray) -> pd.DataFrame:
        """The rows as typed."""
        return self._rows(self._text, self.conditions, numbers)

    def describe(self, numbers: np.ndarray, views: Views, models: Sequence[Model]) -> Described:
        """The rows as typed, with ``formula`` among them."""
        typed = self.written(numbers)
        frame = self._rows(self._frame, self._settings, numbers)
        compositions = next((v.compositions for v in views if v.compositions is not None), None)
        if compositions is not None and self._formula != "formula":
            if self._formula is None and self._needs[0].layout.roles.recipe:
                texts = frame["formula"].to_numpy()
            elif self._formula is None:
                texts = Mixtures(compositions.elements, compositions.fractions).formulas()
            elif input_column([self._formula], "formula"):
                texts = typed.pop(self._formula).to_numpy()
            else:
                texts = typed[self._formula].to_numpy()
            typed = beside(typed, pd.DataFrame({"formula": texts}))
            typed = typed[[typed.columns[-1], *typed.columns[:-1]]]
        return typed, [model.predict_table(frame) for model in models]

    @staticmethod
    def _rows(table: pd.DataFrame, settings: pd.DataFrame, numbers: np.ndarray) -> pd.DataFrame:
        parts = zip((table, settings), np.divmod(numbers, len(settings)), strict=True)
        return pd.concat([part.iloc[rows].reset_index(drop=True) for part, rows in parts], axis=1)


Candidates = Enumerated | Listed


def take_views(views: Views, rows: np.ndarray) -> Views:
    return [view.take(rows) for view in views]


def _encode_conditions(conditions: pd.DataFrame, need: Needs) -> Samples:
    layout = need.layout
    roles = replace(layout.roles, formula=None, alloy=None, recipe=None)
    samples, problems = encode(conditions, replace(layout, roles=roles), need.unused)
    if problems:
        raise MatlensError(f"{option('set')} {problems[min(problems)]}")
    return replace(samples, layout=layout)
