"""Descriptors of a composition's cations and anions."""

import numpy as np

from matlens.chemistry.descriptors.family import RADIUS, Columns, Descriptor, Materials, about
from matlens.chemistry.descriptors.ions import row_sums, weighted_mean, weighted_spread


def charge_descriptors(materials: Materials) -> Columns:
    """Descriptors of oxidation states and the two sublattices."""
    ions, pauling = materials.ions, about("electronegativity")
    fractions, states, electronegativity = ions.fractions, ions.states, ions.of("electronegativity")
    of_cations = weighted_mean(electronegativity, ions.cations * np.maximum(states, 1e-9))
    of_anions = weighted_mean(electronegativity, ions.anions)
    anions = row_sums(fractions * (states < 0))
    return {
        Descriptor(
            "mean absolute oxidation number",
            "The mean over all atoms of the oxidation number, without its sign.",
            statistic="mean",
        ): weighted_mean(abs(states), fractions),
        Descriptor(
            "spread of absolute oxidation number",
            "The standard deviation over all atoms of the unsigned oxidation number.",
            statistic="spread",
        ): weighted_spread(abs(states), fractions),
        Descriptor(
            "highest oxidation number",
            "The most highly charged cation's oxidation number.",
            statistic="highest",
        ): states.max(axis=1),
        Descriptor(
            "lowest oxidation number",
            "The most highly charged anion's oxidation number.",
            statistic="lowest",
        ): states.min(axis=1),
        Descriptor(
            "charge imbalance", "The charge that ordinary oxidation states leave over.", "e/atom"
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
        ): weighted_mean(abs(states - states.round()), fractions),
        Descriptor("anion fraction", "The share of all atoms that are anions."): anions,
        pauling(
            "mean", "anion electronegativity", "The mean electronegativity of the anions."
        ): of_anions,
        pauling(
            "mean",
            "charge-weighted cation electronegativity",
            "The cations' mean electronegativity, weighted by their charge.",
        ): of_cations,
        pauling(
            "difference",
            "anion–cation electronegativity gap",
            "The anions' electronegativity less the cations', weighted by charge.",
        ): of_anions - of_cations,
        RADIUS(
            "mean", "mean cation radius", "The mean Shannon radius of the cations."
        ): weighted_mean(ions.radii, ions.cations),
        RADIUS(
            "spread",
            "spread of cation radius",
            "The standard deviation of the cations' Shannon radii.",
        ): weighted_spread(ions.radii, ions.cations),
        Descriptor(
            "small cations per anion", "The number of cations under 0.8 Å in radius, per anion."
        ): ions.per_anion(ions.cations * ions.small),
    }
