"""Descriptors of a doped material's host."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import SMALL_CATION_RADIUS, Ions, row_sums, weighted_mean
from matlens.chemistry.elements import property_in_words
from matlens.chemistry.symbols import ATOMIC_NUMBERS

LIGANDS = [ATOMIC_NUMBERS[symbol] for symbol in ("O", "N", "F", "Cl", "Br", "I", "S", "Se", "P")]
_SUMMED = (
    "atomic number",
    "atomic mass",
    "atomic radius",
    "electronegativity",
    "last-subshell electrons",
    "ionisation energy",
)


def host_descriptors(materials: Materials) -> Columns:
    """The phosphor paper's descriptors of the host, beyond those that every formula gets."""
    if not materials.dopant_elements.shape[1]:
        return {}
    host, present = materials.ions, materials.ions.fractions > 0
    sums = {name: np.maximum(row_sums(host.of(name)), 1e-9) for name in _SUMMED}
    lowest = {name: np.where(present, host.of(name), 1e3).min(axis=1) for name in _SUMMED}
    ranges = {name: host.of(name).max(axis=1) - lowest[name] for name in _SUMMED}
    ligands = or_all(np.isin(host.elements, LIGANDS), present)
    electrons = "last-subshell electrons"
    return {
        Descriptor(
            "ligand electronegativity",
            "The mean electronegativity of the host's elements among O, N, S, Se, P and halogens.",
            "",
            "mean",
            "electronegativity",
        ): weighted_mean(host.of("electronegativity"), ligands),
        **{
            Descriptor(
                f"sum of {name}",
                f"The sum over the host's distinct elements of the {property_in_words(name)}.",
                host.table.unit(name),
                "sum",
                name,
            ): sums[name]
            for name in _SUMMED
        },
        Descriptor(
            f"highest {electrons}",
            "Among the host's elements, the most electrons in the last subshell.",
            "",
            "highest",
            electrons,
        ): lowest[electrons] + ranges[electrons],
        Descriptor(
            f"lowest {electrons}",
            "Among the host's elements, the fewest electrons in the last subshell.",
            "",
            "lowest",
            electrons,
        ): lowest[electrons],
        Descriptor(
            f"range of {electrons}",
            "The most less the fewest electrons in a host element's last subshell.",
            "",
            "range",
            electrons,
        ): ranges[electrons],
        **{
            Descriptor(
                f"range over sum of {name}",
                f"The range of {name} over its sum, among the host's distinct elements.",
                "",
                "range",
                name,
            ): ranges[name] / sums[name]
            for name in ("electronegativity", "atomic radius")
        },
        Descriptor(
            f"{electrons} per radius",
            "The sum of last-subshell electrons over the sum of atomic radii.",
            "1/Å",
            "ratio",
            electrons,
        ): sums[electrons] / sums["atomic radius"],
        Descriptor(
            "mass per proton",
            "The sum of atomic masses over the sum of atomic numbers.",
            "u",
            "ratio",
            "atomic mass",
        ): sums["atomic mass"] / sums["atomic number"],
        Descriptor(
            "mean ionic radius",
            "The mean over the host's atoms of each element's average ionic radius.",
            "Å",
            "mean",
            "mean ionic radius",
        ): weighted_mean(host.of("mean ionic radius"), host.fractions),
        **{
            Descriptor(
                f"{shell} electrons per atom",
                f"The mean number of {shell} electrons in the host's atoms, cores included.",
                "",
                "mean",
                f"{shell} electrons",
            ): weighted_mean(host.of(f"{shell} electrons"), host.fractions)
            for shell in "spdf"
        },
        **_sublattices(host),
    }


def _sublattices(host: Ions) -> Columns:
    """Small cations build the framework and set its covalency; large ones offer the sites."""
    small = host.radii < SMALL_CATION_RADIUS
    large = host.cations * ~small
    columns = {
        Descriptor(
            "large cations per anion",
            "The number of host cations of at least 0.8 Å in radius, per anion.",
        ): row_sums(large) / np.maximum(row_sums(host.anions), 1e-3),
        Descriptor(
            "largest cation radius",
            "The Shannon radius of the host's largest cation.",
            "Å",
            "largest",
            "ionic radius",
        ): (host.radii * (host.cations > 0)).max(axis=1),
    }
    for size, radii, shares in (("large", "from", large), ("small", "under", host.cations * small)):
        columns[
            Descriptor(
                f"radius of {size} cations",
                f"The mean Shannon radius of the host's cations {radii} 0.8 Å.",
                "Å",
                "mean",
                "ionic radius",
            )
        ] = weighted_mean(host.radii, shares)
        columns[
            Descriptor(
                f"charge of {size} cations",
                f"The mean charge of the host's cations {radii} 0.8 Å.",
                statistic="mean",
            )
        ] = weighted_mean(host.states, shares)
        columns[
            Descriptor(
                f"electronegativity of {size} cations",
                f"The mean electronegativity of the host's cations {radii} 0.8 Å.",
                "",
                "mean",
                "electronegativity",
            )
        ] = weighted_mean(host.of("electronegativity"), shares)
    return columns


def or_all(chosen: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The ``chosen`` elements, or all that are ``present`` in a row that has none."""
    return np.where(chosen.any(axis=1, keepdims=True), chosen, present)
