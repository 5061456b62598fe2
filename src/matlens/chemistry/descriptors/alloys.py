"""The parameters of alloy design, under the names that its papers use."""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import (
    marked,
    row_sums,
    share_of,
    weighted_mean,
    weighted_spread,
)
from matlens.chemistry.symbols import ATOMIC_NUMBERS, ELEMENT_SLOTS

# The general descriptor that each of these repeats. A new fit gets only one of the two.
TWINS = {
    "VEC": "valence electron concentration",
    "δ": "metallic size mismatch",
    "Δχ": "spread of electronegativity",
    "ΔS_mix": "mixing entropy",
}
GAS_CONSTANT = 8.314462618
LARGEST_OMEGA = 100.0
# An atom fraction up to this is an impurity, as the sulfur of a steel is.
_IMPURITY = 1e-3
_SALT_FORMERS = marked("H N O S Se Te F Cl Br I")
_NON_METALS = _SALT_FORMERS | marked("B C Si P Ge As Sb")


def are_alloys(materials: Materials) -> np.ndarray:
    """The rows that are mostly metal, with at most a little oxygen, nitrogen or the like."""
    salt_formers = share_of(_SALT_FORMERS, materials.compositions)
    return (salt_formers < 0.05) & (share_of(_NON_METALS, materials.compositions) < 0.499)


def alloy_descriptors(materials: Materials) -> Columns:
    """What decides whether an alloy is a solid solution, and of which structure."""
    ions, fractions = materials.ions, materials.ions.fractions
    group, radius = ions.of("group"), ions.of("metallic radius")
    mean_radius = np.maximum(weighted_mean(radius, fractions), 1e-9)
    entropy = -GAS_CONSTANT * row_sums(fractions * np.log(np.maximum(fractions, 1e-300)))
    enthalpy = _mixing_enthalpy(ions.elements, fractions)
    omega = _melting_point(materials) * entropy / np.maximum(1000 * abs(enthalpy), 1e-9)
    columns = {
        Descriptor(
            "VEC",
            "The valence electron concentration: the mean group number, less 10 from group 13 on.",
            element_property="group",
        ): row_sums(fractions * (group - 10 * (group >= 13))),
        Descriptor(
            "δ",
            "The atomic size mismatch: the standard deviation of metallic radii over their mean.",
            "%",
            "mismatch",
            "metallic radius",
        ): 100 * weighted_spread(radius, fractions) / mean_radius,
        Descriptor(
            "Δχ",
            "The electronegativity difference: the standard deviation of Pauling's values.",
            "",
            "spread",
            "electronegativity",
            group="electronegativity",
        ): weighted_spread(ions.of("electronegativity"), fractions),
        Descriptor(
            "ΔH_mix",
            "The enthalpy of mixing, 4 Σ Hᵢⱼ cᵢcⱼ over pairs, from Miedema's binary enthalpies H.",
            "kJ/mol",
        ): enthalpy,
        Descriptor("ΔS_mix", "The ideal entropy of mixing, −R Σ c ln c.", "J/mol/K"): entropy,
        Descriptor(
            "Ω", "T_m ΔS_mix / |ΔH_mix|, with T_m the mean melting point; at most 100."
        ): np.minimum(omega, LARGEST_OMEGA),
    }
    return {descriptor._replace(familiar=True): values for descriptor, values in columns.items()}


def are_heated_alloys(materials: Materials) -> np.ndarray:
    """`are_alloys`, if the table gives their temperature."""
    return (
        np.zeros(len(materials.compositions), bool)
        if materials.temperatures is None
        else are_alloys(materials)
    )


def homologous_temperature(materials: Materials) -> Columns:
    """How near an alloy is to melting, which decides when it softens."""
    kelvin = np.nan if materials.temperatures is None else materials.temperatures
    definition = "The homologous temperature: that in kelvin over the mean melting point."
    descriptor = Descriptor("T/T_m", definition, familiar=True)
    return {descriptor: kelvin / np.maximum(_melting_point(materials), 1e-9)}


def _melting_point(materials: Materials) -> np.ndarray:
    return weighted_mean(materials.ions.of("melting point"), materials.ions.fractions)


def _mixing_enthalpy(elements: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """NaN where a pair has no enthalpy, unless one of the two is an impurity."""
    total = np.zeros(len(elements))
    for first, second in zip(*np.triu_indices(elements.shape[1], 1), strict=True):
        enthalpies = pair_enthalpies()[elements[:, first], elements[:, second]]
        is_impurity = np.minimum(fractions[:, first], fractions[:, second]) <= _IMPURITY
        enthalpies[is_impurity & np.isnan(enthalpies)] = 0.0
        total += 4 * enthalpies * fractions[:, first] * fractions[:, second]
    return total


@cache
def pair_enthalpies() -> np.ndarray:
    """Of equiatomic liquids in kJ/mol, by atomic numbers.

    The figures are those of Takeuchi and Inoue, Mater. Trans. 46, 2817 (2005), by way of matminer.
    Saved models rely on them: other figures need another descriptor name.
    """
    table = np.full((ELEMENT_SLOTS, ELEMENT_SLOTS), np.nan)
    lines = Path(__file__).with_name("mixing_enthalpies.csv").read_text("ascii").splitlines()
    for first, second, enthalpy in csv.reader(lines[1:]):
        table[ATOMIC_NUMBERS[first], ATOMIC_NUMBERS[second]] = float(enthalpy)
    return np.asarray(np.fmin(table, table.T))
