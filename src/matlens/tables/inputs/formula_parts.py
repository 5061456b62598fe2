"""The parts that a formula has: its sites."""

from dataclasses import replace
from typing import Any

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.parts.occupancy import Formulas
from matlens.chemistry.parts.patterns import find_pattern, learn_sites
from matlens.chemistry.parts.species import Terms, known_species
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.tables.inputs.samples import Layout

# So few rows show that a table has no pattern, before all are read again.
_FIRST_LOOK = 24
# Every molecular ion has one of these.
_MOLECULE_MAKERS = [ATOMIC_NUMBERS[symbol] for symbol in ("H", "B", "C", "N", "P")]


def with_sites(layout: Layout, compositions: Compositions, cells: list[Any] | None) -> Layout:
    """The layout with the sites that nearly all rows have, if any. ``cells`` are the formulas."""
    species = known_species()

    def formulas(rows: np.ndarray) -> Formulas:
        written = species.read([cells[row] for row in rows], None) if cells else None
        return Formulas(compositions.take(rows), written, species)

    rows = np.flatnonzero(compositions.elements[:, 0])
    few = rows[:: max(1, len(rows) // _FIRST_LOOK)]
    if not find_pattern(formulas(few), share=0.5):
        return layout
    pattern = find_pattern(whole := formulas(rows))
    return (
        replace(layout, species=species, sites=learn_sites(whole, pattern)) if pattern else layout
    )


def written_order(
    layout: Layout, compositions: Compositions, cells: list[Any] | None
) -> Terms | None:
    """The terms of those formulas whose sites depend on how they are written."""
    if not (cells and layout.sites and layout.species):
        return None
    matters = np.isin(compositions.elements, _MOLECULE_MAKERS).any(axis=1) | layout.sites.by_writing
    texts = [cell if is_read else "" for cell, is_read in zip(cells, matters.tolist(), strict=True)]
    return layout.species.read(texts, None)
