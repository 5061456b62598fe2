"""Descriptors of where in the periodic table the atoms lie."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import row_sums

# Each family's first and last group. Hydrogen belongs to none.
_GROUPS = {
    "alkali metal": (1, 1),
    "alkaline earth": (2, 2),
    "rare earth and actinide": (3, 3),
    "early transition metal": (4, 6),
    "late transition metal": (7, 10),
    "coinage metal": (11, 11),
    "zinc group": (12, 12),
    "boron group": (13, 13),
    "carbon group": (14, 14),
    "pnictogen": (15, 15),
    "chalcogen": (16, 16),
    "halogen": (17, 17),
}


def group_descriptors(materials: Materials) -> Columns:
    """The atom fraction of each family of the periodic table."""
    ions = materials.ions
    group = (ions.of("group") * (ions.elements > 1)).astype(np.intp)
    rows = len(group)
    places = group * rows + np.arange(rows)[:, None]
    by_group = np.bincount(places.ravel(), ions.fractions.ravel(), 19 * rows).reshape(19, rows)
    columns = {}
    for name, (first, last) in _GROUPS.items():
        groups = f"group {first}" if first == last else f"groups {first} to {last}"
        descriptor = Descriptor(f"{name} fraction", f"The share of all atoms that are in {groups}.")
        columns[descriptor] = row_sums(by_group[first : last + 1].T)
    return columns
