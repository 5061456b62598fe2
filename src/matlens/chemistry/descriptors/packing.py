"""Descriptors of atoms as spheres to be packed."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Materials, about
from matlens.chemistry.descriptors.ions import row_sums, weighted_mean, weighted_spread


def packing_descriptors(materials: Materials) -> Columns:
    """How unequal the atoms are as metallic spheres, which hardens alloys and favours glasses."""
    ions = materials.ions
    fractions, radius = ions.fractions, ions.of("metallic radius")
    relative = radius / np.maximum(weighted_mean(radius, fractions), 1e-9)[:, None]
    rows, metallic = np.arange(len(fractions)), about("metallic radius")
    largest, smallest = radius.argmax(axis=1), np.where(fractions > 0, radius, 9).argmin(axis=1)
    columns = {
        metallic(
            "mismatch",
            "metallic size mismatch",
            "The standard deviation of the metallic radii over their mean.",
        ): weighted_spread(relative, fractions),
        metallic(
            "skew",
            "skew of metallic radius",
            "The third central moment of the metallic radii over their mean cubed.",
        ): row_sums(fractions * (relative - 1) ** 2 * (relative - 1)),
        metallic(
            "ratio",
            "largest over smallest metallic radius",
            "The largest element's metallic radius over the smallest's.",
        ): radius[rows, largest] / np.maximum(radius[rows, smallest], 1e-9),
    }
    for size, slots in (("largest", largest), ("smallest", smallest)):
        text = f"The atom fraction of the element with the {size} metallic radius."
        descriptor = about("")("one element", f"fraction of the {size} atom", text)
        columns[descriptor] = fractions[rows, slots]
    return columns
