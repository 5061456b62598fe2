"""The parts that formulas have: sites, or a metal and its support."""

from dataclasses import replace
from typing import Any

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import split_support
from matlens.chemistry.parts.occupancy import Formulas
from matlens.chemistry.parts.part import Part, of_kind
from matlens.chemistry.parts.patterns import find_pattern, learn_sites
from matlens.chemistry.parts.species import Species, known_species
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.tables.inputs.samples import Layout

# Each row's formula as typed, where the table has formulas.
Cells = list[Any] | None
# So few rows show that a table has no pattern, before all are read again.
_FIRST_LOOK = 24
# Every molecular ion has one of these.
_MOLECULE_MAKERS = [ATOMIC_NUMBERS[symbol] for symbol in ("H", "B", "C", "N", "P")]


def with_formula_parts(layout: Layout, compositions: Compositions, cells: Cells) -> Layout:
    """The layout with the parts that a training table's formulas have, if any."""
    define = layout.roles.define
    species, rows = known_species(define), np.flatnonzero(compositions.elements[:, 0])
    few = rows[:: max(1, len(rows) // _FIRST_LOOK)]
    if cells and any(split_support(cells[row], define) for row in few if "/" in str(cells[row])):
        phases = _phases(compositions, cells, species, define)
        if 2 * phases[0].is_known.sum() > len(rows):
            return replace(layout, species=species, parts=tuple(phases))

    def formulas(rows: np.ndarray) -> Formulas:
        written = species.read([cells[row] for row in rows], define) if cells else None
        return Formulas(compositions.take(rows), written, species)

    if find_pattern(formulas(few), share=0.5) and (
        pattern := find_pattern(whole := formulas(rows))
    ):
        return replace(layout, species=species, sites=learn_sites(whole, pattern))
    return layout


def formula_parts(
    layout: Layout, compositions: Compositions | None, cells: Cells, rows: int
) -> list[Part]:
    """Those parts for any rows; unknown where there is no formula."""
    define, sites, species = layout.roles.define, layout.sites, layout.species
    if compositions is not None and species:
        if sites:
            # Only a formula whose sites depend on how it is written is read again.
            matters = np.isin(compositions.elements, _MOLECULE_MAKERS).any(axis=1)
            texts = zip(
                cells or [], np.logical_or(matters, sites.by_writing).tolist(), strict=False
            )
            written = species.read((t if read else "" for t, read in texts), define)
            return sites.assign(Formulas(compositions, written if cells else None, species))
        if cells and of_kind(layout.parts, "phase"):
            return _phases(compositions, cells, species, define)
    return [part.unknown(rows) for part in of_kind(layout.parts, "site", "phase")]


def _phases(
    compositions: Compositions, cells: list[Any], species: Species, define: dict[str, str]
) -> list[Part]:
    """The metal and the support, with their weight percent. A lone compound is a bare support."""
    splits = {text: split_support(text, define) for text in {*map(str, cells)}}
    wholes = zip(compositions.elements.tolist(), compositions.fractions.tolist(), strict=True)
    rows = [
        splits[str(cell)] or ({}, {species.names[z]: n for z, n in zip(*whole, strict=True) if z})
        for cell, whole in zip(cells, wholes, strict=True)
    ]
    sides = [species.terms([[*row[side].items()] for row in rows]) for side in (0, 1)]
    masses = species.table.column("atomic mass")
    weights = np.array([(masses[side.codes] * side.amounts).sum(axis=1) for side in sides])
    percents = 100 * weights / np.maximum(weights.sum(axis=0), 1e-300)
    return [
        Part(name, "phase", members, species.charges(members), percent)
        for name, side, percent in zip(("metal", "support"), sides, percents, strict=True)
        for members in [Compositions.from_arrays(*side)]
    ]
