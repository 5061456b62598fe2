"""Element properties from pymatgen, completed so that H to Lr all have values."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from matlens.chemistry.oxidation import Ladders, oxidation_ladders
from matlens.chemistry.symbols import ELEMENT_SLOTS
from matlens.storage.records import record

MAX_CHARGE = 8
SHELL_CAPACITY = {"s": 2, "p": 6, "d": 10, "f": 14}
# How far each valence subshell's principal number lies below the period.
_SHELL_LAG = {"s": 0, "p": 0, "d": 1, "f": 2}
_EV_PER_HARTREE = 27.211386
# Pauling gave none; these are Allen's, on Pauling's scale.
_NOBLE_ELECTRONEGATIVITY = {"He": 4.16, "Ne": 4.79, "Ar": 3.24}
_COORDINATIONS = ("VI", "V", "VII", "IV", "VIII", "IVSQ", "IVPY", "IX", "III", "X", "XII", "II")
# For definitions, the properties whose names do not say enough.
_IN_WORDS = {
    "electronegativity": "Pauling electronegativity",
    "group": "group number (1 to 18)",
    "ionisation energy": "first ionisation energy",
    "Mendeleev number": "Mendeleev number, which orders elements by chemical likeness",
    "log thermal conductivity": "base-10 logarithm of thermal conductivity",
    "electrons beyond the noble-gas core": "number of outer electrons, with full d and f shells",
    "valence holes": "number of vacancies in partly filled subshells",
    "unpaired electrons": "number of unpaired electrons in the free atom",
    "last-subshell electrons": "number of electrons in the last subshell",
    **{f"valence {s} electrons": f"number of {s} electrons beyond the core" for s in "spdf"},
    **{f"valence {s} holes": f"number of vacancies in a partly filled {s} subshell" for s in "pdf"},
}


@record("element_table")
class ElementTable:
    """All that descriptors know of the elements. A saved model carries its own copy.

    Attributes
    ----------
    names, units : tuples of text
    values : array (ELEMENT_SLOTS, properties), by atomic number
    summarised : int
        The first so many properties get a mean, a spread and so on.
    cation_radii : array (ELEMENT_SLOTS, MAX_CHARGE + 1)
        Shannon's six-fold, high-spin radii in Å by charge; the atomic radius at charge 0.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    values: np.ndarray
    summarised: int
    cation_radii: np.ndarray
    ladders: Ladders

    def column(self, name: str) -> np.ndarray:
        """One property, by atomic number.

        It is NaN if the table was saved before the property was added. Only descriptors that are
        as new then read it, and the table's model names none of those.
        """
        if name not in self.names:
            return np.full(ELEMENT_SLOTS, np.nan)
        return np.ascontiguousarray(self.values[:, self.names.index(name)])

    def unit(self, name: str) -> str:
        """A property's unit."""
        return self.units[self.names.index(name)] if name in self.names else ""

    def ionic_radius(self, elements: np.ndarray, charges: np.ndarray) -> np.ndarray:
        """Cation radii in Å, interpolated between whole charges."""
        charges = np.clip(charges, 0, MAX_CHARGE)
        below = np.minimum(charges.astype(np.intp), MAX_CHARGE - 1)
        low, high = self.cation_radii[elements, below], self.cation_radii[elements, below + 1]
        return np.asarray(low + (charges - below) * (high - low))


def property_in_words(name: str) -> str:
    """An element property as a definition speaks of it."""
    return _IN_WORDS.get(name, name)


@cache
def element_table() -> ElementTable:
    """The properties of every element."""
    from pymatgen.core.periodic_table import Element

    elements = [Element.from_Z(number) for number in range(1, ELEMENT_SLOTS)]
    summarised, others = _summarised_properties(), _other_properties()
    properties = {**summarised, **others}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pymatgen warns of each gap
        values = np.array([[read(e) for read in properties.values()] for e in elements], float)
    values = np.vstack([np.zeros(len(properties)), _fill_from_neighbours(values, elements)])
    names, units = zip(*properties, strict=True)
    atomic_radii = values[:, names.index("atomic radius")]
    radii = [_cation_radii(element, atomic_radii[element.Z]) for element in elements]
    return ElementTable(
        names,
        units,
        values,
        len(summarised),
        np.vstack([np.zeros(MAX_CHARGE + 1), radii]),
        oxidation_ladders(),
    )


Readers = dict[tuple[str, str], Callable[[Any], Any]]


def _summarised_properties() -> Readers:
    from pymatgen.core.molecule_structure_comparator import CovalentRadius

    return {
        ("electronegativity", ""): lambda e: _NOBLE_ELECTRONEGATIVITY.get(e.symbol) or e.X,
        ("atomic number", ""): lambda e: e.Z,
        ("period", ""): lambda e: e.row,
        ("group", ""): lambda e: e.group,
        ("atomic mass", "u"): lambda e: e.atomic_mass,
        ("van der Waals radius", "Å"): lambda e: e.van_der_waals_radius,
        ("ionisation energy", "eV"): lambda e: e.ionization_energy,
        ("electron affinity", "eV"): lambda e: e.electron_affinity,
        ("covalent radius", "Å"): lambda e: CovalentRadius.radius.get(e.symbol),
        ("atomic radius", "Å"): lambda e: e.atomic_radius or e.atomic_radius_calculated,
        ("Mendeleev number", ""): lambda e: e.mendeleev_no,
        ("melting point", "K"): lambda e: e.melting_point,
        ("boiling point", "K"): lambda e: e.boiling_point,
        ("molar volume", "cm³/mol"): lambda e: e.molar_volume,
        ("log thermal conductivity", "log W/m/K"): lambda e: np.log10(
            float(e.thermal_conductivity or np.nan)
        ),
        ("bulk modulus", "GPa"): lambda e: 0.0 if e.melting_point < 200 else e.bulk_modulus,
        ("electrons beyond the noble-gas core", ""): lambda e: sum(_valence_shells(e).values()),
        **{
            (f"valence {shell} electrons", ""): lambda e, shell=shell: _valence_shells(e)[shell]
            for shell in "spdf"
        },
        ("valence holes", ""): lambda e: sum(_holes(e).values()),
        **{
            (f"valence {shell} holes", ""): lambda e, shell=shell: _holes(e)[shell]
            for shell in "pdf"
        },
        ("unpaired electrons", ""): lambda e: sum(
            min(count, _holes(e)[shell]) for shell, count in _valence_shells(e).items()
        ),
    }


def _other_properties() -> Readers:
    return {
        ("mean ionic radius", "Å"): lambda e: e.average_ionic_radius or None,
        ("metallic radius", "Å"): lambda e: e.metallic_radius or e.atomic_radius,
        **{
            (f"valence {shell} level", "eV"): lambda e, shell=shell: _valence_level(e, shell)
            for shell in "spdf"
        },
        ("last-subshell electrons", ""): lambda e: e.full_electronic_structure[-1][2],
        **{
            (f"{shell} electrons", ""): lambda e, shell=shell: sum(
                count for _, kind, count in e.full_electronic_structure if kind == shell
            )
            for shell in "spdf"
        },
    }


@cache
def _valence_shells(element: Any) -> dict[str, int]:
    """Electrons outside the noble-gas core."""
    shells = dict.fromkeys("spdf", 0)
    for level, shell, count in element.full_electronic_structure:
        if level + _SHELL_LAG[shell] >= element.row:
            shells[shell] += count
    return shells


def _valence_level(element: Any, shell: str) -> float | None:
    """The free atom's orbital energy in the local-density approximation."""
    energy = (element.atomic_orbitals or {}).get(f"{element.row - _SHELL_LAG[shell]}{shell}")
    return energy and energy * _EV_PER_HARTREE


def _holes(element: Any) -> dict[str, int]:
    shells = _valence_shells(element)
    return {shell: SHELL_CAPACITY[shell] - count if count else 0 for shell, count in shells.items()}


def _fill_from_neighbours(values: np.ndarray, elements: list[Any]) -> np.ndarray:
    """Give each gap the mean of the nearest known elements, preferring its own column."""
    period = np.array([element.row for element in elements])
    column = np.array(
        [
            3 + (e.Z - 57) % 32 / 15 if e.is_lanthanoid or e.is_actinoid else e.group
            for e in elements
        ]
    )
    distance = abs(period[:, None] - period) + 20 * abs(column[:, None] - column)
    filled = values.copy()
    for element, prop in zip(*np.nonzero(np.isnan(values)), strict=True):
        reach = np.where(np.isnan(values[:, prop]), np.inf, distance[element])
        filled[element, prop] = values[np.isclose(reach, reach.min()), prop].mean()
    return filled


def _cation_radii(element: Any, atomic_radius: float) -> np.ndarray:
    known = {}
    for charge, by_coordination in (element.data.get("Shannon radii") or {}).items():
        listed = [by_coordination[name] for name in _COORDINATIONS if name in by_coordination]
        if charge.isdigit() and listed:
            # The high-spin radius is the larger. Shannon's radius of H⁺ is negative.
            known[int(charge)] = max(0.1, *(spin["ionic_radius"] for spin in listed[0].values()))
    known = known or {1: 0.75 * atomic_radius}
    radii = [atomic_radius]
    for charge in range(1, MAX_CHARGE + 1):
        nearest = min(known, key=lambda listed_charge: abs(listed_charge - charge))
        # Along Shannon's series a radius shrinks by about 15% per electron lost.
        radii.append(known[nearest] * 0.85 ** (charge - nearest))
    return np.array(radii)
