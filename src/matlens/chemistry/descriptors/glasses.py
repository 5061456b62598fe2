"""The two numbers by which oxide glasses, slags and melts are compared."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.descriptors.ions import marked, share_of, weighted_mean
from matlens.chemistry.symbols import ATOMIC_NUMBERS

# The optical basicity of each element's usual oxide. Saved models rely on these figures.
_BASICITIES = {
    # Moretti (2005), Table 1, by way of gpvisc 0.3.5.
    "H": 0.39, "Na": 1.15, "K": 1.36, "Mg": 0.78, "Ca": 0.99, "Al": 0.59, "Si": 0.48, "P": 0.40,
    "Ti": 0.58, "Mn": 0.59, "Fe": 0.51,
    # Customary values, not checked against a source.
    "Li": 1.00, "Rb": 1.50, "Cs": 1.70, "Sr": 1.10, "Ba": 1.15, "B": 0.42, "C": 0.33, "Ge": 0.60,
    "S": 0.33, "Zn": 0.95, "Pb": 1.15, "Sb": 1.18, "Bi": 1.19, "Te": 0.93, "V": 1.04, "Nb": 1.05,
    "Mo": 1.07, "W": 1.04,
}  # fmt: skip
_FERRIC_BASICITY = 0.48
_OXYGEN, _TETRAHEDRAL = marked("O"), marked("Si Al B P Ge")


def are_glasses(materials: Materials) -> np.ndarray:
    """The oxides in which a quarter of the other atoms can form a network."""
    oxygen = share_of(_OXYGEN, materials.compositions)
    formers = share_of(_TETRAHEDRAL | marked("Te"), materials.compositions)
    return np.asarray((oxygen >= 0.5) & (formers >= 0.25 * (1 - oxygen)))


def glass_descriptors(materials: Materials) -> Columns:
    """How readily the oxygens give up charge, and how far modifiers break the network up."""
    ions = materials.ions
    # A relation to electronegativity serves the elements that are not listed.
    by_element = 1 / (1.36 * (materials.table.column("electronegativity") - 0.26))
    by_element[[ATOMIC_NUMBERS[symbol] for symbol in _BASICITIES]] = [*_BASICITIES.values()]
    ferric = (ions.elements == ATOMIC_NUMBERS["Fe"]) * np.clip(ions.states - 2, 0, 1)
    basicities = by_element[ions.elements] * (1 - ferric) + _FERRIC_BASICITY * ferric
    oxygen, tetrahedra = (
        np.where((share := share_of(kind, materials.formula_units[0])) > 0, share, np.nan)
        for kind in (_OXYGEN, _TETRAHEDRAL)
    )
    basicity = weighted_mean(basicities, ions.fractions * np.maximum(ions.states, 0))
    return {
        Descriptor(
            "optical basicity",
            "Λ: the mean of the oxides' optical basicities, weighted by the oxygen of each.",
            familiar=True,
        ): np.where(oxygen > 0, basicity, np.nan),
        Descriptor(
            "NBO/T",
            "Non-bridging oxygens per tetrahedron: 2 O/T − 4 or else 0, where T counts Si, Al, B, "
            "P and Ge.",
            familiar=True,
        ): np.maximum(2 * oxygen / tetrahedra - 4, 0),
    }
