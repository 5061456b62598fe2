"""What a family of descriptors is given, and what it must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.feature import FAMILIAR, Feature, Kind
from matlens.chemistry.descriptors.ions import Ions
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.parts.part import Part
from matlens.chemistry.parts.patterns import Sites
from matlens.chemistry.parts.species import Species
from matlens.chemistry.rounding import unrounded
from matlens.compiling import compiled

_MOST_ROWS = 2 / 3
_UNFAMILIAR_STATISTICS = {"lowest", "highest", "range", "sum", "skew", "one element"}
_UNFAMILIAR_PROPERTIES = {
    "Mendeleev number",
    "melting point",
    "boiling point",
    "log thermal conductivity",
    "bulk modulus",
    "last-subshell electrons",
    "valence holes",
    *(f"valence {shell} holes" for shell in "pdf"),
}


@dataclass(frozen=True, eq=False)
class Materials:
    """Rows to describe: each as a whole, and its named ``parts``.

    ``temperatures`` are in kelvin, where the table has them.
    """

    compositions: Compositions
    table: ElementTable
    parts: tuple[Part, ...] = ()
    species: Species | None = None
    sites: Sites | None = None
    temperatures: np.ndarray | None = None

    @cached_property
    def without_rows(self) -> "Materials":
        """Enough to learn a family's names from, at no cost."""
        parts = tuple(part.unknown(0) for part in self.parts)
        return replace(
            self, compositions=Compositions.from_amounts([]), parts=parts, temperatures=None
        )

    @cached_property
    def formula_units(self) -> tuple[Compositions, np.ndarray]:
        """The compositions freed of rounding, and their atoms per formula unit."""
        return unrounded(self.compositions)

    @cached_property
    def ions(self) -> Ions:
        """Of the formula units, as counts, ranks and charges are not smooth in the amounts."""
        return Ions(self.formula_units[0], self.table)


class Descriptor(NamedTuple):
    """What a family says of one of its columns; see `Feature`. Saved models use the ``name``."""

    name: str
    definition: str
    unit: str = ""
    statistic: str = ""
    element_property: str = ""
    unfamiliar: bool = False  # a quantity, other than an element property, that few chemists know
    dopant: int | None = None
    group: str = ""
    familiar: bool = False

    def feature(self, family: str, kind: Kind = "composition") -> Feature:
        """As a model's input."""
        fields = self._asdict()
        unfamiliar = fields.pop("unfamiliar") or self.element_property in _UNFAMILIAR_PROPERTIES
        points = unfamiliar + (self.statistic in _UNFAMILIAR_STATISTICS)
        obscurity = FAMILIAR if fields.pop("familiar") else points
        return Feature(kind=kind, family=family, obscurity=obscurity, **fields)


def about(element_property: str, unit: str = "") -> Callable[[str, str, str], Descriptor]:
    """Makes one property's descriptors from a statistic, a name and a definition."""
    return lambda statistic, name, text: Descriptor(name, text, unit, statistic, element_property)


RADIUS = about("ionic radius", "Å")
# Each descriptor, with its value for each row.
Columns = dict[Descriptor, np.ndarray]


class Family(Protocol):
    """Descriptors that are computed together. Most are a `ColumnFamily`."""

    def features(self, materials: Materials) -> Sequence[Feature]:
        """All that it can compute for materials like these, whatever their rows."""

    def offered(self, materials: Materials) -> Sequence[Feature]:
        """Those that a new fit to these rows gets."""
        return self.features(materials)

    def write(self, materials: Materials, places: np.ndarray, out: np.ndarray) -> None:
        """Put each of `features` in the column of ``out`` that ``places`` gives, unless it is -1.

        ``out`` is a contiguous array with a line per row, and those columns start as zeros.
        A value that is unknown is NaN.
        """


@dataclass(frozen=True)
class ColumnFamily(Family):
    """A family given by one function, which must also work on no rows.

    ``suits`` marks the rows for which it makes sense. A fit gets it if most of its rows are such.
    """

    name: str
    describe: Callable[[Materials], Columns]
    kind: Kind = "composition"
    suits: Callable[[Materials], np.ndarray] | None = None

    def features(self, materials: Materials) -> list[Feature]:
        columns = self.describe(materials.without_rows)
        return [descriptor.feature(self.name, self.kind) for descriptor in columns]

    def offered(self, materials: Materials) -> list[Feature]:
        if self.suits is not None:
            suited = self.suits(materials)[materials.compositions.elements[:, 0] > 0]
            if suited.sum() <= _MOST_ROWS * len(suited):
                return []
        return self.features(materials)

    def write(self, materials: Materials, places: np.ndarray, out: np.ndarray) -> None:
        _place(np.array([*self.describe(materials).values()], float), places, out)


@compiled()
def _place(columns: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for column, place in enumerate(places):
            if place >= 0:
                out[row, place] = columns[column, row]
