"""A composition seen as cations and anions, and the descriptors that follow."""

from functools import cached_property

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.oxidation import oxidation_states

# A descriptor's name and unit, with its value for each row.
Columns = dict[tuple[str, str], np.ndarray]
SMALL_CATION_RADIUS = 0.8
# Each family's first and last group. Hydrogen belongs to none.
_FAMILIES = {
    "alkali metal": (1, 1),
    "alkaline earth": (2, 2),
    "rare earth and actinide": (3, 3),
    "early transition metal": (4, 6),
    "late transition metal": (7, 10),
    "coinage metal": (11, 11),
    "zinc group": (12, 12),
    "boron group": (13, 13),
    "carbon group": (14, 14),
    "pnictogen": (15, 15),
    "chalcogen": (16, 16),
    "halogen": (17, 17),
}
_RUNNER_UP_PROPERTIES = (
    "electronegativity",
    "group",
    "period",
    "ionisation energy",
    "covalent radius",
    "Mendeleev number",
    "melting point",
)


def row_sums(values: np.ndarray) -> np.ndarray:
    """Sums over each row's elements, added in order so that padding cannot change them."""
    total = np.zeros(len(values))
    for column in values.T:
        total += column
    return total


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Means over each row's elements; zero where no element has weight."""
    return row_sums(values * weights) / np.maximum(row_sums(weights), 1e-300)


def weighted_spread(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Standard deviations over each row's elements."""
    return np.sqrt(weighted_mean((values - weighted_mean(values, weights)[:, None]) ** 2, weights))


class Ions:
    """Arrays shaped like ``compositions.elements``.

    In a metal every element counts both as a cation and as an anion, with its atomic radius.
    """

    def __init__(self, compositions: Compositions, table: ElementTable) -> None:
        self.elements, self.fractions = compositions.elements, compositions.fractions
        self.table = table
        self._indices = self.elements.astype(np.intp)
        self.states, self.imbalance, self.strain = oxidation_states(
            compositions, table.ladders, table.column("electronegativity")
        )
        neutral = abs(self.states) < 1e-9
        metal = neutral.all(axis=1, keepdims=True)
        self.cations = self.fractions * (metal | (self.states > 0))
        self.anions = self.fractions * (metal | (self.states < 0))

    def of(self, name: str) -> np.ndarray:
        """An element property."""
        return np.asarray(self.table.column(name).take(self._indices))

    @cached_property
    def radii(self) -> np.ndarray:
        """Shannon radii at the assigned charges, in Å. Meaningful for the cations."""
        return self.table.ionic_radius(self.elements, self.states)


def ion_descriptors(ions: Ions) -> Columns:
    """Descriptors of oxidation states, stoichiometry and the two sublattices."""
    fractions, electronegativity = ions.fractions, ions.of("electronegativity")
    cation_charges = ions.cations * np.maximum(ions.states, 1e-9)
    cation_electronegativity = weighted_mean(electronegativity, cation_charges)
    anion_electronegativity = weighted_mean(electronegativity, ions.anions)
    small_cations = row_sums(ions.cations * (ions.radii < SMALL_CATION_RADIUS))
    anion_share = np.maximum(row_sums(ions.anions), 1e-3)
    radius = ions.of("atomic radius")
    largest, smallest = fractions.max(axis=1), np.where(fractions > 0, fractions, 1).min(axis=1)
    return {
        ("mean absolute oxidation number", ""): weighted_mean(abs(ions.states), fractions),
        ("spread of absolute oxidation number", ""): weighted_spread(abs(ions.states), fractions),
        ("highest oxidation number", ""): ions.states.max(axis=1),
        ("lowest oxidation number", ""): ions.states.min(axis=1),
        ("charge imbalance", "e/atom"): ions.imbalance,
        ("size of charge imbalance", "e/atom"): abs(ions.imbalance),
        ("rarity of oxidation states", ""): ions.strain,
        ("mixed valence", ""): weighted_mean(abs(ions.states - ions.states.round()), fractions),
        ("anion fraction", ""): row_sums(fractions * (ions.states < 0)),
        ("anion electronegativity", ""): anion_electronegativity,
        ("charge-weighted cation electronegativity", ""): cation_electronegativity,
        ("anion–cation electronegativity gap", ""): anion_electronegativity
        - cation_electronegativity,
        ("mean cation radius", "Å"): weighted_mean(ions.radii, ions.cations),
        ("spread of cation radius", "Å"): weighted_spread(ions.radii, ions.cations),
        ("small cations per anion", ""): small_cations / anion_share,
        ("number of elements", ""): row_sums(fractions > 0),
        ("mixing entropy", "R"): -row_sums(fractions * np.log(np.maximum(fractions, 1e-300))),
        ("atomic size mismatch", ""): weighted_spread(radius, fractions)
        / np.maximum(weighted_mean(radius, fractions), 1e-9),
        ("largest atom fraction", ""): largest,
        ("smallest atom fraction", ""): smallest,
        ("range of atom fractions", ""): largest - smallest,
    }


def family_descriptors(ions: Ions) -> Columns:
    """The atom fraction of each family of the periodic table."""
    group = (ions.of("group") * (ions.elements > 1)).astype(np.intp)
    rows = len(group)
    places = group * rows + np.arange(rows)[:, None]
    by_group = np.bincount(places.ravel(), ions.fractions.ravel(), 19 * rows).reshape(19, rows)
    return {
        (f"{family} fraction", ""): row_sums(by_group[first : last + 1].T)
        for family, (first, last) in _FAMILIES.items()
    }


def packing_descriptors(ions: Ions) -> Columns:
    """How unequal the atoms are as metallic spheres, which hardens alloys and favours glasses."""
    fractions, radius = ions.fractions, ions.of("metallic radius")
    relative = radius / np.maximum(weighted_mean(radius, fractions), 1e-9)[:, None]
    mismatch = weighted_spread(relative, fractions)
    rows = np.arange(len(fractions))
    largest, smallest = radius.argmax(axis=1), np.where(fractions > 0, radius, 9).argmin(axis=1)
    return {
        ("metallic size mismatch", ""): mismatch,
        ("skew of metallic radius", ""): row_sums(fractions * (relative - 1) ** 2 * (relative - 1)),
        ("largest over smallest metallic radius", ""): radius[rows, largest]
        / np.maximum(radius[rows, smallest], 1e-9),
        ("fraction of the largest atom", ""): fractions[rows, largest],
        ("fraction of the smallest atom", ""): fractions[rows, smallest],
    }


def runner_up_descriptors(ions: Ions) -> Columns:
    """The second element by amount and by electronegativity, which means and extremes hide.

    In a pure element that is the element itself.
    """
    table, rows = ions.table, np.arange(len(ions.fractions))
    units = dict(zip(table.names, table.units, strict=True))
    columns: Columns = {}
    # Rounding makes equal amounts tie, whatever the scale of the formula.
    rankings = {
        "abundant": ions.fractions.round(9),
        "electronegative": ions.of("electronegativity"),
    }
    for quality, keys in rankings.items():
        first = keys.argmax(axis=1)
        keys[rows, first] = 0
        second = np.where(keys.any(axis=1), keys.argmax(axis=1), first)
        role, elements = f"of the second most {quality} element", ions.elements[rows, second]
        columns[f"fraction {role}", ""] = ions.fractions[rows, second]
        for name in _RUNNER_UP_PROPERTIES:
            columns[f"{name} {role}", units[name]] = table.column(name)[elements]
    return columns
