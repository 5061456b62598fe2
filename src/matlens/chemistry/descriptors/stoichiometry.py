"""Descriptors of how many elements mix, and in what proportions."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials, about
from matlens.chemistry.descriptors.ions import row_sums, weighted_mean, weighted_spread


def stoichiometry_descriptors(materials: Materials) -> Columns:
    """How even the amounts and the atoms' sizes are."""
    ions, fractions = materials.ions, materials.ions.fractions
    radius = ions.of("atomic radius")
    largest, smallest = fractions.max(axis=1), np.where(fractions > 0, fractions, 1).min(axis=1)
    entropy = -row_sums(fractions * np.log(np.maximum(fractions, 1e-300)))
    return {
        Descriptor("number of elements", "How many elements the formula has."): row_sums(
            fractions > 0
        ),
        Descriptor(
            "mixing entropy", "The ideal entropy of mixing, −Σ x ln x over atom fractions x.", "R"
        ): entropy,
        about("atomic radius")(
            "mismatch",
            "atomic size mismatch",
            "The standard deviation of the atomic radii over their mean.",
        ): weighted_spread(radius, fractions) / np.maximum(weighted_mean(radius, fractions), 1e-9),
        Descriptor("largest atom fraction", "The most abundant element's atom fraction."): largest,
        Descriptor("smallest atom fraction", "The rarest element's atom fraction."): smallest,
        Descriptor(
            "range of atom fractions",
            "The largest less the smallest atom fraction.",
            statistic="range",
        ): largest - smallest,
    }
