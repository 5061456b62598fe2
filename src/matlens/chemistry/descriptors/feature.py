"""What a column of a descriptor matrix means."""

from typing import Literal

from matlens.storage.records import record

# "condition" and "column" are the user's numeric columns; "category" is 0 or 1 for one label.
Kind = Literal[
    "composition", "fraction", "dopant", "part", "condition", "column", "category", "variable"
]
# The obscurity of what a field's papers name, such as VEC: below that of any other descriptor.
FAMILIAR = -0.5


@record("feature")
class Feature:
    """A model's input, named as a chemist would name it.

    Attributes
    ----------
    column : its header in the user's table
    family : the descriptor family that makes it; for a label, its category
    statistic, element_property : as in the "mean" of "atomic radius"; empty where there is none
    definition : one sentence, for a glossary
    obscurity : 0 if a chemist knows it; a point each for an unfamiliar statistic and quantity;
        `FAMILIAR` if the field's papers are written in it
    dopant : the position of the dopant that it describes, if any
    group : shared by descriptors that summarise one thing in different ways
    """

    name: str
    unit: str = ""
    kind: Kind = "column"
    column: str = ""
    family: str = ""
    statistic: str = ""
    element_property: str = ""
    definition: str = ""
    obscurity: float = 0
    dopant: int | None = None
    group: str = ""

    @property
    def key(self) -> str:
        """The name for programs: the header as typed, where this is a user's column."""
        return self.column or self.name

    @property
    def label(self) -> str:
        """The name with its unit, for an axis or a header."""
        return f"{self.name} ({self.unit})" if self.unit else self.name
