"""The phosphor paper's rows and its pool of 46 descriptors."""

from dataclasses import dataclass

import numpy as np

from matlens.chemistry.descriptors.dopants import nearest_host_radius
from matlens.chemistry.descriptors.hosts import SUMMED
from matlens.chemistry.descriptors.ions import Ions
from matlens.chemistry.symbols import SYMBOLS
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import system_groups

RADIUS, VALENCE, EXCITATION = "activator radius", "activator valence", "excitation wavelength"
SEVEN = (
    RADIUS,
    VALENCE,
    EXCITATION,
    "substituted ionic radius",
    "ligand electronegativity",
    "d electrons per atom",
    "sum of ionisation energy",
)
_OTHERS = (
    *(f"{how} {name}" for name in SUMMED for how in ("sum of", "highest", "lowest", "range of")),
    "largest atom fraction",
    "smallest atom fraction",
    "range of atom fractions",
    "range over sum of electronegativity",
    "range over sum of atomic radius",
    "last-subshell electrons per radius",
    "mass per proton",
    *(f"mean {name}" for name in ("ionic radius", "electronegativity", "atomic number", "group")),
    *(f"{shell} electrons per atom" for shell in "spf"),
    "dopant amount",
    "temperature",
)
NAMES = tuple(dict.fromkeys([*SEVEN, *_OTHERS]))


@dataclass(frozen=True)
class Phosphors:
    """``X`` has the columns `NAMES`, with gaps; ``y`` is the emission in nm."""

    samples: Samples
    X: np.ndarray
    y: np.ndarray
    hosts: np.ndarray


def load_phosphors() -> Phosphors:
    """The 2,327 singly doped phosphors. ``hosts`` numbers their chemical systems."""
    frame, dataset = load_dataset("phosphors")
    roles = dataset.formula, dataset.dopant, dataset.dopant_charge, dataset.dopant_amount
    samples = make_samples(frame[[*roles, *dataset.features]], *roles)
    assert samples.compositions is not None
    columns = dict(zip((f.key for f in samples.layout.features), samples.matrix.T, strict=True))
    charges = samples.parts[-1].charges[:, 0]
    radius = _authors_radius(samples.dopant_elements[:, 0], charges)
    host = Ions(samples.compositions, samples.layout.elements)
    excitation, temperature = (columns[header] for header in dataset.features)
    columns |= {feature.name: columns[feature.key] for feature in samples.layout.numbers}
    columns |= {
        RADIUS: radius,
        VALENCE: charges,
        EXCITATION: excitation,
        "substituted ionic radius": nearest_host_radius(host, radius),
        "temperature": temperature,
    }
    X = np.column_stack([columns[name] for name in NAMES])
    y = frame[dataset.target].to_numpy(float)
    return Phosphors(samples, X, y, system_groups(samples.compositions))


def _authors_radius(elements: np.ndarray, charges: np.ndarray) -> np.ndarray:
    """pymatgen's radius at that charge, else the element's mean, which is wrong for Mn⁴⁺."""
    from pymatgen.core import Element

    ions, radii = list(zip(elements.tolist(), charges.tolist(), strict=True)), {}
    for number, charge in set(ions):
        element = Element(SYMBOLS[number])
        radii[number, charge] = element.ionic_radii.get(charge, element.average_ionic_radius)
    return np.array([radii[ion] for ion in ions], float)
