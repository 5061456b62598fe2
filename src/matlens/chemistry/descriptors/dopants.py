"""Descriptors of a doped host, and of how each dopant fits it."""

import numpy as np

from matlens.chemistry.descriptors.ions import (
    SMALL_CATION_RADIUS,
    Columns,
    Ions,
    row_sums,
    weighted_mean,
)
from matlens.chemistry.symbols import ATOMIC_NUMBERS, SYMBOLS

LIGANDS = [ATOMIC_NUMBERS[symbol] for symbol in ("O", "N", "F", "Cl", "Br", "I", "S", "Se", "P")]
# In choosing a site, one unit of charge weighs as much as this much radius, in Å.
_RADIUS_PER_CHARGE = 0.1
# Crystal radii, which the mean ionic radius averages, exceed Shannon's ionic radii by this.
_CRYSTAL_RADIUS_OFFSET = 0.14
_SUMMED = (
    "atomic number",
    "atomic mass",
    "atomic radius",
    "electronegativity",
    "last-subshell electrons",
    "ionisation energy",
)


def dopant_role(slot: int) -> str:
    """What the dopant in this position is called."""
    return ("dopant", "co-dopant")[slot] if slot < 2 else f"dopant {slot + 1}"


def ion_label(element: int, charge: float) -> str:
    """An ion as a chemist writes it, such as Eu²⁺."""
    size = "" if abs(charge) == 1 else f"{abs(charge):g}"
    text = f"{size}{'+' if charge > 0 else '-'}" if charge else ""
    return SYMBOLS[element] + text.translate(str.maketrans("0123456789+-.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻˙"))


def host_descriptors(host: Ions) -> Columns:
    """The phosphor paper's descriptors of the host, beyond those that every formula gets."""
    present = host.fractions > 0
    units = dict(zip(host.table.names, host.table.units, strict=True))
    sums = {name: np.maximum(row_sums(host.of(name)), 1e-9) for name in _SUMMED}
    lowest = {name: np.where(present, host.of(name), 1e3).min(axis=1) for name in _SUMMED}
    ranges = {name: host.of(name).max(axis=1) - lowest[name] for name in _SUMMED}
    ligands = _or_all(np.isin(host.elements, LIGANDS), present)
    electrons = "last-subshell electrons"
    return {
        ("ligand electronegativity", ""): weighted_mean(host.of("electronegativity"), ligands),
        **{(f"sum of {name}", units[name]): sums[name] for name in _SUMMED},
        (f"highest {electrons}", ""): lowest[electrons] + ranges[electrons],
        (f"lowest {electrons}", ""): lowest[electrons],
        (f"range of {electrons}", ""): ranges[electrons],
        **{
            (f"range over sum of {name}", ""): ranges[name] / sums[name]
            for name in ("electronegativity", "atomic radius")
        },
        (f"{electrons} per radius", "1/Å"): sums[electrons] / sums["atomic radius"],
        ("mass per proton", "u"): sums["atomic mass"] / sums["atomic number"],
        ("mean ionic radius", "Å"): weighted_mean(host.of("mean ionic radius"), host.fractions),
        **{
            (f"{shell} electrons per atom", ""): weighted_mean(
                host.of(f"{shell} electrons"), host.fractions
            )
            for shell in "spdf"
        },
        **_sublattices(host),
    }


def _sublattices(host: Ions) -> Columns:
    """Small cations build the framework and set its covalency; large ones offer the sites."""
    small = host.radii < SMALL_CATION_RADIUS
    large = host.cations * ~small
    columns = {
        ("large cations per anion", ""): row_sums(large) / np.maximum(row_sums(host.anions), 1e-3),
        ("largest cation radius", "Å"): (host.radii * (host.cations > 0)).max(axis=1),
    }
    for size, shares in (("large", large), ("small", host.cations * small)):
        columns[f"radius of {size} cations", "Å"] = weighted_mean(host.radii, shares)
        columns[f"charge of {size} cations", ""] = weighted_mean(host.states, shares)
        columns[f"electronegativity of {size} cations", ""] = weighted_mean(
            host.of("electronegativity"), shares
        )
    return columns


def dopant_descriptors(host: Ions, elements: np.ndarray, charges: np.ndarray, slot: int) -> Columns:
    """Descriptors of one dopant and the site that it takes; all zero in an undoped row.

    The site is the host cation nearest to the dopant in radius and charge. An anionic dopant
    takes the anion nearest in the same way, by atomic radius.
    """
    table, role = host.table, dopant_role(slot)
    radius = table.ionic_radius(elements, charges)
    sites = np.where(charges[:, None] < 0, host.anions, host.cations)
    misfit = abs(host.radii - radius[:, None])
    misfit += _RADIUS_PER_CHARGE * abs(host.states - charges[:, None])
    site = np.where(sites > 0, misfit, np.inf).argmin(axis=1)
    rare_earth = (elements >= ATOMIC_NUMBERS["Ce"]) & (elements <= ATOMIC_NUMBERS["Yb"])
    f_electrons = rare_earth * np.clip(elements - charges - ATOMIC_NUMBERS["Xe"], 0, 14)
    # Divalent rare earths and Ce³⁺ emit from 5d, which feels the host; 4f is shielded from it.
    broad_band = rare_earth & ((charges == 2) | (f_electrons == 1))

    def at_site(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[np.arange(len(site)), site])

    columns = {
        (f"{role} radius", "Å"): radius,
        (f"{role} atomic number", ""): elements * 1.0,
        (f"{role} electronegativity", ""): table.column("electronegativity")[elements],
        (f"{role} 4f electrons", ""): f_electrons,
        (f"{role} is a d–f emitter", ""): 1.0 * broad_band,
        (f"{role} is an f–f emitter", ""): 1.0 * (rare_earth & ~broad_band),
        (f"{role} site radius", "Å"): at_site(host.radii),
        (f"{role} site charge", ""): at_site(host.states),
        (f"{role} site electronegativity", ""): at_site(host.of("electronegativity")),
        (f"{role} site fraction", ""): at_site(host.fractions),
        (f"{role}–site radius mismatch", "Å"): radius - at_site(host.radii),
        (f"{role}–site charge mismatch", ""): charges - at_site(host.states),
        (f"host ionic radius nearest the {role}'s", "Å"): nearest_host_radius(
            host, radius + _CRYSTAL_RADIUS_OFFSET
        ),
    }
    return {key: np.where(elements > 0, values, 0.0) for key, values in columns.items()}


def nearest_host_radius(host: Ions, crystal_radius: np.ndarray) -> np.ndarray:
    """The mean ionic radius, among the host's elements other than ligands, nearest a radius."""
    present = host.fractions > 0
    radii = host.of("mean ionic radius")
    candidates = _or_all(present & ~np.isin(host.elements, LIGANDS), present)
    nearest = np.where(candidates, abs(radii - crystal_radius[:, None]), np.inf).argmin(axis=1)
    return np.asarray(radii[np.arange(len(nearest)), nearest])


def _or_all(chosen: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(chosen.any(axis=1, keepdims=True), chosen, present)
