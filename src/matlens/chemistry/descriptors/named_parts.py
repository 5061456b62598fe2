"""Descriptors of a part that is an element or a compound: a support, a promoter, a metal."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import weighted_mean
from matlens.chemistry.elements import ElementTable, property_in_words
from matlens.chemistry.parts.part import Part, of_kind

_OF_ATOMS = ("electronegativity",)
# Over all atoms, these would say little more of an oxide than how much oxygen it has.
_OF_CATIONS = ("atomic radius", "group", "period", "valence d electrons", "ionisation energy")


def part_descriptors(materials: Materials) -> Columns:
    """Descriptors of each such part in turn; unknown where it is absent or only a name."""
    if materials.species is None:
        return {}
    columns = {
        descriptor._replace(group=part.name): np.where(part.is_known, values, np.nan)
        for part in of_kind(materials.parts, "column", "phase")
        for descriptor, values in _one_part(part, materials.species.table).items()
    }
    for metal in of_kind(materials.parts, "phase")[:1]:
        loading = "The weight of what is loaded on the support, as a share of the whole."
        columns[Descriptor("metal loading", loading, "wt%", familiar=True)] = metal.amounts
    return columns


def _one_part(part: Part, table: ElementTable) -> Columns:
    codes, atoms = part.members.elements, part.members.fractions
    cations = atoms * (part.charges >= 0)
    columns = {
        Descriptor(
            f"{name} of {part.name}",
            f"The mean {property_in_words(name)} of the atoms in {part.name}{but}.",
            table.unit(name),
            "mean",
            name,
        ): weighted_mean(table.column(name)[codes], shares)
        for names, shares, but in ((_OF_ATOMS, atoms, ""), (_OF_CATIONS, cations, ", anions aside"))
        for name in names
    }
    charge = f"The mean oxidation state of the cations in {part.name}; 0 in a metal."
    columns[Descriptor(f"cation charge of {part.name}", charge)] = weighted_mean(
        part.charges, cations
    )
    return columns
