"""Which of a table's numbers is the temperature of its material, and in what unit."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from matlens.storage.records import record
from matlens.tables.inputs.units import unit_of

# A degree in kelvin, and the unit's zero.
_SCALES = {"K": (1.0, 0.0), "C": (1.0, 273.15), "F": (5 / 9, 459.67 * 5 / 9)}
_HEADER = re.compile(
    r"(?i)(?P<before>.*?)(?:temp(?:erature|\.)?|\bT(?=\b|test))(?P<after>.*?)"
    r"(?:\b(?:in )?(?:deg(?:rees?|\.)? ?|o)?(?P<unit>[KCF])(?:elvin|elsius|ahrenheit)?)"
)
_OF_THE_TEST = re.compile(r"(?i)|(?:test|measur|service|operat|creep|deform|exposure)\w*")


@record("temperature")
class Temperature:
    """The numeric column at ``place`` is in kelvin after ``scale`` and ``offset``."""

    place: int
    scale: float
    offset: float

    def kelvin(self, numbers: np.ndarray) -> np.ndarray:
        """Of each row."""
        return np.asarray(numbers[:, self.place] * self.scale + self.offset)


def find_temperature(headers: Sequence[str]) -> Temperature | None:
    """The one temperature of a test whose unit is stated; not that of an anneal or a transition."""
    found = []
    for place, header in enumerate(headers):
        text = unicodedata.normalize("NFKC", " ".join(unit_of(header)))
        words = " ".join(re.sub(r"[\W_]", " ", text).split())
        match = _HEADER.fullmatch(words)
        # T_c and Tf are transitions, not degrees.
        if not match or re.fullmatch(r"(?i)T[ _]?[cf]", header.strip()):
            continue
        if _OF_THE_TEST.fullmatch(re.sub(r"\bof\b| ", "", f"{match['before']} {match['after']}")):
            found.append(Temperature(place, *_SCALES[match["unit"].upper()]))
    return found[0] if len(found) == 1 else None
