"""The atom fraction of each element."""

import numpy as np

from matlens.chemistry.descriptors.family import Descriptor, Family, Materials
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.symbols import SYMBOLS

_FEATURES = [
    Descriptor(
        f"atom fraction of {symbol}",
        f"The share of all atoms that are {symbol}.",
        group="atom fractions",
    ).feature("atom fractions", "fraction")
    for symbol in SYMBOLS[1:]
]
ELEMENT_OF_FRACTION = {f.name: symbol for f, symbol in zip(_FEATURES, SYMBOLS[1:], strict=True)}


class AtomFractions(Family):
    """A fit gets those of its training table's elements."""

    def features(self, materials: Materials) -> list[Feature]:
        return _FEATURES

    def offered(self, materials: Materials) -> list[Feature]:
        return [_FEATURES[z - 1] for z in materials.compositions.element_counts().nonzero()[0]]

    def write(self, materials: Materials, places: np.ndarray, out: np.ndarray) -> None:
        columns = np.append(-1, places)[materials.compositions.elements]
        rows, slots = np.nonzero(columns >= 0)
        out[rows, columns[rows, slots]] = materials.compositions.fractions[rows, slots]
