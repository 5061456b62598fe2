"""Columns of elements or compounds, such as A, B, Support and Promoter."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.definitions import Define
from matlens.chemistry.formulas.parsing import molecular_ions, written_terms
from matlens.chemistry.parts.part import Part
from matlens.chemistry.parts.species import Species
from matlens.errors import FormulaError
from matlens.tables.reading.cells import label_texts

ABSENT = "none"
PART_WORDS = (
    "support|carrier|promot[eo]r|additive|metal|active|element|component|cation|anion|halide|"
    "site|precursor|modifier"
)
_PART_HEADER = re.compile(
    rf"(?i)(?<![a-z])(?:{PART_WORDS})s?(?![a-z])|^(?:[ABX]|M|El)[ _]?[0-9'′]*(?:[ _-]ions?)?$"
)
_ABSENT_WORDS = ("", "0", "0.0", "none", "no", "nil", "undoped", "unsupported", "blank")
_ANSWERS = {"Y", "N", "yes", "Yes"}
# P25 is a grade of titania.
_LARGEST_MOLECULE = 8
_SAMPLE_LABELS = 100


def part_labels(column: pd.Series) -> np.ndarray:
    """Each cell as a label, which is `ABSENT` for 0, -, none and a blank."""
    codes, texts = pd.factorize(label_texts(column))
    # NO is a gas.
    labels = [ABSENT if t.casefold() in _ABSENT_WORDS and t != "NO" else t for t in texts]
    return np.array(labels, dtype=object)[codes]


def substance(label: str, define: Define) -> list[tuple[str, float]]:
    """The elements and molecular ions that a label names; none if it is only a name."""
    if label in molecular_ions(define):
        return [(label, 1.0)]
    with suppress(FormulaError):
        terms = [] if label in ("", ABSENT) else written_terms(label, define)
        return terms * (len(terms) != 1 or terms[0][1] <= _LARGEST_MOLECULE)
    return []


def is_part_header(name: str) -> bool:
    """Whether a header is one that people give to a part of a material."""
    return bool(_PART_HEADER.search(name))


def holds_substances(column: pd.Series, define: Define) -> bool:
    """Whether a column names elements or compounds: mostly, or at all under a part's header."""
    if column.dtype.kind in "biufcmM":
        return False
    counts = pd.Series(part_labels(column)).value_counts()
    labels = counts.index.drop(ABSENT, errors="ignore")[:_SAMPLE_LABELS]
    named = [label for label in labels if substance(label, define)]
    if is_part_header(str(column.name)) and not {*labels} <= _ANSWERS:
        # Words among zeros are names too, where numbers among them would be amounts.
        has_zeros = (column == 0).any() or (column == "0").any()
        return bool(named or (has_zeros and all(label[0].isalpha() for label in labels)))
    # Grades such as B, C and CW spell elements too, but chemistry soon shows a small letter.
    is_plain = any(re.search(r"[A-Z][a-z]|O[0-9₀-₉]", label) for label in named)
    return is_plain and len(named) > 1 and bool(2 * counts[named].sum() > counts[labels].sum())


def column_part(name: str, labels: np.ndarray, species: Species, define: Define) -> Part:
    """The part that a column's labels name."""
    codes, distinct = pd.factorize(labels)
    members = Compositions.from_arrays(*species.terms([substance(t, define) for t in distinct]))
    return Part(name, "column", members, species.charges(members), np.ones(len(distinct))).take(
        codes
    )
