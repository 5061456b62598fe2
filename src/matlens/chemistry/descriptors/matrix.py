"""The one list of descriptor families, and the matrix of the descriptors that a model names."""

from collections.abc import Sequence

import numpy as np

from matlens.chemistry.descriptors import alloys, glasses
from matlens.chemistry.descriptors.atom_fractions import AtomFractions
from matlens.chemistry.descriptors.charges import charge_descriptors
from matlens.chemistry.descriptors.dopants import dopant_descriptors
from matlens.chemistry.descriptors.electrons import electron_descriptors
from matlens.chemistry.descriptors.family import ColumnFamily, Family, Materials
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.descriptors.hosts import host_descriptors
from matlens.chemistry.descriptors.named_parts import part_descriptors
from matlens.chemistry.descriptors.packing import packing_descriptors
from matlens.chemistry.descriptors.periodic_groups import group_descriptors
from matlens.chemistry.descriptors.property_statistics import PropertyStatistics
from matlens.chemistry.descriptors.second_elements import second_element_descriptors
from matlens.chemistry.descriptors.sites import site_descriptors, site_fractions
from matlens.chemistry.descriptors.stoichiometry import stoichiometry_descriptors
from matlens.errors import MatlensError

PART_FAMILIES = ("sites", "site fractions", "parts")
_PARTS = ColumnFamily("parts", part_descriptors, "part")
FAMILIES: list[Family] = [
    ColumnFamily("sites", site_descriptors),
    ColumnFamily("site fractions", site_fractions, "fraction"),
    _PARTS,
    ColumnFamily("alloys", alloys.alloy_descriptors, suits=alloys.are_alloys),
    ColumnFamily("temperature", alloys.homologous_temperature, suits=alloys.are_heated_alloys),
    ColumnFamily("glasses", glasses.glass_descriptors, suits=glasses.are_glasses),
    PropertyStatistics(),
    AtomFractions(),
    ColumnFamily("ions", charge_descriptors),
    ColumnFamily("stoichiometry", stoichiometry_descriptors),
    ColumnFamily("electrons", electron_descriptors),
    ColumnFamily("periodic groups", group_descriptors),
    ColumnFamily("packing", packing_descriptors),
    ColumnFamily("second elements", second_element_descriptors),
    ColumnFamily("host", host_descriptors),
    ColumnFamily("dopants", dopant_descriptors, "dopant"),
]


def offered_names(materials: Materials, has_formula: bool = True) -> tuple[str, ...]:
    """The descriptors that a new fit to these rows gets. Without a formula, only parts have any."""
    families = FAMILIES if has_formula else [_PARTS]
    names = [feature.name for family in families for feature in family.offered(materials)]
    twins = {alloys.TWINS.get(name) for name in names}
    return tuple(name for name in names if name not in twins)


class NamedDescriptors:
    """The descriptors with these ``names``, in that order, for materials ``like`` the given."""

    def __init__(self, names: Sequence[str], like: Materials) -> None:
        wanted = {name: place for place, name in enumerate(names)}
        known: dict[str, Feature] = {}
        self._places: list[tuple[Family, np.ndarray]] = []
        for family in FAMILIES:
            features = family.features(like)
            known |= {feature.name: feature for feature in features}
            places = np.array([wanted.get(feature.name, -1) for feature in features])
            if (places >= 0).any():
                self._places.append((family, places))
        if unknown := [name for name in names if name not in known]:
            raise MatlensError(
                f"This model needs the descriptor {unknown[0]!r}, which this release of matlens "
                "does not have. Use the release that saved the model, or repeat the fit."
            )
        self.features = tuple(known[name] for name in names)

    def write(self, materials: Materials, out: np.ndarray) -> None:
        """Fill the first columns of ``out``, a contiguous array of zeros with a line per row."""
        for family, places in self._places:
            family.write(materials, places, out)
