"""Descriptors of a doped material's host."""

import numpy as np

from matlens.chemistry.descriptors.family import RADIUS, Columns, Descriptor, Materials, about
from matlens.chemistry.descriptors.ions import Ions, row_sums, weighted_mean
from matlens.chemistry.elements import property_in_words
from matlens.chemistry.parts.part import of_kind
from matlens.chemistry.symbols import ATOMIC_NUMBERS

LIGANDS = [ATOMIC_NUMBERS[symbol] for symbol in ("O", "N", "F", "Cl", "Br", "I", "S", "Se", "P")]
SUMMED = (
    "atomic number",
    "atomic mass",
    "atomic radius",
    "electronegativity",
    "last-subshell electrons",
    "ionisation energy",
)


def host_descriptors(materials: Materials) -> Columns:
    """The phosphor paper's descriptors of the host, beyond those that every formula gets."""
    if not of_kind(materials.parts, "dopant"):
        return {}
    host, present = materials.ions, materials.ions.fractions > 0
    sums = {name: np.maximum(row_sums(host.of(name)), 1e-9) for name in SUMMED}
    lowest = {name: np.where(present, host.of(name), 1e3).min(axis=1) for name in SUMMED}
    ranges = {name: host.of(name).max(axis=1) - lowest[name] for name in SUMMED}
    ligands = or_all(np.isin(host.elements, LIGANDS), present)
    electrons = "last-subshell electrons"
    last_subshell = about(electrons)
    columns = {
        about("electronegativity")(
            "mean",
            "ligand electronegativity",
            "The mean electronegativity of the host's elements among O, N, S, Se, P and halogens.",
        ): weighted_mean(host.of("electronegativity"), ligands)
    }
    for name in SUMMED:
        text = f"The sum over the host's distinct elements of the {property_in_words(name)}."
        columns[about(name, host.table.unit(name))("sum", f"sum of {name}", text)] = sums[name]
    for statistic, count, values in (
        ("highest", "most", lowest[electrons] + ranges[electrons]),
        ("lowest", "fewest", lowest[electrons]),
    ):
        text = f"Among the host's elements, the {count} electrons in the last subshell."
        columns[last_subshell(statistic, f"{statistic} {electrons}", text)] = values
    text = "The most less the fewest electrons in a host element's last subshell."
    columns[last_subshell("range", f"range of {electrons}", text)] = ranges[electrons]
    for name in ("electronegativity", "atomic radius"):
        text = f"The range of {name} over its sum, among the host's distinct elements."
        columns[about(name)("range", f"range over sum of {name}", text)] = ranges[name] / sums[name]
    for name, above, below, unit in (
        (f"{electrons} per radius", electrons, "atomic radius", "1/Å"),
        ("mass per proton", "atomic mass", "atomic number", "u"),
    ):
        text = f"The sum of the {above} over that of the {below}, among the host's elements."
        columns[about(above, unit)("ratio", name, text)] = sums[above] / sums[below]
    for name, of, what in (
        ("mean ionic radius", "mean ionic radius", "each element's average ionic radius"),
        *(
            (f"{s} electrons per atom", f"{s} electrons", f"{s} electrons, with cores")
            for s in "spdf"
        ),
    ):
        text = f"The mean over the host's atoms of {what}."
        descriptor = about(of, host.table.unit(of))("mean", name, text)
        columns[descriptor] = weighted_mean(host.of(of), host.fractions)
    return columns | _sublattices(host)


def _sublattices(host: Ions) -> Columns:
    """Small cations build the framework and set its covalency; large ones offer the sites."""
    small, large = host.cations * host.small, host.cations * ~host.small
    columns = {
        Descriptor(
            "large cations per anion", "The number of host cations from 0.8 Å in radius, per anion."
        ): host.per_anion(large),
        RADIUS(
            "largest", "largest cation radius", "The Shannon radius of the host's largest cation."
        ): (host.radii * (host.cations > 0)).max(axis=1),
    }
    quantities = {"radius": (RADIUS, host.radii), "charge": (about(""), host.states)}
    quantities["electronegativity"] = about("electronegativity"), host.of("electronegativity")
    for size, radii, shares in (("large", "from", large), ("small", "under", small)):
        for name, (describe, values) in quantities.items():
            text = f"The mean {name} of the host's cations {radii} 0.8 Å in Shannon radius."
            descriptor = describe("mean", f"{name} of {size} cations", text)
            columns[descriptor] = weighted_mean(values, shares)
    return columns


def or_all(chosen: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The ``chosen`` elements, or all that are ``present`` in a row that has none."""
    return np.where(chosen.any(axis=1, keepdims=True), chosen, present)
