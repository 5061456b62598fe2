"""Descriptors of a composition's cations and anions."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import (
    SMALL_CATION_RADIUS,
    row_sums,
    weighted_mean,
    weighted_spread,
)


def charge_descriptors(materials: Materials) -> Columns:
    """Descriptors of oxidation states and the two sublattices."""
    ions = materials.ions
    fractions, electronegativity = ions.fractions, ions.of("electronegativity")
    cation_charges = ions.cations * np.maximum(ions.states, 1e-9)
    cation_electronegativity = weighted_mean(electronegativity, cation_charges)
    anion_electronegativity = weighted_mean(electronegativity, ions.anions)
    small_cations = row_sums(ions.cations * (ions.radii < SMALL_CATION_RADIUS))
    anion_share = np.maximum(row_sums(ions.anions), 1e-3)
    return {
        Descriptor(
            "mean absolute oxidation number",
            "The mean over all atoms of the oxidation number, without its sign.",
            statistic="mean",
        ): weighted_mean(abs(ions.states), fractions),
        Descriptor(
            "spread of absolute oxidation number",
            "The standard deviation over all atoms of the unsigned oxidation number.",
            statistic="spread",
        ): weighted_spread(abs(ions.states), fractions),
        Descriptor(
            "highest oxidation number",
            "The oxidation number of the most highly charged cation.",
            statistic="highest",
        ): ions.states.max(axis=1),
        Descriptor(
            "lowest oxidation number",
            "The oxidation number of the most highly charged anion.",
            statistic="lowest",
        ): ions.states.min(axis=1),
        Descriptor(
            "charge imbalance",
            "The charge that ordinary oxidation states cannot balance.",
            "e/atom",
        ): ions.imbalance,
        Descriptor(
            "size of charge imbalance", "The charge imbalance, without its sign.", "e/atom"
        ): abs(ions.imbalance),
        Descriptor(
            "rarity of oxidation states",
            "How unusual the oxidation states that balance the formula are.",
            unfamiliar=True,
        ): ions.strain,
        Descriptor(
            "mixed valence", "The mean distance of the oxidation numbers from whole numbers."
        ): weighted_mean(abs(ions.states - ions.states.round()), fractions),
        Descriptor("anion fraction", "The share of all atoms that are anions."): row_sums(
            fractions * (ions.states < 0)
        ),
        Descriptor(
            "anion electronegativity",
            "The mean electronegativity of the anions.",
            "",
            "mean",
            "electronegativity",
        ): anion_electronegativity,
        Descriptor(
            "charge-weighted cation electronegativity",
            "The cations' mean electronegativity, weighted by their charge.",
            "",
            "mean",
            "electronegativity",
        ): cation_electronegativity,
        Descriptor(
            "anion–cation electronegativity gap",
            "The anions' electronegativity less the cations', weighted by charge.",
            "",
            "difference",
            "electronegativity",
        ): anion_electronegativity - cation_electronegativity,
        Descriptor(
            "mean cation radius",
            "The mean Shannon radius of the cations.",
            "Å",
            "mean",
            "ionic radius",
        ): weighted_mean(ions.radii, ions.cations),
        Descriptor(
            "spread of cation radius",
            "The standard deviation of the cations' Shannon radii.",
            "Å",
            "spread",
            "ionic radius",
        ): weighted_spread(ions.radii, ions.cations),
        Descriptor(
            "small cations per anion", "The number of cations under 0.8 Å in radius, per anion."
        ): small_cations / anion_share,
    }
