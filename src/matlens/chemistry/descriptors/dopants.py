"""Descriptors of each dopant, and of how it fits the host."""

import numpy as np

from matlens.chemistry.descriptors.family import RADIUS, Columns, Descriptor, Materials, about
from matlens.chemistry.descriptors.hosts import LIGANDS, or_all
from matlens.chemistry.descriptors.ions import Ions
from matlens.chemistry.parts.part import Part, of_kind
from matlens.chemistry.symbols import ATOMIC_NUMBERS, SYMBOLS

# In choosing a site, one unit of charge weighs as much as this much radius, in Å.
_RADIUS_PER_CHARGE = 0.1
# Crystal radii, which the mean ionic radius averages, exceed Shannon's ionic radii by this.
_CRYSTAL_RADIUS_OFFSET = 0.14


def dopant_role(slot: int) -> str:
    """What the dopant in this position is called."""
    return ("dopant", "co-dopant")[slot] if slot < 2 else f"dopant {slot + 1}"


def ion_label(element: int, charge: float) -> str:
    """An ion as a chemist writes it, such as Eu²⁺."""
    size = "" if abs(charge) == 1 else f"{abs(charge):g}"
    text = f"{size}{'+' if charge > 0 else '-'}" if charge else ""
    return SYMBOLS[element] + text.translate(str.maketrans("0123456789+-.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻˙"))


def dopant_descriptors(materials: Materials) -> Columns:
    """Descriptors of each dopant in turn."""
    return {
        descriptor._replace(dopant=slot): values
        for slot, dopant in enumerate(of_kind(materials.parts, "dopant"))
        for descriptor, values in _one_dopant(materials, dopant).items()
    }


def _one_dopant(materials: Materials, dopant: Part) -> Columns:
    """Descriptors of one dopant and the site that it takes; all zero in an undoped row.

    The site is the host cation nearest to the dopant in radius and charge. An anionic dopant
    takes the anion nearest in the same way, by atomic radius.
    """
    host, table, role = materials.ions, materials.table, dopant.name
    elements, charges = dopant.members.elements[:, 0], dopant.charges[:, 0]
    radius = table.ionic_radius(elements, charges)
    sites = np.where(charges[:, None] < 0, host.anions, host.cations)
    misfit = abs(host.radii - radius[:, None])
    misfit += _RADIUS_PER_CHARGE * abs(host.states - charges[:, None])
    site = np.where(sites > 0, misfit, np.inf).argmin(axis=1)
    rare_earth = (elements >= ATOMIC_NUMBERS["Ce"]) & (elements <= ATOMIC_NUMBERS["Yb"])
    f_electrons = rare_earth * np.clip(elements - charges - ATOMIC_NUMBERS["Xe"], 0, 14)
    # Divalent rare earths and Ce³⁺ emit from 5d, which feels the host; 4f is shielded from it.
    broad_band = rare_earth & ((charges == 2) | (f_electrons == 1))

    at_site = np.arange(len(site)), site
    host_ion = f"the host ion nearest to the {role} in radius and charge"
    electronegativity, share = table.column("electronegativity"), host.fractions[at_site]
    columns = {
        RADIUS("", f"{role} radius", f"The {role}'s Shannon radius at its charge."): radius,
        about("atomic number")(
            "", f"{role} atomic number", f"The {role}'s atomic number."
        ): elements * 1.0,
        about("electronegativity")(
            "", f"{role} electronegativity", f"The {role}'s electronegativity."
        ): electronegativity[elements],
        Descriptor(
            f"{role} 4f electrons", f"The 4f electrons of a {role} ion from Ce to Yb; otherwise 0."
        ): f_electrons,
        Descriptor(
            f"{role} is a d–f emitter", "1 for a rare earth that emits from 5d: divalent, or Ce³⁺."
        ): 1.0 * broad_band,
        Descriptor(
            f"{role} is an f–f emitter", "1 for a rare earth that emits within its 4f shell."
        ): 1.0 * (rare_earth & ~broad_band),
        RADIUS("", f"{role} site radius", f"The radius of {host_ion}."): host.radii[at_site],
        Descriptor(f"{role} site charge", f"The charge of {host_ion}."): host.states[at_site],
        about("electronegativity")(
            "", f"{role} site electronegativity", f"The electronegativity of {host_ion}."
        ): electronegativity[host.elements[at_site]],
        Descriptor(f"{role} site fraction", f"The atom fraction of {host_ion}."): share,
        RADIUS(
            "difference", f"{role}–site radius mismatch", f"The {role}'s radius less its site's."
        ): radius - host.radii[at_site],
        Descriptor(
            f"{role}–site charge mismatch",
            f"The {role}'s charge less its site's.",
            statistic="difference",
        ): charges - host.states[at_site],
        about("mean ionic radius", "Å")(
            "",
            f"host ionic radius nearest the {role}'s",
            f"Of the host's average ionic radii, ligands aside, the nearest to the {role}'s.",
        ): nearest_host_radius(host, radius + _CRYSTAL_RADIUS_OFFSET),
    }
    return {key: np.where(elements > 0, values, 0.0) for key, values in columns.items()}


def nearest_host_radius(host: Ions, crystal_radius: np.ndarray) -> np.ndarray:
    """The mean ionic radius, among the host's elements other than ligands, nearest a radius."""
    present = host.fractions > 0
    radii = host.of("mean ionic radius")
    candidates = or_all(present & ~np.isin(host.elements, LIGANDS), present)
    nearest = np.where(candidates, abs(radii - crystal_radius[:, None]), np.inf).argmin(axis=1)
    return np.asarray(radii[np.arange(len(nearest)), nearest])
