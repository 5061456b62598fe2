"""Descriptors of atoms as spheres to be packed."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import row_sums, weighted_mean, weighted_spread


def packing_descriptors(materials: Materials) -> Columns:
    """How unequal the atoms are as metallic spheres, which hardens alloys and favours glasses."""
    ions = materials.ions
    fractions, radius = ions.fractions, ions.of("metallic radius")
    relative = radius / np.maximum(weighted_mean(radius, fractions), 1e-9)[:, None]
    mismatch = weighted_spread(relative, fractions)
    rows = np.arange(len(fractions))
    largest, smallest = radius.argmax(axis=1), np.where(fractions > 0, radius, 9).argmin(axis=1)
    return {
        Descriptor(
            "metallic size mismatch",
            "The standard deviation of the metallic radii over their mean.",
            "",
            "mismatch",
            "metallic radius",
        ): mismatch,
        Descriptor(
            "skew of metallic radius",
            "The third central moment of the metallic radii over their mean cubed.",
            "",
            "skew",
            "metallic radius",
        ): row_sums(fractions * (relative - 1) ** 2 * (relative - 1)),
        Descriptor(
            "largest over smallest metallic radius",
            "The largest element's metallic radius over the smallest's.",
            "",
            "ratio",
            "metallic radius",
        ): radius[rows, largest] / np.maximum(radius[rows, smallest], 1e-9),
        Descriptor(
            "fraction of the largest atom",
            "The atom fraction of the element with the largest metallic radius.",
            statistic="one element",
        ): fractions[rows, largest],
        Descriptor(
            "fraction of the smallest atom",
            "The atom fraction of the element with the smallest metallic radius.",
            statistic="one element",
        ): fractions[rows, smallest],
    }
