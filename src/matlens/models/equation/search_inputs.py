"""Between a table and the search: which inputs it may use, how they are scaled, and their names."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import column_medians, fill_missing, median_filled, standard_scale
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.models.contract import Settings
from matlens.models.equation.export_files import input_names, input_symbols
from matlens.models.equation.predictor import Variable, element_shares
from matlens.selection.rankers.paths import forward_order
from matlens.symbolic.basis import element_similarity
from matlens.symbolic.export import symbol_for
from matlens.symbolic.expressions import Table, Tree, variables
from matlens.symbolic.finishing import FAR_FROM_ZERO, Scaling
from matlens.symbolic.points import Points, Shares
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import composition_groups, sample_rows

_LINEAR_COLUMNS, _FOREST_COLUMNS, _CATEGORIES = 7, 8, 4
_SCREENING_ROWS = 2000
# A scaled target beyond this would drown the other rows in a float32 sum.
_WILD = 1e4


@dataclass(frozen=True)
class _Column:
    """The search sees ``(number − centre) / unit``."""

    position: int
    centre: float
    unit: float


class Encoding:
    """The sources and columns that the search may use, chosen on its training rows.

    Attributes
    ----------
    has_elements : whether source 0 is the elements
    similarities : the prior covariance of each source's members
    leaf_odds : how often to draw each new leaf
    meanings : each scaled column as a tree over the user's column
    """

    def __init__(
        self, samples: Samples, y: np.ndarray, scaling: Scaling, settings: Settings
    ) -> None:
        self.layout, self.scaling, seed = samples.layout, scaling, settings.seed
        self._reserved = input_symbols(self.layout) | {symbol_for(settings.target_name, ())}
        self._fills = column_medians(samples.numbers)
        # A table would be a constant where all rows have one composition.
        others = self.layout.numbers or self.layout.categories
        self.has_elements = samples.compositions is not None and not (
            others and composition_groups(samples.compositions).max() == 0
        )
        some = sample_rows(len(y), _SCREENING_ROWS, seed)
        numbers = fill_missing(samples.numbers, self._fills)
        means, scales = standard_scale(numbers[some])
        standard = (numbers[some] - means) / scales
        line = forward_order(standard, y[some], np.arange(len(some)), _LINEAR_COLUMNS).tolist()
        positions, self._categories = _screen(samples.take(some), y[some], seed)
        self._columns: dict[str, _Column] = {}
        self.leaf_odds: dict[Any, float] = {}
        positions = list(dict.fromkeys([*line, *positions]))
        positions = [p for p in positions if np.ptp(numbers[:, p])] or positions
        for rank, position in enumerate(positions):
            versions = _scalings(numbers[:, position], position)
            self._columns |= versions
            odds = (1 + 2 / (1 + rank)) / np.sqrt(len(positions)) / len(versions)
            self.leaf_odds |= {("input", name): odds for name in versions}
        self.meanings: dict[str, Tree] = {
            name: ("*", 1 / column.unit, ("+", f"#{column.position}", -column.centre))
            for name, column in self._columns.items()
        }
        self.similarities = [element_similarity(self.layout.elements)] * self.has_elements
        if self.has_elements:
            self.leaf_odds |= {("mean", 0): 2.0, ("spread", 0): 2.0}
        for position in self._categories:
            self.leaf_odds["mean", len(self.similarities)] = 1.0
            members = len(self.layout.categories[position].levels) + 1
            self.similarities.append(np.zeros((members, members)))

    def sources(self, samples: Samples) -> tuple[Shares, ...]:
        """The elements, then each category, whose member 0 is any label that is not listed."""
        ones = np.ones((len(samples), 1))
        labels = (
            Shares(samples.categories[:, [position]] + 1, ones) for position in self._categories
        )
        return (*([element_shares(samples)] if self.has_elements else []), *labels)

    def numbers(self, samples: Samples) -> dict[str, np.ndarray]:
        """The chosen columns, unscaled and without gaps, named as in `meanings`."""
        positions = {column.position for column in self._columns.values()}
        return {f"#{p}": fill_missing(samples.numbers[:, p], self._fills[p]) for p in positions}

    def points(self, samples: Samples, y: np.ndarray) -> Points:
        """Rows as the search sees them."""
        numbers = self.numbers(samples)
        columns = {
            name: (numbers[f"#{column.position}"] - column.centre) / column.unit
            for name, column in self._columns.items()
        }
        return Points(self.sources(samples), columns, self.scaling.scaled(y).clip(-_WILD, _WILD))

    def name(self, tree: Tree) -> dict[Any, Variable]:
        """The variable for each leaf of a finished tree: means, spreads, then columns."""
        leaves, named = variables(tree), dict[Any, Variable]()
        for table in sorted(filter(self._on_elements, leaves), key=lambda t: t.softness > 0):
            taken = self._reserved | {variable.symbol for variable in named.values()}
            letter = "s" if table.softness else "x"
            symbol = next(name for at in count(1) if (name := f"{letter}{at}") not in taken)
            kind: Any = "spread" if table.softness else "mean"
            feature = Feature(symbol, "", "variable")
            named[table] = Variable(symbol, kind, feature, 0, table.weights, table.softness)
        for leaf in leaves:
            if leaf not in named:
                named[leaf] = self._other_variable(leaf, list(named.values()))
        return named

    def _on_elements(self, leaf: Any) -> bool:
        return self.has_elements and isinstance(leaf, Table) and leaf.source == 0

    def _other_variable(self, leaf: Any, earlier: list[Variable]) -> Variable:
        if isinstance(leaf, str):
            position = int(leaf[1:])
            feature = self.layout.features[len(self.layout.descriptors) + position]
            symbol = self._symbol(self.layout.numbers[position].name, earlier)
            return Variable(symbol, "column", feature, position, self._fills[[position]])
        position = self._categories[leaf.source - self.has_elements]
        category = self.layout.categories[position]
        # A category may have several tables, and each needs a name of its own.
        repeats = sum(v.kind == "category" and v.position == position for v in earlier)
        feature = Feature(category.name + f" (table {repeats + 1})" * bool(repeats), "", "variable")
        symbol = self._symbol(category.name, earlier)
        return Variable(symbol, "category", feature, position, leaf.weights, 0.0, category.levels)

    def _symbol(self, name: str, earlier: list[Variable]) -> str:
        """A symbol for an input that is not the header of another, even of an unused one."""
        others = input_names(self.layout) - {name}
        return symbol_for(name, others | {variable.symbol for variable in earlier})


def _scalings(values: np.ndarray, position: int) -> dict[str, _Column]:
    """A column in units of its size, which suits products, or of its deviation, or both."""
    mean, deviation = (float(moment[0]) for moment in standard_scale(values[:, None]))
    centred = {f"centred {position}": _Column(position, mean, deviation)}
    scaled = {f"scaled {position}": _Column(position, 0.0, float(np.mean(abs(values))) or 1.0)}
    if abs(mean) <= FAR_FROM_ZERO * deviation:
        return scaled
    return centred | scaled if abs(mean) < 100 * deviation else centred


def _screen(samples: Samples, y: np.ndarray, seed: int) -> tuple[list[int], list[int]]:
    """The numbers and the categories to offer: all, or those that a forest leans on most."""
    layout = samples.layout
    numbers, categories = len(layout.numbers), len(layout.categories)
    if numbers <= _FOREST_COLUMNS and categories <= _CATEGORIES:
        return list(range(numbers)), list(range(categories))
    matrix = median_filled(samples.matrix)
    means, scales = standard_scale(matrix)
    forest = grow_forest((matrix - means) / scales, y, trees=40, seed=seed, min_leaf=3)
    shares = impurity_importance(forest, matrix.shape[1])[len(layout.descriptors) :]
    owners = np.repeat(np.arange(categories), [len(c.levels) for c in layout.categories]).astype(
        int
    )
    by_category = np.bincount(owners, shares[numbers:], categories)
    return (
        np.argsort(-shares[:numbers], kind="stable")[:_FOREST_COLUMNS].tolist(),
        np.argsort(-by_category, kind="stable")[:_CATEGORIES].tolist(),
    )
