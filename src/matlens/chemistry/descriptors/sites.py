"""Descriptors of each site of a pattern such as ABX₃, and a perovskite's tolerance factors."""

from itertools import combinations

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import row_sums, weighted_mean, weighted_spread
from matlens.chemistry.elements import property_in_words
from matlens.chemistry.parts.part import Part, of_kind
from matlens.chemistry.parts.patterns import PEROVSKITE

_WITH_SPREAD = ("electronegativity", "atomic mass")
_PROPERTIES = (*_WITH_SPREAD, "ionisation energy", "valence d electrons", "group", "period")
# τ has a pole where A is no larger than B. Such a compound is as far from a perovskite as any.
_LEAST_RADIUS_RATIO = 1.01


def site_descriptors(materials: Materials) -> Columns:
    """Means and spreads over each site; unknown in a row that does not fit the pattern."""
    sites, species, parts = materials.sites, materials.species, of_kind(materials.parts, "site")
    if sites is None or species is None:
        return {}
    columns: Columns = {}
    radii, table = {}, species.table
    for site, (letter, part) in enumerate(zip(sites.letters, parts, strict=True)):
        own, shares = sites.radii_on(site, part), part.members.fractions
        radii[letter] = np.where(part.is_known, weighted_mean(own, shares), np.nan)
        shannon = f"Shannon radius at {sites.coordinations[site]}-fold coordination"
        columns |= _statistics(part, Descriptor("radius", shannon, "Å", "", "ionic radius"), own)
        columns |= _statistics(part, Descriptor("charge", "charge"), part.charges)
        for name in _PROPERTIES:
            about = Descriptor(name, property_in_words(name), table.unit(name), "", name)
            values = table.column(name)[part.members.elements]
            columns |= _statistics(part, about, values, name in _WITH_SPREAD)
        full = f"How full the {part.name} is, beside the fullest site of cations."
        columns[Descriptor(f"{letter}-site occupancy", full)] = part.amounts
    for a, b in combinations(sites.letters, 2):
        if (sites.pattern, a) != (PEROVSKITE, "B"):
            ratio = f"The mean radius on the {a} site over that on the {b} site."
            name = f"{a}/{b} radius ratio"
            columns[Descriptor(name, ratio, "", "ratio", "ionic radius")] = radii[a] / radii[b]
    if sites.pattern == PEROVSKITE:
        charge = weighted_mean(parts[0].charges, parts[0].members.fractions)
        columns |= _tolerance_factors(radii["A"], radii["B"], radii["X"], charge)
    fits = Descriptor(f"fits {sites.formula}", "1 if the formula fits that pattern; otherwise 0.")
    columns = {key: np.where(parts[0].is_known, values, np.nan) for key, values in columns.items()}
    return columns | {fits: 1.0 * parts[0].is_known}


def site_fractions(materials: Materials) -> Columns:
    """The share of a site that each species holds, for those that shared it in training."""
    sites, species = materials.sites, materials.species
    if sites is None or species is None:
        return {}
    return {
        Descriptor(
            f"{letter}-site fraction of {species.names[code]}",
            f"The share of the {part.name} that {species.names[code]} holds.",
            group="site fractions",
        ): np.where(
            part.is_known,
            row_sums(part.members.fractions * (part.members.elements == code)),
            np.nan,
        )
        for letter, part, codes in zip(
            sites.letters, of_kind(materials.parts, "site"), sites.mixers, strict=True
        )
        for code in codes
    }


def _statistics(part: Part, about: Descriptor, values: np.ndarray, spread: bool = True) -> Columns:
    name, shares = f"{part.name.replace(' ', '-')} {about.name}", part.members.fractions
    words = f"{about.definition} over the {part.name}."
    mean = about._replace(name=name, definition=f"The mean {words}", statistic="mean")
    deviation = about._replace(
        name=f"{name} spread", definition=f"The standard deviation of {words}", statistic="spread"
    )
    return {mean: weighted_mean(values, shares)} | (
        {deviation: weighted_spread(values, shares)} if spread else {}
    )


def _tolerance_factors(a: np.ndarray, b: np.ndarray, x: np.ndarray, charge: np.ndarray) -> Columns:
    ratio = np.maximum(a / b, _LEAST_RADIUS_RATIO)
    return {
        Descriptor(
            "tolerance factor t",
            "Goldschmidt's (rA + rX) / (√2 (rB + rX)), near 1 for a cubic perovskite.",
            familiar=True,
        ): (a + x) / (np.sqrt(2) * (b + x)),
        Descriptor("octahedral factor μ", "The radius ratio rB / rX.", familiar=True): b / x,
        Descriptor(
            "tolerance factor τ",
            "Bartel's rX/rB − nA (nA − (rA/rB) / ln(rA/rB)), with nA the A site's charge; a "
            "perovskite is likely below 4.18.",
            familiar=True,
        ): x / b - charge * (charge - ratio / np.log(ratio)),
    }
