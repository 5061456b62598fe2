"""A table's inputs as arrays, and the layout that says what the arrays mean."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.family import Materials
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.descriptors.matrix import NamedDescriptors
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.identity import compound_fractions, compound_keys
from matlens.chemistry.parts.occupancy import Formulas
from matlens.chemistry.parts.part import Part, member_codes, of_kind
from matlens.chemistry.parts.patterns import Sites
from matlens.chemistry.parts.species import Species, Terms
from matlens.parallel import map_threads, row_blocks
from matlens.storage.records import record
from matlens.tables.inputs.roles import Roles
from matlens.tables.inputs.temperatures import Temperature, find_temperature

_BLOCK_ROWS = 4096


@record("category")
class Category:
    """A column of labels; a row's code is its position in ``levels``."""

    name: str
    levels: tuple[str, ...]


@record("layout")
class Layout:
    """How a table becomes `Samples`.

    ``numbers`` are the user's numeric columns, then each dopant's charge and amount.
    ``categories`` are the user's label columns, then each dopant's ion. ``descriptor_names``
    fix the first columns of `Samples.matrix`, so that a predictor's positions keep their meaning
    whatever a later release adds. ``columns`` are the inputs in the training table's order, which
    rows without headers follow. ``temperature`` is the number that descriptors take as such.
    ``parts`` are those of `Samples`, with no rows. All but dopants are made of ``species``.
    """

    roles: Roles
    numbers: tuple[Feature, ...]
    categories: tuple[Category, ...]
    elements: ElementTable
    descriptor_names: tuple[str, ...]
    columns: tuple[str, ...] = ()
    temperature: Temperature | None = None
    parts: tuple[Part, ...] = ()
    species: Species | None = None
    sites: Sites | None = None

    @cached_property
    def named_descriptors(self) -> NamedDescriptors:
        """What computes `descriptors`."""
        like = Materials(
            Compositions.from_amounts([]), self.elements, self.parts, self.species, self.sites
        )
        return NamedDescriptors(self.descriptor_names, like)

    @property
    def descriptors(self) -> tuple[Feature, ...]:
        """The features that come from the formula and the parts."""
        return self.named_descriptors.features if self.descriptor_names else ()

    def describe(self, basis_given: bool) -> list[str]:
        """Sentences that say how the chemistry was read, where there was a choice."""
        several = self.roles.alloy or self.roles.recipe
        sentences = [several.describe(basis_given)] if several else []
        sentences += [self.sites.describe()] if self.sites else []
        if names := [repr(part.name) for part in of_kind(self.parts, "column", "phase")]:
            sentences.append(f"Described by their elements, as parts: {', '.join(names)}.")
        bare = find_temperature([f"{header} (K)" for header in self.roles.numbers])
        if bare and not self.temperature and "Ω" in self.descriptor_names:
            header = self.roles.numbers[bare.place]
            sentences.append(
                f"{header!r} states no unit, so there is no T/T_m. To get it, rename the column "
                f"{header + ' (K)'!r} or {header + ' (°C)'!r}."
            )
        return sentences

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The columns of `Samples.matrix`: descriptors, numbers, then one per label."""
        taken = set(self.descriptor_names)
        numbers = [
            replace(number, name=f"column {number.name}") if number.name in taken else number
            for number in self.numbers
        ]
        slots = [*(None for _ in self.roles.categories), *range(len(self.roles.dopants))]
        labels = [
            Feature(
                f"{category.name} is {level}", "", "category", family=category.name, dopant=slot
            )
            for category, slot in zip(self.categories, slots, strict=True)
            for level in category.levels
        ]
        return (*self.descriptors, *numbers, *labels)


@record("samples")
class Samples:
    """Rows of inputs.

    Attributes
    ----------
    compositions : None where the table has no formula
    numbers : float array (rows, layout.numbers); NaN where a cell is blank
    categories : int array (rows, layout.categories); -1 where blank or not among the levels
    unlisted : bool array like ``categories``; true where a label is not among the levels
    parts : the sites, the parts that columns name, and the dopants
    """

    layout: Layout
    compositions: Compositions | None
    numbers: np.ndarray
    categories: np.ndarray
    unlisted: np.ndarray
    parts: tuple[Part, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __getstate__(self) -> dict[str, object]:
        # Descriptors are quicker to compute again than to send to a cluster.
        return {name: value for name, value in vars(self).items() if name != "_matrix"}

    @property
    def matrix(self) -> np.ndarray:
        """Every candidate input, (rows, layout.features); NaN where blank or unknown."""
        if "_matrix" not in vars(self):
            matrix = np.zeros((len(self), len(self.layout.features)))
            blocks = row_blocks(len(self), _BLOCK_ROWS)
            map_threads(lambda rows: self.take(rows)._write(matrix[rows]), blocks)
            vars(self)["_matrix"] = matrix
        return np.asarray(vars(self)["_matrix"])

    @property
    def dopant_elements(self) -> np.ndarray:
        """Atomic numbers, (rows, dopants); zero where undoped."""
        return member_codes(of_kind(self.parts, "dopant"), len(self))

    @property
    def formula_parts(self) -> list[Part]:
        """The parts that come from the formula, and not from columns of their own."""
        return of_kind(self.parts, "site", "phase")

    @property
    def materials(self) -> Materials:
        """What the descriptors are computed from. With no formula, its compositions are empty."""
        layout, blank = self.layout, np.zeros((len(self), 1), np.uint8)
        whole = Compositions(blank, 1.0 * blank) if self.compositions is None else self.compositions
        kelvin = layout.temperature.kelvin(self.numbers) if layout.temperature else None
        return Materials(whole, layout.elements, self.parts, layout.species, layout.sites, kelvin)

    def misfits(self) -> tuple[np.ndarray, str]:
        """Which rows lack the parts that the table's formulas have, and that pattern."""
        parts, sites = self.formula_parts, self.layout.sites
        if not parts or self.compositions is None:
            return np.zeros(len(self), bool), ""
        return ~parts[0].is_known, sites.formula if sites else "a metal on a support"

    def described_labels(self) -> list[int]:
        """The columns of `matrix` for labels that a part's descriptors tell from all others."""
        layout, found = self.layout, []
        sizes = [len(category.levels) for category in layout.categories]
        starts = len(layout.features) - np.cumsum(sizes[::-1])[::-1]
        for header, part in zip(layout.roles.parts, of_kind(self.parts, "column"), strict=True):
            place = layout.roles.categories.index(header)
            codes = self.categories[:, place]
            keys = pd.Series(compound_keys(part.members)[:, 0], codes)[part.is_known & (codes >= 0)]
            found += [
                *(starts[place] + keys.groupby(level=0).first().drop_duplicates(keep=False).index)
            ]
        return found

    def take(self, rows: np.ndarray | slice) -> Self:
        """The given rows."""
        compositions = None if self.compositions is None else self.compositions.take(rows)
        arrays = self.numbers[rows], self.categories[rows], self.unlisted[rows]
        parts = tuple(part.take(rows) for part in self.parts)
        return type(self)(self.layout, compositions, *arrays, parts)

    def with_compositions(self, compositions: Compositions, written: Terms | None = None) -> Self:
        """The same conditions, row for row, with other compositions, as ``written`` if known."""
        sites, species, parts = self.layout.sites, self.layout.species, self.parts
        if sites and species:
            others = [part for part in parts if part.kind != "site"]
            parts = (*sites.assign(Formulas(compositions, written, species)), *others)
        return replace(self, compositions=compositions, parts=parts)

    @classmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self:
        """The rows of several samples that share a layout."""
        wholes = [block.compositions for block in blocks if block.compositions is not None]
        compositions = Compositions.concatenate(wholes) if wholes else None
        arrays = zip(*((b.numbers, b.categories, b.unlisted) for b in blocks), strict=True)
        numbers, categories, unlisted = map(np.concatenate, arrays)
        parts = map(Part.concatenate, zip(*(block.parts for block in blocks), strict=True))
        return cls(blocks[0].layout, compositions, numbers, categories, unlisted, tuple(parts))

    def identities(self) -> np.ndarray:
        """A number per row, equal where all inputs are equal."""
        members = member_codes(self.parts, len(self))
        blocks = [np.nan_to_num(self.numbers, nan=np.inf), self.categories, members]
        if self.compositions is not None:
            blocks += [self.compositions.elements, compound_fractions(self.compositions)]
        return equal_rows(np.hstack(blocks))

    def _write(self, out: np.ndarray) -> None:
        layout = self.layout
        if layout.descriptor_names:
            layout.named_descriptors.write(self.materials, out)
        start = len(layout.descriptors) + len(layout.numbers)
        out[:, len(layout.descriptors) : start] = self.numbers
        for category, codes in zip(layout.categories, self.categories.T, strict=True):
            rows = np.flatnonzero(codes >= 0)
            out[rows, start + codes[rows]] = 1.0
            start += len(category.levels)


def equal_rows(table: np.ndarray) -> np.ndarray:
    """Number the distinct rows of a 2-D array from 0, in the order of their bytes."""
    # Adding zero turns -0.0 into 0.0.
    table = np.ascontiguousarray(table + table.dtype.type(0))
    keys = table.view(f"S{table.shape[1] * table.itemsize}").ravel()
    return np.asarray(pd.factorize(keys.astype(object), sort=True)[0])
