"""Which of a table's inputs a law may use, in which units, and under which symbols."""

from collections.abc import Mapping, Set
from dataclasses import replace

import numpy as np

from matlens.chemistry.descriptors.alloys import TWINS
from matlens.chemistry.descriptors.atom_fractions import ELEMENT_OF_FRACTION
from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.learners.preparation import column_medians, fill_missing
from matlens.models.law.dimensions import TO_KELVIN, standard_unit
from matlens.models.law.predictor import Quantity
from matlens.models.law.vocabulary import OVER_ALL_ATOMS
from matlens.symbolic.export import symbol_for
from matlens.tables.inputs.samples import Samples

# These need charges, orbitals or a ranking of the elements, which no small table gives.
_NOT_BY_HAND = {"ions", "electrons", "host", "packing", "periodic groups", "second elements"}
_NOT_BY_HAND |= {"stoichiometry"}
# Beyond this share of blanks, a quantity is mostly its fill value.
_MOST_BLANK = 0.8
_LETTERS = {
    "electronegativity": "χ",
    "atomic number": "Z",
    "period": "period",
    "group": "group",
    "atomic mass": "mass",
    "van der Waals radius": "r_vdW",
    "ionisation energy": "IE",
    "electron affinity": "EA",
    "covalent radius": "r_cov",
    "atomic radius": "r",
    "Mendeleev number": "MN",
    "melting point": "T_m",
    "boiling point": "T_b",
    "molar volume": "V_m",
    "bulk modulus": "B",
    "unpaired electrons": "N_unp",
    **{f"valence {shell} electrons": f"N_{shell}" for shell in "spdf"},
    "electrons beyond the noble-gas core": "N_outer",
    "valence holes": "holes",
    **{f"valence {shell} holes": f"{shell}_holes" for shell in "pdf"},
}
_SUBSCRIPTS = {"mean": "mean", "spread": "sd", "lowest": "min", "highest": "max", "range": "range"}
_NAMED = {
    "T/T_m": "T_H",
    "valence electron concentration": "VEC",
    "metallic size mismatch": "δ",
    "mixing entropy": "ΔS_mix",
    "optical basicity": "Λ",
    "tolerance factor t": "t",
    "octahedral factor μ": "μ",
    "tolerance factor τ": "τ",
}


class Quantities:
    """The usable columns of `Samples.matrix`, named "#position", with temperatures in kelvin."""

    def __init__(self, samples: Samples, units: Mapping[str, str] | None) -> None:
        self.layout, matrix = samples.layout, samples.matrix
        self.given = _with_units(samples.layout.features, dict(units or {}))
        self.fills = column_medians(matrix)
        self.features: dict[str, Feature] = {}
        self.columns: dict[str, np.ndarray] = {}
        shapes = set()
        # Of quantities that are multiples of each other, the user's own or the most familiar stays.
        ranks = [(not feature.column, feature.obscurity) for feature in self.given]
        for position in sorted(range(len(ranks)), key=ranks.__getitem__):
            if not self.is_usable(position) or np.isnan(matrix[:, position]).mean() > _MOST_BLANK:
                continue
            feature = self.given[position]
            values = fill_missing(matrix[:, position], self.fills[position])
            if feature.unit in TO_KELVIN:
                offset, degrees = TO_KELVIN[feature.unit]
                feature, values = replace(feature, unit="K"), (values + offset) / degrees
            size = abs(values).max()
            if (
                np.ptp(values) > 1e-9 * size
                and (shape := (values / size).round(9).tobytes()) not in shapes
            ):
                shapes.add(shape)
                self.features[f"#{position}"], self.columns[f"#{position}"] = feature, values

    def is_usable(self, position: int) -> bool:
        """Whether a feature is the user's, or can be worked out from a small table of elements."""
        feature = self.given[position]
        if position >= len(self.layout.descriptors):
            return True
        # Where there are sites, a mean over all atoms only blurs them.
        if self.layout.sites and feature.family in OVER_ALL_ATOMS:
            return False
        is_plain = feature.obscurity < 2 and feature.statistic != "one element"
        is_plain &= feature.family not in _NOT_BY_HAND and not feature.unit.startswith("log")
        return is_plain or feature.obscurity < 0 or feature.name in TWINS.values()

    def given_unit(self, name: str) -> str:
        """A quantity's unit in the table."""
        return self.given[int(name[1:])].unit

    def named(self, names: list[str], target: str) -> dict[str, Quantity]:
        """Each of these quantities as a law holds it, under a symbol that means nothing else."""
        found: dict[str, Quantity] = {}
        for name in names:
            position = int(name[1:])
            feature, taken = self.given[position], {q.symbol for q in found.values()} | {target}
            symbol = self.free_symbol(self._usual_symbol(feature), taken, feature)
            found[name] = Quantity(symbol, feature, position, float(self.fills[position]))
        return found

    def free_symbol(
        self, name: str, taken: Set[str] = frozenset(), own: Feature | None = None
    ) -> str:
        """A symbol that no column has, unless that is ``own``."""
        others = {f.name for f in self.given if f.column and f is not own}
        return symbol_for(name, {*taken, *others})

    def _usual_symbol(self, feature: Feature) -> str:
        if feature.column:
            return feature.name
        if feature.family == "property statistics" and feature.element_property in _LETTERS:
            return f"{_LETTERS[feature.element_property]}_{_SUBSCRIPTS[feature.statistic]}"
        symbols = _NAMED | {name: f"x_{element}" for name, element in ELEMENT_OF_FRACTION.items()}
        if (sites := self.layout.sites) and (species := self.layout.species):
            for site, mixers in zip(sites.letters, sites.mixers, strict=True):
                for name, letter in (_LETTERS | {"radius": "r", "charge": "n"}).items():
                    symbols[f"{site}-site {name}"] = f"{letter}_{site}"
                    symbols[f"{site}-site {name} spread"] = f"{letter}_{site}_sd"
                for name in (species.names[code] for code in mixers):
                    symbols[f"{site}-site fraction of {name}"] = f"x_{name}"
        return symbols.get(feature.name, feature.name)


def _with_units(features: tuple[Feature, ...], units: dict[str, str]) -> list[Feature]:
    """The features, with the user's units in place of those in the headers."""
    columns = [feature for feature in features if feature.column]
    for name, unit in units.items():
        if not any(str(name) in (feature.column, feature.name) for feature in columns):
            known = ", ".join(repr(feature.column) for feature in columns[:10]) or "there are none"
            raise MatlensError(f"units names {name!r}, which is no numeric column of X ({known}).")
        if not isinstance(unit, str):
            raise MatlensError(f"units gives {unit!r} for {name!r}. Use text, such as 'eV' or ''.")
    units = {str(name): unit for name, unit in units.items()}
    return [
        replace(f, unit=standard_unit(units.get(f.column, units.get(f.name, f.unit)), f.name))
        if f.column
        else f
        for f in features
    ]
